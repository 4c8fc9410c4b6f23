"""One attack's success, beside what the attacker would get without the published data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likemind.lab.trial import Trial
from likemind.maths.metrics import Estimate, proportion, ratio
from likemind.maths.profiles import Floats, Ints

# Enough for intervals of about two points, and it keeps each attack's work in step with the data's size.
_MOST_VICTIMS = 2000


@dataclass(frozen=True)
class Finding:
    attack: str
    measure: str
    success: Estimate
    chance: float
    is_share: bool = True

    @classmethod
    def of(
        cls, attack: str, measure: str, outcomes: ArrayLike, chance: ArrayLike, is_share: bool = True
    ) -> list[Finding]:
        """From one outcome for each victim. With no victims there is no finding."""
        success = proportion(outcomes) if is_share else ratio(outcomes, np.ones(np.shape(outcomes)))
        if success is None:
            return []
        return [cls(attack, measure, success, float(np.mean(np.asarray(chance))), is_share)]


def victims(trial: Trial, eligible: NDArray[np.bool_] | None = None) -> Ints:
    """A sample of the members who have ratings, or of the eligible ones, in ascending order."""
    members = np.flatnonzero(np.diff(trial.train.starts) if eligible is None else eligible)
    return np.sort(trial.random("victims").permutation(members)[:_MOST_VICTIMS])


def picked_rightly(fit: Floats, truth: Ints) -> Floats:
    """For each row, the chance that a best-fitting column, drawn at random among ties, is the true one."""
    best = fit >= fit.max(axis=1, keepdims=True)
    return np.asarray(best[np.arange(len(fit)), truth] / best.sum(axis=1))


def one_rating_each(trial: Trial, members: Ints) -> Ints:
    """The place, among all ratings, of a random rating of each member."""
    starts = trial.train.starts
    return trial.random("one rating each").integers(starts[members], starts[members + 1])


def read_rightly(trial: Trial, guesses: Floats, ratings: Ints) -> NDArray[np.bool_]:
    """Whether each guess, rounded to the nearest value that ratings take, is the true rating."""
    values = np.unique(trial.train.stars)
    rounded = values[np.searchsorted((values[1:] + values[:-1]) / 2, guesses)]
    return np.asarray((rounded == trial.train.stars[ratings]) & ~np.isnan(guesses))


def read_by_chance(trial: Trial, ratings: Ints) -> NDArray[np.bool_]:
    """`read_rightly` for someone who knows only the mean of the other members' ratings of each item."""
    train = trial.train
    items = train.items[ratings]
    others = np.bincount(train.items, train.stars)[items] - train.stars[ratings]
    return read_rightly(trial, (others + train.stars.mean()) / np.bincount(train.items)[items], ratings)
