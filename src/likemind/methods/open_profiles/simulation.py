"""Every member publishes once and reads the rest of its bucket."""

from functools import cached_property

import numpy as np

from likemind.maths.profiles import Floats, Ints
from likemind.methods.buckets.perturbation import STARS, Cells, cells_of
from likemind.methods.buckets.scoring import BucketEvidence, Reader
from likemind.methods.buckets.simulation import BucketSimulation
from likemind.methods.open_profiles import knn
from likemind.methods.open_profiles.knn import NAME, PAPER, OpenProfilesSettings
from likemind.methods.simulation import Published, Trial


class OpenProfilesSimulation(BucketSimulation[OpenProfilesSettings]):
    def __init__(self, trial: Trial, settings: OpenProfilesSettings, at_random: bool = False) -> None:
        super().__init__(trial, settings, at_random)
        self._noise = settings.perturbation(trial.scale, trial.privacy)
        largest = max(map(len, self.circles))
        self._published = self.remembering(self._publish, bytes_an_item=largest)
        self.bytes_sent = self.train.catalogue_size
        self.bytes_received = self.bytes_sent * self.figures()["neighbours"]

    def evidence(self, circle: int, places: Ints) -> BucketEvidence:
        raters, residuals = self._reader.read(self._published(circle), np.arange(self.scorer.items))
        readers = self.train.rows(self.circles[circle][places])
        return knn.gather(readers, places, raters, residuals, self.space, self.settings, self.scorer)

    def published(self) -> Published:
        return Published(profiles=self._profiles, hashing=self.hashing())

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._noise, self.scorer)

    def _publish(self, circle: int) -> Cells:
        return self._noise.apply(
            cells_of(self.train.rows(self.circles[circle])), self.randomness(NAME, circle)
        )

    def _profiles(self, members: Ints) -> Floats:
        stars = np.nan_to_num(STARS, nan=self.scorer.middle)
        profiles = np.empty((len(members), self.scorer.items), np.float32)
        for circle, chosen, places in self.by_circle(members):
            profiles[chosen] = stars[self._published(circle)[places]]
        return profiles


def simulate(trial: Trial) -> OpenProfilesSimulation:
    return OpenProfilesSimulation(trial, trial.settings(NAME, OpenProfilesSettings(), PAPER))
