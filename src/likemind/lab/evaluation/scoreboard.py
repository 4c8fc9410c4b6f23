"""Run methods and baselines on splits and tally their scores, once or for each value of a sweep."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import msgspec
import numpy as np

from likemind.catalogue.formats.datasets import Dataset
from likemind.errors import BadInput
from likemind.lab.baselines import BASELINES
from likemind.lab.choices import Terms, owners
from likemind.lab.evaluation.results import Result, Sweep
from likemind.lab.evaluation.saving import LONGEST_LIST, Saver
from likemind.lab.measure import Split, Tally, lists_for, predictions_for, simulate
from likemind.maths.profiles import Ints
from likemind.methods import DEFAULT_METHOD
from likemind.methods.simulation import Simulation, Trial, Waiting
from likemind.protocol.accounting import Privacy


@dataclass(eq=False)
class _Entry:
    tally: Tally
    settings: dict[str, object]
    waiting: str | None = None
    costs: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    figures: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    controls: dict[str, _Entry] = field(default_factory=dict)


@dataclass(eq=False)
class Scoreboard:
    dataset: Dataset
    cutoff: int
    _entries: dict[str, _Entry] = field(default_factory=dict)

    def run(
        self,
        name: str,
        trial: Trial,
        split: Split,
        saver: Saver | None = None,
        with_controls: bool = False,
        trained_in: float = 0,
    ) -> None:
        """`trained_in` is the CPU time that has gone into the method already."""
        started = time.process_time() - trained_in
        simulation = BASELINES[name](trial) if name in BASELINES else simulate(name, trial)
        entry = self._entry(self._entries, name, simulation)
        if isinstance(simulation, Waiting):
            entry.waiting = simulation.reason
        lists = lists_for(simulation, split, LONGEST_LIST if saver else self.cutoff)
        predictions = None if self.dataset.plays else predictions_for(simulation, split, trial.scale)
        costs = {
            "cpu": (time.process_time() - started) * 1000 / trial.train.members,
            "sent": simulation.bytes_sent,
            "received": simulation.bytes_received,
        }
        entry.tally.add(split, lists, predictions)
        for kept, measured in ((entry.costs, costs), (entry.figures, simulation.figures())):
            for key, value in measured.items():
                if value is not None:
                    kept[key].append(float(value))
        if saver:
            saver.save(name, split.test, lists, predictions)
        for label, control in simulation.controls().items() if with_controls else ():
            stars = None if self.dataset.plays else predictions_for(control, split, trial.scale)
            tally = self._entry(entry.controls, label, control).tally
            tally.add(split, lists_for(control, split, self.cutoff), stars)

    def results(self) -> list[Result]:
        ease = self._entries.get("ease")
        return [
            Result(
                method=name,
                is_baseline=name in BASELINES,
                accuracy=entry.tally.accuracy(),
                share_of_ease=entry.tally.ndcg_share(ease.tally) if ease else None,
                cpu_milliseconds=fmean(entry.costs["cpu"]),
                bytes_sent=fmean(sent) if (sent := entry.costs["sent"]) else None,
                bytes_received=fmean(received) if (received := entry.costs["received"]) else None,
                waiting=entry.waiting,
                settings=entry.settings,
                figures={key: fmean(values) for key, values in entry.figures.items()},
                controls={label: control.tally.accuracy() for label, control in entry.controls.items()},
            )
            for name, entry in self._entries.items()
        ]

    def _entry(self, entries: dict[str, _Entry], name: str, simulation: Simulation) -> _Entry:
        if name not in entries:
            star = self.dataset.scale.from_stars(1.0) - self.dataset.scale.from_stars(0.0)
            entries[name] = _Entry(Tally(self.cutoff, star), msgspec.to_builtins(simulation.settings or {}))
        return entries[name]


Change = Callable[[Trial, Split], tuple[Trial, Split]]


class Sweeping:
    """One sweep under way, with a scoreboard for each value."""

    def __init__(
        self, setting: str, values: Sequence[object], running: list[str], main: Scoreboard, terms: Terms
    ) -> None:
        if not values:
            raise BadInput(f"The sweep of {setting} has no values; write it as {setting}=A,B,C.")
        self.setting = setting
        methods = [name for name in running if name not in BASELINES]
        if setting == "epsilon":
            self._names, changes = methods, [_with_epsilon(terms, _number(value, float)) for value in values]
        elif setting == "members":
            # Each larger community holds the smaller ones, so that only the size differs.
            arrivals = np.random.default_rng(terms.seed).permutation(len(main.dataset.members))
            self._names, changes = running, [_with_members(arrivals, _number(value, int)) for value in values]
        else:
            changed = owners(setting, values, running)
            self._names = methods if DEFAULT_METHOD in changed else changed
            changes = [_with_setting(changed, setting.rpartition(".")[2], value) for value in values]
        self._points = {
            str(value): (change, Scoreboard(main.dataset, main.cutoff))
            for value, change in zip(values, changes, strict=True)
        }

    def run(self, trial: Trial, split: Split) -> None:
        for change, board in self._points.values():
            changed = change(trial, split)
            for name in self._names:
                board.run(name, *changed)

    def sweep(self) -> Sweep:
        return Sweep(self.setting, {value: board.results() for value, (_, board) in self._points.items()})


def _with_epsilon(terms: Terms, epsilon: float) -> Change:
    privacy = Privacy(epsilon, terms.privacy.delta, terms.privacy.unit)
    return lambda trial, split: (replace(trial, privacy=privacy), split)


def _with_members(arrivals: Ints, size: int) -> Change:
    if not 1 <= size <= len(arrivals):
        raise BadInput(f"The data has {len(arrivals):,} members; sweep sizes from 1 to that.")
    sample = np.sort(arrivals[:size])

    def change(trial: Trial, split: Split) -> tuple[Trial, Split]:
        train = split.train.rows(sample)
        if not len(train.items):
            raise BadInput(f"A community of {size} has no training ratings; sweep larger sizes.")
        return replace(trial, train=train), Split(train, split.test.rows(sample))

    return change


def _with_setting(methods: list[str], setting: str, value: object) -> Change:
    def change(trial: Trial, split: Split) -> tuple[Trial, Split]:
        for method in methods:
            trial = trial.with_settings(method, **{setting: value})
        return trial, split

    return change


def _number[Number: (int, float)](value: object, kind: type[Number]) -> Number:
    try:
        return kind(str(value))
    except ValueError:
        raise BadInput(f"A sweep holds {value!r}; give numbers, and whole ones for members.") from None
