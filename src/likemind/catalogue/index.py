"""Items in SQLite: filed under their ids and titles, and packed by genre and year for filters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind.catalogue.item import Item
from likemind.catalogue.matching import Fit, Identity, compare, compare_spelling
from likemind.catalogue.titles import words
from likemind.database import Database
from likemind.limits import MAX_KEYS_SCANNED, MAX_NAMESAKES

_Range = tuple[str, str, str]
"""The first key, the last, and a pattern for those between."""
_decode = msgspec.json.Decoder(Item).decode


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class ItemIndex:
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._items, self._keys = f"{name}_items", f"{name}_keys"

    def next_number(self) -> int:
        return int(self._database.value(f"SELECT coalesce(max(number) + 1, 0) FROM {self._items}"))

    def put(self, numbered: Iterable[tuple[int, Identity]]) -> None:
        """Add or replace items. A replaced item can still be found by its earlier keys."""
        items, keys = [], []
        for number, identity in numbered:
            items.append((number, as_json(identity.item)))
            keys += [(key, number) for key in identity.id_keys() + identity.title_keys()]
        with self._database.transaction():
            self._database.run_many(f"INSERT OR REPLACE INTO {self._items} VALUES (?, ?)", items)
            self._database.run_many(f"INSERT OR IGNORE INTO {self._keys} VALUES (?, ?)", keys)

    def change(self, items: Mapping[int, Item]) -> list[int]:
        """Replace items, and drop the keys that they no longer have. Returns those that are named anew."""
        held = {at: Identity(old) for at, old in self.get(items).items() if _names(old) != _names(items[at])}
        with self._database.transaction():
            self._database.run_many(
                f"DELETE FROM {self._keys} WHERE key = ? AND number = ?",
                ((key, at) for at, old in held.items() for key in old.id_keys() + old.title_keys()),
            )
            self.put((at, Identity(items[at])) for at in held)
            self._database.run_many(
                f"UPDATE {self._items} SET item = ? WHERE number = ?",
                ((as_json(item), at) for at, item in items.items() if at not in held),
            )
        return list(held)

    def outside_ids(self) -> set[str]:
        rows = self._database.rows(f"SELECT substr(key, 2) FROM {self._keys} WHERE key >= '@' AND key < 'A'")
        return {id for (id,) in rows}

    def get(self, numbers: Iterable[int]) -> dict[int, Item]:
        rows = self._database.rows(
            f"SELECT number, item FROM json_each(?) CROSS JOIN {self._items} ON number = value",
            as_json([int(number) for number in numbers]),
        )
        return {number: _decode(item) for number, item in rows}

    def holders(self, key: str) -> list[int]:
        rows = self._database.rows(
            f"SELECT number FROM {self._keys} WHERE key = ? LIMIT {MAX_NAMESAKES}", key
        )
        return [number for (number,) in rows]

    def titles_starting(self, start: str) -> dict[str, int]:
        """Folded titles, each with one item that has it."""
        rows = self._database.rows(
            f"SELECT key, number FROM {self._keys} WHERE key BETWEEN ? AND ?",
            f"~{start}",
            f"~{start}\U0010ffff",
        )
        return {key[1:].partition(" ")[0]: number for key, number in reversed(rows)}

    def fits(self, wanted: Sequence[Identity]) -> list[list[tuple[Fit, int]]]:
        """For each of `wanted`, the fit and the number of every item that may be the same work."""
        return list(
            map(_doubt_numbers, wanted, self._compare(wanted, self.near(wanted), compare), strict=True)
        )

    def fits_by_spelling(self, wanted: Sequence[Identity]) -> list[list[tuple[Fit, int]]]:
        """As `fits`, among the titles of the same year that begin alike."""
        ranges = [
            [(f"~{name[:3]}", f"~{name[:3]}\U0010ffff", f"* {each.item.year}") for name in each.titles.names]
            for each in wanted
        ]
        return self._compare(wanted, self._within(ranges), compare_spelling)

    def near(self, wanted: Sequence[Identity]) -> list[set[int]]:
        """For each of `wanted`, the items that are filed under one of its ids or titles."""
        if not self.next_number():
            return [set() for _ in wanted]
        return self._within(
            [[(key, key, "*") for key in each.id_keys()] + _title_ranges(each) for each in wanted]
        )

    def _within(self, ranges: list[list[_Range]]) -> list[set[int]]:
        distinct = list({each for some in ranges for each in some})
        rows = self._database.rows(
            f"""
            SELECT span.key, (
                SELECT group_concat(number) FROM (
                    SELECT number FROM (
                        SELECT key, number FROM {self._keys} AS filed
                        WHERE filed.key BETWEEN span.value ->> 0 AND span.value ->> 1 LIMIT {MAX_KEYS_SCANNED}
                    ) WHERE key GLOB span.value ->> 2 LIMIT {MAX_NAMESAKES}
                )
            ) FROM json_each(?) AS span
            """,
            as_json(distinct),
        )
        found = {distinct[at]: list(map(int, numbers.split(","))) for at, numbers in rows if numbers}
        return [{number for each in some for number in found.get(each, ())} for some in ranges]

    def _compare(
        self, wanted: Sequence[Identity], near: list[set[int]], how: Callable[[Identity, Identity], Fit]
    ) -> list[list[tuple[Fit, int]]]:
        held = {number: Identity(item) for number, item in self.get(set().union(*near)).items()}
        return [
            [(fit, number) for number in numbers if (fit := how(identity, held[number]))]
            for identity, numbers in zip(wanted, near, strict=True)
        ]


def _names(item: Item) -> object:
    return item.id, item.title, item.year, item.creator, item.ids, item.other_titles


def _doubt_numbers(wanted: Identity, fits: list[tuple[Fit, int]]) -> list[tuple[Fit, int]]:
    """A typed `300` fits item number 300 no better than the film."""
    is_either = wanted.item.id == wanted.item.title and wanted.item.id.isdigit()
    if is_either and any(fit == Fit.EXACT_TITLE_ALONE for fit, _ in fits):
        return [(min(fit, Fit.EXACT_TITLE_ALONE), number) for fit, number in fits]
    return fits


def _title_ranges(identity: Identity) -> list[_Range]:
    """Each title with its own year or creator, which no crowd of namesakes can hide, and with any."""
    ranges = []
    for key in identity.title_keys():
        name = key.partition(" ")[0]
        ranges += [(key, key, "*"), (f"{name} ", f"{name}!", "*")]
    return ranges


_POSITION, _YEAR = np.dtype("<i4"), np.dtype("<f4")


class Facets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def extend(self, first: int, items: Sequence[Item]) -> None:
        positions = defaultdict(list)
        for position, item in enumerate(items, first):
            for name in item.genres:
                positions[name].append(position)
        genres: dict[str, tuple[str, list[int]]] = {}
        for name, some in positions.items():
            genres.setdefault(_key(name), (name, []))[1].extend(some)
        self._database.run_many(
            "INSERT INTO catalogue_genres VALUES (?, ?, ?, ?)",
            ((key, first, name, np.array(some, _POSITION).tobytes()) for key, (name, some) in genres.items()),
        )
        # A missing year becomes NaN, which is in no span.
        years = np.array([item.year for item in items], _YEAR)
        self._database.run("REPLACE INTO catalogue_years VALUES (?, ?)", first, years.tobytes())

    def clear(self) -> None:
        self._database.run("DELETE FROM catalogue_genres")
        self._database.run("DELETE FROM catalogue_years")

    def having(
        self, size: int, genres: Iterable[str], first_year: int | None, last_year: int | None
    ) -> NDArray[np.bool_]:
        keys = set(map(_key, genres))
        found = np.full(size, not keys)
        for key in keys:
            positions = self._joined(_POSITION, "SELECT positions FROM catalogue_genres WHERE genre = ?", key)
            found[positions[positions < size]] = True
        if first_year is not None or last_year is not None:
            years = self._joined(_YEAR, "SELECT years FROM catalogue_years ORDER BY first")[:size]
            found &= years >= (-np.inf if first_year is None else first_year)
            found &= years <= (np.inf if last_year is None else last_year)
        return found

    def genres(self) -> list[str]:
        rows = self._database.rows("SELECT name, min(first) FROM catalogue_genres GROUP BY genre")
        return [name for name, _ in rows]

    def _joined(self, kind: np.dtype[Any], query: str, *parameters: object) -> NDArray[Any]:
        return np.frombuffer(b"".join(part for (part,) in self._database.rows(query, *parameters)), kind)


def _key(genre: str) -> str:
    return "".join(words(genre))
