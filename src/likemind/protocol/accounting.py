"""The privacy terms, and their price in zero-concentrated differential privacy (ρ), which adds up."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import msgspec

from likemind.errors import BadInput

Unit = Literal["rating", "member"]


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
        return _rho_of(self.epsilon, self.delta)

    @property
    def sigma(self) -> float:
        """The noise at which moving a sum by 1 spends the whole budget."""
        return 1 / math.sqrt(2 * self.rho)


def epsilon_of(rho: float, delta: float) -> float:
    """The ε that spending `rho` amounts to."""
    if rho == 0 or math.isinf(rho):
        return rho
    order = 1 + _largest(lambda excess: rho * excess**2 + math.log1p(excess) + math.log(delta) <= 0)
    return max(0.0, rho * order + math.log1p(-1 / order) - math.log(delta * order) / (order - 1))


@lru_cache(maxsize=64)
def _rho_of(epsilon: float, delta: float) -> float:
    return epsilon if math.isinf(epsilon) else _largest(lambda rho: epsilon_of(rho, delta) <= epsilon)


def _largest(holds: Callable[[float], bool]) -> float:
    """The largest positive number for which `holds`, given that it holds for all smaller ones."""
    low, high = 1e-30, 1e30
    for _ in range(64):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
