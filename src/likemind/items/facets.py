"""The catalogue's genres and years, packed so that a filter reads a few blobs instead of every item."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likemind.database import Database
from likemind.items.item import Item
from likemind.items.titles import words

_SCHEMA = """
CREATE TABLE IF NOT EXISTS catalogue_genres (
    genre TEXT, first INTEGER, name TEXT NOT NULL, positions BLOB NOT NULL, PRIMARY KEY (genre, first)
);
CREATE TABLE IF NOT EXISTS catalogue_years (first INTEGER PRIMARY KEY, years BLOB NOT NULL)
"""
_POSITION, _YEAR = np.dtype("<i4"), np.dtype("<f4")


class Facets:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.ensure(_SCHEMA)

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
