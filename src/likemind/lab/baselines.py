"""Central recommenders that see every training rating, to show what privacy costs."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

import msgspec
import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array

from likemind.lab import metrics
from likemind.lab.measure import random_split, recommend, simulate
from likemind.maths.profiles import LIKED, Floats, Ints, Profiles, likes_of
from likemind.maths.ranking import top_items
from likemind.methods import DEFAULT_METHOD
from likemind.methods.simulation import Simulation, Trial, blocks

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


_SHRINKAGE = 100


class UserKnnSettings(msgspec.Struct, frozen=True):
    neighbours: Annotated[int, msgspec.Meta(ge=1)] = 40
    basic: bool = False


class UserKnn(Simulation):
    """Lists come from the members nearest by cosine.

    Stars are those of Surprise's KNNBaseline with its `pearson_baseline` similarity, the strongest of
    its user-based forms, or else of its KNNBasic.
    """

    settings: UserKnnSettings

    def __init__(self, trial: Trial) -> None:
        self.settings = trial.settings("user-knn", UserKnnSettings())
        self._train = train = trial.train
        self._biases, self._popular = Biases(trial), Popular(trial)
        self._stars = train.matrix(train.stars.astype(np.float32))
        lengths = np.sqrt(np.bincount(train.owners, train.stars**2, train.members))
        self._unit = train.matrix((train.stars / np.maximum(lengths, 1e-9)[train.owners]).astype(np.float32))
        self._unit_by_item = self._unit.T.tocsr()

    def scores(self, members: Ints) -> Floats:
        return np.concatenate([self._scores(block) for block in blocks(members, self._train.members)])

    def predict(self, members: Ints, items: Ints) -> Floats:
        train = self._train
        residuals = train.stars - self._baseline(train.owners, train.items)
        parts = [train.matrix(values) for values in (np.ones_like(residuals), residuals, residuals**2)]
        rated_by_item, residuals_by_item, squares_by_item = (part.T.tocsr() for part in parts)
        stars = self._baseline(members, items)
        for block in blocks(np.unique(members), train.members):
            rated, own, squares = (part[block] for part in parts)
            similarity = self._similarity(
                (rated @ rated_by_item).toarray(),
                (own @ residuals_by_item).toarray(),
                (squares @ rated_by_item).toarray(),
                (rated @ squares_by_item).toarray(),
            )
            asked = np.flatnonzero((members >= block[0]) & (members <= block[-1]))
            asked = asked[np.argsort(items[asked], kind="stable")]
            for pairs in np.split(asked, np.flatnonzero(np.diff(items[asked])) + 1):
                raters = slice(*residuals_by_item.indptr[items[pairs[0]] + np.arange(2)])
                rows = np.searchsorted(block, members[pairs])
                nearest, weights = self._nearest(similarity[np.ix_(rows, residuals_by_item.indices[raters])])
                votes = (weights * residuals_by_item.data[raters][nearest]).sum(axis=1)
                stars[pairs] += votes / np.maximum(weights.sum(axis=1), 1e-12)
        return stars

    def _baseline(self, members: Ints, items: Ints) -> Floats:
        if self.settings.basic:
            return np.full(len(members), self._train.stars.mean())
        return self._biases.predict(members, items)

    def _similarity(self, common: Floats, products: Floats, own: Floats, theirs: Floats) -> Floats:
        """From the number of items that two members share, and their products and squares over those."""
        if self.settings.basic:
            return np.asarray(common / np.maximum(common + own + theirs - 2 * products, 1))
        beyond_one = np.maximum(common - 1, 0)
        correlation = np.maximum(products, 0) / np.maximum(np.sqrt(own * theirs), 1e-12)
        return np.asarray(correlation * beyond_one / (beyond_one + _SHRINKAGE))

    def _scores(self, members: Ints) -> Floats:
        similarity = (self._unit[members] @ self._unit_by_item).toarray()
        similarity[np.arange(len(members)), members] = 0
        nearest, weights = self._nearest(similarity)
        starts = np.arange(len(members) + 1) * nearest.shape[1]
        votes = csr_array((weights.ravel(), nearest.ravel(), starts), shape=similarity.shape) @ self._stars
        scores: Floats = votes.toarray()
        alone = ~scores.any(axis=1)
        scores[scores <= 0] = -np.inf
        scores[alone] = self._popular.scores(members[alone])
        return scores

    def _nearest(self, similarity: Floats) -> tuple[Ints, Floats]:
        """The columns of each row's largest similarities, and those similarities."""
        farther = similarity.shape[1] - self.settings.neighbours
        if farther <= 0:
            return np.broadcast_to(np.arange(similarity.shape[1]), similarity.shape), similarity
        nearest = np.argpartition(similarity, farther, axis=1)[:, farther:]
        return nearest, np.take_along_axis(similarity, nearest, axis=1)


Weights = Literal["graded", "rated", "liked"]
_WEIGHTS: dict[Weights, Callable[[Floats], Floats]] = {
    "graded": lambda stars: np.interp(stars, (2, 3, LIKED), (0.2, 0.5, 1)),
    "rated": np.ones_like,
    "liked": lambda stars: (stars >= LIKED).astype(np.float32),
}
_VALIDATION_MEMBERS = 3000
_PENALTY_RANGE = (1, 2**20)


class EaseSettings(msgspec.Struct, frozen=True):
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
    """With P = (XᵀX + λI)⁻¹, the scores are X − X P / diag P.

    Where members are fewer than items, the same scores come from the smaller inverse: X P = (X Xᵀ + λI)⁻¹ X.
    """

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
    settings = trial.settings("ease", EaseSettings())
    weights, penalty = settings.weights, settings.penalty
    if weights is None or penalty is None:
        weights, penalty = _tune(trial, settings)
    ease = Ease(Gram(trial.train, weights, settings.largest_inverse), penalty)
    ease.settings = EaseSettings(penalty, weights, settings.largest_inverse)
    return ease


def _tune(trial: Trial, settings: EaseSettings) -> tuple[Weights, float]:
    """Climb by doubling or halving the penalty, try the other weights there, and climb with the best."""
    random = trial.random("validation")
    split = random_split(trial.train, int(random.integers(2**32)))
    relevant = likes_of(split.test)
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


def from_the_catalogue(trial: Trial) -> Simulation:
    """No central recommender, but what a member has before any round: public facts and their own ratings."""
    simulation = simulate(DEFAULT_METHOD, trial.with_settings(DEFAULT_METHOD, rounds=0))
    simulation.settings = None
    return simulation


BASELINES: dict[str, Callable[[Trial], Simulation]] = {
    "random": Random,
    "popular": Popular,
    "catalogue": from_the_catalogue,
    "biases": Biases,
    "user-knn": UserKnn,
    "ease": tuned_ease,
}
SETTINGS = {"user-knn": UserKnnSettings(), "ease": EaseSettings()}
