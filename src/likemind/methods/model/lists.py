"""Other lists than the best scores: a varied one, and one of discoveries."""

import zlib

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.model import Model
from likemind.methods.model.scoring import UNKNOWN

_SPARE_FOR_VARIETY = 100
# Further down a list, nobody compares its items.
_MOST_VARIED = 200


def varied(model: Model, scores: Floats, n: int, excluded: Ints, variety: float) -> Ints:
    """As `top_items`, but each next item loses by how much it resembles one that is already listed."""
    candidates = top_items(scores, n + _SPARE_FOR_VARIETY, excluded)
    known = candidates[scores[candidates] > UNKNOWN]
    if not len(known):
        return candidates[:n]
    merit = (scores[known] - scores[known[-1]]) / max(float(np.ptp(scores[known])), 1e-12)
    directions, resemblance = model.directions(known), np.zeros(len(known))
    order: list[int] = []
    for _ in range(min(n, len(known), _MOST_VARIED)):
        worth = (1 - variety) * merit - variety * resemblance
        worth[order] = -np.inf
        order.append(int(worth.argmax()))
        resemblance = np.maximum(resemblance, directions @ directions[order[-1]])
    return np.concatenate([known[order], np.delete(candidates, order)])[:n]


# The first part of a list of discoveries only leans away from fame. The rest all but ignores it.
_NEAR_PART, _NEAR_DISCOUNT, _NEAR_FAME = 0.6, 0.25, 0.05
_FAR_DISCOUNT, _CHANCE = 0.9, 0.7


def discoveries(model: Model, profile: Profiles, scores: Floats, n: int, excluded: Ints) -> Ints:
    """Items that fit this member better than their fame explains, the surest first.

    Very many fit about as well, so the later ones are drawn by lot. The same ratings give the same draw.
    """
    if not model.size:
        return top_items(scores, n, excluded)
    shares = model.facts.shares.take(np.arange(len(scores)), mode="clip")
    merit = np.where(np.isfinite(scores), np.log(np.maximum(scores, 1e-30)), -np.inf)
    near = merit - _NEAR_DISCOUNT * np.log(shares + _NEAR_FAME * shares.max())
    surest = top_items(near, round(_NEAR_PART * n), excluded)
    lots = np.random.default_rng(zlib.crc32(profile.items.astype("<i4").tobytes())).gumbel(size=len(scores))
    far = merit - _FAR_DISCOUNT * np.log(shares) + _CHANCE * lots
    return np.concatenate([surest, top_items(far, n - len(surest), np.concatenate([excluded, surest]))])
