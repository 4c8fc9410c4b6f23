"""What `evaluate` and `audit` are both told: the data, the methods and the terms that they run under."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import cast, get_args

from likemind.catalogue.formats.datasets import Dataset, Source, read_dataset
from likemind.catalogue.formats.ratings_table import Columns
from likemind.catalogue.scale import TOP_STARS, Scale
from likemind.errors import BadInput, Parameter
from likemind.lab.baselines import SETTINGS
from likemind.methods import DEFAULT_METHOD
from likemind.methods.registry import METHODS, method_class
from likemind.methods.simulation import Preset, Trial
from likemind.protocol.accounting import Privacy, Unit
from likemind.protocol.charter import changed_settings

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
    def of(cls, source: Source, dataset: Dataset) -> DataSummary:
        name = "a data frame" if hasattr(source, "columns") else Path(source).absolute().name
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


def within(name: str, value: int, least: int, most: int) -> int:
    if not least <= value <= most:
        raise BadInput(t"{Parameter(name)} is {value}; give a number from {least} to {most}.")
    return value


def owners(name: str, values: Iterable[object], running: Sequence[str]) -> list[str]:
    """Whose setting `name` is: `METHOD.SETTING`, or a bare one of every running method that has it.

    The values are checked here, so that a slip is found before the long work.
    """
    # Every method stands on the model, so its settings always count.
    defaults = {
        method: method_class(method).default for method in METHODS if method in (DEFAULT_METHOD, *running)
    }
    method, _, setting = name.rpartition(".")
    if method:
        defaults |= {baseline: SETTINGS[baseline] for baseline in running if baseline in SETTINGS}
        found = [one_of("running method with settings", method, list(defaults))]
    else:
        known = dict.fromkeys(field for each in defaults.values() for field in each.__struct_fields__)
        one_of("setting", setting, list(known))
        found = [method for method, each in defaults.items() if setting in each.__struct_fields__]
    for method, value in product(found, values):
        changed_settings(method, defaults[method], {setting: value})
    return found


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
    ) -> Terms:
        if seed < 0:
            raise BadInput(f"The seed is {seed}; give a whole number from 0 up.")
        overrides: dict[str, dict[str, object]] = {}
        for name, value in (settings or {}).items():
            for method in owners(name, [value], running):
                overrides.setdefault(method, {})[name.rpartition(".")[2]] = value
        privacy = Privacy(epsilon, unit=cast(Unit, unit))
        return cls(privacy, cast(Preset, one_of("preset", preset, get_args(Preset))), seed, overrides)

    def trial(self, dataset: Dataset) -> Trial:
        """A trial on all of the data set's ratings."""
        scale = dataset.scale.lowest, TOP_STARS
        return Trial(
            dataset.profiles, scale, self.privacy, self.seed, self.preset, self.overrides, items=dataset.items
        )

    def __str__(self) -> str:
        privacy = self.privacy
        noise = f"ε = {privacy.epsilon:g}, δ = {privacy.delta:g} for each {privacy.unit}"
        changed = "".join(
            f", {method}.{setting} = {value}"
            for method, changes in self.overrides.items()
            for setting, value in changes.items()
        )
        return f"{noise if privacy.sigma else 'No noise'}; {self.preset} preset, seed {self.seed}{changed}."
