"""One of a paper's figures or tables: what we measure, beside what was published."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from likemind.lab.report.sections import Bar, Bars, Lines, Section


@dataclass(frozen=True)
class Row:
    label: int | str
    measured: dict[str, float]
    published: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Exhibit:
    title: str
    across: str
    """What the rows' labels are."""
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    decimals: int = 3
    plot: Literal["lines", "bars"] | None = None
    measure: str = ""
    """What the plot shows."""

    def section(self) -> Section:
        columns = list(self.rows[0].measured)
        rows = [[str(row.label), *(self._cell(row, column) for column in columns)] for row in self.rows]
        notes = ["The published figures are in brackets."] * any(row.published for row in self.rows)
        return Section(self.title, [self.across, *columns], rows, notes + self.notes, self._plots(columns))

    def _cell(self, row: Row, column: str) -> str:
        published = f" ({row.published[column]:g})" if column in row.published else ""
        return f"{row.measured[column]:.{self.decimals}f}{published}"

    def _plots(self, columns: list[str]) -> list[Bars | Lines]:
        if self.plot == "bars":
            return [Bars(self.measure, [Bar(str(row.label), row.measured[columns[0]]) for row in self.rows])]
        if self.plot == "lines":
            lines = {column: [(row.label, row.measured[column]) for row in self.rows] for column in columns}
            return [Lines(self.measure, self.across, lines)]
        return []


def averaged(runs: Iterable[Mapping[str, float]]) -> dict[str, float]:
    measured = list(runs)
    return {column: fmean(run[column] for run in measured) for column in measured[0]}
