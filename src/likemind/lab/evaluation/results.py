"""What an evaluation found, and how its report lays that out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

from likemind.lab.choices import DataSummary, Terms
from likemind.lab.evaluation.holding import Holding
from likemind.lab.measure import Accuracy
from likemind.lab.metrics import Estimate
from likemind.lab.report import Bar, Bars, Lines, Report, Section, number, with_interval
from likemind.maths.profiles import LIKED


@dataclass(frozen=True)
class Result:
    """Costs, for one member, and figures are means over the runs. Settings are the first run's."""

    method: str
    is_baseline: bool
    accuracy: Accuracy
    share_of_ease: Estimate | None
    cpu_milliseconds: float
    bytes_sent: float | None
    bytes_received: float | None
    waiting: str | None
    """Why the method could not start, in any run."""
    settings: dict[str, object]
    figures: dict[str, float]
    controls: dict[str, Accuracy]


@dataclass(frozen=True)
class Sweep:
    setting: str
    results: dict[str, list[Result]]
    """By the setting's value, as it was written."""


@dataclass(frozen=True)
class Seasons:
    """Shares of EASE's nDCG are by method, and leave out any season in which it has none."""

    results: list[list[Result]]
    """At the end of each season."""
    mean_share: dict[str, float]
    last_four_share: dict[str, float]

    @classmethod
    def of(cls, results: list[list[Result]]) -> Seasons:
        return cls(results, _mean_shares(results), _mean_shares(results[-4:]))


def _mean_shares(seasons: list[list[Result]]) -> dict[str, float]:
    shares = defaultdict(list)
    for result in chain(*seasons):
        if result.share_of_ease:
            shares[result.method].append(result.share_of_ease.mean)
    return {method: fmean(each) for method, each in shares.items()}


