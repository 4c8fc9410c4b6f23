"""Who shares a bucket with whom. Whole numbers alone decide, so every node finds the same."""

import numpy as np

from likemind.limits import buckets as limits
from likemind.maths.profiles import Ints
from likemind.methods.buckets.settings import BucketSettings, Rule


def nearest(buckets: Ints, candidates: Ints, rule: Rule) -> Ints:
    """For each of `buckets`, the nearest candidate: by differing bits, or by number under java-LSH's rule."""
    candidates = np.sort(candidates)
    if rule == "java-lsh":
        distances = np.abs(buckets[:, np.newaxis] - candidates)
    else:
        differences = buckets[:, np.newaxis] ^ candidates
        # Ties go to the smaller difference; sending them to the lowest bucket would crowd it.
        distances = np.bitwise_count(differences).astype(np.int64) * limits.BUCKETS + differences
    return np.asarray(candidates[distances.argmin(axis=1)])


def settled(posted: Ints, settings: BucketSettings) -> Ints:
    """Each member's bucket once small ones have moved. If all are small, all join the largest."""
    if not len(posted):
        return posted
    buckets, places, sizes = np.unique(posted, return_inverse=True, return_counts=True)
    valid = buckets[sizes >= settings.smallest]
    return nearest(buckets, valid if len(valid) else buckets[[sizes.argmax()]], settings.rule)[places]


def circles(buckets: Ints, largest: int = limits.MATES) -> list[Ints]:
    """The members of each bucket, in order. One with more than `largest` is cut into equal parts."""
    order = np.argsort(buckets, kind="stable")
    whole = np.split(order, np.flatnonzero(np.diff(buckets[order])) + 1) if len(order) else []
    return [part for members in whole for part in np.array_split(members, -(-len(members) // largest))]
