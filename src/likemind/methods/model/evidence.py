"""What all the released sums say together, with each round weighed by its signal and its noise.

A period is the time up to a sum that spends in earnest, and a cohort is the items listed in one period.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from likemind.maths.profiles import Floats, Ints
from likemind.methods.model.cleaning import Pairs, Tastes
from likemind.methods.model.counting import Series, tally, threshold
from likemind.methods.model.planning import star_window
from likemind.protocol.layout import Block, Kind
from likemind.secure_sum.encoding import Release, pair_matrix

# The chance that noise alone makes any item of a cohort look rated.
_FALSE_ALARMS = 0.002
# A short list that was added lately was chosen for this community, so its items are far likelier to be rated.
_FALSE_ALARMS_IF_NEW, _SHORT_LIST = 0.03, 300
# A false item among a few would pass for a favourite. Among hundreds it is lost, and planning can bear it.
_FALSE_SHARE, _FEW = 0.05, 10
_LOVED = 4.75
# The part of the share of `sums` that usual stars leave to `pairs`.
_SUMS_LEFT = 0.7
# Each column slows the fit. Earlier rounds still count through their pairs.
_TASTE_COLUMNS = 192
# Stands for rounding where there is no noise.
_LEAST_SIGMA = 1e-3


class Evidence:
    """Arrays have an entry for each of `size` positions, of which the first `older` are a starter's."""

    def __init__(self, releases: Sequence[Release], size: int, older: int = 0) -> None:
        self._releases = [each for each in releases if each.members and _block(each, "counts")]
        self.size = size
        self.members = max((each.members for each in self._releases), default=0)
        """The largest batch."""
        self.rates = np.zeros(size)
        """The share of members who rated each item, noise and all."""
        self.blur = np.full(size, 1e6)
        """The noise in `rates`."""
        self.sure_rates = np.zeros(size)
        """`rates`, or 0 where noise could explain them. Those that barely clear it are shrunk."""
        self.likely_rates = np.zeros(size)
        """`rates`, or 0, by a test that lets a few false items through."""
        self._newest = np.zeros(size)
        self._weights = np.zeros((len(self._releases), size), np.float32)
        if self._releases:
            self._count(older)

    @property
    def novelty(self) -> float:
        """The part of all ratings that was made in the last period."""
        return float(np.average(self._newest, weights=self.sure_rates)) if self.sure_rates.any() else 1.0

    def stars(self) -> tuple[Floats, Floats]:
        """Each item's mean rating, and the precision that the noise leaves it."""
        weighted, precision = np.zeros(self.size), np.full(self.size, 1e-12)
        for release, weights in zip(self._releases, self._weights, strict=True):
            centre, spread = star_window(release.layout)
            sums, sharpness = self._cells(release, "sums")
            counts = weights * self.rates.clip(0) * self.members
            weighted += sharpness * counts * (sums * spread + counts * centre) / spread**2
            precision += sharpness * (counts / spread) ** 2
        return weighted / precision, precision

    def paired(self) -> Ints:
        """The items whose pairs some round has summed."""
        items = np.unique([item for each in self._releases for item in each.layout.head]).astype(np.int64)
        return items[items < self.size]

    def pairs(self, head: Ints) -> Pairs:
        """The pairs of `head` as all members would send them today at full weight."""
        shape = len(head), len(head)
        weighted, precision = np.zeros(shape, np.float32), np.full(shape, 1e-9, np.float32)
        for release, weights in zip(self._releases, self._weights, strict=True):
            if block := _block(release, "pairs"):
                share = block.share + _SUMS_LEFT * release.layout.share_of("sums")
                gains, places = _gains(release, head, weights, share)
                sigma, gain = max(release.sigma, _LEAST_SIGMA), np.outer(gains, gains)
                weighted += gain * pair_matrix(release.cells(block))[places][:, places] / sigma**2
                precision += (gain / sigma) ** 2
        return Pairs(weighted / precision, 1 / precision)

    def tastes(self, head: Ints) -> Tastes:
        """The latest rounds' tastes of `head`, side by side."""
        parts = [np.zeros((3, len(head), 0), np.float32)]
        for release, weights in zip(self._releases[::-1], self._weights[::-1], strict=True):
            if (block := _block(release, "tastes")) and sum(part.shape[2] for part in parts) < _TASTE_COLUMNS:
                basis, sigma = release.layout.basis_of(block), max(release.sigma, _LEAST_SIGMA)
                gains, places = _gains(release, head, weights, block.share / (1 + np.vecdot(basis, basis)))
                sums, gains = release.cells(block).reshape(basis.shape)[places], gains[:, np.newaxis]
                parts.append(
                    np.stack(np.broadcast_arrays(basis[places] * gains, gains / sigma, sums / sigma))
                )
        return Tastes(*np.concatenate(parts, axis=2, dtype=np.float32))

    def _count(self, older: int) -> None:
        periods = np.cumsum([0, *(not each.layout.preliminary for each in self._releases[:-1])])
        batches = np.maximum.accumulate([each.members for each in self._releases])
        lasts = np.flatnonzero(np.diff(periods, append=-1))
        sizes = np.maximum.accumulate([self._covered(each) for each in self._releases])[lasts]
        weights = _weights(self._releases, periods, batches)
        counts, loves = self._series()
        for start, end in pairwise(sorted({0, min(older, sizes[-1]), *sizes.tolist()})):
            cohort, listed = slice(start, end), int(np.searchsorted(sizes, start, "right"))
            members = batches[lasts[listed:]].astype(np.float64)
            found = tally(counts.part(cohort), loves.part(cohort), weights[:, listed:], members)
            self._weights[:, cohort], self._newest[cohort] = found.weights, found.newest
            self.rates[cohort], self.blur[cohort] = found.raters / self.members, found.blur / self.members
            newness = min(1, _SHORT_LIST / (end - start)) / len(members) if start else 0
            self._judge(cohort, found.deviations, max(_FALSE_ALARMS, _FALSE_ALARMS_IF_NEW * newness))

    def _judge(self, cohort: slice, deviations: Floats, false_alarms: float) -> None:
        rates, places = self.rates[cohort].clip(0, 1), np.arange(1, len(deviations) + 1)
        shares = np.clip(_FALSE_ALARMS * places / _FEW, _FALSE_ALARMS, _FALSE_SHARE)
        excess = deviations**2 - threshold(deviations, false_alarms, shares) ** 2
        # At the threshold an item is as likely false as real, and the odds rise as those of the noise fall.
        self.sure_rates[cohort] = rates * (excess > 0) / (1 + np.exp(-excess.clip(0) / 2))
        self.likely_rates[cohort] = rates * (deviations > threshold(deviations, false_alarms, _FALSE_SHARE))

    def _series(self) -> tuple[Series, Series]:
        """The counts, and what they and the sums say together of an item that is loved."""
        counts, loves = (Series(*np.zeros((2, *self._weights.shape))) for _ in range(2))
        for row, release in enumerate(self._releases):
            centre, spread = star_window(release.layout)
            value = (_LOVED - centre) / spread
            (raters, own), (sums, sharpness) = (self._cells(release, kind) for kind in ("counts", "sums"))
            counts.values[row], counts.precisions[row] = raters, own
            loves.precisions[row] = own + value**2 * sharpness
            loves.values[row] = (own * raters + value * sharpness * sums) / (loves.precisions[row] + 1e-30)
        return counts, loves

    def _cells(self, release: Release, kind: Kind) -> tuple[Floats, Floats]:
        """A block's cells with its share divided out, and their precisions, which are 0 where it has none."""
        cells, precisions, covered = np.zeros(self.size), np.zeros(self.size), self._covered(release)
        if block := _block(release, kind):
            cells[:covered] = release.cells(block)[:covered] / math.sqrt(block.share)
            precisions[:covered] = block.share / max(release.sigma, _LEAST_SIGMA) ** 2
        return cells, precisions

    def _covered(self, release: Release) -> int:
        return min(release.layout.items, release.catalogue_size, self.size)


