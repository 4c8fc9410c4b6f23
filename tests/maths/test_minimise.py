import numpy as np
import pytest
from scipy.optimize import minimize

from likemind.maths.minimise import minimise


def bowl(seed):
    """Steep in some directions, shallow in others, and not quadratic."""
    random = np.random.default_rng(seed)
    mixing, centre = random.normal(size=(60, 40)) * np.geomspace(0.02, 0.3, 40), random.normal(size=60) * 3

    def objective(point):
        away = mixing @ point - centre
        return float(np.cosh(away).sum()), mixing.T @ np.sinh(away)

    return objective


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("steps", [1, 3, 20])
def test_it_takes_the_path_that_scipy_takes(seed, steps):
    """A model that a released version built with SciPy must agree with one that a newcomer builds now."""
    options = {"maxiter": steps, "maxcor": 5}
    theirs = minimize(bowl(seed), np.zeros(40), jac=True, method="L-BFGS-B", options=options).x
    assert np.allclose(minimise(bowl(seed), np.zeros(40), steps), theirs, rtol=1e-5, atol=1e-7)


def test_it_stays_at_a_minimum():
    assert not minimise(lambda point: (float(point @ point), 2 * point), np.zeros(3), 10).any()
