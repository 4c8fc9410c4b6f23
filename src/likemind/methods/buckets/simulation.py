"""What the simulations of the three bucket methods share: the buckets, their figures and the controls."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

import msgspec
import numpy as np

from likemind.errors import NotReady
from likemind.maths.lsh import SEEDS, sides
from likemind.maths.profiles import Floats, Ints
from likemind.methods.buckets import hashing
from likemind.methods.buckets.scoring import BucketEvidence, BucketScorer
from likemind.methods.buckets.settings import MOST_MATES, BucketSettings
from likemind.methods.model.model import Model
from likemind.methods.model.simulation import private_model
from likemind.methods.simulation import Hashing, Simulation, Trial, seeded
from likemind.methods.spaces import Space, TasteSpace
from likemind.secure_sum.noise import Randomness

_REMEMBERED_BYTES = 2**27


class BucketSimulation[S: BucketSettings](Simulation):
    """Work goes circle by circle, so no array is larger than one circle by the catalogue."""

    settings: S
    largest_circle = MOST_MATES

    def __init__(self, trial: Trial, settings: S, at_random: bool = False) -> None:
        self.trial, self.train = trial, trial.train
        self.buckets = hashing.bucket_count(settings, self.train.members)
        self.settings = msgspec.structs.replace(settings, buckets=self.buckets)
        uses_model = (
            settings.baseline == "model" or settings.space == "taste" or settings.imputation == "item-mean"
        )
        model = private_model(trial) if uses_model else Model.empty(trial.scale[0])
        self.scorer = BucketScorer(model, trial.scale, settings, self.train.catalogue_size)
        self.space = self._space()
        self._seed = int(trial.random("buckets").integers(SEEDS))
        self.posted = hashing.hashed(self.train, self.space, settings, self._seed, self.buckets)
        if at_random:
            self.posted = trial.random("random buckets").permutation(self.posted)
        self.settled = hashing.settled(self.posted, settings)
        self.circles = hashing.circles(self.settled, self.largest_circle)

    @abstractmethod
    def evidence(self, circle: int, places: Ints) -> BucketEvidence:
        """What the members at `places` in a circle learn for their lists."""

    def evidence_on(self, circle: int, places: Ints, items: Ints) -> tuple[Floats, Floats]:
        """The raters and residuals for each (place, item)."""
        distinct, rows = np.unique(places, return_inverse=True)
        return self.evidence(circle, distinct).at(rows, items)

    def scores(self, members: Ints) -> Floats:
        scores = np.empty((len(members), self.train.catalogue_size), np.float32)
        for circle, chosen, places in self.by_circle(members):
            scores[chosen] = self.scorer.scores(
                self.train.rows(members[chosen]), self.evidence(circle, places)
            )
        return scores

    def order(self, members: Ints) -> Ints:
        return np.argsort(self._whereabouts[0, members], kind="stable")

    def predict(self, members: Ints, items: Ints) -> Floats:
        raters, residuals = np.zeros((2, len(members)))
        for circle, chosen, places in self.by_circle(members):
            raters[chosen], residuals[chosen] = self.evidence_on(circle, places, items[chosen])
        return self.scorer.stars(self.train, members, items, raters, residuals)

    def figures(self) -> dict[str, float]:
        posted = np.unique_counts(self.posted).counts
        sizes = np.unique_counts(self.settled).counts
        mates = np.concatenate([np.full(len(circle), len(circle) - 1) for circle in self.circles])
        return {
            "bucket size": float(sizes.mean()),
            "bucket size deviation": float(sizes.std()),
            "mapped buckets": len(posted) / self.buckets,
            "valid buckets": float((posted >= self.settings.smallest).sum() / self.buckets),
            "neighbours": float(mates.mean()),
            "neighbours deviation": float(mates.std()),
            "moved members": float((self.posted != self.settled).mean()),
            "comparisons": float(mates.mean() / max(self.train.members - 1, 1)),
        }

    def controls(self) -> dict[str, Simulation]:
        return {
            "no bucket": _WithoutBucket(self.trial, self.settings),
            "random buckets": type(self)(self.trial, self.settings, at_random=True),
        }

    def hashing(self) -> Hashing | None:
        """None under java-LSH's rule, whose bucket numbers show no single bit."""
        if self.settings.rule == "java-lsh" or self.buckets == 1:
            return None
        planes = hashing.planes_for(self.settings, self._seed, self.space.dimension, self.buckets)
        return Hashing(
            lambda profiles: sides(self.space.project(profiles, planes)),
            self.space.directions(planes, self.train.catalogue_size),
        )

    def by_circle(self, members: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each circle that `members` touch, which of them are in it, and their places there."""
        circle_of, place_of = self._whereabouts
        for chosen in hashing.circles(circle_of[members], largest=max(len(members), 1)):
            yield int(circle_of[members[chosen[0]]]), chosen, place_of[members[chosen]]

    def randomness(self, purpose: str, circle: int) -> Randomness:
        """The same bytes whenever it is asked for, which stands in for a node's memory of its noise."""
        return seeded(int(self.trial.random(f"{purpose} {circle}").integers(2**63)))

    def remembering[T](self, build: Callable[[int], T], bytes_an_item: int) -> Callable[[int], T]:
        """`build`, with its results kept for as many circles as fit in a fixed amount of memory."""
        return lru_cache(max(1, _REMEMBERED_BYTES // (bytes_an_item * self.train.catalogue_size)))(build)

    @cached_property
    def _whereabouts(self) -> Ints:
        whereabouts = np.empty((2, self.train.members), np.int64)
        for circle, members in enumerate(self.circles):
            whereabouts[0, members], whereabouts[1, members] = circle, np.arange(len(members))
        return whereabouts

    def _space(self) -> Space:
        scorer = self.scorer
        if self.settings.space == "ratings":
            return hashing.rating_space(self.settings, scorer.items, scorer.middle, scorer.item_means)
        if space := TasteSpace.of(scorer.model):
            return space
        raise NotReady(
            "The model has found no tastes in so few ratings; set `space` to `ratings`, or add more."
        )


class _WithoutBucket(BucketSimulation[BucketSettings]):
    def evidence(self, circle: int, places: Ints) -> BucketEvidence:
        return BucketEvidence.none(self.train.catalogue_size)
