"""What a member adds to a round."""

import numpy as np

from likemind.maths.profiles import Floats, Profiles
from likemind.methods.model.model import TOP_STARS, liking
from likemind.privacy.accounting import Privacy
from likemind.privacy.encoding import Contribution, encode
from likemind.privacy.layout import Kind, Layout


def contribute(
    profiles: Profiles, spent: Floats, layout: Layout, privacy: Privacy, lowest: float
) -> Contribution:
    """`spent` is in ρ, for each rating, or for each member if that is the unit. Check the layout first."""
    values: dict[Kind, Floats] = {
        "counts": np.ones(len(profiles.stars)),
        "sums": 2 * (profiles.stars - lowest) / (TOP_STARS - lowest) - 1,
        "pairs": liking(profiles.stars),
    }
    return encode(profiles, values, spent, layout, privacy)
