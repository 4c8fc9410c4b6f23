"""The community's ordered, append-only list of items. An item's position is its place in every vector."""

from collections.abc import Collection, Iterable, Sequence

import msgspec

from likemind.database import Database
from likemind.errors import BadInput
from likemind.items.grouping import distinct_works
from likemind.items.index import ItemIndex, as_json
from likemind.items.item import Item, parse_item, readings
from likemind.items.matching import Fit, Identity, Match, choose, id_key
from likemind.items.titles import spellings, words
from likemind.limits.files import MAX_ID_LENGTH

CANDIDATES_SHOWN = 6
ID_PREFIX = "id:"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS catalogue_facts (
    position INTEGER PRIMARY KEY, words TEXT NOT NULL, genres TEXT NOT NULL, year INTEGER
)
"""


class UnknownItem(BadInput):
    """The catalogue certainly holds nothing by this name, though it may hold something like it."""


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._index = ItemIndex(database, "catalogue")
        database.ensure(_SCHEMA)

    def __len__(self) -> int:
        return self._index.next_number()

    def extend(self, items: Iterable[Item]) -> None:
        """Append every item, so that all nodes agree on positions whatever they think is a duplicate."""
        with self._database.transaction():
            numbered = list(enumerate(items, len(self)))
            self._index.put((position, Identity(item)) for position, item in numbered)
            self._database.run_many(
                "INSERT INTO catalogue_facts VALUES (?, ?, ?, ?)",
                (
                    (position, _searchable(item), "".join(map(_genre_key, item.genres)), item.year)
                    for position, item in numbered
                ),
            )

    def get(self, positions: Iterable[int]) -> list[Item]:
        wanted = [int(position) for position in positions]
        items = self._index.get(wanted)
        return [items[position] for position in wanted]

    def match_all(self, items: Iterable[Item], rejected: Sequence[Collection[Item]] = ()) -> list[Match]:
        """`rejected` may hold, for each item, the entries that it is known not to be."""
        fits = self._index.fits([Identity(item) for item in items])
        for each, wrong in zip(fits, rejected, strict=False):
            if wrong:
                listed = self._index.get(position for _, position in each)
                each[:] = [(fit, position) for fit, position in each if listed[position] not in wrong]
        return [choose(each) for each in fits]

    def unknown(self, items: Iterable[Item]) -> list[Item]:
        """The items that are not yet in the catalogue, each once and with an id that no other has."""
        works = distinct_works(items)
        matches = self.match_all(works)
        claims: dict[int, Fit] = {}
        for match in matches:
            if match.position is not None:
                claims[match.position] = max(match.fit, claims.get(match.position, Fit.NONE))
        taken: set[str] = set()
        return [
            self._with_free_id(item, taken)
            for item, match in zip(works, matches, strict=True)
            if not _is_listed(match, claims)
        ]

    def resolve(self, text: str, *, typed: bool = False) -> int:
        """The position of an id, an outside id or a title.

        A program's `300` is the id that it was given. If a person `typed` it, it may be the film.
        """
        text = text.strip()
        item = parse_item(text)
        if text.startswith(ID_PREFIX) and (holders := self._index.holders(id_key(item.id[len(ID_PREFIX) :]))):
            return holders[0]
        wanted = [Identity(reading) for reading in readings(item)]
        fits = self._index.fits(wanted)
        if holders := self._index.holders(id_key(item.id)):
            titled = [position for fit, position in fits[0] if Fit.EXACT_TITLE_ALONE <= fit < Fit.OUTSIDE_ID]
            rivals = sorted(set(titled) - set(holders))
            if not (typed and rivals):
                return holders[0]
            raise BadInput(
                f"'{item.id}' fits several items; type one of {self.spell(holders + rivals, text)}."
            )
        matches = [choose(each) for each in fits]
        for match in matches:
            if match.position is not None:
                return match.position
        best = max(matches, key=lambda match: match.fit)
        if best.fit > Fit.DOUBTFUL:
            raise BadInput(f"'{item.id}' fits several items; type one of {self.spell(best.candidates)}.")
        if len(best.candidates) == 1 and _is_subtitle(item, *self.get(best.candidates)):
            return best.candidates[0]
        if best.candidates:
            raise UnknownItem(
                f"'{item.id}' fits no item exactly; the nearest: {self.spell(best.candidates)}."
            )
        near = self.search(item.title or item.id, CANDIDATES_SHOWN)
        cure = (
            f"the nearest: {self.spell(near)}" if near else "try `likemind search` with a word of its title"
        )
        raise UnknownItem(f"'{item.id}' is not in the catalogue; {cure}.")

    def spell(self, positions: Sequence[int], unclear: str = "") -> str:
        """The first few items, each in quotes as it can be typed back."""
        shown = positions[:CANDIDATES_SHOWN]
        items = self.get(shown)
        matches = self.match_all(
            readings(parse_item(item.label))[-1 if item.creator else 0] for item in items
        )
        names = [
            f'"{item.label}"'
            if match.position == position and unclear not in (item.id, item.label)
            else f'"{ID_PREFIX}{item.id}" for {item.label}'
            for position, item, match in zip(shown, items, matches, strict=True)
        ]
        more = len(positions) - len(shown)
        return ", ".join(names) + (f" and {more} more" if more else "")

    def search(self, text: str, n: int = 10) -> list[int]:
        """Positions of the items with this id or title, then with these words, or else spelt nearly so."""
        if not text.strip() or n < 1:
            return []
        item = parse_item(text[:MAX_ID_LENGTH])
        fits = [pair for each in self._index.fits(list(map(Identity, readings(item)))) for pair in each]
        found = [position for _, position in sorted(fits, key=lambda pair: (-pair[0], pair[1]))]
        sought = words(item.label)
        rows = self._database.rows(
            f"""
            SELECT position FROM catalogue_facts WHERE {" AND ".join(["instr(words, ?)"] * len(sought)) or 0}
            ORDER BY instr(words, ?) = 0, length(words), position LIMIT ?
            """,
            *(f" {word}" for word in sought),
            f" {' '.join(sought)} ",
            min(n, len(self)),
        )
        found += [position for (position,) in rows]
        return list(dict.fromkeys(found or self._spelt_nearly(item, n)))[:n]

    def positions_with(
        self, genres: Iterable[str] = (), first_year: int | None = None, last_year: int | None = None
    ) -> list[int]:
        """The items that have any of `genres` (if given), from the years given, both included."""
        rows = self._database.rows(
            """
            SELECT position FROM catalogue_facts
            WHERE (?1 = '[]' OR EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(genres, value)))
                AND (?2 IS NULL OR year >= ?2) AND (?3 IS NULL OR year <= ?3)
            """,
            as_json([_genre_key(genre) for genre in genres]),
            first_year,
            last_year,
        )
        return [position for (position,) in rows]

    def genres(self) -> list[str]:
        """Every genre in use, in alphabetical order."""
        rows = self._database.rows("SELECT min(position) FROM catalogue_facts GROUP BY genres")
        items = self.get(position for (position,) in rows)
        return sorted({_genre_key(genre): genre for item in items for genre in item.genres}.values())

    def _spelt_nearly(self, item: Item, n: int) -> list[int]:
        import difflib

        name = min(spellings(item).names, key=len, default="")
        titles = self._index.titles_starting(name[:1]) if name else {}
        return [titles[title] for title in difflib.get_close_matches(name, titles, n, cutoff=0.75)]

    def _with_free_id(self, item: Item, taken: set[str]) -> Item:
        def is_free(id: str) -> bool:
            return id not in taken and not self._index.holders(id_key(id))

        outside = (each.removeprefix("imdb:") for each in item.ids)
        id = next(filter(is_free, (item.id, *outside, item.label)), None)
        number = len(taken)
        while id is None or not is_free(id):
            number += 1
            id = f"{item.label[: MAX_ID_LENGTH - 12]} #{number}"
        taken.add(id)
        return msgspec.structs.replace(item, id=id)


def _is_listed(match: Match, claims: dict[int, Fit]) -> bool:
    """Of two distinct works that resemble one entry, only the closer is that entry."""
    if match.position is None:
        return match.fit > Fit.DOUBTFUL
    return match.fit == claims[match.position]


def _is_subtitle(typed: Item, listed: Item) -> bool:
    """`fury road` names one film, whereas `mad max` may be another that the catalogue lacks."""
    end, whole = words(typed.title), words(listed.title)
    return typed.year is None and 1 < len(end) < len(whole) - 1 and whole[-len(end) :] == end


def _searchable(item: Item) -> str:
    text = " ".join([item.title or item.id, *item.other_titles, str(item.year or ""), item.creator])
    return f" {' '.join(words(text))} "


def _genre_key(genre: str) -> str:
    return f"|{''.join(words(genre))}|"
