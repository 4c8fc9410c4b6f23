"""What a round sums: the host's plan, from public facts alone, and what a member adds."""

import math
from typing import Annotated

import msgspec
import numpy as np

from likemind.maths.profiles import Floats, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.model import Census, Model
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import BASIS_UNIT, COUNTS_AND_SUMS, Block, Kind, Layout, total_sigma
from likemind.secure_sum.encoding import Contribution, encode

SMALLEST_HEAD, LARGEST_HEAD = 16, 1000
# The m-th item of the head needs this many raters, times σ and the fourth root of m, to be seen in the noise.
_RATERS = 6.5
# Counts that are blurred by more than this many σ are too poor to choose a head by.
_BLUR_ALLOWED = 12
# By the size of the head: what a rating spends in its first sum, and the part of the rest in each later one.
# Where there are pairs it is needed again, beside titles still to come. A strong signal can spend slowly.
_HEADS, _FRACTIONS, _UPKEEPS = (0, 100, 400, LARGEST_HEAD), (0.9, 0.38, 0.38, 0.47), (0.34, 0.34, 0.33, 0.26)
# A count's upkeep, as a part of its fraction.
_PRELIMINARY_UPKEEP = 0.1
# From this size on, a head is worth a second visit from every member to choose it by current counts.
_RECOUNTED_FROM = 100
# Where members are the unit, a count is shrunk by the square root of each one's number of ratings.
_PRELIMINARY_FRACTION = {"rating": 0.05, "member": 0.25}
# The part of the head's share that goes to `tastes`, unless most ratings are newer than their basis.
_TASTES, _MOST_NOVELTY = 0.62, 0.6
# Any more, and loved against hated would cost more than a rating's presence does.
_SUMS_SHARE = {"rating": 0.29, "member": 0.1}


class ModelSettings(msgspec.Struct, frozen=True):
    """For a simulation. A live community has nothing to choose."""

    rounds: Annotated[int, msgspec.Meta(ge=0, le=20)] = 1
    """How many times the model is updated. The community doubles between updates."""


def plan_round(model: Model, catalogue_size: int, members: int, privacy: Privacy, trustees: int) -> Layout:
    """`members` is how many are expected to contribute."""
    census, sigma, members = model.census, total_sigma(privacy, trustees), max(members, 1)
    # A round stays open for weeks, while the catalogue and the community grow.
    items, batch = catalogue_size + max(5000, catalogue_size // 2), max(10_000, 4 * members)
    # Even the most rated items seldom reach more than half of the members.
    could_pair = members / 2 >= _raters_needed(SMALLEST_HEAD, sigma)
    is_blurred = census.blur * members > max(_BLUR_ALLOWED * sigma, 0.5)
    if could_pair and (is_blurred or (members >= _RECOUNTED_FROM and not census.is_current)):
        fraction = _PRELIMINARY_FRACTION[privacy.unit] * min(1, max(0.2, 1000 * sigma / members))
        counts, upkeep = [Block("counts", 1.0)], _PRELIMINARY_UPKEEP * fraction
        return Layout.scaled(counts, fraction, items, batch, privacy, trustees, True, upkeep)
    head = _head(census, catalogue_size, members, sigma, batch)
    blocks, older = (
        (_blocks(census, head, privacy), 0) if head else (COUNTS_AND_SUMS, min(census.older, items))
    )
    fraction, upkeep = (float(np.interp(len(head), _HEADS, each)) for each in (_FRACTIONS, _UPKEEPS))
    if members >= 2 * census.members:  # so there is little earlier to lean on
        fraction = max(_FRACTIONS)
    return Layout.scaled(blocks, fraction, items, batch, privacy, trustees, upkeep=upkeep, older=older)


def _blocks(census: Census, head: tuple[int, ...], privacy: Privacy) -> list[Block]:
    # The smaller the head, the more of every list has to come from the counts.
    counts, sums = min(0.3, max(0.03, 10 / len(head))), _SUMS_SHARE[privacy.unit]
    blocks, rest = [Block("counts", counts), Block("sums", sums)], 1 - counts - sums
    if not census.basis or census.novelty > _MOST_NOVELTY or privacy.unit == "member":
        return [*blocks, Block("pairs", rest, head)]
    known = np.frombuffer(census.basis, np.float32).reshape(len(census.paired), -1)
    _, here, there = np.intersect1d(head, census.paired, return_indices=True)
    basis = np.zeros((len(head), known.shape[1]), np.int8)
    basis[here] = np.rint(known[there] / BASIS_UNIT).clip(-127, 127)
    tastes = Block("tastes", _TASTES * rest, basis=basis.tobytes())
    return [*blocks, Block("pairs", rest - tastes.share, head), tastes]


def _raters_needed(place: int, sigma: float) -> float:
    return max(0.5, _RATERS * sigma * math.sqrt(math.sqrt(place)))


def _head(census: Census, catalogue_size: int, members: int, sigma: float, batch: int) -> tuple[int, ...]:
    """The items whose pairs would stand above the noise, and a few that are too new to have been counted."""
    raters = members * np.frombuffer(census.rates, np.float32)[:catalogue_size]
    # A larger batch means a coarser scale. Rounding may take a tenth of a rating's weight.
    most = min(LARGEST_HEAD, int(0.2 * 2**31 / batch))
    best = top_items(raters, most).tolist()
    head = [item for place, item in enumerate(best, 1) if raters[item] > _raters_needed(place, sigma)]
    if len(head) < SMALLEST_HEAD:
        return ()
    newest = range(census.items, catalogue_size)[::-1][: len(head) // 8]
    return tuple(sorted({*head[: most - len(newest)], *newest}))


# Fewer stars than this are sent as this: they are rare, and making room for them would blur all the rest.
_FEWEST_STARS = 2.0


def hidden_stars(means: Floats) -> Floats:
    """How far the true mean lies below one that was sent, if ratings scatter by about one star."""
    return np.asarray(0.8 * np.exp(2 * np.minimum(_FEWEST_STARS - means, 0)))


def pair_weights(stars: Floats) -> Floats:
    """Flatter than `liking`: that a member chose to see both items is most of what a pair says."""
    return np.asarray(np.interp(stars, [2, 3, 4, 5], [0.5, 0.8, 0.97, 1]))


def star_window(layout: Layout) -> tuple[float, float]:
    """The stars that a `sums` block sends as 0, and how many stars it sends as 1."""
    # Likes near 0 leave their share to the pairs, where likes weigh most.
    centre = 4.0 if layout.head else 3.5
    return centre, centre - _FEWEST_STARS


def contribute(
    profiles: Profiles, spent: Floats, layout: Layout, privacy: Privacy, lowest: float
) -> Contribution:
    """`spent` is in ρ, for each rating, or for each member if that is the unit. Check the layout first."""
    centre, spread = star_window(layout)
    stars = np.maximum(profiles.stars, lowest)
    values: dict[Kind, Floats] = {"counts": np.ones(len(stars)), "sums": (stars - centre) / spread}
    if layout.head:
        values["pairs"] = values["tastes"] = pair_weights(stars)
    return encode(profiles, values, spent, layout, privacy)
