"""EASE (Steck, 2019), the central yardstick, tuned on a validation part of the training ratings.

With P = (XᵀX + λI)⁻¹, the scores are X − X P / diag P. Where members are fewer than items, the same
scores come from the smaller inverse, since X P = (X Xᵀ + λI)⁻¹ X.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

import msgspec
import numpy as np
from scipy.linalg import inv

from likemind.lab.measure import LIKED, likes, recommend
from likemind.lab.simulation import Simulation, blocks
from likemind.lab.splits import random_split
from likemind.lab.trial import Trial
from likemind.maths import metrics
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items

Weights = Literal["graded", "rated", "liked"]
_WEIGHTS: dict[Weights, Callable[[Floats], Floats]] = {
    "graded": lambda stars: np.interp(stars, (2, 3, LIKED), (0.2, 0.5, 1)),
    "rated": np.ones_like,
    "liked": lambda stars: (stars >= LIKED).astype(np.float32),
}
_VALIDATION_MEMBERS = 3000
_PENALTY_RANGE = (1, 2**20)


class Settings(msgspec.Struct, frozen=True):
    """What is left as None is tuned."""

    penalty: Annotated[float, msgspec.Meta(ge=0.1, le=1e9)] | None = None
    weights: Weights | None = None
    largest_inverse: Annotated[int, msgspec.Meta(ge=1)] = 5000
    """With more members and more items than this, only this many of the most rated items are used."""


class Gram:
    """The part of the work that all penalties share."""

    def __init__(self, train: Profiles, weights: Weights, largest_inverse: int) -> None:
        counts = np.bincount(train.items, minlength=train.catalogue_size)
        self.counts = counts
        self.by_member = train.members <= min(int(np.count_nonzero(counts)), largest_inverse)
        most = train.catalogue_size if self.by_member else largest_inverse
        self.items = np.sort(top_items(np.where(counts > 0, counts, -np.inf), most))
        self.ratings = train.matrix(_WEIGHTS[weights](train.stars).astype(np.float32))[:, self.items]
        left = self.ratings if self.by_member else self.ratings.T.tocsr()
        self.products = (left @ left.T).toarray()


class Ease(Simulation):
    def __init__(self, gram: Gram, penalty: float) -> None:
        self._gram = gram
        penalised = gram.products.copy()
        penalised[np.diag_indices_from(penalised)] += penalty
        self._inverse = np.ascontiguousarray(inv(penalised, overwrite_a=True, assume_a="pos"))
        if gram.by_member:
            everyone = blocks(np.arange(len(penalised)), len(gram.items))
            explained = sum(gram.ratings[some].multiply(self._solved(some)).sum(axis=0) for some in everyone)
            self._diagonal = (1 - np.asarray(explained)) / penalty
        else:
            self._diagonal = self._inverse.diagonal()

    def scores(self, members: Ints) -> Floats:
        gram = self._gram
        ratings = gram.ratings[members].toarray()
        scores = np.full((len(members), len(gram.counts)), -np.inf, np.float32)
        scores[:, gram.items] = ratings - self._solved(members) / self._diagonal
        # Like the private model, the yardstick gives popular items to a member whom it cannot place.
        scores[~ratings.any(axis=1)] = gram.counts
        return scores

    def figures(self) -> dict[str, float]:
        return {"items used": len(self._gram.items)}

    def _solved(self, members: Ints) -> Floats:
        """These members' rows of X P."""
        if self._gram.by_member:
            return np.asarray(self._inverse[members] @ self._gram.ratings)
        return np.asarray(self._gram.ratings[members] @ self._inverse)


def tuned_ease(trial: Trial) -> Ease:
    settings = trial.settings("ease", Settings())
    weights, penalty = settings.weights, settings.penalty
    if weights is None or penalty is None:
        weights, penalty = _tune(trial, settings)
    ease = Ease(Gram(trial.train, weights, settings.largest_inverse), penalty)
    ease.settings = Settings(penalty, weights, settings.largest_inverse)
    return ease


def _tune(trial: Trial, settings: Settings) -> tuple[Weights, float]:
    """Climb by doubling or halving the penalty, try the other weights there, and climb with the best."""
    random = trial.random("validation")
    split = random_split(trial.train, int(random.integers(2**32)))
    relevant = likes(split.test)
    judged = np.sort(random.permutation(np.flatnonzero(np.diff(relevant.starts)))[:_VALIDATION_MEMBERS])
    relevant = relevant.rows(judged)
    choices = [settings.weights] if settings.weights else list(_WEIGHTS)
    penalty = settings.penalty or 256.0
    if not len(judged) or not len(split.train.items):
        return choices[0], penalty

    @cache
    def gram(weights: Weights) -> Gram:
        return Gram(split.train, weights, settings.largest_inverse)

    @cache
    def quality(weights: Weights, penalty: float) -> float:
        lists = recommend(Ease(gram(weights), penalty), split.train, 10, judged)
        return float(metrics.ndcg(metrics.hits(lists.items, relevant), np.diff(relevant.starts)).mean())

    def climb(weights: Weights, penalty: float) -> float:
        for step in () if settings.penalty else (2.0, 0.5):
            start = penalty
            while _PENALTY_RANGE[0] <= penalty * step <= _PENALTY_RANGE[1]:
                if quality(weights, penalty * step) <= quality(weights, penalty):
                    break
                penalty *= step
            if penalty != start:
                break
        return penalty

    penalty = climb(choices[0], penalty)
    weights = max(choices, key=lambda weights: quality(weights, penalty))
    return weights, climb(weights, penalty)
