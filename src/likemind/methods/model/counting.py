"""How many have rated each item, and since when, from the noisy counts of all rounds.

A rating is in every round after it is made, at a weight that follows from the public layouts. So each count
is a known mix of the item's new ratings in each period. Items that were listed together mostly gain theirs
at the same times, and each is taken to follow that course unless its own counts say otherwise.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from likemind.maths.profiles import Floats, Ints

# A guess at the ratings that an item gains in a period from each earlier member, and its deviation.
_PACE, _PACE_DEVIATION = 0.05, 0.3
# How far an item's gain in one period strays from its course, beyond chance.
_BURST = 0.5
# In squared deviations: how much better an item's own course must fit than its cohort's.
_OWN_COURSE = 4.0
_CLEAR = 3.0
_ITEMS_AT_ONCE = 2048
_NEVER_COUNTED = 1e-12


class Series(NamedTuple):
    """Rounds by items: sums of ratings' weights, and their precisions, or 0 where there was no cell."""

    values: Floats
    precisions: Floats

    def part(self, items: slice | Ints) -> Self:
        return type(self)(self.values[:, items], self.precisions[:, items])

    def along(self, signals: Floats) -> tuple[Floats, Floats]:
        """For each column of `signals`, the multiple of it that fits each item best, and its precision."""
        precisions = (signals**2).T @ self.precisions + _NEVER_COUNTED
        return signals.T @ (self.values * self.precisions) / precisions, precisions


@dataclass(frozen=True, eq=False)
class Tally:
    """What the counts say of items that were listed together."""

    raters: Floats
    blur: Floats
    """The noise in `raters`."""
    deviations: Floats
    """How far each item stands out from what noise gives."""
    newest: Floats
    """The part of each item's ratings that was made in the last period."""
    weights: Floats
    """Rounds by items: the mean weight of the item's ratings, with 0 for those that were not yet made."""


def tally(counts: Series, loves: Series, weights: Floats, members: Floats) -> Tally:
    """`weights` is rounds by periods: that of a rating made in the period. `members` is by period.

    `loves` is what the counts and the stars say together, if every rating is high.
    """
    periods = len(members)
    # An item may be taken up at its cohort's times, steadily, or all in one period.
    courses = np.column_stack(
        [_course(counts, weights, members), np.full(periods, 1 / periods), np.eye(periods)]
    )
    handicaps = np.append(0, np.full(periods + 1, _OWN_COURSE + 2 * math.log(periods)))[:, np.newaxis]
    raters, precisions = counts.along(weights @ courses)
    lovers, sharpness = loves.along(weights @ courses)
    merits = np.maximum(raters.clip(0) ** 2 * precisions, lovers.clip(0) ** 2 * sharpness) - handicaps
    best, items = merits.argmax(axis=0), np.arange(merits.shape[1])
    deviations, course = np.sqrt(merits[best, items]), courses[:, best]
    gains = course * raters[best, items]
    rated = np.flatnonzero((deviations > _CLEAR) & (raters[best, items] > 0) & (periods > 1))
    for first in range(0, len(rated), _ITEMS_AT_ONCE):
        some = rated[first : first + _ITEMS_AT_ONCE]
        expected = (0.9 * course[:, some] + 0.1 / periods) * gains[:, some].sum(axis=0)
        gains[:, some] = _gains(counts.part(some), weights, expected.T).T
    shares = gains.clip(0) + course
    shares /= shares.sum(axis=0)
    blur = precisions[best, items] ** -0.5
    return Tally(gains.sum(axis=0), blur, deviations, shares[-1], weights @ shares)


def _course(counts: Series, weights: Floats, members: Floats) -> Floats:
    """The part of these items' ratings that was made in each period."""
    newcomers = np.diff(members, prepend=0)
    guess = newcomers + _PACE * members
    doubts = (guess.sum() / (newcomers + _PACE_DEVIATION * members)) ** 2
    course = guess = guess / guess.sum()
    for _ in range(2):
        [raters], [precisions] = counts.along(weights @ course[:, np.newaxis])
        raters = raters * (raters * np.sqrt(precisions) > _CLEAR)
        known = (weights.T * (counts.precisions @ raters**2)) @ weights + np.diag(doubts)
        seen = weights.T @ ((counts.values * counts.precisions) @ raters) + doubts * guess
        course = np.linalg.solve(known, seen).clip(1e-3 / len(members))
        course /= course.sum()
    return np.asarray(course)


def _gains(counts: Series, weights: Floats, expected: Floats) -> Floats:
    """Items by periods: the likeliest new ratings. `expected` gives their proportions, not their total."""
    doubts = 1 / (expected + (_BURST * expected) ** 2)
    pulls = doubts * expected
    known = (weights.T * counts.precisions.T[:, np.newaxis]) @ weights
    known += doubts[:, np.newaxis] * np.eye(weights.shape[1])
    known -= pulls[:, :, np.newaxis] * (pulls / np.vecdot(pulls, expected)[:, np.newaxis])[:, np.newaxis]
    seen = (counts.values * counts.precisions).T @ weights
    return np.linalg.solve(known, seen[:, :, np.newaxis])[:, :, 0]


def threshold(deviations: Floats, false_alarms: float, false_shares: Floats | float) -> float:
    """The deviations at which an item counts as rated.

    Noise passes that in some item with the chance `false_alarms`. Where many items are clearly rated, it is
    lowered until `false_shares` of those that pass may be false (Benjamini and Hochberg's test).
    """
    hopeful = -np.sort(-deviations[deviations > 1])  # the others are too likely to pass in any case
    chances = np.array([math.erfc(each / math.sqrt(2)) / 2 for each in hopeful.tolist()])
    allowed = (np.arange(1, len(deviations) + 1) * false_shares)[: len(hopeful)]
    passing = allowed[chances * len(deviations) <= allowed]
    return -NormalDist().inv_cdf(float(passing.max(initial=false_alarms)) / len(deviations))
