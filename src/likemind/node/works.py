"""How the member's works are stored. A work is never deleted, because spent budget is recorded against it."""

from collections.abc import Iterable

import msgspec

from likemind.database import Database
from likemind.items.index import ItemIndex, as_json
from likemind.items.item import Item
from likemind.items.matching import Identity

_SCHEMA = """
CREATE TABLE IF NOT EXISTS works (
    work INTEGER PRIMARY KEY, position INTEGER, fit INTEGER NOT NULL, stars REAL, rated_at REAL,
    seen INTEGER NOT NULL, hidden INTEGER NOT NULL, merged_into INTEGER, own_id TEXT, corrections TEXT
);
CREATE INDEX IF NOT EXISTS works_by_position ON works (position);
CREATE INDEX IF NOT EXISTS works_by_own_id ON works (own_id) WHERE own_id IS NOT NULL
"""


class Work(msgspec.Struct, omit_defaults=True):
    work: int
    item: Item
    position: int | None = None
    fit: int = 0  # how well it matched the item at `position`
    stars: float | None = None
    rated_at: float | None = None
    seen: bool = False
    hidden: bool = False
    merged_into: int | None = None  # the work that it turned out to be, and whose position it shares
    own_id: str | None = None  # as the member's app or file gave it
    chosen: Item | None = None  # the catalogue's item that the member said it is
    rejected: tuple[Item, ...] = ()  # the catalogue's items that it is not

    @property
    def described(self) -> Item:
        """Its item or, if that is a bare id, what a catalogue said of it."""
        return self.item if self.item.title else self.chosen or self.item

    @property
    def is_marked(self) -> bool:
        return self.stars is not None or self.seen or self.hidden


_Corrections = tuple[Item | None, tuple[Item, ...]]


class Works:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.index = ItemIndex(database, "library")
        database.ensure(_SCHEMA)

    def where(self, condition: str, *parameters: object) -> list[Work]:
        rows = self._database.rows(f"SELECT * FROM works WHERE {condition} ORDER BY work", *parameters)
        items = self.index.get(row[0] for row in rows)
        works = []
        for number, position, fit, stars, time, seen, hidden, merged_into, own_id, corrections in rows:
            work = Work(
                number,
                items[number],
                position,
                fit,
                stars,
                time,
                bool(seen),
                bool(hidden),
                merged_into,
                own_id,
            )
            if corrections:
                work.chosen, work.rejected = msgspec.json.decode(corrections, type=_Corrections)
            works.append(work)
        return works

    def numbered(self, numbers: Iterable[int]) -> dict[int, Work]:
        """By the number asked for, each work or the one that it was merged into."""
        found = self.where("work IN (SELECT value FROM json_each(?))", as_json(list(numbers)))
        works = {work.work: work for work in found}
        if missing := {work.merged_into for work in found if work.merged_into is not None} - works.keys():
            works |= self.numbered(missing)
        return {
            number: work if work.merged_into is None else works[work.merged_into]
            for number, work in works.items()
        }

    def at(self, positions: Iterable[int]) -> list[Work]:
        return self.where("position IN (SELECT value FROM json_each(?))", as_json(list(positions)))

    def save(self, works: Iterable[Work]) -> None:
        """Everything but the items, which `file` saves."""
        rows = (
            (
                *(work.work, work.position, work.fit, work.stars, work.rated_at, work.seen, work.hidden),
                *(work.merged_into, work.own_id),
                as_json([work.chosen, work.rejected]) if work.chosen or work.rejected else None,
            )
            for work in works
        )
        self._database.run_many("INSERT OR REPLACE INTO works VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def file(self, works: Iterable[Work]) -> None:
        self.index.put((work.work, Identity(work.item)) for work in works)

    def redirect(self, merged: Work) -> None:
        """Keep every merged work one step from the work that stands for it."""
        self._database.run(
            "UPDATE works SET merged_into = ? WHERE merged_into = ?", merged.merged_into, merged.work
        )
