"""What `evaluate` and `audit` are both told: the data, the methods and the terms that they run under."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast, get_args

from likemind.errors import BadInput
from likemind.items.datasets import Dataset, Source, read_dataset
from likemind.items.ratings_table import Columns
from likemind.items.scale import TOP_STARS, Scale
from likemind.lab.trial import Preset, Trial
from likemind.privacy.accounting import Privacy, Unit

Progress = Callable[[str], None]
"""Told what a long study is working on."""


@dataclass(frozen=True)
class DataSummary:
    name: str
    members: int
    items: int
    ratings: int
    scale: Scale | None
    """None for play counts."""
    left_out: list[str]

    @classmethod
    def of(cls, source: Source, dataset: Dataset) -> "DataSummary":
        name = "a data frame" if hasattr(source, "columns") else str(source)
        sizes = len(dataset.members), len(dataset.items), len(dataset.profiles.items)
        return cls(name, *sizes, None if dataset.plays else dataset.scale, dataset.notes())

    def __str__(self) -> str:
        kind = f"ratings from {self.scale.low:g} to {self.scale.high:g}" if self.scale else "play counts"
        return f"{self.ratings:,} {kind}, {self.members:,} members, {self.items:,} items."


def quiet(_step: str) -> None:
    """The `Progress` that shows nothing."""


def read(source: Source, columns: Columns | None, scale: str | Scale | None, plays: bool) -> Dataset:
    return read_dataset(source, columns, Scale.parse(scale) if isinstance(scale, str) else scale, plays)


def one_of(kind: str, name: str, known: Sequence[str]) -> str:
    if name not in known:
        raise BadInput(f"There is no {kind} called {name!r}; choose from {', '.join(known)}.")
    return name


def some_of(kind: str, names: str | Sequence[str], known: Sequence[str]) -> list[str]:
    """The named ones, once each, in the order of `known`."""
    chosen = {one_of(kind, name, known) for name in ([names] if isinstance(names, str) else names)}
    return [name for name in known if name in chosen]


@dataclass(frozen=True)
class Terms:
    privacy: Privacy
    preset: Preset
    seed: int
    overrides: dict[str, dict[str, object]]

    @classmethod
    def checked(
        cls,
        epsilon: float,
        unit: str,
        preset: str,
        seed: int,
        settings: Mapping[str, object] | None,
        running: Sequence[str],
    ) -> "Terms":
        """`settings` are named METHOD.SETTING. The method may be left out when only one runs."""
        if seed < 0:
            raise BadInput(f"The seed is {seed}; give a whole number from 0 up.")
        overrides: dict[str, dict[str, object]] = {}
        for name, value in (settings or {}).items():
            method, _, setting = name.rpartition(".")
            method = method or (running[0] if len(running) == 1 else "")
            if not method:
                raise BadInput(f"The setting {name!r} names no method; write it as METHOD.{name}.")
            overrides.setdefault(method, {})[setting] = value
        privacy = Privacy(epsilon, unit=cast(Unit, unit))
        return cls(privacy, cast(Preset, one_of("preset", preset, get_args(Preset))), seed, overrides)

    def require_running(self, names: Sequence[str]) -> None:
        # Every method stands on the model, so its settings always count.
        for method in self.overrides.keys() - {"model", *names}:
            raise BadInput(f"A setting is for {method!r}, which is not running; use {', '.join(names)}.")

    def trial(self, dataset: Dataset) -> Trial:
        """A trial on all of the data set's ratings."""
        scale = dataset.scale.lowest, TOP_STARS
        return Trial(dataset.profiles, scale, self.privacy, self.seed, self.preset, self.overrides)

    def __str__(self) -> str:
        privacy = self.privacy
        noise = f"ε = {privacy.epsilon:g}, δ = {privacy.delta:g} for each {privacy.unit}"
        changed = "".join(
            f", {method}.{setting} = {value}"
            for method, changes in self.overrides.items()
            for setting, value in changes.items()
        )
        return f"{noise if privacy.sigma else 'No noise'}; {self.preset} preset, seed {self.seed}{changed}."
