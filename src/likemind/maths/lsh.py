"""Locality-sensitive hashing for the angle between vectors: each bit is a side of a hyperplane."""

import math

import numpy as np
from numpy.typing import NDArray

from likemind.maths.profiles import Floats, Ints

SEEDS = 2**32
"""The Mersenne Twister takes seeds below this."""


def hyperplanes(seed: int, dimension: int, bits: int, *, super_bit: bool = False) -> Floats:
    """`bits` normal vectors, one a row, that every node rebuilds alike from the same three numbers.

    Super-Bit makes each batch of `dimension` rows orthogonal, which lowers the variance of the angle
    that the bits imply and adds no bias.
    """
    # NumPy has frozen the stream of its legacy generator, but not that of `default_rng`.
    planes = np.random.RandomState(seed).standard_normal((bits, dimension))
    if super_bit:
        for first in range(0, bits, dimension):
            batch = planes[first : first + dimension]
            orthogonal, triangle = np.linalg.qr(batch.T)
            # LAPACK picks its own signs. These are Gram-Schmidt's, whatever the platform.
            batch[:] = (orthogonal * np.sign(np.diagonal(triangle))).T
    return planes


def sides(projections: Floats) -> NDArray[np.bool_]:
    """The bits of `vectors @ planes.T`. A vector that lies in a hyperplane gets a 0."""
    return projections > 0


def bucket_numbers(bits: NDArray[np.bool_]) -> Ints:
    """Each row of up to 62 bits as one number. The first hyperplane gives the lowest bit."""
    return np.asarray(bits @ (1 << np.arange(bits.shape[-1], dtype=np.int64)))


def bits_for(members: int, bucket_size: float) -> int:
    """The number of bits at which evenly filled buckets come nearest to `bucket_size` members."""
    return round(math.log2(max(members / bucket_size, 1)))
