import numpy as np
import pytest

from likemind.maths.spectral import leading, positive_inverse, regression_filter


def test_leading_keeps_the_largest_positive_eigenvalues():
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((80, 5)))[0]
    matrix = basis * [9, 4, 1, -6, 0] @ basis.T
    assert (leading(matrix.__matmul__, 80, 2) ** 2).sum(axis=0) == pytest.approx([9, 4])
    factors = leading(matrix.__matmul__, 80, 10)
    assert factors @ factors.T == pytest.approx(basis[:, :3] * [9, 4, 1] @ basis[:, :3].T)


def test_the_filter_is_each_items_ridge_regression_on_the_others():
    random = np.random.default_rng(0)
    factors, penalties = random.standard_normal((12, 4)), random.uniform(1, 5, 12)
    vectors, gains = regression_filter(factors, penalties)
    weights, pairs = vectors @ vectors.T * gains / penalties[:, np.newaxis], factors @ factors.T
    for item in range(12):
        others = np.delete(np.arange(12), item)
        direct = np.linalg.solve((pairs + np.diag(penalties))[np.ix_(others, others)], pairs[others, item])
        assert weights[others, item] == pytest.approx(direct)


def test_the_inverse_by_halves_is_the_inverse():
    factors = np.random.default_rng(0).normal(size=(203, 20))
    matrix = (np.eye(203) + factors @ factors.T / 20).astype(np.float32)
    assert np.allclose(positive_inverse(matrix) @ matrix, np.eye(203), atol=1e-4)
