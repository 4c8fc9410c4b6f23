"""Baselines that know nothing of taste."""

import numpy as np

from likemind.lab.simulation import Simulation
from likemind.lab.trial import Trial
from likemind.maths.profiles import Floats, Ints

# Koren's values, which are also those of Surprise's BaselineOnly.
_ITEM_SHRINKAGE, _MEMBER_SHRINKAGE, _PASSES = 10, 15, 10


class Random(Simulation):
    def __init__(self, trial: Trial) -> None:
        self._random = trial.random("random lists")
        self._catalogue_size = trial.train.catalogue_size

    def scores(self, members: Ints) -> Floats:
        return self._random.random((len(members), self._catalogue_size), np.float32)


class Popular(Simulation):
    """The items with the most ratings."""

    def __init__(self, trial: Trial) -> None:
        self._counts = np.bincount(trial.train.items, minlength=trial.train.catalogue_size).astype(np.float32)

    def scores(self, members: Ints) -> Floats:
        return np.tile(self._counts, (len(members), 1))


class Biases(Simulation):
    """The mean rating, plus the member's and the item's leaning, by alternating least squares."""

    def __init__(self, trial: Trial) -> None:
        train = trial.train
        self._mean = float(train.stars.mean())
        centred = train.stars - self._mean
        item_weights = np.bincount(train.items, minlength=train.catalogue_size) + _ITEM_SHRINKAGE
        member_weights = np.diff(train.starts) + _MEMBER_SHRINKAGE
        self._of_member = np.zeros(train.members)
        for _ in range(_PASSES):
            left = centred - self._of_member[train.owners]
            self._of_item = np.bincount(train.items, left, train.catalogue_size) / item_weights
            left = centred - self._of_item[train.items]
            self._of_member = np.bincount(train.owners, left, train.members) / member_weights

    def scores(self, members: Ints) -> Floats:
        return np.asarray(self._mean + self._of_member[members, np.newaxis] + self._of_item)

    def predict(self, members: Ints, items: Ints) -> Floats:
        return np.asarray(self._mean + self._of_member[members] + self._of_item[items])
