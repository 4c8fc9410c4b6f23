"""Each method run for a whole community on one machine, through the functions that live nodes call.

A method's module is named after it, and has its `Settings` and `simulate(trial) -> Simulation`.
"""

from importlib import import_module
from types import ModuleType

import msgspec
import numpy as np

from likemind.errors import BadInput, NotReady
from likemind.lab.simulation import Simulation
from likemind.lab.trial import Trial
from likemind.maths.profiles import Floats, Ints

METHODS = ("model", "neighbours", "bucket-average", "private-knn", "open-profiles")


class Waiting(Simulation):
    """A method that cannot start on these ratings. As on a live node, it has nothing to say."""

    def __init__(self, trial: Trial, reason: str) -> None:
        self._catalogue_size, self.reason = trial.train.catalogue_size, reason

    def scores(self, members: Ints) -> Floats:
        return np.full((len(members), self._catalogue_size), -np.inf, np.float32)


def simulate(method: str, trial: Trial) -> Simulation:
    try:
        simulation: Simulation = _module(method).simulate(trial)
    except NotReady as reason:
        return Waiting(trial, str(reason))
    return simulation


def default_settings(method: str) -> msgspec.Struct:
    settings: msgspec.Struct = _module(method).Settings()
    return settings


def _module(method: str) -> ModuleType:
    if method not in METHODS:
        raise BadInput(f"There is no method called {method!r}; choose from {', '.join(METHODS)}.")
    return import_module(f"{__name__}.{method.replace('-', '_')}")
