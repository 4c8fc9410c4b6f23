"""Nearest neighbours by the angle between vectors."""

import numpy as np

from likemind.maths.profiles import Floats, Ints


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
