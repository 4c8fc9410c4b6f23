"""What a member adds to a round."""

import numpy as np

from likemind.maths.profiles import Floats, Profiles
from likemind.privacy.accounting import Privacy
from likemind.privacy.encoding import Contribution, encode
from likemind.privacy.layout import Kind, Layout

# Fewer stars than this are sent as this: they are rare, and making room for them would blur all the rest.
_FEWEST_STARS = 2.0


def pair_weights(stars: Floats) -> Floats:
    """Flatter than `liking`: that a member chose to see both items is most of what a pair says."""
    return np.asarray(np.interp(stars, [2, 3, 4, 5], [0.5, 0.8, 0.97, 1]))


def star_window(layout: Layout) -> tuple[float, float]:
    """The stars that a `sums` block sends as 0, and how many stars it sends as 1."""
    # Likes near 0 leave their share to the pairs, where likes weigh most.
    centre = 4.0 if _has_pairs(layout) else 3.5
    return centre, centre - _FEWEST_STARS


def contribute(
    profiles: Profiles, spent: Floats, layout: Layout, privacy: Privacy, lowest: float
) -> Contribution:
    """`spent` is in ρ, for each rating, or for each member if that is the unit. Check the layout first."""
    centre, spread = star_window(layout)
    stars = np.maximum(profiles.stars, lowest)
    values: dict[Kind, Floats] = {"counts": np.ones(len(stars)), "sums": (stars - centre) / spread}
    if _has_pairs(layout):
        values["pairs"] = pair_weights(stars)
    return encode(profiles, values, spent, layout, privacy)


def _has_pairs(layout: Layout) -> bool:
    return any(block.kind == "pairs" for block in layout.blocks)
