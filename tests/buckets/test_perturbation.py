import math
from dataclasses import replace

import numpy as np
import pytest

from likemind.errors import BadInput, Untrustworthy
from likemind.methods.buckets.perturbation import STARS, UNRATED, Perturbation, as_cells, read_cells

SCALE = (1.0, 5.0)


def drawn(noise, cell, count=200_000):
    return noise.apply(np.full((1, count), cell, np.uint8), np.random.default_rng(0).bytes)[0]


def worst_delta(noise, epsilon):
    lowest, highest = as_cells(noise.scale)
    rows = noise.table[[*range(lowest, highest + 1), UNRATED]]
    return np.maximum(rows[:, np.newaxis] - math.exp(epsilon) * rows, 0).sum(axis=2).max()


@pytest.mark.parametrize("kind", ["randomised-response", "gaussian", "laplace"])
@pytest.mark.parametrize("scale", [SCALE, (0.5, 5.0), (0.0, 5.0)])
@pytest.mark.parametrize("epsilon", [0.5, 4])
def test_sized_noise_meets_its_epsilon_for_every_pair_of_cells_with_little_to_spare(kind, scale, epsilon):
    noise = Perturbation.sized(kind, scale, epsilon, 1e-6)

    assert worst_delta(noise, epsilon) <= 1e-6
    assert worst_delta(noise.raised(2), epsilon / 2) < worst_delta(noise, epsilon / 2)
    assert worst_delta(replace(noise, amount=0.9 * noise.amount), epsilon) > 1e-6


@pytest.mark.parametrize("kind", ["randomised-response", "gaussian", "laplace"])
@pytest.mark.parametrize("cell", [20, 70, 100, UNRATED])
def test_draws_follow_the_table(kind, cell):
    noise = Perturbation(kind, 0.5, SCALE)
    shares = np.bincount(drawn(noise, cell), minlength=UNRATED + 1) / 200_000

    assert np.abs(shares - noise.table[cell]).max() < 0.004
    assert not shares[noise.table[cell] == 0].any()


@pytest.mark.parametrize("extreme", [b"\x00", b"\xff"])
def test_the_extreme_draws_stay_on_the_scale(extreme):
    cells = np.array([[20, 60, 100, UNRATED]], np.uint8)
    for kind in ("randomised-response", "gaussian", "laplace"):
        noisy = Perturbation(kind, 0.25, SCALE).apply(cells, lambda count: extreme * count)
        assert read_cells(noisy.tobytes(), 4, SCALE).tolist() == noisy[0].tolist()


@pytest.mark.parametrize(("kind", "deviation"), [("gaussian", 0.25), ("laplace", 0.25 * math.sqrt(2))])
def test_added_noise_has_its_stated_size_and_fills_unrated_items_with_the_middle(kind, deviation):
    stars = STARS[drawn(Perturbation(kind, 0.25, SCALE), UNRATED)]

    assert stars.mean() == pytest.approx(3, abs=0.005)
    assert stars.std() == pytest.approx(deviation, abs=0.005)


def test_added_noise_can_leave_unrated_items_alone():
    assert (drawn(Perturbation("gaussian", 1, SCALE, fills_unrated=False), UNRATED) == UNRATED).all()


def test_substitution_replaces_only_rare_values_and_uniformly_by_common_ones():
    cells = np.array([[20] * 500 + [60] * 2000 + [100] * 7500 + [UNRATED] * 10, [UNRATED] * 10_010], np.uint8)

    noisy = Perturbation("substitution", 0.1, SCALE).apply(cells, np.random.default_rng(0).bytes)

    assert (noisy[cells != 20] == cells[cells != 20]).all()
    assert set(noisy[0, :500]) == {60, 100}
    assert (noisy[0, :500] == 60).mean() == pytest.approx(0.5, abs=0.07)


def test_substitution_claims_no_epsilon():
    with pytest.raises(BadInput, match="amount"):
        Perturbation.sized("substitution", SCALE, 4, 1e-6)


def test_an_infinite_epsilon_changes_nothing():
    noise = Perturbation.sized("randomised-response", SCALE, math.inf, 1e-6)
    assert set(drawn(noise, 70)) == {70}


@pytest.mark.parametrize(
    "data", [bytes([60] * 3), bytes([60, 60, 60, 19]), bytes([60, 60, 60, 102]), np.float32("nan").tobytes()]
)
def test_cells_of_the_wrong_number_off_the_scale_or_not_numbers_are_refused(data):
    with pytest.raises(Untrustworthy):
        read_cells(data, 4, SCALE)
