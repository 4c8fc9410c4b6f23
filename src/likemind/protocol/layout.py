"""What a round sums: the blocks of its vector, their shares of the budget, and the fixed-point scale.

Every cell gets the same noise. A block's share decides how large its values are beside that noise.
"""

import math
from collections.abc import Sequence
from typing import Literal, Self

import msgspec

from likemind import limits
from likemind.errors import Refused
from likemind.protocol.accounting import Privacy

Kind = Literal["counts", "sums", "pairs"]

# A trustee's noise, in whole numbers. Below the first, discrete noise no longer adds up as Gaussian noise
# does; above the second, the sampler's squares would not fit in 64 bits.
SMALLEST_SIGMA = 16
LARGEST_SIGMA = 2**24
_LARGEST_SUM = 2**31 - 1

_RANGES = {"counts": (1.0, 1.0), "sums": (-1.0, 1.0), "pairs": (0.5, 1.0)}
_SUMS_BESIDE_PAIRS = (-1.0, 0.5)


class Block(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`counts` and `sums` have a cell for each position; `pairs` has one for each pair of its `items`."""

    kind: Kind
    share: float
    items: tuple[int, ...] = ()


COUNTS_AND_SUMS = Block("counts", 0.75), Block("sums", 0.25)
"""Loved against hated moves a sum by twice its weight, so a quarter is the most that it can be given."""


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    blocks: tuple[Block, ...]
    fraction: float
    """The most of its remaining budget that a rating spends."""
    items: int
    """The catalogue positions covered. Ratings beyond them wait for a later round."""
    largest_batch: int
    scale: int
    preliminary: bool = False
    """This round prepares the next, which should open as soon as this one is released."""

    @classmethod
    def scaled(
        cls,
        blocks: Sequence[Block],
        fraction: float,
        items: int,
        largest_batch: int,
        privacy: Privacy,
        trustees: int,
        preliminary: bool = False,
    ) -> Self:
        """The layout with the finest scale that is safe."""
        draft = cls(tuple(blocks), fraction, items, largest_batch, 1, preliminary)
        scale = (_LARGEST_SUM - 10 * trustees) / draft._reach(privacy, trustees)
        if privacy.sigma:
            scale = min(scale, (LARGEST_SIGMA - 1) / privacy.sigma)
        layout = msgspec.structs.replace(draft, scale=int(scale))
        layout.check(privacy, trustees)
        return layout

    @property
    def length(self) -> int:
        return sum(map(self.length_of, self.blocks))

    def length_of(self, block: Block) -> int:
        return math.comb(len(block.items) + 1, 2) if block.kind == "pairs" else self.items

    @property
    def head(self) -> tuple[int, ...]:
        return next((block.items for block in self.blocks if block.kind == "pairs"), ())

    def share_of(self, kind: Kind) -> float:
        return sum(block.share for block in self.blocks if block.kind == kind)

    def range_of(self, block: Block) -> tuple[float, float]:
        """The least and the most that a rating's value in `block` may be."""
        return _SUMS_BESIDE_PAIRS if block.kind == "sums" and self.head else _RANGES[block.kind]

    def price(self, in_pairs: bool) -> float:
        """The largest squared change from adding a rating of weight 1, or from changing its stars."""
        added = changed = 0.0
        for block in self.blocks:
            if block.kind == "pairs" and not in_pairs:
                continue
            least, most = (value * math.sqrt(block.share) for value in self.range_of(block))
            if block.kind == "pairs":  # whose entries may take up the share of `sums`
                most = math.sqrt(block.share + self.share_of("sums"))
            added, changed = added + block.share, changed + (most - least) ** 2
        return max(added, changed)

    @property
    def member_price(self) -> float:
        """The largest squared distance between two members of weight 1, whose `sums` may be opposite."""
        return sum(block.share * (4 if block.kind == "sums" else 2) for block in self.blocks)

    def weight_of(self, block: Block) -> float:
        """The weight in `block` of a rating that has spent nothing, unless a price or a cap lowers it."""
        return math.sqrt(self.fraction * block.share)

    def most_in(self, block: Block) -> float:
        """The most that one member can add to a cell. Pairs may use what a rating leaves of other shares."""
        return math.sqrt(self.fraction / 2) if block.kind == "pairs" else self.weight_of(block)

    def trustee_sigma(self, privacy: Privacy, trustees: int) -> int:
        """Each trustee's noise, in whole numbers: enough even if one of them adds none."""
        return math.ceil(self.scale * privacy.sigma / math.sqrt(trustees - 1))

    def check(self, privacy: Privacy, trustees: int) -> None:
        """Refuse a layout that could overspend a budget, overflow the sum or exhaust this device."""
        if fault := self._fault_in_shape() or self._fault_in_scale(privacy, trustees):
            raise Refused(f"The round's layout {fault}; the organiser must open another round.")

    def _fault_in_shape(self) -> str | None:
        if not 0 < len(self.blocks) <= limits.MOST_BLOCKS:
            return f"needs 1 to {limits.MOST_BLOCKS} blocks"
        if len({block.kind for block in self.blocks}) < len(self.blocks):
            return "repeats a block"
        shares = [block.share for block in self.blocks]
        if not all(1e-6 <= part <= 1 for part in (self.fraction, *shares)) or sum(shares) > 1 + 1e-12:
            return "has shares of the budget that are not positive or add up to more than 1"
        if self.items < 1 or max(self.items, self.length) > limits.LONGEST_VECTOR:
            return f"needs 1 to {limits.LONGEST_VECTOR:,} cells"
        for block in self.blocks:
            if bool(block.items) != (block.kind == "pairs"):
                return f"names the wrong items for its {block.kind}"
            if len(set(block.items)) < len(block.items):
                return "repeats an item"
            if not all(0 <= item < self.items for item in block.items):
                return "names an item that it does not cover"
        return None

    def _fault_in_scale(self, privacy: Privacy, trustees: int) -> str | None:
        if trustees < 2:
            return "needs at least two trustees"
        if not 1 <= self.largest_batch <= limits.LARGEST_BATCH:
            return f"needs a largest batch of 1 to {limits.LARGEST_BATCH:,}"
        if not 1 <= self.scale <= _LARGEST_SUM / self._reach(privacy, trustees):
            return "has a scale at which the sum could overflow"
        if privacy.sigma and not SMALLEST_SIGMA <= self.trustee_sigma(privacy, trustees) <= LARGEST_SIGMA:
            return "has a scale at which the noise is not sound"
        return None

    def _reach(self, privacy: Privacy, trustees: int) -> float:
        """The largest sum plus ten deviations of the noise, before scaling."""
        return self.largest_batch * max(map(self.most_in, self.blocks)) + 10 * total_sigma(privacy, trustees)


def total_sigma(privacy: Privacy, trustees: int) -> float:
    """The noise in each cell of a released sum, once the scale is divided out."""
    return privacy.sigma * math.sqrt(trustees / max(trustees - 1, 1))
