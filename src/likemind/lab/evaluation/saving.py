"""Lists and predictions as CSV files, in the data's own ids and scale, for other tools to score."""

import csv
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np

from likemind.catalogue.formats.cells import defuse, parse_number
from likemind.catalogue.formats.datasets import Dataset
from likemind.lab.measure import Lists, Predictions
from likemind.maths.profiles import Ints, Profiles
from likemind.maths.ranking import NO_ITEM
from likemind.methods.simulation import blocks

LONGEST_LIST = 50
# Rows become Python objects on their way to the file, so they count as this many cells each.
_CELLS_IN_A_ROW = 32


class Saver:
    def __init__(self, folder: Path, named: Dataset, with_predictions: bool) -> None:
        # Made first, so that a folder that cannot be written fails before the long work.
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._scale, self._with_predictions = folder, named.scale, with_predictions
        self._members = np.array([_as_text(member) for member in named.members], object)
        self._items = np.array([_as_text(item.id) for item in named.items], object)
        self._suffix = ".csv"
        self._listed_members: Ints = np.arange(len(named.members))

    def season(self, number: int, items: Ints, members: Ints) -> Self:
        """For a season's files. `items` has each position's item, and only `members` get a list."""
        saver = copy(self)
        saver._suffix, saver._items, saver._listed_members = f".{number}.csv", self._items[items], members
        return saver

    def save(self, method: str, test: Profiles, lists: Lists, predictions: Predictions | None) -> None:
        self._write(f"{method}.recommendations", "user,item,rank,score", self._listed(lists))
        if predictions and self._with_predictions:
            ratings = np.round(self._scale.from_stars(predictions.stars), 6)
            rows = zip(self._members[test.owners], self._items[test.items], ratings.tolist(), strict=True)
            self._write(f"{method}.predictions", "user,item,rating", rows)

    def _listed(self, lists: Lists) -> Iterator[tuple[object, ...]]:
        for block in blocks(self._listed_members, LONGEST_LIST * _CELLS_IN_A_ROW):
            rows, places = np.nonzero(lists.items[block] != NO_ITEM)
            members = block[rows]
            scores = map("{:.8g}".format, lists.scores[members, places].tolist())
            items = self._items[lists.items[members, places]]
            yield from zip(self._members[members], items, (places + 1).tolist(), scores, strict=True)

    def _write(self, name: str, header: str, rows: Iterable[Iterable[object]]) -> None:
        with (self._folder / (name + self._suffix)).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header.split(","))
            writer.writerows(rows)


def _as_text(id: str) -> str:
    """An id that a spreadsheet would run as a formula is marked as text. A signed number is harmless."""
    return defuse(id) if np.isnan(parse_number(id)) else id
