"""What a round sums: the blocks of its vector, their shares of the budget, and the fixed-point scale.

Every cell gets the same noise. A block's share decides how large its values are beside that noise.
"""

import math
from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import numpy as np

from likemind import limits
from likemind.errors import Refused
from likemind.maths.profiles import Floats
from likemind.protocol.accounting import Privacy, discrete_sigma, sigma_of

Kind = Literal["counts", "sums", "pairs", "tastes"]

# A trustee's noise, in whole numbers. Below the first, discrete noise no longer adds up as Gaussian noise
# does; above the second, the sampler's squares would not fit in 64 bits.
SMALLEST_SIGMA = 16
LARGEST_SIGMA = 2**24
_LARGEST_SUM = 2**31 - 1

BASIS_UNIT = 1 / 64

_RANGES = {"counts": (1.0, 1.0), "sums": (-1.0, 1.0), "pairs": (0.5, 1.0), "tastes": (0.5, 1.0)}
_SUMS_BESIDE_PAIRS = (-1.0, 0.5)


class Block(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`counts` and `sums` have a cell for each position. `pairs` has one for each pair of its `items`,
    which are the head. `tastes` has one for each number of its `basis`.
    """

    kind: Kind
    share: float
    items: tuple[int, ...] = ()
    basis: bytes = b""
    """A public vector for each item of the head, as signed bytes that count `BASIS_UNIT`s."""

    @property
    def is_of_head(self) -> bool:
        return self.kind in ("pairs", "tastes")


COUNTS_AND_SUMS = Block("counts", 0.75), Block("sums", 0.25)
"""Loved against hated moves a sum by twice its weight, so a quarter is the most that it can be given."""


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    blocks: tuple[Block, ...]
    fraction: float
    """The most of its budget that a rating spends."""
    items: int
    """The catalogue positions covered. Ratings beyond them wait for a later round."""
    largest_batch: int
    scale: int
    preliminary: bool = False
    """This round prepares the next, which should open as soon as this one is released."""
    upkeep: float | None = None
    """A rating spends until `fraction` is gone, or this part of what is left. By default it is `fraction`."""
    older: int = 0
    """Positions before this one may take up only part of a member's cap."""
    format: Literal[1, 2] = 1
    """Format 1 sized its noise by a looser accounting, and so had a little more."""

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
        upkeep: float | None = None,
        older: int = 0,
    ) -> Self:
        """The layout with the finest scale that is safe."""
        draft = cls(tuple(blocks), fraction, items, largest_batch, 1, preliminary, upkeep, older, format=2)
        scale = (_LARGEST_SUM - 10 * trustees) / draft._reach(privacy, trustees)
        if privacy.sigma:
            scale = min(scale, (LARGEST_SIGMA - 2) / privacy.sigma)
        layout = msgspec.structs.replace(draft, scale=int(scale))
        layout.check(privacy, trustees)
        return layout

    @property
    def length(self) -> int:
        return sum(map(self.length_of, self.blocks))

    def length_of(self, block: Block) -> int:
        if block.kind == "tastes":
            return len(block.basis)
        return math.comb(len(block.items) + 1, 2) if block.kind == "pairs" else self.items

    @property
    def head(self) -> tuple[int, ...]:
        return next((block.items for block in self.blocks if block.kind == "pairs"), ())

    def basis_of(self, block: Block) -> Floats:
        """The head by dimensions."""
        return np.frombuffer(block.basis, np.int8).reshape(len(self.head), -1) * BASIS_UNIT

    def share_of(self, kind: Kind) -> float:
        return sum(block.share for block in self.blocks if block.kind == kind)

    def rho(self, privacy: Privacy) -> float:
        """The lifetime budget, as this round counts it. Moving the sum by 1 costs all of it."""
        return privacy.concentrated_rho if self.format == 1 else privacy.rho

    def allowance(self, spent: Floats | float) -> Floats:
        """The part of its whole budget that a rating may spend, given the part that it has."""
        upkeep = self.fraction if self.upkeep is None else self.upkeep
        return np.asarray(np.maximum(self.fraction - spent, upkeep * (1 - spent)).clip(0))

    def range_of(self, block: Block) -> tuple[float, float]:
        """The least and the most that a rating's value in `block` may be."""
        return _SUMS_BESIDE_PAIRS if block.kind == "sums" and self.head else _RANGES[block.kind]

    def price(self, in_pairs: bool) -> float:
        """The largest squared change from adding a rating of weight 1, or from changing its stars."""
        added = changed = 0.0
        for block in self.blocks:
            if block.is_of_head and not in_pairs:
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
        needed = self.scale * sigma_of(self.rho(privacy))
        if self.format == 1:
            return math.ceil(needed / math.sqrt(trustees - 1))
        return discrete_sigma(needed, trustees - 1)

    def sigma(self, privacy: Privacy, trustees: int) -> float:
        """The noise in each cell of the released sum, once the scale is divided out."""
        return _of_all_trustees(sigma_of(self.rho(privacy)), trustees)

    def check(self, privacy: Privacy, trustees: int) -> None:
        """Refuse a layout that could overspend a budget, overflow the sum or exhaust this device."""
        if (
            fault := self._fault_in_shape()
            or self._fault_in_tastes(privacy)
            or self._fault_in_scale(privacy, trustees)
        ):
            raise Refused(f"The round's layout {fault}; the organiser must open another round.")

    def _fault_in_shape(self) -> str | None:
        if not 0 < len(self.blocks) <= limits.MOST_BLOCKS:
            return f"needs 1 to {limits.MOST_BLOCKS} blocks"
        if len({block.kind for block in self.blocks}) < len(self.blocks):
            return "repeats a block"
        shares = [block.share for block in self.blocks]
        if not all(1e-6 <= part <= 1 for part in (self.fraction, *shares)) or sum(shares) > 1 + 1e-12:
            return "has shares of the budget that are not positive or add up to more than 1"
        if self.upkeep is not None and not 0 <= self.upkeep <= self.fraction:
            return "takes more from old ratings than from new ones"
        if self.items < 1 or max(self.items, self.length) > limits.LONGEST_VECTOR:
            return f"needs 1 to {limits.LONGEST_VECTOR:,} cells"
        for block in self.blocks:
            if bool(block.items) != (block.kind == "pairs"):
                return f"names the wrong items for its {block.kind}"
            if len(set(block.items)) < len(block.items):
                return "repeats an item"
            if not (all(0 <= item < self.items for item in block.items) and 0 <= self.older <= self.items):
                return "names an item that it does not cover"
        return None

    def _fault_in_tastes(self, privacy: Privacy) -> str | None:
        for block in self.blocks:
            if bool(block.basis) != (block.kind == "tastes"):
                return f"has the wrong basis for its {block.kind}"
            if block.basis and (not self.head or len(block.basis) % len(self.head)):
                return "has a basis that does not fit its head"
            if len(block.basis) > limits.WIDEST_BASIS * len(self.head):
                return f"has a basis of more than {limits.WIDEST_BASIS} dimensions"
            # The price of `tastes` is for a change at one position, and these two make changes at many.
            if block.basis and (self.older or privacy.unit == "member"):
                return "has tastes that cannot be priced"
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
        return self.largest_batch * max(map(self.most_in, self.blocks)) + 10 * self.sigma(privacy, trustees)


def total_sigma(privacy: Privacy, trustees: int) -> float:
    """`Layout.sigma`, for a round that is yet to be planned."""
    return _of_all_trustees(privacy.sigma, trustees)


def _of_all_trustees(sigma: float, trustees: int) -> float:
    return sigma * math.sqrt(trustees / max(trustees - 1, 1))
