"""Accuracy of lists and of predicted stars, with 95% intervals."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import NO_ITEM

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A figure that cannot be negative, and its 95% interval."""

    mean: float
    low: float
    high: float

    def root(self) -> Estimate:
        return Estimate(self.mean**0.5, self.low**0.5, self.high**0.5)


def ratio(above: ArrayLike, below: ArrayLike) -> Estimate | None:
    """Σ above / Σ below, from one pair for each member. None if there is nothing below.

    A member's ratings move together, so the interval (by the delta method) takes members as the sample.
    """
    tops, bottoms = np.asarray(above, np.float64), np.asarray(below, np.float64)
    total = float(bottoms.sum())
    if total <= 0:
        return None
    mean = float(tops.sum()) / total
    sampled = int(np.count_nonzero(bottoms))
    variance = float(np.square(tops - mean * bottoms).sum()) * sampled / max(1, sampled - 1)
    margin = _Z * variance**0.5 / total
    return Estimate(mean, max(0.0, mean - margin), mean + margin)


def proportion(outcomes: ArrayLike) -> Estimate | None:
    """The mean of outcomes from 0 to 1, with Wilson's interval, which does not vanish at none or all."""
    values = np.asarray(outcomes, np.float64)
    if not (count := values.size):
        return None
    mean = float(values.mean())
    centre = (mean * count + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * (mean * (1 - mean) * count + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return Estimate(mean, max(0.0, centre - margin), min(1.0, centre + margin))


def is_rated(profiles: Profiles, members: Ints, items: Ints) -> NDArray[np.bool_]:
    """Whether `profiles` holds each (member, item) pair. Pairs outside it, and `NO_ITEM`, are not rated."""
    rated = profiles.owners * profiles.catalogue_size + profiles.items
    asked = members.astype(np.int64) * profiles.catalogue_size + items
    # `rated` is sorted already. The extra entry catches what lies beyond its end.
    found = np.append(rated, -1)[np.searchsorted(rated, asked)] == asked
    return np.asarray(found & (items != NO_ITEM) & (items < profiles.catalogue_size))


def hits(lists: Ints, relevant: Profiles) -> NDArray[np.bool_]:
    """Which places of each member's list hold an item that is relevant to them."""
    return is_rated(relevant, np.arange(len(lists))[:, np.newaxis], lists)


def ndcg(found: NDArray[np.bool_], relevant_counts: Ints) -> Floats:
    """Each member's normalised discounted cumulative gain; zero where nothing is relevant."""
    places = found.shape[1]
    discounts = 1 / np.log2(np.arange(places) + 2)
    return np.asarray(found @ discounts / np.cumsum(discounts)[np.clip(relevant_counts, 1, places) - 1])


def recall(found: NDArray[np.bool_], relevant_counts: Ints) -> Floats:
    """The share of each member's relevant items that their list holds; zero where nothing is relevant."""
    return np.asarray(found.sum(axis=1) / np.maximum(1, relevant_counts))


def coverage(lists: Ints, catalogue_size: int) -> Estimate:
    """The share of the catalogue that is in anyone's list.

    The number of items that are listed just once bounds the variance over samples of members (Efron-Stein).
    """
    listings = np.bincount(lists[lists != NO_ITEM], minlength=catalogue_size)
    mean = int(np.count_nonzero(listings)) / catalogue_size
    margin = _Z * int(np.count_nonzero(listings == 1)) ** 0.5 / catalogue_size
    return Estimate(mean, max(0.0, mean - margin), min(1.0, mean + margin))
