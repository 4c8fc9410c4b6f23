"""Each method run for a whole community on one machine, through the functions that live nodes call.

A method's module is named after it and has `simulate(trial) -> Simulation`.
"""

from importlib import import_module

from likemind.errors import BadInput
from likemind.lab.simulation import Simulation
from likemind.lab.trial import Trial

METHODS = ("model", "neighbours", "bucket-average", "private-knn", "open-profiles")


def simulate(method: str, trial: Trial) -> Simulation:
    if method not in METHODS:
        raise BadInput(f"There is no method called {method!r}; choose from {', '.join(METHODS)}.")
    simulation: Simulation = import_module(f"{__name__}.{method.replace('-', '_')}").simulate(trial)
    return simulation
