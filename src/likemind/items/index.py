"""Numbered items in SQLite, filed under their ids and titles. The catalogue and the library are each one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from likemind.database import Database
from likemind.items.item import Item
from likemind.items.matching import Fit, Identity, compare, id_key
from likemind.limits.files import MAX_NAMESAKES

_decode = msgspec.json.Decoder(Item).decode


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class ItemIndex:
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._items, self._keys = f"{name}_items", f"{name}_keys"
        database.ensure(
            f"""
            CREATE TABLE IF NOT EXISTS {self._items} (number INTEGER PRIMARY KEY, item TEXT NOT NULL);
            CREATE TABLE IF NOT EXISTS {self._keys} (
                key TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (key, number)
            ) WITHOUT ROWID
            """
        )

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

    def rename(self, ids: Mapping[int, str]) -> None:
        """Change ids. The earlier ones then find nothing, since other items may be given them."""
        items = self.get(ids)
        with self._database.transaction():
            self._database.run_many(
                f"DELETE FROM {self._keys} WHERE key = ? AND number = ?",
                ((id_key(item.id), number) for number, item in items.items()),
            )
            self.put((at, Identity(msgspec.structs.replace(item, id=ids[at]))) for at, item in items.items())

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
        if not self.next_number():
            return [[] for _ in wanted]
        ranges = [[(key, key) for key in each.id_keys()] + _title_ranges(each) for each in wanted]
        return list(map(_doubt_numbers, wanted, self._compare(wanted, ranges), strict=False))

    def _compare(
        self, wanted: Sequence[Identity], ranges: list[list[tuple[str, str]]]
    ) -> list[list[tuple[Fit, int]]]:
        distinct = list({each for some in ranges for each in some})
        rows = self._database.rows(
            f"""
            SELECT span.key, (
                SELECT group_concat(number) FROM (
                    SELECT number FROM {self._keys} AS filed
                    WHERE filed.key BETWEEN json_extract(span.value, '$[0]')
                        AND json_extract(span.value, '$[1]')
                    LIMIT {MAX_NAMESAKES}
                )
            ) FROM json_each(?) AS span
            """,
            as_json(distinct),
        )
        found: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        found.update({distinct[at]: list(map(int, numbers.split(","))) for at, numbers in rows if numbers})
        items = self.get({number for numbers in found.values() for number in numbers})
        held = {number: Identity(item) for number, item in items.items()}
        return [
            [
                (fit, number)
                for number in {number for each in some for number in found[each]}
                if (fit := compare(identity, held[number]))
            ]
            for identity, some in zip(wanted, ranges, strict=True)
        ]


def _doubt_numbers(wanted: Identity, fits: list[tuple[Fit, int]]) -> list[tuple[Fit, int]]:
    """A typed `300` fits item number 300 no better than the film."""
    is_either = wanted.item.id == wanted.item.title and wanted.item.id.isdigit()
    if is_either and any(fit == Fit.EXACT_TITLE_ALONE for fit, _ in fits):
        return [(min(fit, Fit.EXACT_TITLE_ALONE), number) for fit, number in fits]
    return fits


def _title_ranges(identity: Identity) -> list[tuple[str, str]]:
    """Each title with its own year or creator, which no crowd of namesakes can hide, and with any."""
    ranges = []
    for key in identity.title_keys():
        name = key.partition(" ")[0]
        ranges += [(key, key), (f"{name} ", f"{name}!")]
    return ranges
