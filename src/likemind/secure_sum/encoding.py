"""From ratings to the vector that a round sums, at a known price, and back from the released sum.

A change of length d in the vector, with the scale divided out, costs d² of the whole budget.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Block, Kind, Layout

# Weights stay this far inside what is paid for, which covers the error of floating point.
_MARGIN = 1 - 1e-9
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 1024, 256
# Honest noise passes this many deviations in fewer than one cell in 10^15.
_DEVIATIONS = 8

CAP = 100.0
"""A member's vector is at most as long as this many fresh ratings could make it. No layout changes that."""
# The part of the cap that a layout's older positions may take, so that new titles are heard in a long diary.
_FOR_OLDER = 0.75

ByKind = Mapping[Kind, Floats]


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
        return self.layout.sigma(self.privacy, self.trustees)

    def cells(self, block: Block) -> Floats:
        """A block's sum with the scale divided out. Ratings still carry their weights."""
        before = self.layout.blocks[: self.layout.blocks.index(block)]
        start = sum(map(self.layout.length_of, before))
        return self.total[start : start + self.layout.length_of(block)] / self.layout.scale


def cap_of(layout: Layout, privacy: Privacy) -> float:
    """The largest squared length of a member's vector. Beside the noise, it is the same in every format."""
    return CAP * layout.fraction * privacy.concentrated_rho / layout.rho(privacy)


def is_plausible(release: Release) -> bool:
    """Whether honest members and trustees could have made this sum."""
    layout = release.layout
    if release.total.shape != (layout.length,):
        return False
    leeway = _DEVIATIONS * release.sigma + 1 / layout.scale
    for block in layout.blocks:
        cells, most = release.cells(block), release.members * layout.most_in(block)
        least = -most if block.kind in ("sums", "tastes") else 0
        if cells.min() < least - leeway or cells.max() > most + leeway:
            return False
    return True


def encode(
    profiles: Profiles, values: ByKind, spent: Floats, layout: Layout, privacy: Privacy
) -> Contribution:
    """The sum, modulo 2³², of each member's vector.

    `values` has, for each kind of block, a number for each rating, which is held to `Layout.range_of`. It may
    depend on public facts and on its own rating, and on no other rating. A member may have several ratings of
    one item, each with its own `spent` and cost.

    Adding, removing or changing one rating moves the vector by at most its cost, whatever the others are:

    1. Its entries move by at most its weight × √price, and no other rating's entries or cost move at all.
    2. Adding the entries at one item, clipping them, forming the pairs and the tastes, and projecting
       onto the balls of the cap bring no two vectors further apart.
    3. Cutting to whole numbers adds less than 1 in each cell, and the weight has left room for that.
    """
    by_member = privacy.unit == "member"
    if len(spent) != (profiles.members if by_member else len(profiles.items)):
        raise ValueError(f"`spent` needs one entry for each {privacy.unit}")
    places = {block.kind: _places(block, layout, profiles) for block in layout.blocks}
    inside = {kind: where >= 0 for kind, where in places.items()}
    bounded = {
        block.kind: _bounded(values[block.kind], *layout.range_of(block)) * inside[block.kind]
        for block in layout.blocks
    }
    rho = layout.rho(privacy)
    allowances = layout.allowance(1 - _bounded(_MARGIN - np.asarray(spent, np.float64) / rho, 0, 1))
    tastes: Floats = np.zeros((0, profiles.members))
    if by_member:
        weights, charged = _weights(allowances, np.full(len(spent), layout.member_price), layout)
        entries = _member_entries(profiles, bounded, inside, weights, layout)
    else:
        prices = np.where(inside.get("pairs", False), layout.price(True), layout.price(False))
        weights, charged = _weights(allowances, prices * (profiles.items < layout.items), layout)
        entries = _rating_entries(profiles, bounded, weights, layout)
        for block in layout.blocks:
            if block.kind == "tastes":
                entries["tastes"], tastes = _tastes(
                    profiles, entries["tastes"], places["tastes"], layout.basis_of(block)
                )
        if privacy.sigma:
            entries = _capped(profiles, entries, tastes, cap_of(layout, privacy), layout.older)
    parts = []
    for block in layout.blocks:
        sent = np.flatnonzero(entries[block.kind])
        owners, where, what = profiles.owners[sent], places[block.kind][sent], entries[block.kind][sent]
        if block.kind == "pairs":
            parts.append(_pairs(owners, where, what, len(block.items), layout.scale))
        elif block.kind == "tastes":
            columns = [_cells(where, what * each[owners], len(layout.head), layout.scale) for each in tastes]
            parts.append(np.column_stack(columns).ravel())
        else:
            parts.append(_cells(where, what, layout.items, layout.scale))
    # Without noise there is no budget to keep.
    return Contribution(np.concatenate(parts), charged * (rho if privacy.sigma else 0))


