"""Noise on a member's cells that never gives a second look at the truth.

A true cell is perturbed once, and the outcome is remembered. If the member raises the level, or the
community's noise is no longer the one that was used, more noise goes on top of that outcome.
"""

import zlib
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from likemind.maths.profiles import Ints
from likemind.methods.buckets.perturbation import UNRATED, Cells, Perturbation, cells_of, on_scale
from likemind.methods.buckets.place import Place


class Outcome(NamedTuple):
    terms: int
    cell: int


class LastingNoise:
    """`terms` stands for the noise, with the number of answers that are exempt from it."""

    def __init__(self, place: Place, noise: Perturbation, level: int, exact_answers: int = 0) -> None:
        self._place, self._noise, self._level = place, noise, level
        self.cells = cells_of(place.profile)
        self.terms = zlib.crc32(
            f"{noise.kind} {noise.amount:.6g} {noise.fills_unrated} {exact_answers}".encode()
        )

    def names(self, items: Ints) -> list[str]:
        """What outcomes are remembered under. Unlike a position, a name holds in another community."""
        return [f"{item.id}\n{item.label}" for item in self._place.device.catalogue.get(items)]

    def first(self, items: Ints) -> Cells:
        """For the caller to remember."""
        return self._drawn("first", self._noise, self.cells, items)

    def shown(self, items: Ints, outcomes: list[Outcome]) -> Cells:
        cells = np.full_like(self.cells, UNRATED)
        cells[0, items] = on_scale([outcome.cell for outcome in outcomes], self._noise.scale)
        outdated = items[[outcome.terms != self.terms for outcome in outcomes]]
        cells[0, outdated] = self._drawn("again", self._noise, cells, outdated)
        if self._level == 1:
            return cells.take(items)
        return self._drawn("raised", self._noise.on_top(self._level), cells, items)

    def _drawn(self, purpose: str, noise: Perturbation, cells: Cells, items: Ints) -> Cells:
        """The draws come from the member's secret key, so even a home restored from a backup repeats them."""
        label, secret = f"{self._place.method} {purpose}".encode(), self._place.session.signer.secret
        keyed = blake2b(label, key=secret, person=b"likemind noise", digest_size=4)
        draws = np.zeros(cells.size, np.uint32)
        for item, cell in zip(items.tolist(), cells.take(items).tolist(), strict=True):
            draw = keyed.copy()
            draw.update(f" {item} {cell}".encode())
            draws[item] = int.from_bytes(draw.digest())
        return noise.apply(cells, lambda count: draws.tobytes()).take(items)
