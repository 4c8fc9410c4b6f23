"""The best few of many scores or similarities. Ties go to the earlier, so every machine agrees."""

import math
from itertools import pairwise

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles

NO_ITEM = -1
# For each element, beside that of partitioning.
_COST_OF_SORTING = 20


def top_items(scores: Floats, n: int, excluded: Ints | None = None) -> Ints:
    """One member's best `n` items, best first. Items scored minus infinity or NaN are never listed."""
    losses = -scores
    if excluded is not None:
        losses.put(excluded, np.inf)
    if n <= 0 or not len(losses):
        return np.empty(0, np.int64)
    # The best n of all are no worse than the nth best of a sample, which is quicker to find.
    sample = losses[:: math.isqrt(len(losses) // (_COST_OF_SORTING * n)) or 1].copy()
    last = min(n, len(sample)) - 1
    # Array methods, unlike NumPy's functions of the same names, add no Python calls to so short a task.
    sample.partition(last)
    worst = sample[last]
    kept = (losses <= worst if worst < np.inf else losses < np.inf).nonzero()[0]
    return kept.take(losses.take(kept).argsort(kind="stable")[:n])


def top_lists(scores: Floats, n: int, rated: Profiles) -> Ints:
    """`top_items` for each row, less the row's rated items: members by `n`, padded with `NO_ITEM`."""
    lists = np.full((len(scores), n), NO_ITEM, np.int32)
    # Row by row, the work stays in the processor's cache, which outweighs the loop.
    for member, (start, end) in enumerate(pairwise(rated.starts.tolist())):
        best = top_items(scores[member], n, rated.items[start:end])
        lists[member, : len(best)] = best
    return lists


def directions(vectors: Floats) -> Floats:
    """Each row at length 1, so that products are cosines. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def nearest_first(similarities: Floats) -> Ints:
    """Each row's columns from the most similar to the least. Ties go to the earlier column."""
    return np.argsort(-similarities, axis=-1, kind="stable")


def neighbour_weights(similarities: Floats, neighbours: int) -> Floats:
    """Each row's largest similarities, and 0 for the rest and for any that is negative."""
    weights = np.maximum(similarities, 0)
    np.put_along_axis(weights, nearest_first(similarities)[..., neighbours:], 0, axis=-1)
    return weights
