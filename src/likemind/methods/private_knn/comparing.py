"""The vectors that the two-party product compares."""

import math

import numpy as np

from likemind.maths.knn import directions
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.buckets.settings import Scale
from likemind.methods.spaces import Space, TasteSpace
from likemind.privacy.elgamal import fixed_point
from likemind.privacy.layout import LARGEST_SIGMA
from likemind.privacy.noise import Randomness, discrete_gaussian

SHARE_OF_THE_BUDGET = 0.5
"""Each frozen vector spends this much of what is left, so all of them together stay within the budget."""

_NOISE_STEPS = 2**14


def asking_vectors(profiles: Profiles, space: Space, scale: Scale) -> Ints:
    """Exact, since they travel only under the asker's own key."""
    return fixed_point(directions(_vectors(profiles, space, scale)))


def answering_vectors(
    profiles: Profiles, space: Space, scale: Scale, rho: float, randomness: Randomness
) -> Ints:
    """ρ-zCDP for one rating, added, removed or changed. The caller freezes them: two could be subtracted."""
    if math.isinf(rho):
        return asking_vectors(profiles, space, scale)
    steps = np.rint(_vectors(profiles, space, scale) * _NOISE_STEPS)
    # Rounding and floating point can move each coordinate by one more step.
    reach = _NOISE_STEPS * 1.001 + math.sqrt(space.dimension)
    if rho <= (reach / LARGEST_SIGMA) ** 2 / 2:
        return np.zeros(steps.shape, np.int64)
    noise = discrete_gaussian(math.ceil(reach / math.sqrt(2 * rho)), steps.size, randomness)
    return fixed_point(directions(steps + noise.reshape(steps.shape)))


def _vectors(profiles: Profiles, space: Space, scale: Scale) -> Floats:
    """One rating moves its member's vector by at most 1."""
    if isinstance(space, TasteSpace):
        # Were the longest row to set the noise, it would drown all the others.
        lengths = np.linalg.norm(space.basis.astype(np.float64), axis=1, keepdims=True)
        usual = np.median(lengths[lengths > 0])
        return TasteSpace(space.basis / np.maximum(lengths, usual)).vectors(profiles)
    known = profiles.where(profiles.items < space.dimension)
    vectors = np.zeros((known.members, space.dimension))
    vectors[known.owners, known.items] = (np.clip(known.stars, *scale) - sum(scale) / 2) / (
        scale[1] - scale[0]
    )
    return vectors
