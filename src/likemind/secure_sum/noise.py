"""Exact discrete Gaussian noise, from random bytes and without floating point.

As in Karney's sampler, a draw's size is a band k of some width and a place u within it. The band has a chance
in proportion to the density at its start, and the draw is kept with the chance by which the density has
fallen at u. That coin is Canonne, Kamath and Steinke's. Bands are narrow, so nearly every draw is kept.
"""

import os
from bisect import bisect_left
from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Layout

Randomness = Callable[[int], bytes]
Whole = NDArray[np.int64]

_DRAWS_AT_ONCE = 2**15
_BANDS_IN_A_SIGMA = 32
_SPARE_DIGITS = 40


def trustee_noise(
    layout: Layout, privacy: Privacy, trustees: int, randomness: Randomness = os.urandom
) -> Whole:
    """One trustee's noise for a round."""
    layout.check(privacy, trustees)
    return discrete_gaussian(layout.trustee_sigma(privacy, trustees), layout.length, randomness)


def discrete_gaussian(sigma: int, count: int, randomness: Randomness = os.urandom) -> Whole:
    """Draws in which each whole number x has a chance in proportion to exp(−x²/2σ²)."""
    noise, filled, width = np.zeros(count, np.int64), 0, _width(sigma)
    while sigma and filled < count:
        attempts = min(_DRAWS_AT_ONCE, 2 * (count - filled))
        starts, signed = (
            width * _bands(sigma, attempts, randomness),
            _uniform(2 * width, attempts, randomness),
        )
        places, negative = signed >> 1, signed & 1
        sizes = starts + places
        # Zero has only one sign.
        kept = _exp_coins(places * (starts + sizes), 2 * sigma**2, randomness) & (sizes >= negative)
        draws = (sizes * (1 - 2 * negative))[kept][: count - filled]
        noise[filled : filled + len(draws)] = draws
        filled += len(draws)
    return noise


def _width(sigma: int) -> int:
    return max(1, sigma // _BANDS_IN_A_SIGMA)


def _bands(sigma: int, count: int, randomness: Randomness) -> Whole:
    """Where uniform numbers fall among the bands' edges. Bits are drawn only until they settle that."""
    prefixes = np.frombuffer(randomness(2 * count), "<u2")
    bands: Whole = _settled_by_16_bits(sigma).take(prefixes)
    unsettled = np.flatnonzero(bands < 0)
    longer = prefixes[unsettled].astype(np.int64) << 32 | np.frombuffer(randomness(4 * len(unsettled)), "<u4")
    edges = np.array(_edges(sigma, 48))
    bands[unsettled] = found = np.searchsorted(edges, longer)
    for tied in np.flatnonzero(edges[found] == longer):
        prefix, bits = int(longer[tied]), 48
        while prefix in _edges(sigma, bits):
            prefix, bits = prefix << 32 | int.from_bytes(randomness(4)), bits + 32
        bands[unsettled[tied]] = bisect_left(_edges(sigma, bits), prefix)
    return bands


@lru_cache(maxsize=8)
def _settled_by_16_bits(sigma: int) -> Whole:
    """The band of each prefix, or −1 if an edge passes through it."""
    edges = np.array(_edges(sigma, 48)) >> 32
    bands = np.searchsorted(edges, np.arange(2**16))
    bands[edges] = -1
    return bands


@lru_cache(maxsize=16)
def _edges(sigma: int, bits: int) -> list[int]:
    """The first `bits` bits of each band's cumulative chance, as far as the first that are all ones."""
    digits = bits // 3 + _SPARE_DIGITS
    with localcontext(Context(prec=digits)):
        step = (Decimal(-(_width(sigma) ** 2)) / (2 * sigma**2)).exp()
        heights = [Decimal(1)]
        while heights[-1].adjusted() > -digits:
            heights.append(heights[-1] * step ** (2 * len(heights) - 1))
        totals = list(accumulate(heights))
        edges = [min(int(total / totals[-1] * 2**bits), 2**bits - 1) for total in totals]
    return edges[: edges.index(2**bits - 1) + 1]


def _exp_coins(numerators: Whole, denominator: int, randomness: Randomness) -> NDArray[np.bool_]:
    """Coins of chance exp(−γ): whether the first of the coins γ/1, γ/2, … to fail is an odd one.

    That needs γ ≤ 1, which holds for draws within 31σ: all but one in 10²⁰⁰.
    """
    coins, step = np.ones(len(numerators), np.bool_), 1
    going = np.flatnonzero(_uniform(denominator, len(coins), randomness) < numerators)
    while len(going):
        coins[going] = step % 2 == 0
        step += 1
        going = going[_uniform(denominator * step, len(going), randomness) < numerators[going]]
    return coins


def _uniform(bound: int, count: int, randomness: Randomness) -> Whole:
    width = (2**63 - 1) // bound
    draws: Whole = (np.frombuffer(randomness(8 * count), "<i8") & (2**63 - 1)) // width
    if len(beyond := np.flatnonzero(draws >= bound)):
        draws[beyond] = _uniform(bound, len(beyond), randomness)
    return draws
