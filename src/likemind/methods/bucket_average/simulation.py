"""One round in each bucket, without the masks, which cancel exactly."""

import numpy as np

from likemind.limits import LARGEST_BATCH
from likemind.maths.profiles import Floats, Ints
from likemind.methods.bucket_average import averaging
from likemind.methods.bucket_average.averaging import NAME, PAPER, BucketAverageSettings
from likemind.methods.buckets.scoring import BucketEvidence
from likemind.methods.buckets.simulation import BucketSimulation
from likemind.methods.simulation import Published, Trial
from likemind.secure_sum.encoding import Release
from likemind.secure_sum.noise import trustee_noise


class BucketAverageSimulation(BucketSimulation[BucketAverageSettings]):
    largest_circle = LARGEST_BATCH

    def __init__(self, trial: Trial, settings: BucketAverageSettings, at_random: bool = False) -> None:
        super().__init__(trial, settings, at_random)
        self._privacy = averaging.terms(settings, trial.privacy)
        self._layout = averaging.plan_round(
            settings, self.train.catalogue_size, self.train.members, self._privacy, trial.trustees
        )
        self._gathered = self.remembering(self._gather, bytes_an_item=16)
        self.bytes_sent = 4 * self._layout.length
        self.bytes_received = self.bytes_sent * (1 + trial.trustees)

    def evidence(self, circle: int, places: Ints) -> BucketEvidence:
        return self._gathered(circle)

    def published(self) -> Published:
        return Published(profiles=self._averages, hashing=self.hashing())

    def _gather(self, circle: int) -> BucketEvidence:
        members, layout = self.train.rows(self.circles[circle]), self._layout
        privacy, trustees = self._privacy, self.trial.trustees
        if members.members < self.settings.smallest:
            return BucketEvidence.none(layout.items)
        spent = np.zeros(members.members if privacy.unit == "member" else len(members.items))
        sent = averaging.contribute(members, spent, layout, privacy, self.settings, self.scorer)
        randomness = self.randomness(NAME, circle)
        noise = sum(trustee_noise(layout, privacy, trustees, randomness) for _ in range(trustees))
        total = (sent.vector + noise).astype(np.int32)
        release = Release(layout, privacy, trustees, members.members, layout.items, total)
        return averaging.gather([release], self.settings, self.scorer)

    def _averages(self, members: Ints) -> Floats:
        """Over filled vectors, so that they can be set beside a member's own."""
        averages, middle = np.empty((len(members), self.scorer.items), np.float32), self.scorer.middle
        for circle, chosen, _ in self.by_circle(members):
            bucket = self._gathered(circle)
            above = bucket.residuals + bucket.raters * (self.scorer.means - middle)
            averages[chosen] = middle + above / np.maximum(bucket.mates, 1)
        return averages


def simulate(trial: Trial) -> BucketAverageSimulation:
    return BucketAverageSimulation(trial, trial.settings(NAME, BucketAverageSettings(), PAPER))
