"""User-based nearest neighbours, a block of members at a time.

Lists come from the members nearest by cosine. Stars are those of Surprise's KNNBaseline with its
`pearson_baseline` similarity, which is the strongest of its user-based forms, or else of its KNNBasic.
"""

from typing import Annotated

import msgspec
import numpy as np
from scipy.sparse import csr_array

from likemind.lab.baselines.simple import Biases, Popular
from likemind.lab.simulation import Simulation, blocks
from likemind.lab.trial import Trial
from likemind.maths.profiles import Floats, Ints

_SHRINKAGE = 100


class Settings(msgspec.Struct, frozen=True):
    neighbours: Annotated[int, msgspec.Meta(ge=1)] = 40
    basic: bool = False


class UserKnn(Simulation):
    settings: Settings

    def __init__(self, trial: Trial) -> None:
        self.settings = trial.settings("user-knn", Settings())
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
