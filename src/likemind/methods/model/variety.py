"""Lists whose items are unlike each other."""

import numpy as np

from likemind.maths.profiles import Floats, Ints
from likemind.maths.ranking import top_items
from likemind.methods.model.model import Model
from likemind.methods.model.scoring import UNKNOWN

_SPARE_CANDIDATES = 100
# Further down a list, nobody compares its items.
_MOST_VARIED = 200


def varied(model: Model, scores: Floats, n: int, excluded: Ints, variety: float) -> Ints:
    """As `top_items`, but each next item loses by how much it resembles one that is already listed."""
    candidates = top_items(scores, n + _SPARE_CANDIDATES, excluded)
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
