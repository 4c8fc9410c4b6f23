import math
from functools import reduce

import msgspec
import numpy as np
import opendp.prelude as dp
import pytest

from likemind.errors import BadInput
from likemind.protocol.accounting import Privacy, concentrated_epsilon, discrete_sigma, epsilon_of

dp.enable_features("contrib")


def gaussian(sigma):
    return dp.m.make_gaussian(dp.atom_domain(T="i64"), dp.absolute_distance(T="i64"), scale=float(sigma))


@pytest.mark.parametrize("sigma", [0.4, 1.268, 5, 40])
@pytest.mark.parametrize("delta", [1e-3, 1e-6, 1e-10])
def test_the_concentrated_bound_agrees_with_opendp(sigma, delta):
    theirs = dp.c.make_zCDP_to_approxDP(gaussian(sigma)).map(1).epsilon(delta)
    assert concentrated_epsilon(1 / (2 * sigma**2), delta) == pytest.approx(theirs, abs=1e-5)
    assert epsilon_of(1 / (2 * sigma**2), delta) < theirs


def delta_between(chances, shift, epsilon):
    """The most by which any event's chance exceeds exp(ε) times that in the other world."""
    return np.maximum(chances[shift:] - math.exp(epsilon) * chances[:-shift], 0).sum()


def discrete_chances(sigma):
    heights = np.exp(-(np.arange(-20 * sigma, 20 * sigma + 1) ** 2) / (2 * sigma**2))
    return heights / heights.sum()


@pytest.mark.parametrize("epsilon", [0.1, 1, 4, 10])
@pytest.mark.parametrize("delta", [1e-3, 1e-6, 1e-10])
def test_the_whole_budget_gives_exactly_delta(epsilon, delta):
    shift = 1000
    found = delta_between(discrete_chances(shift * Privacy(epsilon, delta).sigma), shift, epsilon)
    assert found == pytest.approx(delta, rel=1e-3)


@pytest.mark.parametrize("shift", [19, 20, 33, 100])
@pytest.mark.parametrize("honest", [1, 2, 4])
def test_the_honest_trustees_discrete_noise_keeps_delta_at_the_coarsest_scales(shift, honest):
    privacy = Privacy()
    one = discrete_chances(discrete_sigma(shift * honest * privacy.sigma, honest))
    found = delta_between(reduce(np.convolve, [one] * honest), shift * honest, privacy.epsilon)
    assert 0.2 * privacy.delta < found <= privacy.delta


@pytest.mark.parametrize("epsilon", [0.05, 1, 4, 50])
def test_the_budget_is_the_largest_that_keeps_epsilon(epsilon):
    privacy = Privacy(epsilon)
    assert epsilon - 1e-9 < epsilon_of(privacy.rho, privacy.delta) <= epsilon
    assert gaussian(privacy.sigma).map(1) == pytest.approx(privacy.rho)


def test_the_default_terms():
    privacy = Privacy()
    assert (privacy.rho, privacy.concentrated_rho) == pytest.approx((0.351, 0.311), abs=5e-4)
    # Two seats of three know half of the noise that one seat does not.
    assert epsilon_of(2 * privacy.rho, privacy.delta) == pytest.approx(5.9, abs=0.05)
    assert epsilon_of(0, privacy.delta) == 0


def test_an_infinite_epsilon_has_no_noise():
    assert Privacy(math.inf).sigma == 0


@pytest.mark.parametrize(
    "terms",
    [{"epsilon": 0}, {"epsilon": -1}, {"epsilon": math.nan}, {"delta": 0}, {"delta": 1}, {"delta": math.nan}],
)
def test_impossible_terms_are_refused_even_when_decoded(terms):
    with pytest.raises(BadInput):
        msgspec.msgpack.decode(msgspec.msgpack.encode(terms), type=Privacy)
