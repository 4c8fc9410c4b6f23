"""Which ratings an evaluation holds out, in each of its runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from likemind.catalogue.formats.datasets import Dataset, Source, read_test
from likemind.catalogue.formats.ratings_table import Columns
from likemind.errors import BadInput, Parameter
from likemind.lab.choices import one_of, within
from likemind.lab.measure import HELD_OUT, Split, fold_split, random_split, time_split
from likemind.lab.metrics import is_rated
from likemind.limits import MOST_FOLDS, MOST_REPEATS

_USUAL_FOLDS = 5


@dataclass(frozen=True)
class Held:
    splits: Iterator[tuple[int, Split]]
    """Each run's seed and ratings, made as they are needed."""
    named: Dataset
    """The data set that names every member and item, those of a test file too."""
    notes: list[str]


@dataclass(frozen=True)
class Holding:
    split: str
    folds: int
    repeats: int

    @classmethod
    def checked(cls, split: str | None, folds: int | None, repeats: int, has_test: bool) -> Holding:
        within("repeats", repeats, 1, MOST_REPEATS)
        if has_test:
            if split or folds is not None:
                raise BadInput(
                    t"A test file is a split already; "
                    t"leave out {Parameter('split')} and {Parameter('folds')}, or {Parameter('test')}."
                )
            return cls("test file", 1, repeats)
        split = one_of("split", split or "random", ("random", "k-fold", "time"))
        if folds is None and split != "k-fold":
            return cls(split, 1, repeats)
        if split == "time":
            raise BadInput(
                t"A split by time has no folds; leave out {Parameter('folds')} or {Parameter('split')}."
            )
        return cls(
            "k-fold", _USUAL_FOLDS if folds is None else within("folds", folds, 2, MOST_FOLDS), repeats
        )

    @property
    def runs(self) -> int:
        return self.folds * self.repeats

    def hold(self, dataset: Dataset, test: Source | None, columns: Columns | None, seed: int) -> Held:
        if test is not None:
            named = read_test(test, dataset, columns)
            given, notes = _given_split(dataset, named)
            return Held(((seed + repeat, given) for repeat in range(self.repeats)), named, notes)
        if self.split == "time" and dataset.times is None:
            raise BadInput(
                t"The ratings have no times to split by; name that column with {Parameter('columns')}."
            )
        return Held(self._splits(dataset, seed), dataset, [])

    def _splits(self, dataset: Dataset, seed: int) -> Iterator[tuple[int, Split]]:
        for run in range(self.runs):
            repeat, fold = divmod(run, self.folds)
            if self.split == "time" and dataset.times is not None:
                split = time_split(dataset.profiles, dataset.times)
            elif self.split == "k-fold":
                split = fold_split(dataset.profiles, fold, self.folds, seed + repeat)
            else:
                split = random_split(dataset.profiles, seed + repeat)
            if not len(split.train.items) or not len(split.test.items):
                raise BadInput(
                    t"This split leaves nothing to train or test on; "
                    t"give more ratings, or {Parameter('test')}."
                )
            yield seed + run, split

    def __str__(self) -> str:
        held = {
            "test file": "The test file is held out",
            "random": f"A random {HELD_OUT:.0%} is held out",
            "time": f"The latest {HELD_OUT:.0%} is held out",
            "k-fold": f"Each of {self.folds} folds is held out in turn",
        }[self.split]
        return f"{held}, with {self.repeats} seeds." if self.repeats > 1 else f"{held}."


def _given_split(training: Dataset, named: Dataset) -> tuple[Split, list[str]]:
    train, test = training.profiles, named.profiles
    new_members, new_items = test.members - train.members, test.catalogue_size - train.catalogue_size
    repeated = is_rated(train, test.owners, test.items)
    if repeated.all():
        raise BadInput("Every test rating is in the training data too; give a test file that is held out.")
    notes = [f"Test file: {note}" for note in named.notes()]
    if repeated.any():
        notes.append(f"Test ratings left out because training holds them too: {repeated.sum():,}.")
    if new_members or new_items:
        notes.append(f"Only in the test file, and counted: {new_members:,} members, {new_items:,} items.")
    # The newcomer's row is there whether or not one turns up, so that no test file can alter a trial.
    with_newcomer = replace(train, starts=np.append(train.starts, train.starts[-1]))
    return Split(with_newcomer, test.where(~repeated)), notes