@dataclass(frozen=True)
class Evaluation(Report):
    version: str
    data: DataSummary
    terms: Terms
    holding: Holding
    cutoff: int
    results: list[Result]
    sweeps: list[Sweep]
    notes: list[str]
    seasons: Seasons | None
    """With seasons, `results` are those of the last."""

    def __getitem__(self, method: str) -> Result:
        return {result.method: result for result in self.results}[method]

    def title(self) -> str:
        return f"Likemind on {self.data.name}"

    def sections(self) -> list[Section]:
        setting = [f"{self.data} {self.holding}", str(self.terms), *self.data.left_out, *self.notes]
        sweeps = map(self._sweep, self.sweeps)
        opening = [Section("Data", notes=setting), *([self._life(self.seasons)] if self.seasons else [])]
        return [*opening, self._accuracy(), *self._controls(), self._costs(), *sweeps]

    def _life(self, seasons: Seasons) -> Section:
        methods = [result.method for result in self.results]
        shared = [method for method in seasons.mean_share if method != "ease"]
        lines: dict[str, list[tuple[float | str, Estimate | float]]] = {method: [] for method in methods}
        rows = []
        for season, results in enumerate(seasons.results, 1):
            ndcgs = [with_interval(result.accuracy.ndcg) for result in results]
            shares = [with_interval(each.share_of_ease, ".1%") for each in results if each.method in shared]
            rows.append([str(season), *ndcgs, *shares])
            for result in results:
                if result.accuracy.ndcg:
                    lines[result.method].append((str(season), result.accuracy.ndcg))
        for label, means in {"Mean": seasons.mean_share, "Last four": seasons.last_four_share}.items():
            if shared:
                shares = [f"{means[method]:.1%}" if method in means else "-" for method in shared]
                rows.append([label, *[""] * len(methods), *shares])
        notes = [
            "Each season is 90 days of the host's schedule, with budgets carried over.",
            "Baselines are retrained in each. Later tables are for the last; bytes are for all of them.",
        ]
        headings = ["Season", *methods, *(f"{method}/EASE" for method in shared)]
        title = self._measures()["ndcg"]
        return Section(f"{title} by season", headings, rows, notes, [Lines(title, "season", lines)])

    def _measures(self) -> dict[str, str]:
        """Headings, by field of `Accuracy`."""
        lists = {"ndcg": f"nDCG@{self.cutoff}", "recall": f"Recall@{self.cutoff}", "coverage": "Coverage"}
        return lists | ({"mae": "MAE", "rmse": "RMSE"} if self.data.scale else {})

    def _cells(self, accuracy: Accuracy) -> list[str]:
        return [with_interval(getattr(accuracy, measure)) for measure in self._measures()]

    def _plotted(self) -> dict[str, str]:
        better = {"ndcg": "higher", "mae": "lower"}
        measures = self._measures().items()
        return {key: f"{name} ({better[key]} is better)" for key, name in measures if key in better}

    def _accuracy(self) -> Section:
        scale = self.data.scale
        relevant = f"ratings of {scale.from_stars(LIKED):g} and up" if scale else "items"
        notes = [f"Held-out {relevant} are relevant. Intervals are 95%, over members."]
        for result in self.results:
            if result.waiting:
                notes.append(f"{result.method} could not start. {result.waiting}")
            if unlisted := result.accuracy.members_without_list:
                notes.append(f"Members with no list from {result.method}, who score 0: {unlisted:,}.")
            if unanswered := result.accuracy.ratings_without_prediction:
                notes.append(f"Ratings with no prediction from {result.method}: {unanswered:,}.")
        if any(result.accuracy.ratings_without_prediction for result in self.results):
            notes.append("A missing prediction is scored as the member's mean rating.")
        rows = [
            [result.method, *self._cells(result.accuracy), with_interval(result.share_of_ease, ".1%")]
            for result in self.results
        ]
        plots = [
            Bars(title, list(_bars((each, getattr(each.accuracy, measure)) for each in self.results)))
            for measure, title in self._plotted().items()
        ]
        return Section("Accuracy", ["Method", *self._measures().values(), "nDCG/EASE"], rows, notes, plots)

    def _controls(self) -> list[Section]:
        rows = [
            [result.method, label, *self._cells(accuracy)]
            for result in self.results
            if result.controls
            for label, accuracy in {"as it is": result.accuracy, **result.controls}.items()
        ]
        return [Section("Controls", ["Method", "Variant", *self._measures().values()], rows)] if rows else []

    def _costs(self) -> Section:
        rows = [
            [
                result.method,
                *(number(size and size / 1000) for size in (result.bytes_sent, result.bytes_received)),
                number(result.cpu_milliseconds),
            ]
            for result in self.results
        ]
        notes = [
            "CPU is the simulation's, divided among the members, without the network's cryptography.",
            "Other methods need the model too. Its CPU counts once, in the first row that needs it.",
        ]
        for result in self.results:
            if figures := ", ".join(f"{key} {number(value)}" for key, value in result.figures.items()):
                notes.append(f"{result.method}: {figures}.")
        return Section("Cost for a member", ["Method", "Sent, kB", "Received, kB", "CPU, ms"], rows, notes)

    def _sweep(self, sweep: Sweep) -> Section:
        points = [(value, result) for value, results in sweep.results.items() for result in results]
        methods = list(dict.fromkeys(result.method for _, result in points))
        points.sort(key=lambda point: methods.index(point[1].method))
        plots = []
        for measure, title in self._plotted().items():
            lines: dict[str, list[tuple[float | str, Estimate | float]]] = {name: [] for name in methods}
            for value, result in points:
                if estimate := getattr(result.accuracy, measure):
                    lines[result.method].append((value, estimate))
            plots.append(Lines(title, sweep.setting, lines))
        rows = [[result.method, value, *self._cells(result.accuracy)] for value, result in points]
        headings = ["Method", sweep.setting, *self._measures().values()]
        is_flat = len(points) > len(methods) == len({(each.method, each.accuracy) for _, each in points})
        notes = ["Every value gave the same result. The other settings may leave this one unused."] * is_flat
        return Section(f"Sweep of {sweep.setting}", headings, rows, notes, plots)


def _bars(measured: Iterable[tuple[Result, Estimate | None]]) -> Iterable[Bar]:
    return (Bar(result.method, estimate, result.is_baseline) for result, estimate in measured if estimate)
