"""From ratings to the vector that a round sums, at a known price, and back from the released sum.

A change of length d in the vector, with the scale divided out, costs d² of the whole budget.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.privacy.accounting import Privacy
from likemind.privacy.layout import Block, Kind, Layout, total_sigma

# Weights stay this far inside what is paid for, which covers the error of floating point.
_MARGIN = 1 - 1e-9
_CELLS_AT_ONCE = 2**18
# Honest noise passes this many deviations in fewer than one cell in 10^15.
_DEVIATIONS = 8


@dataclass(frozen=True, eq=False)
class Contribution:
    vector: NDArray[np.uint32]
    costs: Floats
    """In ρ, for each rating, or for each member if that is the unit. Record them before sending."""


@dataclass(frozen=True, eq=False)
class Release:
    """A round's noisy sum over `members`, with the catalogue's size when it closed."""

    layout: Layout
    privacy: Privacy
    trustees: int
    members: int
    catalogue_size: int
    total: NDArray[np.int32]

    @property
    def sigma(self) -> float:
        """The noise in each of the `cells`."""
        return total_sigma(self.privacy, self.trustees)

    def cells(self, block: Block) -> Floats:
        """A block's sum with the scale divided out. Ratings still carry their weights."""
        before = self.layout.blocks[: self.layout.blocks.index(block)]
        start = sum(map(self.layout.length_of, before))
        return self.total[start : start + self.layout.length_of(block)] / self.layout.scale


def is_plausible(release: Release) -> bool:
    """Whether honest members and trustees could have made this sum."""
    layout = release.layout
    if release.total.shape != (layout.length,):
        return False
    leeway = _DEVIATIONS * release.sigma + 1 / layout.scale
    for block in layout.blocks:
        cells, most = release.cells(block), release.members * layout.weight_of(block)
        least = -most if block.kind == "sums" else 0
        if cells.min() < least - leeway or cells.max() > most + leeway:
            return False
    return True


def encode(
    profiles: Profiles, values: Mapping[Kind, Floats], spent: Floats, layout: Layout, privacy: Privacy
) -> Contribution:
    """The sum, modulo 2³², of each member's vector.

    `values` has, for each kind of block, a number from −1 to 1 for each rating. The price holds only if that
    number depends on public facts and on its own rating, and on no other rating.
    """
    if len(spent) != (profiles.members if privacy.unit == "member" else len(profiles.items)):
        raise ValueError(f"`spent` needs one entry for each {privacy.unit}")
    left = np.nan_to_num(np.clip(1 - np.asarray(spent, np.float64) / privacy.rho, 0, 1)) * _MARGIN
    parts, charged = [], np.zeros(len(left))
    for block in layout.blocks:
        places = _places(block, layout, profiles)
        bounded = np.nan_to_num(np.clip(values[block.kind], -1, 1, dtype=np.float64))
        allowed = np.sqrt(left) * layout.weight_of(block)
        if privacy.unit == "member":
            inside = places >= 0
            weights = (allowed * _clipping(block, profiles.owners, bounded, inside, len(left)))[
                profiles.owners
            ]
            charged += allowed**2
        else:
            # One rating changes how every pair is rounded. Other cells are rounded towards zero, for free.
            rounding = math.sqrt(layout.length_of(block)) / layout.scale if block.kind == "pairs" else 0
            weights = allowed - rounding
            inside = (places >= 0) & (weights > 0)
            charged += np.where(inside, allowed**2, 0)
        entries = (bounded * weights * _MARGIN)[inside]
        if block.kind == "pairs":
            parts.append(_pairs(profiles.owners[inside], places[inside], entries, block, layout.scale))
        else:
            cells = np.bincount(places[inside], np.trunc(entries * layout.scale), layout.items)
            parts.append(cells.astype(np.int64).astype(np.uint32))
    # Without noise there is no budget to keep.
    return Contribution(np.concatenate(parts), charged * (privacy.rho if privacy.sigma else 0))


def _places(block: Block, layout: Layout, profiles: Profiles) -> Ints:
    """Each rating's place among the block's items, or −1."""
    places = np.full(max(layout.items, profiles.catalogue_size), -1)
    covered = np.array(block.items) if block.items else np.arange(layout.items)
    places[covered] = np.arange(len(covered))
    return places[profiles.items]


def _clipping(block: Block, owners: Ints, values: Floats, inside: NDArray[np.bool_], members: int) -> Floats:
    """For each member, a factor that brings their whole block within length 1."""
    # Counts and sums shrink alike, so that their ratio is still a mean.
    squares = values**2 / 2 if block.kind == "pairs" else 1
    return 1 / np.sqrt(np.maximum(np.bincount(owners, squares * inside, members), 1))


def _pairs(owners: Ints, places: Ints, x: Floats, block: Block, scale: int) -> NDArray[np.uint32]:
    """The upper triangle of x xᵀ/‖x‖, its diagonal divided by √2, rounded for each member and summed."""
    size = len(block.items)
    x = np.abs(x)
    lengths = np.sqrt(np.bincount(owners, x * x))
    total = np.zeros(size * size, np.uint32)
    edges = np.searchsorted(owners, np.arange(len(lengths) + 1))
    for member in np.flatnonzero(lengths):
        own = slice(edges[member], edges[member + 1])
        y = x[own] * math.sqrt(scale / lengths[member])
        products = y[:, None] * y
        np.fill_diagonal(products, y * y / math.sqrt(2))
        np.add.at(total, (places[own, None] * size + places[own]).ravel(), products.astype(np.uint32).ravel())
    return total.reshape(size, size)[np.triu_indices(size)]


def pair_matrix(cells: Floats) -> Floats:
    """The symmetric matrix whose upper triangle a `pairs` block holds."""
    size = math.isqrt(2 * len(cells))
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size)] = cells
    matrix += matrix.T
    matrix[np.diag_indices(size)] /= math.sqrt(2)
    return matrix