def _weights(releases: Sequence[Release], periods: Ints, batches: Ints) -> Floats:
    """Rounds by periods: the weight of a rating that was made in the period, times the round's turnout."""
    weights, spent = np.zeros((len(releases), periods[-1] + 1)), np.zeros(periods[-1] + 1)
    for row, (release, period, batch) in enumerate(zip(releases, periods, batches, strict=True)):
        layout, made, turnout = release.layout, slice(period + 1), release.members / batch
        allowances = layout.allowance(spent[made])
        weights[row, made] = np.sqrt(allowances) * turnout
        if release.sigma:
            price = layout.member_price if release.privacy.unit == "member" else layout.price(True)
            spent[made] += allowances * min(price, 1) * turnout
    return weights


def _gains(release: Release, items: Ints, weights: Floats, shares: Floats | float) -> tuple[Floats, Ints]:
    """Each item's factor in a round's pairs, or 0, and its place in that round's head.

    `weights` is by position, and `shares` by place.
    """
    head = release.layout.head
    _, here, there = np.intersect1d(items, head, return_indices=True)
    gains, places = np.zeros(len(items), np.float32), np.zeros(len(items), np.int64)
    gains[here], places[here] = (
        weights[items[here]] * np.sqrt(np.broadcast_to(shares, len(head))[there]),
        there,
    )
    # Dividing by ‖x‖ takes back one of the two weights in a pair.
    return gains / math.sqrt(gains[gains > 0].mean() if gains.any() else 1), places


def _block(release: Release, kind: Kind) -> Block | None:
    return next((block for block in release.layout.blocks if block.kind == kind), None)
