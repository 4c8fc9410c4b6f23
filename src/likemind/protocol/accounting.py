"""The privacy terms, and their price ρ, which adds up over rounds.

Moving a sum by d under Gaussian noise of deviation σ costs ρ = d²/2σ². Any such steps together, each chosen
in the light of the last, reveal no more than one step of their total cost: Gaussian privacy, with μ² = 2ρ.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import msgspec

from likemind.errors import BadInput

Unit = Literal["rating", "member"]

# δ is kept with this much to spare, for floating point and for the noise being discrete.
_MARGIN = 1 - 1e-6
# Discrete noise is continuous noise that was then rounded at random by this much, which is not counted on.
_ROUNDING_SIGMA = 3


class Privacy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What one `unit` may reveal over all rounds together. An infinite ε, for evaluation, adds no noise."""

    epsilon: float = 4.0
    delta: float = 1e-6
    unit: Unit = "rating"

    def __post_init__(self) -> None:
        if not self.epsilon > 0:
            raise BadInput(f"ε is {self.epsilon}; give a number above 0, such as 4.")
        if not 0 < self.delta < 1:
            raise BadInput(f"δ is {self.delta}; give a number between 0 and 1, such as 1e-6.")
        if self.unit not in ("rating", "member"):
            raise BadInput(f"Privacy cannot protect a {self.unit!r}; give `rating` or `member`.")

    @property
    def rho(self) -> float:
        """The lifetime budget."""
        return _rho_of(self.epsilon, self.delta, epsilon_of)

    @property
    def concentrated_rho(self) -> float:
        """The smaller budget that zero-concentrated privacy allows, by which format 1 sized its noise."""
        return _rho_of(self.epsilon, self.delta, concentrated_epsilon)

    @property
    def sigma(self) -> float:
        """The noise at which moving a sum by 1 spends the whole budget."""
        return sigma_of(self.rho)


def sigma_of(rho: float) -> float:
    return 1 / math.sqrt(2 * rho)


def discrete_sigma(sigma: float, parts: int = 1) -> int:
    """The deviation of each of `parts` discrete draws whose sum hides as much as continuous `sigma` does."""
    return math.ceil(math.hypot(sigma, _ROUNDING_SIGMA) / math.sqrt(parts)) if sigma else 0


def epsilon_of(rho: float, delta: float) -> float:
    """The ε that spending `rho` amounts to."""
    if rho == 0 or math.isinf(rho):
        return rho
    mu = math.sqrt(2 * rho)

    def is_too_small(epsilon: float) -> bool:
        # Where the second tail underflows, leaving it out errs on the safe side.
        near, far = (math.erfc((epsilon / mu + side * mu / 2) / math.sqrt(2)) / 2 for side in (-1, 1))
        return near - (far and math.exp(epsilon + math.log(far))) > delta * _MARGIN

    return _largest(is_too_small) if is_too_small(0) else 0.0


def concentrated_epsilon(rho: float, delta: float) -> float:
    """A looser `epsilon_of`, by zero-concentrated privacy."""
    if rho == 0 or math.isinf(rho):
        return rho
    order = 1 + _largest(lambda excess: rho * excess**2 + math.log1p(excess) + math.log(delta) <= 0)
    return max(0.0, rho * order + math.log1p(-1 / order) - math.log(delta * order) / (order - 1))


@lru_cache(maxsize=64)
def _rho_of(epsilon: float, delta: float, convert: Callable[[float, float], float]) -> float:
    return epsilon if math.isinf(epsilon) else _largest(lambda rho: convert(rho, delta) <= epsilon)


def _largest(holds: Callable[[float], bool]) -> float:
    """The largest positive number for which `holds`, given that it holds for all smaller ones."""
    low, high = 1e-30, 1e30
    for _ in range(64):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
