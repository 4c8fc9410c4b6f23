"""L-BFGS, with Moré and Thuente's choice of step.

Every node fits the model for itself and stops early, so all must take the same path, whatever they run on.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from likemind.maths.profiles import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""A value and its gradient."""

_REMEMBERED = 5
# Wolfe's conditions, as parts of the slope at the start: the least descent, and the steepest slope left.
_DESCENT, _FLATTENING = 1e-3, 0.9
_FLAT, _SETTLED = 1e-5, 2.2e-9
_MOST_TRIALS = 20


class _Trial(NamedTuple):
    step: float
    value: float
    slope: float


def minimise(objective: Objective, point: Floats, steps: int) -> Floats:
    value, gradient = objective(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_REMEMBERED)
    for _ in range(steps):
        if np.abs(gradient).max() <= _FLAT:
            break
        direction = _direction(gradient, history)
        first = 1.0 if history else 1 / float(np.linalg.norm(direction))
        if (
            found := _search(objective, point, direction, _Trial(0, value, gradient @ direction), first)
        ) is None:
            break
        move, new_value, new_gradient = found
        history.append((move, new_gradient - gradient, float(move @ (new_gradient - gradient))))
        gain = (value - new_value) / max(abs(value), abs(new_value), 1)
        point, value, gradient = point + move, new_value, new_gradient
        if gain <= _SETTLED:
            break
    return point


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """Newton's step, with the curvature that the last moves have shown."""
    direction, weights = -gradient.astype(np.float64), []
    for move, change, curvature in reversed(history):
        weights.append(move @ direction / curvature)
        direction -= weights[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / (change @ change)
    for move, change, curvature in history:
        direction += (weights.pop() - change @ direction / curvature) * move
    return direction


def _search(
    objective: Objective, point: Floats, direction: Floats, start: _Trial, step: float
) -> tuple[Floats, float, Floats] | None:
    """The first move along `direction` that meets Wolfe's conditions, with its value and gradient."""
    best, beyond = start, None
    for _ in range(_MOST_TRIALS):
        value, gradient = objective(point + step * direction)
        trial = _Trial(step, value, float(gradient @ direction))
        descends = value <= start.value + _DESCENT * step * start.slope
        if descends and abs(trial.slope) <= -_FLATTENING * start.slope:
            return step * direction, value, gradient.astype(np.float64)
        step = _next_step(best, trial, beyond)
        if trial.value > best.value:
            beyond = trial
        else:
            best, beyond = trial, best if trial.slope * best.slope < 0 else beyond
        if not math.isfinite(step) or step == trial.step:
            break
    return None


def _next_step(best: _Trial, trial: _Trial, beyond: _Trial | None) -> float:
    """`beyond` lies past the minimum from `best`, once such a step is known."""
    span, cubic = trial.step - best.step, _cubic_minimum(best, trial)
    if trial.value > best.value:
        quadratic = best.step + best.slope * span / ((best.value - trial.value) / span + best.slope) / 2
        return cubic if abs(cubic - best.step) < abs(quadratic - best.step) else (cubic + quadratic) / 2
    secant = trial.step + trial.slope * span / (best.slope - trial.slope or math.nan)
    if trial.slope * best.slope < 0:
        return max(secant, cubic, key=lambda step: abs(step - trial.step))
    if beyond:
        return (trial.step + beyond.step) / 2
    least, most = trial.step + 1.1 * span if best.step else 0, trial.step + 4 * span
    flattens = abs(trial.slope) < abs(best.slope) and cubic > trial.step
    return min(max(cubic, secant, least), most) if flattens else most


def _cubic_minimum(a: _Trial, b: _Trial) -> float:
    """Of the cubic with these values and slopes, or NaN if it has none."""
    theta = 3 * (a.value - b.value) / (b.step - a.step) + a.slope + b.slope
    if not (square := theta * theta - a.slope * b.slope) > 0:
        return math.nan
    root = math.copysign(math.sqrt(square), b.step - a.step)
    return a.step + (b.step - a.step) * (root - a.slope + theta) / (2 * root - a.slope + b.slope or math.nan)
