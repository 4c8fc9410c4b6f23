"""Low-rank views of a matrix of item pairs. A matrix is held as factors F, and is F Fᵀ."""

import math

import numpy as np

from likemind.maths.profiles import Floats


def denoised(matrix: Floats, sigma: float, most: int) -> Floats:
    """The factors of what stands above noise of `sigma` in each entry of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    edge = 2 * sigma * math.sqrt(len(matrix))
    kept = np.flatnonzero(values > max(edge, 1e-6 * values[-1], 0))[::-1][:most]
    strengths = (values[kept] + np.sqrt(values[kept] ** 2 - edge**2)) / 2
    return np.asarray(vectors[:, kept] * np.sqrt(strengths * (1 - edge**2 / (4 * strengths**2))))


def principal(factors: Floats, most: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of F Fᵀ, and their eigenvectors."""
    values, turns = np.linalg.eigh(factors.T.astype(np.float64) @ factors)
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=0))[::-1][:most]
    return values[kept], factors @ (turns[:, kept] / np.sqrt(values[kept]))
