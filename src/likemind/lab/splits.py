"""Ways to hold ratings out. None looks at the stars."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from likemind.maths.profiles import Floats, Ints, Profiles

HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Split:
    """Two disjoint sets of ratings.

    A test file may name members and items that training never met, and must not enlarge what is trained.
    They are numbered after the others, and `train` then ends with an empty row that stands for any newcomer.
    """

    train: Profiles
    test: Profiles

    @cached_property
    def training_rows(self) -> Ints:
        """The row of `train` that speaks for each member of `test`."""
        return np.minimum(np.arange(self.test.members), self.train.members - 1)


def random_split(profiles: Profiles, seed: int = 0) -> Split:
    return _hold_out(profiles, _shuffled(profiles, seed) < HELD_OUT * len(profiles.items))


def fold_split(profiles: Profiles, fold: int, folds: int, seed: int = 0) -> Split:
    """Each rating is held out in exactly one of a seed's folds."""
    return _hold_out(profiles, _shuffled(profiles, seed) % folds == fold)


def time_split(profiles: Profiles, times: Floats | Ints) -> Split:
    """Hold out what follows one moment, so that nobody trains on the future."""
    return _hold_out(profiles, times > np.quantile(times, 1 - HELD_OUT, method="lower"))


def _shuffled(profiles: Profiles, seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(len(profiles.items))


def _hold_out(profiles: Profiles, held: NDArray[np.bool_]) -> Split:
    return Split(profiles.where(~held), profiles.where(held))
