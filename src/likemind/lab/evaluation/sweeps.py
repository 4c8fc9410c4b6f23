"""The same evaluation again for each value of ε, of the community's size, or of a method's setting."""

from dataclasses import replace
from typing import TypeVar

import msgspec
import numpy as np

from likemind.errors import BadInput
from likemind.items.datasets import Dataset
from likemind.lab.baselines import BASELINES
from likemind.lab.choices import one_of
from likemind.lab.evaluation.results import Sweep
from likemind.lab.evaluation.scoreboard import Scoreboard
from likemind.lab.splits import Split
from likemind.lab.trial import Trial
from likemind.privacy.accounting import Privacy

Number = TypeVar("Number", int, float)


class Sweeping:
    """One sweep under way, with a scoreboard for each value."""

    def __init__(self, setting: str, values: list[object], names: list[str], dataset: Dataset, seed: int):
        self.setting, self._names = setting, names
        self._values = {str(value): value for value in values}
        self._boards: dict[str, Scoreboard] = {}
        method, _, self._key = setting.rpartition(".")
        if method:
            self._names = [one_of("running method", method, names)]
        if not values:
            raise BadInput(f"The sweep of {setting} has no values; write it as {setting}=A,B,C.")
        if setting == "epsilon":
            self._names = [name for name in names if name not in BASELINES]
            self._privacy = {text: Privacy(_number(text, float, setting)) for text in self._values}
        elif setting == "members":
            # Each larger community holds the smaller ones, so that only the size differs.
            arrivals = np.random.default_rng(seed).permutation(len(dataset.members))
            sizes = {text: _number(text, int, setting) for text in self._values}
            if not all(1 <= size <= len(arrivals) for size in sizes.values()):
                raise BadInput(f"The data has {len(arrivals):,} members; sweep sizes from 1 to that.")
            self._samples = {text: np.sort(arrivals[:size]) for text, size in sizes.items()}

    def run(self, trial: Trial, split: Split, main: Scoreboard) -> None:
        """`main` has run every method once, and so knows their settings."""
        names = self._names
        if self.setting == self._key and self.setting not in ("epsilon", "members"):
            names = [name for name in names if main.has_setting(name, self._key)]
        if not names:
            raise BadInput(
                f"Nothing that is running has the setting {self.setting!r}; sweep epsilon, members, "
                "or a setting that --json lists."
            )
        for text, value in self._values.items():
            board = self._boards.setdefault(text, Scoreboard(main.dataset, main.cutoff))
            changed, parts = trial, split
            if self.setting == "epsilon":
                privacy = msgspec.structs.replace(trial.privacy, epsilon=self._privacy[text].epsilon)
                changed = replace(trial, privacy=privacy)
            elif self.setting == "members":
                parts = Split(split.train.rows(self._samples[text]), split.test.rows(self._samples[text]))
                if not len(parts.train.items):
                    raise BadInput(f"A community of {text} has no training ratings; sweep larger sizes.")
                changed = replace(trial, train=parts.train)
            else:
                for name in names:
                    changed = changed.with_settings(name, **{self._key: value})
            for name in names:
                board.run(name, changed, parts)

    def sweep(self) -> Sweep:
        return Sweep(self.setting, {text: board.results() for text, board in self._boards.items()})


def _number(text: str, kind: type[Number], setting: str) -> Number:
    try:
        return kind(text)
    except ValueError:
        raise BadInput(f"The sweep of {setting} holds {text!r}; give numbers, such as 1,2,4.") from None
