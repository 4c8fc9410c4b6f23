"""Exact discrete Gaussian noise, from random bytes and whole numbers alone.

This is the sampler of Canonne, Kamath and Steinke, run on many draws at once.
"""

import os
from collections.abc import Callable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from likemind.privacy.accounting import Privacy
from likemind.privacy.layout import Layout

Randomness = Callable[[int], bytes]
Whole = NDArray[np.int64]

_DRAWS_AT_ONCE = 2**16


def seeded(seed: int) -> Randomness:
    """Repeatable bytes, for evaluation and tests only."""
    stream = Cipher(algorithms.AES((seed % 2**128).to_bytes(16)), modes.CTR(bytes(16))).encryptor()
    return lambda count: stream.update(bytes(count))


def trustee_noise(
    layout: Layout, privacy: Privacy, trustees: int, randomness: Randomness = os.urandom
) -> Whole:
    """One trustee's noise for a round."""
    layout.check(privacy, trustees)
    return discrete_gaussian(layout.trustee_sigma(privacy, trustees), layout.length, randomness)


def discrete_gaussian(sigma: int, count: int, randomness: Randomness = os.urandom) -> Whole:
    """Draws in which each whole number x has a chance in proportion to exp(−x²/2σ²)."""
    noise, filled = np.zeros(count, np.int64), 0
    while sigma and filled < count:
        draws = _discrete_laplace(sigma, min(_DRAWS_AT_ONCE, 3 * (count - filled)), randomness)
        whole, part = np.divmod((np.abs(draws) - sigma) ** 2, 2 * sigma**2)
        kept = _exp_coins(part, 2 * sigma**2, randomness)
        far = np.flatnonzero(kept & (whole > 0))
        kept[far] = _geometric(len(far), randomness) >= whole[far]
        draws = draws[kept][: count - filled]
        noise[filled : filled + len(draws)] = draws
        filled += len(draws)
    return noise


def _discrete_laplace(spread: int, attempts: int, randomness: Randomness) -> Whole:
    signed = _uniform(2 * spread, attempts, randomness)
    signed = signed[_exp_coins(signed >> 1, spread, randomness)]
    size, negative = (signed >> 1) + spread * _geometric(len(signed), randomness), signed & 1
    return np.where(negative, -size, size)[size >= negative]


def _geometric(count: int, randomness: Randomness) -> Whole:
    """How many coins of chance 1/e come up in a row."""
    runs, going = np.zeros(count, np.int64), np.arange(count)
    while len(going):
        going = going[_exp_coins(np.ones(len(going), np.int64), 1, randomness)]
        runs[going] += 1
    return runs


def _exp_coins(numerators: Whole, denominator: int, randomness: Randomness) -> NDArray[np.bool_]:
    """Coins of chance exp(−γ), γ ≤ 1: whether the first of the coins γ/1, γ/2, … to fail is an odd one."""
    coins, going, step = np.ones(len(numerators), np.bool_), np.arange(len(numerators)), 1
    while len(going):
        going = going[_uniform(denominator * step, len(going), randomness) < numerators[going]]
        coins[going] = step % 2 == 0
        step += 1
    return coins


def _uniform(bound: int, count: int, randomness: Randomness) -> Whole:
    width = (2**63 - 1) // bound
    draws = (np.frombuffer(randomness(8 * count), np.int64) & (2**63 - 1)) // width
    if len(beyond := np.flatnonzero(draws >= bound)):
        draws[beyond] = _uniform(bound, len(beyond), randomness)
    return draws
