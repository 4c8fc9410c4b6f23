"""Results laid out once, for the terminal, for JSON, and for one HTML page that loads nothing."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle, product
from pathlib import Path

import msgspec

from likemind.lab.metrics import Estimate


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


_WIDTH, _ROW = 520, 22
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_STYLES = list(product(("none", "5 3"), _COLOURS))
_GREY = "#a9b0b8"


@dataclass(frozen=True)
class _Axis:
    """Round numbers that enclose some values, spread from one pixel to another."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def around(cls, values: list[float], start: float, end: float) -> _Axis:
        low, high = min(values), max(values)
        rough = (high - low or abs(high) or 1) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        last = max(first + 1, math.ceil(high / step))
        return cls([index * step for index in range(first, last + 1)], start, end)

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0] or 1)
        return round(self.start + share * (self.end - self.start), 1)


def svg(plot: Bars | Lines) -> str:
    height, shapes = _bars(plot) if isinstance(plot, Bars) else _lines(plot)
    opening = f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(plot.title)}">'
    return "\n".join([opening, *shapes, "</svg>"])


def _bars(plot: Bars) -> tuple[int, list[str]]:
    values = [_estimate(bar.value) for bar in plot.bars]
    left = min(_WIDTH // 2, 16 + 7 * max(len(bar.label) for bar in plot.bars))
    axis = _Axis.around([0, plot.reach, *(value.high for value in values)], left, _WIDTH - 48)
    bottom = _ROW * len(values) + 4
    shapes = []
    for tick in axis.ticks:
        x = axis.place(tick)
        shapes += [_rule(x, 0, x, bottom), _text(x, bottom + 12, number(tick), "middle")]
    for row, (bar, value) in enumerate(zip(plot.bars, values, strict=True)):
        y, colour = _ROW * row + 13, _GREY if bar.muted else _COLOURS[0]
        shapes += [
            _text(left - 8, y, bar.label, "end"),
            _rule(left, y, axis.place(value.mean), y, colour, 14),
            _rule(axis.place(value.low), y, axis.place(value.high), y, "#222222", 2),
            _text(axis.place(value.high) + 5, y, number(value.mean)),
        ]
    return bottom + 24, shapes


def _lines(plot: Lines) -> tuple[int, list[str]]:
    left, right, bottom = 48, _WIDTH - 24, 230
    points = [point for line in plot.lines.values() for point in line]
    xs = list(dict.fromkeys(x for x, _ in points))
    if any(isinstance(x, str) for x in xs):
        across = _Axis([float(index) for index in range(len(xs))], left + 24, right - 24)
        places = {x: across.place(index) for index, x in enumerate(xs)}
        labels = {places[x]: str(x) for x in xs}
    else:
        across = _Axis.around([float(x) for x in xs], left, right)
        places = {x: across.place(float(x)) for x in xs}
        labels = {across.place(tick): number(tick) for tick in across.ticks}
    ends = [end for _, y in points for end in (_estimate(y).low, _estimate(y).high)]
    up = _Axis.around(ends, bottom, 10)

    shapes = [_text(x, bottom + 14, label, "middle") for x, label in labels.items()]
    shapes.append(_text((left + right) / 2, bottom + 32, plot.across, "middle"))
    for tick in up.ticks:
        y = up.place(tick)
        shapes += [_rule(left, y, right, y), _text(left - 6, y, number(tick), "end")]
    # An empty line keeps its style, so that a name has one colour in plots that stand side by side.
    styled = [(*named, style) for named, style in zip(plot.lines.items(), cycle(_STYLES)) if named[1]]
    for index, (name, line, (dashes, colour)) in enumerate(styled):
        drawn = [(places[x], _estimate(y)) for x, y in line]
        path = " ".join(f"{x},{up.place(value.mean)}" for x, value in drawn)
        style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        shapes.append(f'<polyline points="{path}" {style}/>')
        for x, value in drawn:
            shapes.append(_rule(x, up.place(value.low), x, up.place(value.high), colour))
            shapes.append(f'<circle cx="{x}" cy="{up.place(value.mean)}" r="3" fill="{colour}"/>')
        x, y = left + index % 2 * 230, bottom + 54 + index // 2 * 18
        shapes += [f'<polyline points="{x},{y} {x + 18},{y}" {style}/>', _text(x + 24, y, name)]
    return bottom + 50 + 18 * math.ceil(len(styled) / 2), shapes


def _estimate(value: Estimate | float) -> Estimate:
    return value if isinstance(value, Estimate) else Estimate(value, value, value)


def _rule(x1: float, y1: float, x2: float, y2: float, colour: str = "#e3e6ea", width: int = 1) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="{colour}" stroke-width="{width}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(text)}</text>'


_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2025; background: #fff; max-width: 72rem;
       margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .5rem }
p { color: #4a525c; margin: .4rem 0; max-width: 52rem }
.table, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: .6rem }
th, td { padding: .25rem 1.2rem .25rem 0; text-align: left; border-bottom: 1px solid #e3e6ea }
th { border-color: #1c2025; vertical-align: bottom }
td:not(:last-child) { white-space: pre }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
         gap: 1rem 3rem }
figure { margin: 1rem 0 0 }
figcaption { font-weight: 600; margin-bottom: .4rem }
svg text { font-size: 12px; fill: #333a42 }
details { margin-top: 2rem }
"""


class Report(ABC):
    """The base of the dataclasses that `evaluate`, `audit` and `reproduce` return."""

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def sections(self) -> list[Section]: ...

    def json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()

    def html(self) -> str:
        title = escape(self.title())
        return "\n".join(
            [
                '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f"<title>{title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>",
                *(_section(section) for section in self.sections()),
                "<details><summary>Every setting and figure, as JSON</summary>",
                f"<pre>{escape(self.json(), quote=False)}</pre></details>\n</html>\n",
            ]
        )

    def write(self, path: Path | str) -> None:
        """JSON if the name ends in `.json`, and otherwise the page."""
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.json() if path.suffix.lower() == ".json" else self.html(), encoding="utf-8")


def _section(section: Section) -> str:
    parts = [f"<h2>{escape(section.title)}</h2>"]
    if section.rows:
        head = "".join(f"<th>{escape(heading)}</th>" for heading in section.headings)
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in section.rows)
        body = "\n".join(f"<tr>{row}</tr>" for row in rows)
        parts.append(f'<div class="table"><table>\n<tr>{head}</tr>\n{body}\n</table></div>')
    parts += (f"<p>{escape(note)}</p>" for note in section.notes)
    figures = "\n".join(
        f"<figure><figcaption>{escape(plot.title)}</figcaption>\n{svg(plot)}</figure>"
        for plot in section.plots
        if (plot.bars if isinstance(plot, Bars) else any(plot.lines.values()))
    )
    return "\n".join([*parts, f'<div class="plots">{figures}</div>'])
