"""Every member asks its mates at once, under the real limits. Products are taken in the clear, which gives
the same whole numbers as the two-party protocol.

Lists and predicted stars are asked for in separate runs. Otherwise a list would favour the held-out items,
merely because someone had asked about them.
"""

import math
from functools import cached_property

import numpy as np

from likemind.maths.profiles import Floats, Ints
from likemind.methods.buckets.perturbation import STARS, UNRATED, cells_of
from likemind.methods.buckets.scoring import BucketEvidence, Reader
from likemind.methods.buckets.simulation import BucketSimulation
from likemind.methods.private_knn import asking, elgamal
from likemind.methods.private_knn.asking import NAME, PAPER, SILENT, Answerers, PrivateKnnSettings
from likemind.methods.simulation import Published, Trial

_BYTES_TO_ASK, _BYTES_TO_ANSWER = 3, 1


class PrivateKnnSimulation(BucketSimulation[PrivateKnnSettings]):
    def __init__(self, trial: Trial, settings: PrivateKnnSettings, at_random: bool = False) -> None:
        super().__init__(trial, settings, at_random)
        self._noise = settings.perturbation(trial.scale, trial.privacy)
        largest = max(map(len, self.circles))
        self._for_lists = self.remembering(self._ask_for_lists, bytes_an_item=12 * largest)
        # Traffic is at most this: a member may have enough ratings before it has asked every neighbour.
        mates, query = self.figures()["neighbours"], elgamal.query_bytes(self.space.dimension)
        questions = settings.candidates * min(mates, settings.neighbours)
        exchanged = mates * elgamal.REPLY_BYTES + questions * (_BYTES_TO_ASK + _BYTES_TO_ANSWER)
        self.bytes_sent, self.bytes_received = query + exchanged, mates * query + exchanged

    def evidence(self, circle: int, places: Ints) -> BucketEvidence:
        whole = self._for_lists(circle)
        return BucketEvidence(whole.raters[places], whole.residuals[places], whole.mates[places])

    def evidence_on(self, circle: int, places: Ints, items: Ints) -> tuple[Floats, Floats]:
        return self._ask(circle, places, items).at(places, items)

    def published(self) -> Published:
        answerers: dict[int, Answerers] = {}

        def ask(members: Ints, items: Ints, asker: int) -> Floats:
            stars = np.empty(len(members))
            for circle, chosen, places in self.by_circle(members):
                if circle not in answerers:
                    answerers[circle] = self._answerers(circle)
                answers = answerers[circle].answer(places, np.full(len(places), asker), items[chosen])
                stars[chosen] = STARS[np.minimum(answers, UNRATED)]
            return stars

        return Published(profiles=self._read_whole, hashing=self.hashing(), ask=ask)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._noise, self.scorer)

    def _ask_for_lists(self, circle: int) -> BucketEvidence:
        members = self.train.rows(self.circles[circle])
        return self._ask(circle, *asking.candidates(members, self.settings, self.scorer))

    def _ask(self, circle: int, askers: Ints, items: Ints) -> BucketEvidence:
        own = asking.asking_vectors(self.train.rows(self.circles[circle]), self.space, self.trial.scale)
        products = (own.astype(np.float64) @ self._frozen(circle).T).astype(np.int64)
        np.fill_diagonal(products, np.iinfo(np.int32).min)
        mates, weights = asking.ranked_mates(products, min(self.settings.neighbours, len(own) - 1))
        answerers, heard = (
            self._answerers(circle),
            np.full((len(items), mates.shape[1]), asking.UNASKED, np.uint8),
        )
        unsettled = np.arange(len(items))
        while len(unsettled):
            rows, columns = asking.next_questions(heard[unsettled], self.settings)
            rows = unsettled[rows]
            heard[rows, columns] = answerers.answer(mates[askers[rows], columns], askers[rows], items[rows])
            unsettled = np.unique(rows)
        return asking.gather(heard, askers, items, weights, self._reader, self.scorer)

    def _frozen(self, circle: int) -> Ints:
        rho = self.trial.privacy.rho * asking.SHARE_OF_THE_BUDGET if self.settings.noisy_taste else math.inf
        members, randomness = self.train.rows(self.circles[circle]), self.randomness("taste", circle)
        return asking.answering_vectors(members, self.space, self.trial.scale, rho, randomness)

    def _answerers(self, circle: int) -> Answerers:
        cells = cells_of(self.train.rows(self.circles[circle]))
        noisy = self._noise.apply(cells, self.randomness(NAME, circle))
        return Answerers(cells, noisy, np.full_like(cells, SILENT), np.zeros(len(cells), int), self.settings)

    def _read_whole(self, members: Ints) -> Floats:
        """The vectors that a dishonest asker can read, mapped back to items."""
        vectors = np.empty((len(members), self.space.dimension))
        for circle, chosen, places in self.by_circle(members):
            vectors[chosen] = self._frozen(circle)[places] / asking.SCALE
        return self.scorer.middle + self.space.directions(vectors, self.scorer.items)


def simulate(trial: Trial) -> PrivateKnnSimulation:
    return PrivateKnnSimulation(trial, trial.settings(NAME, PrivateKnnSettings(), PAPER))
