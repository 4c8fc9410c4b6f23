"""What a report is made of: tables of text and plots of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from likemind.maths.metrics import Estimate


@dataclass(frozen=True)
class Bar:
    label: str
    value: Estimate | float
    muted: bool = False
    """Drawn in grey: a baseline, a control or a chance level."""


@dataclass(frozen=True)
class Bars:
    title: str
    bars: Sequence[Bar]
    reach: float = 0
    """The axis runs at least this far."""


@dataclass(frozen=True)
class Lines:
    """Each line is a list of (x, y). If any x is text, all are spaced evenly in order of appearance."""

    title: str
    across: str
    lines: Mapping[str, Sequence[tuple[float | str, Estimate | float]]]


@dataclass(frozen=True)
class Section:
    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    plots: Sequence[Bars | Lines] = ()


def with_interval(estimate: Estimate | None, form: str = ".3f") -> str:
    if estimate is None:
        return "-"
    return f"{estimate.mean:{form}} ± {estimate.high - estimate.mean:{form}}"


def number(value: float | None) -> str:
    """About three significant digits, and never an exponent."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"
