"""One stage of Super-Bit LSH: the bucket that a member posts, and who then shares it with whom."""

import numpy as np
from numpy.typing import NDArray

from likemind.maths.lsh import bits_for, bucket_numbers, hyperplanes, sides
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.buckets.settings import MOST_BUCKETS, MOST_MATES, BucketSettings, Rule
from likemind.methods.spaces import CentredRatings, FilledRatings, Space

_JAVA_LSH_PRIME = 433_494_437


class _LessTheFill(FilledRatings):
    """The fill is most of every vector. Left in, it would give nearly everyone the same few bits."""

    def project(self, profiles: Profiles, planes: Floats) -> Floats:
        return np.asarray(super().project(profiles, planes) - planes @ np.broadcast_to(self.fill, self.items))


def bucket_count(settings: BucketSettings, members: int) -> int:
    shared_out, size = (settings.buckets, 1) if settings.buckets else (members, settings.bucket_size)
    count = (
        max(round(shared_out / size), 1) if settings.rule == "java-lsh" else 1 << bits_for(shared_out, size)
    )
    return min(count, MOST_BUCKETS)


def rating_space(settings: BucketSettings, items: int, middle: float, item_means: Floats) -> Space:
    if settings.imputation == "member-mean":
        return CentredRatings(items)
    fills: dict[str, float | Floats] = {"middle": middle, "item-mean": item_means[:items], "none": 0.0}
    space = FilledRatings if settings.rule == "java-lsh" else _LessTheFill
    return space(items, fills[settings.imputation])


def bit_count(settings: BucketSettings, buckets: int) -> int:
    return buckets // 2 if settings.rule == "java-lsh" else bits_for(buckets, 1)


def planes_for(settings: BucketSettings, seed: int, dimension: int, buckets: int) -> Floats:
    return hyperplanes(
        seed, dimension, bit_count(settings, buckets), super_bit=settings.family == "super-bit"
    )


def hashed(profiles: Profiles, space: Space, settings: BucketSettings, seed: int, buckets: int) -> Ints:
    """Each member's bucket, before small ones are moved."""
    bits = sides(space.project(profiles, planes_for(settings, seed, space.dimension, buckets)))
    return java_lsh_buckets(bits, buckets) if settings.rule == "java-lsh" else bucket_numbers(bits)


def java_lsh_buckets(bits: NDArray[np.bool_], buckets: int) -> Ints:
    """The rule behind the paper's figures. One changed bit gives an unrelated bucket."""
    positions = bits @ np.arange(1, bits.shape[1] + 1, dtype=np.int64)
    return np.asarray(_JAVA_LSH_PRIME * positions % (2**31 - 1) % buckets)


def nearest(buckets: Ints, candidates: Ints, rule: Rule) -> Ints:
    """For each of `buckets`, the nearest candidate: by differing bits, or by number under java-LSH's rule."""
    candidates = np.sort(candidates)
    if rule == "java-lsh":
        distances = np.abs(buckets[:, np.newaxis] - candidates)
    else:
        differences = buckets[:, np.newaxis] ^ candidates
        # Ties go to the smaller difference; sending them to the lowest bucket would crowd it.
        distances = np.bitwise_count(differences).astype(np.int64) * MOST_BUCKETS + differences
    return np.asarray(candidates[distances.argmin(axis=1)])


def settled(posted: Ints, settings: BucketSettings) -> Ints:
    """Each member's bucket once small ones have moved. If all are small, all join the largest."""
    if not len(posted):
        return posted
    buckets, places, sizes = np.unique(posted, return_inverse=True, return_counts=True)
    valid = buckets[sizes >= settings.smallest]
    return nearest(buckets, valid if len(valid) else buckets[[sizes.argmax()]], settings.rule)[places]


def circles(buckets: Ints, largest: int = MOST_MATES) -> list[Ints]:
    """The members of each bucket, in order. One with more than `largest` is cut into equal parts."""
    order = np.argsort(buckets, kind="stable")
    whole = np.split(order, np.flatnonzero(np.diff(buckets[order])) + 1) if len(order) else []
    return [part for members in whole for part in np.array_split(members, -(-len(members) // largest))]