def _cells(places: Ints, entries: Floats, size: int, scale: int) -> NDArray[np.uint32]:
    return np.bincount(places, np.trunc(entries * scale), size).astype(np.int64).astype(np.uint32)


def _bounded(values: Floats, least: float, most: float) -> Floats:
    """NaN becomes the least."""
    return np.asarray(np.minimum(np.fmax(values, least, dtype=np.float64), most))


def _places(block: Block, layout: Layout, profiles: Profiles) -> Ints:
    """Each rating's place among the block's items, or −1."""
    places = np.full(max(layout.items, profiles.catalogue_size), -1)
    covered = np.array(layout.head) if block.is_of_head else np.arange(layout.items)
    places[covered] = np.arange(len(covered))
    return np.asarray(places.take(profiles.items))


def _weights(allowances: Floats, prices: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """Each payer's weight and charge. A price above 1 lowers the weight, as no charge passes the allowance.

    One that could not cover the rounding sends nothing and pays nothing.
    """
    charged = allowances * np.minimum(prices, 1)
    lengths = np.sqrt(charged) * _MARGIN - math.sqrt(layout.length) / layout.scale
    sent = lengths > 0
    return np.divide(lengths, np.sqrt(prices), out=np.zeros(len(sent)), where=sent), charged * sent


def _rating_entries(
    profiles: Profiles, values: ByKind, weights: Floats, layout: Layout
) -> dict[Kind, Floats]:
    """What a rating's value leaves unused of the share of `sums` goes to its pairs."""
    entries: dict[Kind, Floats] = {}
    for block in layout.blocks:
        share: Floats | float = block.share
        most = layout.most_in(block)
        if block.kind == "pairs":
            share += layout.share_of("sums") * (1 - values.get("sums", 0.0) ** 2)
            most *= math.sqrt(2)  # no cell of the pairs exceeds the largest entry over √2
        entries[block.kind] = _merged(profiles, weights * np.sqrt(share) * values[block.kind], most)
    return entries


def _tastes(profiles: Profiles, entries: Floats, places: Ints, basis: Floats) -> tuple[Floats, Floats]:
    """The two sides of x pᵀ/max(‖p‖, ‖x‖), where p = Uᵀx: x by rating, and the rest as dimensions by members.

    A change in x at an item whose vector is u moves that by at most √(1 + ‖u‖²) times as much, so x is the
    entries divided by this. No basis can then make a rating cost more than it pays.
    """
    x = entries / np.sqrt(1 + np.vecdot(basis, basis))[places]
    sent = np.flatnonzero(x)
    owners, where, what = profiles.owners[sent], places[sent], x[sent]
    p = np.array([np.bincount(owners, what * column[where], profiles.members) for column in basis.T])
    squares = np.maximum(sum(each**2 for each in p), np.bincount(owners, what**2, profiles.members))
    return x, p / np.sqrt(np.maximum(squares, 1e-200))


def _capped(
    profiles: Profiles, entries: ByKind, tastes: Floats, most: float, older: int
) -> dict[Kind, Floats]:
    """Shrink each member's entries before position `older`, and then their whole vector, to fit the cap.

    Pairs and tastes shrink in step with x, and have known lengths, so they need not be formed yet.
    """
    if older:
        is_older = profiles.items < older
        squares = sum(each**2 * is_older for each in entries.values())
        factors = np.where(is_older, _shrinking(profiles, squares, _FOR_OLDER * most), 1)
        entries = {kind: each * factors for kind, each in entries.items()}
    parts = {"counts": 1, "sums": 1, "pairs": 0.5, "tastes": (tastes**2).sum(axis=0)[profiles.owners]}
    factors = _shrinking(profiles, sum(each**2 * parts[kind] for kind, each in entries.items()), most)
    return {kind: each * factors for kind, each in entries.items()}


def _shrinking(profiles: Profiles, squares: Floats | float, most: float) -> Floats:
    """For each rating, the factor that holds its member's sum of `squares` to `most`."""
    lengths = np.bincount(profiles.owners, squares, profiles.members)
    return np.asarray(1 / np.sqrt(np.maximum(lengths / (most * _MARGIN), 1))[profiles.owners])


def _member_entries(
    profiles: Profiles,
    values: ByKind,
    inside: Mapping[Kind, NDArray[np.bool_]],
    weights: Floats,
    layout: Layout,
) -> dict[Kind, Floats]:
    """Each block is shrunk to length 1 before it is weighted."""
    entries: dict[Kind, Floats] = {}
    for block in layout.blocks:
        merged = _merged(profiles, values[block.kind], 1)
        # Counts and sums shrink alike, so that their ratio is still a mean.
        squares = merged**2 / 2 if block.kind == "pairs" else _merged(profiles, 1.0 * inside[block.kind], 1)
        lengths = np.maximum(np.bincount(profiles.owners, squares, profiles.members), 1)
        entries[block.kind] = merged * (weights * np.sqrt(block.share / lengths))[profiles.owners]
    return entries


def _merged(profiles: Profiles, entries: Floats, most: float) -> Floats:
    """The first of a member's ratings of an item takes their clipped sum, and the others 0."""
    if not profiles.repeats.size:
        return entries
    firsts = np.delete(np.arange(len(entries)), profiles.repeats)
    merged = np.zeros(len(entries))
    merged[firsts] = np.add.reduceat(entries, firsts).clip(-most * _MARGIN, most * _MARGIN)
    return merged


def _pairs(owners: Ints, places: Ints, x: Floats, size: int, scale: int) -> NDArray[np.uint32]:
    """The upper triangle of x xᵀ/‖x‖, its diagonal divided by √2, rounded for each member and summed.

    A member's ratings of equal weight have equal rows, so each such row is worked out once.
    """
    order = np.argsort(2 * owners + x)
    owners, places, x = owners[order], places[order], x[order]
    y = x * np.sqrt(scale / np.sqrt(np.maximum(np.bincount(owners, x * x), 1e-200))[owners])
    sizes = np.bincount(owners)
    starts = np.cumsum(sizes) - sizes
    changes = (np.diff(owners, prepend=-1) > 0) | (np.diff(x, prepend=0) != 0)
    edges = np.append(np.flatnonzero(changes), len(x))
    # Short floats are quickest, and add whole numbers exactly up to 2²⁴. No cell exceeds a sum of squares.
    kind = np.float32 if np.bincount(places, y * y, size).max() < 2**23 else np.float64
    total = np.zeros((size, size), kind)
    for first in range(0, len(edges) - 1, _ROWS_AT_ONCE):
        own = edges[first : first + _ROWS_AT_ONCE + 1]
        leaders = own[:-1]
        lengths = sizes[owners[leaders]]
        # Each run of equal weights has a leader, whose row holds its product with all its member's ratings.
        others = np.repeat(starts[owners[leaders]] + lengths - np.cumsum(lengths), lengths)
        others += np.arange(len(others))
        rows: Floats = np.zeros(len(leaders) * size, kind)
        cells = np.repeat(np.arange(0, len(rows), size), lengths) + places[others]
        rows[cells] = np.trunc(np.repeat(y[leaders], lengths) * y[others])
        _add_rows(
            total, rows.reshape(-1, size), places[own[0] : own[-1]], own - own[0], owners[-1] == owners[0]
        )
    np.fill_diagonal(total, np.bincount(places, np.trunc(y * y / math.sqrt(2)), size))
    return total[_upper(size)].astype(np.int64).astype(np.uint32)


def _add_rows(total: Floats, rows: Floats, places: Ints, edges: Ints, is_one_member: bool) -> None:
    """Add row k to the total's row of each of `places[edges[k] : edges[k + 1]]`."""
    if is_one_member:  # whose places are distinct
        total[places] += np.repeat(rows, np.diff(edges), axis=0)
        return
    from scipy.sparse import csc_array

    by_item = csc_array((np.ones(len(places), total.dtype), places, edges), shape=rows.shape[::-1]).tocsr()
    for start in range(0, len(total), _COLUMNS_AT_ONCE):
        # Each band of columns stops at the diagonal, since the rest is not sent.
        band = slice(start, start + _COLUMNS_AT_ONCE)
        total[: band.stop, band] += by_item[: band.stop] @ rows[:, band]


def _upper(size: int) -> NDArray[np.bool_]:
    return ~np.tri(size, k=-1, dtype=np.bool_)


def pair_matrix(cells: Floats) -> Floats:
    """The symmetric matrix whose upper triangle a `pairs` block holds."""
    size = math.isqrt(2 * len(cells))
    matrix = np.zeros((size, size), np.float32)
    matrix[_upper(size)] = cells
    matrix += matrix.T
    matrix[np.diag_indices(size)] /= math.sqrt(2)
    return matrix
