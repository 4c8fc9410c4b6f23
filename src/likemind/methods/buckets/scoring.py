"""From what a bucket says about items to predicted stars and a ranking. The three methods differ only in
how they gather the evidence.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.buckets.perturbation import STARS, UNRATED, Cells, Perturbation, as_cells, whole_stars
from likemind.methods.buckets.settings import BucketSettings, StarRange
from likemind.methods.model.model import Model

# A mean residual is pulled towards 0 as if this many more ratings had none.
_BIAS_SHRINKAGE = 5
# In a list, that a mate chose an item at all counts as this many stars above the middle.
_WORTH_OF_A_CHOICE = 1.0


@dataclass(frozen=True, eq=False)
class BucketEvidence:
    """Members by items, or one row for a whole bucket. Nearer mates and surer ratings weigh more."""

    raters: Floats
    residuals: Floats
    """The sum of the raters' stars less the item's public mean."""
    mates: Floats
    """The weight of all who were heard, raters or not. One column serves if it is the same for every item."""

    @classmethod
    def none(cls, items: int) -> Self:
        return cls(np.zeros((1, items)), np.zeros((1, items)), np.zeros((1, 1)))

    def at(self, owners: Ints, items: Ints) -> tuple[Floats, Floats]:
        rows = owners if len(self.raters) > 1 else 0
        return self.raters[rows, items], self.residuals[rows, items]


@dataclass(frozen=True, eq=False)
class BucketScorer:
    """Under the baseline `none` the model is left out altogether, as in the paper."""

    model: Model
    scale: StarRange
    settings: BucketSettings
    items: int

    @property
    def has_baseline(self) -> bool:
        return self.settings.baseline == "model"

    @property
    def middle(self) -> float:
        return sum(self.scale) / 2

    @cached_property
    def item_means(self) -> Floats:
        return self._for_each_item(self.model.means, self.model.average)

    @cached_property
    def means(self) -> Floats:
        """What residuals are measured from."""
        return self.item_means if self.has_baseline else np.full(self.items, self.middle, np.float32)

    @cached_property
    def rates(self) -> Floats:
        """The chance that a mate has rated each item, before anything is heard from them."""
        if not self.has_baseline or self.model.is_empty:
            return np.full(self.items, 0.06, np.float32)
        return np.clip(self._for_each_item(self.model.popularity, 0), 0.01, 0.9)

    def centred(self, raters: Floats, residuals: Floats) -> Floats:
        """Each row's residuals less its general generosity, which says nothing about any one item."""
        if not self.has_baseline:
            return residuals
        generosity = residuals.sum(axis=1) / (raters.sum(axis=1) + _BIAS_SHRINKAGE)
        return np.asarray(residuals - raters * generosity[:, np.newaxis])

    def stars(
        self, profiles: Profiles, owners: Ints, items: Ints, raters: Floats, residuals: Floats
    ) -> Floats:
        """For each (owner, item), given the evidence on it. NaN where nothing at all is known."""
        if not self.has_baseline:
            return np.asarray(
                np.clip(self.middle + residuals / np.where(raters > 0, raters, np.nan), *self.scale)
            )
        own = np.bincount(profiles.owners, profiles.stars - self.means[profiles.items], profiles.members)
        generosity = own / (np.diff(profiles.starts) + _BIAS_SHRINKAGE)
        stars = self.model.stars(profiles, owners, items)
        # What the model already puts down to the member's taste must not be added a second time.
        taste = stars - self.means[items] - generosity[owners]
        known = np.clip(raters * taste, np.minimum(residuals, 0), np.maximum(residuals, 0))
        weight = np.maximum(raters + self.settings.shrinkage, 1e-9)
        return np.asarray(np.clip(stars + (residuals - known) / weight, *self.scale))

    def scores(self, profiles: Profiles, evidence: BucketEvidence) -> Floats:
        """Members by items. Without a baseline this is the mates' mean filled vector, less the middle."""
        mates = np.maximum(evidence.mates, 1e-9)
        if not self.has_baseline:
            scores = np.where(evidence.raters > 0, evidence.residuals / mates, -np.inf)
            return np.broadcast_to(scores, (profiles.members, self.items)).copy()
        liking = evidence.residuals + evidence.raters * (self.means - self.middle + _WORTH_OF_A_CHOICE)
        scores = self.model.scores(profiles)
        best = scores.max(axis=1, keepdims=True, initial=0)
        # A small bucket speaks softly.
        return np.asarray(
            scores
            + np.where(best > 0, best, 1) * self.settings.pull * liking / (mates + self.settings.shrinkage)
        )

    def _for_each_item(self, values: Floats, otherwise: float) -> Floats:
        extended = np.full(self.items, otherwise, np.float32)
        extended[: len(values)] = values[: self.items]
        return extended


class Reader:
    def __init__(self, noise: Perturbation, scorer: BucketScorer) -> None:
        lowest, highest = as_cells(noise.scale).tolist()
        cells = np.arange(lowest, highest + 1)
        rates, means = scorer.rates[:, np.newaxis], scorer.means[:, np.newaxis]
        prior = rates * _likely_stars(cells, means, noise.scale)
        rated = prior @ noise.table[cells]
        # A cell that the noise cannot produce reads as unrated.
        seen = np.maximum(rated + (1 - rates) * noise.table[UNRATED], 1e-300)
        self._raters = (rated / seen).astype(np.float32)
        self._residuals = ((prior * (STARS[cells] - means)) @ noise.table[cells] / seen).astype(np.float32)

    def read(self, cells: Cells, items: Ints) -> tuple[Floats, Floats]:
        """The chance that each cell hides a rating, and that chance times the residual that it suggests."""
        places = items * (UNRATED + 1) + cells
        return self._raters.take(places), self._residuals.take(places)


def _likely_stars(cells: Ints, means: Floats, scale: tuple[float, float]) -> Floats:
    """Items by cells: a binomial spread around each mean. Parts of a star count only if nothing else fits."""
    whole = whole_stars(scale)
    fewest, steps = STARS[whole[0]], max(len(whole) - 1, 1)
    above = np.clip(STARS[cells] - fewest, 0, steps)
    ways = np.array([1 / (math.gamma(k + 1) * math.gamma(steps - k + 1)) for k in above])
    chance = np.clip((means.astype(np.float64) - fewest) / steps, 0.02, 0.98)
    spread = ways * np.where(np.isin(cells, whole), 1, 1e-6) * (chance / (1 - chance)) ** above
    return np.asarray(spread / spread.sum(axis=1, keepdims=True))
