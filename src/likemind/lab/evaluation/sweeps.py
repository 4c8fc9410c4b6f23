"""The same evaluation again for each value of ε, of the community's size, or of a method's setting."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from likemind.errors import BadInput
from likemind.lab.baselines import BASELINES
from likemind.lab.choices import Terms, owners
from likemind.lab.evaluation.results import Sweep
from likemind.lab.evaluation.scoreboard import Scoreboard
from likemind.lab.splits import Split
from likemind.lab.trial import Trial
from likemind.maths.profiles import Ints
from likemind.privacy.accounting import Privacy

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
            self._names = methods if "model" in changed else changed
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
