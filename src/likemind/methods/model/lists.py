"""Other lists than the best scores: a varied one, and one of discoveries."""

import zlib

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.model import Model
from likemind.methods.model.scoring import UNKNOWN, Unlisted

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


# The first half of a list of discoveries only leans away from fame. The rest all but ignores it.
_NEAR_DISCOUNT, _FAR_DISCOUNT = 0.22, 0.9
# Below these parts of the greatest fame, being less known is no further merit.
_NEAR_FAME, _FAR_FAME = 0.05, 0.0004
_A_STAR, _CHANCE = 1.0, 0.7


def discoveries(model: Model, profile: Profiles, n: int, excluded: Ints, unlisted: Unlisted = ()) -> Ints:
    """Items that fit this member better than their fame explains, the surest first.

    Very many fit about as well, so the later ones are drawn by lot, and must promise many stars. The same
    ratings give the same draw.
    """
    if not model.size:
        return top_items(model.scores(profile)[0], n, excluded)
    merit = np.log(np.maximum(model.deep_scorer.scores(profile, unlisted)[0], 1e-30))
    items = np.arange(len(merit))
    fame = model.facts.shares.take(items, mode="clip") / model.facts.shares.max()
    surest = top_items(merit - _NEAR_DISCOUNT * np.log(fame + _NEAR_FAME), (n + 1) // 2, excluded)
    lots = np.random.default_rng(zlib.crc32(profile.items.astype("<i4").tobytes())).gumbel(size=len(items))
    stars = model.stars(profile, np.zeros_like(items), items)
    far = (
        merit
        - _FAR_DISCOUNT * np.log(fame + _FAR_FAME * (model.rows_of(items) >= 0))
        + _A_STAR * stars
        + _CHANCE * lots
    )
    return np.concatenate([surest, top_items(far, n - len(surest), np.concatenate([excluded, surest]))])
