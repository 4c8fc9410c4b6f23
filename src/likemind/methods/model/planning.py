"""What a round sums: the host's plan, from public facts alone, and what a member adds."""

import math
from typing import Annotated

import msgspec
import numpy as np

from likemind.maths.profiles import Floats, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.model import Census, Model
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import COUNTS_AND_SUMS, Block, Kind, Layout, total_sigma
from likemind.secure_sum.encoding import Contribution, encode

SMALLEST_HEAD, LARGEST_HEAD = 16, 1000
# The m-th item of the head needs this many raters, times σ and the fourth root of m, to be seen in the noise.
_RATERS = 6.5
# Counts that are blurred by more than this many σ are too poor to choose a head by.
_BLUR_ALLOWED = 12
_SLOW_FRACTION, _FAST_FRACTION = 0.5, 0.9
# Where members are the unit, a count is shrunk by the square root of each one's number of ratings.
_PRELIMINARY_FRACTION = {"rating": 0.05, "member": 0.25}
# Only the first pairs come straight after a count of the same members.
_COUNTS_FIRST, _COUNTS_AGAIN = 0.03, 0.08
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
    if could_pair and census.blur * members > max(_BLUR_ALLOWED * sigma, 0.5):
        fraction = _PRELIMINARY_FRACTION[privacy.unit] * min(1, max(0.2, 1000 * sigma / members))
        return Layout.scaled([Block("counts", 1.0)], fraction, items, batch, privacy, trustees, True)
    if head := _head(census, catalogue_size, members, sigma, batch):
        least = _COUNTS_AGAIN if census.members else _COUNTS_FIRST
        # The smaller the head, the more of every list has to come from the counts.
        counts, sums = min(0.3, max(least, 10 / len(head))), _SUMS_SHARE[privacy.unit]
        blocks = [Block("counts", counts), Block("sums", sums), Block("pairs", 1 - counts - sums, head)]
    else:
        blocks = list(COUNTS_AND_SUMS)
    return Layout.scaled(blocks, _fraction(census, members), items, batch, privacy, trustees)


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


def _fraction(census: Census, members: int) -> float:
    """The slower a community grows, the more its next round will lean on these same ratings."""
    doubling = min(1, max(0, 2 * (1 - census.members / members)))
    return _SLOW_FRACTION + (_FAST_FRACTION - _SLOW_FRACTION) * doubling


# Fewer stars than this are sent as this: they are rare, and making room for them would blur all the rest.
_FEWEST_STARS = 2.0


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
        values["pairs"] = pair_weights(stars)
    return encode(profiles, values, spent, layout, privacy)
