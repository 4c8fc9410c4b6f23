"""Low-rank views of a matrix of item pairs. A matrix is held as factors F, and stands for F Fᵀ."""

from collections.abc import Callable

import numpy as np

from likemind.maths.profiles import Floats

_SPARE_DIRECTIONS = 16
_PASSES = 3
_NEGLIGIBLE = 1e-5


def leading(times: Callable[[Floats], Floats], size: int, most: int) -> Floats:
    """Factors for the largest positive eigenvalues of the symmetric matrix that `times` multiplies by."""
    shape = size, min(size, most + _SPARE_DIRECTIONS)
    span: Floats = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(_PASSES):
        span = _at_right_angles(times(span))
    values, turns = _largest(span.T @ times(span), most)
    return np.asarray(span @ (turns * np.sqrt(values)))


def regression_filter(factors: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    """Predict each item from all the others by ridge regression (EASE, Steck 2019), in low rank.

    Returns vectors V and gains g: item i predicts item j with the weight (Vᵢ · Vⱼ) gⱼ / penaltyᵢ.
    """
    roots = np.sqrt(penalties)[:, np.newaxis]
    scaled = factors / roots
    values, turns = _largest(scaled.T @ scaled, factors.shape[1])
    scaled = scaled @ (turns / np.sqrt(1 + values))
    return scaled * roots, 1 / np.maximum(1 - (scaled**2).sum(axis=1), 0.05)


def ridge(features: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """Coefficients for each column of `targets`. The first feature, a constant, is hardly penalised."""
    weighted = features.T * weights
    penalties = np.full(features.shape[1], penalty)
    penalties[0] *= 1e-3
    return np.linalg.solve(weighted @ features + np.diag(penalties), weighted @ targets).astype(np.float32)


def positive_inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, by halves, so that nearly all the work is products."""
    if (half := len(matrix) // 2) < 32:
        return np.asarray(np.linalg.inv(matrix))
    first, corner = positive_inverse(matrix[:half, :half]), matrix[:half, half:]
    solved = first @ corner
    last = positive_inverse(matrix[half:, half:] - corner.T @ solved)
    off = -solved @ last
    return np.block([[first - off @ solved.T, off], [off.T, last]])


def _at_right_angles(span: Floats) -> Floats:
    """Columns of length 1 that span the same. Two products and a small matrix cost less than a QR."""
    precise = span.astype(np.float64)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    # What lies below the rounding of single floats is noise, and stays short.
    lengths = np.sqrt(np.maximum(values, 1e-14 * values.max(initial=0) + 1e-60))
    return np.asarray(precise @ (vectors / lengths), span.dtype)


def _largest(matrix: Floats, most: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > _NEGLIGIBLE * values.max(initial=0))[::-1][:most]
    return values[kept], vectors[:, kept]
