"""Run methods and baselines on splits, and gather what they score."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean

import msgspec

from likemind.items.datasets import Dataset
from likemind.lab.baselines import BASELINES
from likemind.lab.evaluation.results import Result
from likemind.lab.evaluation.saving import LONGEST_LIST, Saver
from likemind.lab.measure import Tally, lists_for, predictions_for
from likemind.lab.simulation import Simulation
from likemind.lab.simulations import Waiting, simulate
from likemind.lab.splits import Split
from likemind.lab.trial import Trial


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
        self, name: str, trial: Trial, split: Split, saver: Saver | None = None, with_controls: bool = False
    ) -> None:
        started = time.process_time()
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
