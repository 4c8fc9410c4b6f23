"""What all the released sums say together, with each round weighed by its signal and its noise.

A rating enters a round at the square root of what it has left, so a round's signal follows from the public
layouts before it and from how many ratings are new.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from likemind.maths.profiles import Floats, Ints
from likemind.methods.model.planning import star_window
from likemind.protocol.layout import Block, Kind
from likemind.secure_sum.encoding import Release, pair_matrix

# The chance that noise alone makes any item of the catalogue look rated.
_FALSE_ALARMS = 0.002
# Planning can bear this share of false items, since the next round counts them again.
_FALSE_SHARE = 0.05
# Stands for rounding where there is no noise.
_LEAST_SIGMA = 1e-3


@dataclass(frozen=True, eq=False)
class _Round:
    release: Release
    presence: Floats
    """For each item, how many members' worth of unspent ratings it would have had if all had rated it."""
    counts: Floats
    count_sigma: float


class Evidence:
    """Arrays have an entry for each of `size` positions. `members` is the largest batch."""

    def __init__(self, releases: Sequence[Release], size: int) -> None:
        self.size, self.members = size, 0
        self._rounds: list[_Round] = []
        self._weighted, self._precision = np.zeros(size), np.full(size, 1e-12)
        self._deviations = -NormalDist().inv_cdf(_FALSE_ALARMS / max(size, 1))
        carried: Floats = np.zeros(size)
        for release in releases:
            if release.members and _block(release, "counts"):
                carried = self._add(release, carried)

    @property
    def rates(self) -> Floats:
        """The share of members who rated each item, noise and all."""
        return np.asarray(self._weighted / self._precision)

    @property
    def blur(self) -> Floats:
        """The noise in `rates`."""
        return np.asarray(1 / np.sqrt(self._precision))

    def sure_rates(self) -> Floats:
        """`rates`, or 0 where noise could explain them. Those that barely clear it are shrunk."""
        rates = np.sqrt(np.maximum(self.rates.clip(0) ** 2 - (self._deviations * self.blur) ** 2, 0))
        for each in self._rounds:
            # An item that was taken up late shows in one round only, and the earlier ones would hide it.
            surge = each.counts > (self._deviations + 1) * each.count_sigma
            rates = np.maximum(rates, surge * (each.counts - 2 * each.count_sigma) / self.members)
        return np.asarray(np.minimum(rates, 1))

    def likely_rates(self) -> Floats:
        """`rates`, or 0, by Benjamini and Hochberg's test, which lets a few false items through."""
        deviations, chances = self.rates / self.blur, np.ones(self.size)
        hopeful = deviations > 1  # the others are too likely to pass in any case
        chances[hopeful] = [math.erfc(each / math.sqrt(2)) / 2 for each in deviations[hopeful].tolist()]
        ordered = np.sort(chances)
        passing = ordered[ordered * self.size <= _FALSE_SHARE * np.arange(1, self.size + 1)]
        return np.where(chances <= passing.max(initial=-1), self.rates, 0)

    def stars(self) -> tuple[Floats, Floats]:
        """Each item's mean rating, and the precision that the noise leaves it."""
        weighted, precision = np.zeros(self.size), np.full(self.size, 1e-12)
        for each in self._rounds:
            if _block(each.release, "sums"):
                centre, spread = star_window(each.release.layout)
                sums, sigma = self._cells(each.release, "sums")
                expected, leeway = each.presence * self.rates, 2 * each.count_sigma
                counts = np.clip(expected, each.counts - leeway, each.counts + leeway).clip(0)
                weights = counts / (sigma * spread) ** 2
                weighted += weights * (sums * spread + counts * centre)
                precision += weights * counts
        return weighted / precision, precision

    def paired(self) -> Ints:
        """The items whose pairs some round has summed."""
        blocks = [_block(each.release, "pairs") for each in self._rounds]
        items = np.unique([item for block in blocks if block for item in block.items]).astype(np.int64)
        return items[items < self.size]

    def pairs(self, head: Ints) -> tuple[Floats, Floats]:
        """The pairs of `head` as all members would have sent them at full weight, and their variances."""
        shape = len(head), len(head)
        weighted, precision = np.zeros(shape, np.float32), np.full(shape, 1e-9, np.float32)
        for each in self._rounds:
            if block := _block(each.release, "pairs"):
                _, here, there = np.intersect1d(head, block.items, return_indices=True)
                strengths = each.presence[head[here]] / self.members
                if not strengths.any():
                    continue
                # Dividing by ‖x‖ takes back one of the two weights in a pair.
                gains = np.zeros(len(head), np.float32)
                gains[here] = strengths * (each.release.layout.fraction**0.5 / strengths.mean()) ** 0.5
                places = np.zeros(len(head), np.int64)
                places[here] = there
                sigma, gain = max(each.release.sigma, _LEAST_SIGMA), np.outer(gains, gains)
                weighted += gain * pair_matrix(each.release.cells(block))[places][:, places] / sigma**2
                precision += (gain / sigma) ** 2
        return weighted / precision, 1 / precision

    def _add(self, release: Release, carried: Floats) -> Floats:
        """Take in one round. `carried` is the `presence` that the members so far have left."""
        counts, sigma = self._cells(release, "counts")
        covered = np.arange(self.size) < min(release.layout.items, release.catalogue_size)
        returning = carried * min(1, release.members / max(self.members, 1))
        fresh = max(0.0, release.members - self.members)
        if (rates := self.rates.clip(0) * (self.sure_rates() > 0)).any():
            # Earlier members go on rating, which shows as more signal than the newcomers explain.
            length = float(np.linalg.norm(rates))
            fresh = max(fresh, (float(rates @ (counts - rates * returning)) / length - 3 * sigma) / length)
        presence = np.minimum(returning + fresh, release.members) * covered
        self._weighted += presence * counts / sigma**2
        self._precision += (presence / sigma) ** 2
        self.members = max(self.members, release.members)
        self._rounds.append(_Round(release, presence, counts * covered, sigma))
        left = 1 - self._spent(release) * covered
        return np.asarray(np.minimum(carried + fresh, self.members) * np.sqrt(left))

    def _spent(self, release: Release) -> Floats:
        """The part of its remaining budget that a rating of each item paid."""
        layout = release.layout
        if release.privacy.unit == "member":
            prices = np.full(self.size, layout.member_price)
        else:
            prices = np.full(max(self.size, layout.items), layout.price(False))
            prices[list(layout.head)] = layout.price(True)
        return np.asarray(np.minimum(prices[: self.size], 1) * (layout.fraction if release.sigma else 0))

    def _cells(self, release: Release, kind: Kind) -> tuple[Floats, float]:
        """A block's cells and their noise, with the block's weight divided out."""
        block = next(block for block in release.layout.blocks if block.kind == kind)
        cells, weight = release.cells(block)[: self.size], release.layout.weight_of(block)
        return np.pad(cells, (0, self.size - len(cells))) / weight, max(release.sigma, _LEAST_SIGMA) / weight


def _block(release: Release, kind: Kind) -> Block | None:
    return next((block for block in release.layout.blocks if block.kind == kind), None)
