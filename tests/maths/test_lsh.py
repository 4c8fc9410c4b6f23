import numpy as np
import pytest

from likemind.maths.lsh import bits_for, bucket_numbers, hyperplanes, sides


def angle_estimates(angle, *, super_bit, dimension=16, trials=1500):
    pair = np.zeros((2, dimension))
    pair[0, 0], pair[1, :2] = 1, (np.cos(angle), np.sin(angle))
    hashed = (sides(pair @ hyperplanes(seed, dimension, 32, super_bit=super_bit).T) for seed in range(trials))
    return np.array([np.pi * np.mean(first != second) for first, second in hashed])


@pytest.mark.parametrize("angle", [np.pi / 4, np.pi / 2])
def test_super_bit_estimates_an_angle_without_bias_and_with_lower_variance(angle):
    independent = angle_estimates(angle, super_bit=False)
    orthogonal = angle_estimates(angle, super_bit=True)
    for estimates in (independent, orthogonal):
        assert abs(estimates.mean() - angle) < 3 * estimates.std() / np.sqrt(len(estimates))
    assert orthogonal.var() < 0.9 * independent.var()


def test_hyperplanes_are_the_mersenne_twisters_frozen_stream():
    assert hyperplanes(0, 2, 2) == pytest.approx(
        np.array([[1.76405235, 0.40015721], [0.97873798, 2.2408932]])
    )


def test_super_bit_is_gram_schmidt_in_batches():
    drawn, planes = hyperplanes(7, 4, 10), hyperplanes(7, 4, 10, super_bit=True)
    for first in (0, 4, 8):
        batch = planes[first : first + 4]
        assert batch @ batch.T == pytest.approx(np.eye(len(batch)))
        assert batch[0] == pytest.approx(drawn[first] / np.linalg.norm(drawn[first]))
    assert np.all(np.sum(drawn * planes, axis=1) > 0)


def test_bits_become_bucket_numbers():
    projections = np.array([[1.0, -1.0, 2.0], [0.0, 0.0, 0.0], [-3.0, 0.5, -1.0]])
    assert bucket_numbers(sides(projections)).tolist() == [5, 0, 2]
    assert bucket_numbers(sides(np.empty((2, 0)))).tolist() == [0, 0]


def test_bits_grow_with_the_logarithm_of_the_community():
    assert [bits_for(members, 16) for members in (0, 5, 32, 1000, 1_000_000)] == [0, 0, 1, 6, 16]
