import io
import math

import numpy as np
import opendp.prelude as dp
import pytest
from scipy import stats

from likemind.errors import Refused
from likemind.methods.simulation import seeded
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import LARGEST_SIGMA, Block, Layout
from likemind.secure_sum import noise
from likemind.secure_sum.noise import discrete_gaussian, trustee_noise

dp.enable_features("contrib")


@pytest.mark.parametrize("sigma", [1, 3, 16, 70, 200])
def test_each_number_comes_up_as_often_as_it_should(sigma):
    draws, reach = discrete_gaussian(sigma, 1_000_000, seeded(sigma)), 4 * sigma
    numbers = np.arange(-20 * sigma, 20 * sigma + 1)
    expected = np.bincount(numbers.clip(-reach, reach) + reach, np.exp(-(numbers**2) / (2 * sigma**2)))
    seen = np.bincount(draws.clip(-reach, reach) + reach, minlength=len(expected))
    assert stats.chisquare(seen, expected * len(draws) / expected.sum()).pvalue > 1e-3


def test_the_density_falls_within_a_band():
    """Without the coin the steps would be too small to see, except by adding up all the bands."""
    sigma = 32_000
    sizes = np.abs(discrete_gaussian(sigma, 2_000_000, seeded(0)))
    assert np.mean(sizes % 1000) == pytest.approx(
        499.5 - 1000**2 / 12 / sigma * math.sqrt(2 / math.pi), abs=0.7
    )


@pytest.mark.parametrize("sigma", [5, 200_000, LARGEST_SIGMA])
def test_draws_agree_with_opendp(sigma):
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l2_distance(T="i64")
    theirs = dp.m.make_gaussian(*space, scale=float(sigma))([0] * 10_000)
    # OpenDP cannot be seeded, so only a difference far beyond chance fails.
    assert stats.ks_2samp(discrete_gaussian(sigma, 100_000, seeded(1)), theirs).pvalue > 1e-9


@pytest.mark.parametrize(("further_bits", "band"), [(b"\x00" * 4, 7), (b"\xff" * 4, 8)])
def test_bits_that_tie_with_an_edge_are_settled_by_more_bits(further_bits, band):
    edge = noise._edges(1000, 48)[7]
    bits = (edge >> 32).to_bytes(2, "little") + (edge % 2**32).to_bytes(4, "little") + further_bits
    assert noise._bands(1000, 1, io.BytesIO(bits).read).tolist() == [band]


def test_the_tail_does_not_end_with_the_table():
    [band] = noise._bands(32, 1, io.BytesIO(b"\xff" * 18 + bytes(4)).read)
    assert band > 13 * 32


def test_all_trustees_but_one_add_enough():
    privacy = Privacy()
    for trustees in (2, 3, 5):
        layout = Layout.scaled([Block("counts", 1.0)], 1.0, 200_000, 10_000, privacy, trustees)
        unknown = sum(trustee_noise(layout, privacy, trustees, seeded(seat)) for seat in range(trustees - 1))
        assert unknown.std() / layout.scale == pytest.approx(privacy.sigma, rel=0.005)


def test_noise_is_fresh_unless_seeded():
    assert (discrete_gaussian(1000, 50) != discrete_gaussian(1000, 50)).any()
    assert (discrete_gaussian(1000, 50, seeded(3)) == discrete_gaussian(1000, 50, seeded(3))).all()


def test_a_trustee_adds_no_noise_that_is_too_coarse():
    with pytest.raises(Refused, match="not sound"):
        trustee_noise(Layout((Block("counts", 1.0),), 0.5, 10, 100, scale=2), Privacy(), 3)
