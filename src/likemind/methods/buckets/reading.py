"""What a noisy cell is worth: Bayes' rule, from the noise's table and what is public about the item."""

import math

import numpy as np

from likemind.maths.profiles import Floats, Ints
from likemind.methods.buckets.scoring import Scorer
from likemind.privacy.perturbation import STARS, UNRATED, Cells, Perturbation, as_cells, whole_stars


class Reader:
    def __init__(self, noise: Perturbation, scorer: Scorer) -> None:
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
