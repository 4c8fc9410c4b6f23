"""A paper's figure or table: what we measure, beside what was published."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from likemind.lab.report import Bar, Bars, Lines, Section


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


NOISE_LEVELS = (0.25, 0.5, 1.0, 1.5, 2.0)


@dataclass(frozen=True)
class Printed:
    name: str
    ratings: int
    noisy_risk: tuple[float, ...]
    """Table 3, for each of `NOISE_LEVELS`."""
    average_risk: tuple[int, float]
    """Table 3: the buckets of B_AVG, and its risk."""
    buckets: dict[int, tuple[float, ...]]
    """Table 6: size, its deviation, mapped, valid."""
    neighbours_table: int
    neighbours: dict[int, tuple[float, ...]]
    """Table 7 or 8: neighbours, their deviation, members moved, comparisons."""
    errors: dict[int, tuple[float, ...]]
    """Table 9: B_KNN, B_KNN_GNA and B_AVG, each over 5 folds and over 10."""


ML_100K = Printed(
    name="MovieLens 100K",
    ratings=100_000,
    noisy_risk=(100, 95.31, 53.18, 33.29, 24.39),
    average_risk=(300, 11.78),
    buckets={
        50: (48.78, 54.73, 58, 38),
        100: (25.91, 40.33, 80, 34),
        150: (14.49, 37.95, 82, 39.3),
        200: (6.16, 5.02, 96, 69.5),
        250: (8.75, 10.39, 60.4, 39.6),
        300: (4.91, 2.07, 91, 51.3),
        350: (5.63, 4.13, 82, 36),
    },
    neighbours_table=7,
    neighbours={
        50: (107.35, 85.04, 0.53, 11.40),
        100: (82.16, 55.05, 3.18, 8.73),
        150: (102.43, 114.72, 4.24, 10.88),
        200: (8.49, 9.26, 2.22, 0.89),
        250: (18.54, 24.60, 2.96, 1.97),
        300: (3.99, 2.68, 5.51, 0.43),
        350: (5.91, 6.33, 9.33, 0.63),
    },
    errors={
        50: (0.896, 0.880, 0.936, 0.930, 0.898, 0.885),
        100: (0.840, 0.835, 0.892, 0.884, 0.881, 0.874),
        150: (0.850, 0.848, 0.908, 0.907, 0.843, 0.831),
        200: (0.935, 0.929, 0.982, 0.980, 0.781, 0.778),
        250: (0.912, 0.907, 0.959, 0.953, 0.816, 0.811),
        300: (0.899, 0.896, 0.956, 0.944, 0.778, 0.765),
        350: (0.843, 0.838, 0.903, 0.890, 0.802, 0.796),
    },
)

ML_1M = Printed(
    name="MovieLens 1M",
    ratings=1_000_209,
    noisy_risk=(100, 90.13, 38.97, 25.97, 21.25),
    average_risk=(2000, 13.08),
    buckets={
        250: (36.41, 64.17, 76.4, 66),
        500: (21.45, 22.94, 71, 55),
        750: (8.34, 3.36, 99.6, 95),
        1000: (6.59, 2.81, 99.4, 88.7),
        1500: (4.94, 1.69, 97.7, 73.66),
        2000: (4.31, 1.41, 93.65, 56.2),
        2500: (4.26, 1.46, 85, 41.32),
    },
    neighbours_table=8,
    neighbours={
        250: (147.75, 159.53, 0.34, 2.45),
        500: (44.29, 44.33, 0.99, 0.73),
        750: (8.63, 3.49, 0.11, 0.12),
        1000: (6.60, 3.26, 0.44, 0.11),
        1500: (4.16, 2.08, 2.41, 0.07),
        2000: (3.17, 1.88, 5.09, 0.06),
        2500: (2.93, 2.02, 9.10, 0.05),  # printed as 200 buckets, which its Table 5 does not have
    },
    errors={
        250: (0.906, 0.894, 0.942, 0.940, 0.903, 0.894),
        500: (0.912, 0.899, 0.957, 0.942, 0.897, 0.878),
        750: (0.974, 0.972, 1.014, 1.012, 0.840, 0.935),
        1000: (0.970, 0.963, 1.015, 1.005, 0.812, 0.809),
        1500: (0.953, 0.944, 1.004, 0.994, 0.789, 0.771),
        2000: (0.921, 0.910, 0.977, 0.966, 0.769, 0.766),
        2500: (0.930, 0.914, 0.981, 0.967, 0.790, 0.779),
    },
)
