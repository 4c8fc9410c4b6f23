"""Smirnov and Ponomarev's Figures 3 to 5: neighbours and recall of LSH on MovieLens 100K.

Each function takes one trial for each repeat. A trial holds all the ratings, and is split here.
"""

from dataclasses import replace

import numpy as np

from likemind.lab.baselines import BASELINES
from likemind.lab.measure import Split, lists_for, random_split, simulate
from likemind.lab.metrics import hits
from likemind.lab.papers.exhibit import Exhibit, Row, averaged
from likemind.maths.profiles import Floats, likes_of
from likemind.methods.simulation import Simulation, Trial

# The paper chose these (r, b) because each gives about 50 neighbours. Its text gives no other figure.
_CHOSEN = ((12, 100), (10, 35), (8, 10))
_PUBLISHED_NEIGHBOURS = 50
_LONGEST_LIST = 50


def figure_3(trials: list[Trial]) -> Exhibit:
    runs = [_split(trial)[0] for trial in trials]
    rows = [
        Row(
            b,
            averaged(
                {f"r = {r}": _lsh(trial, r, b).figures()["neighbours"] for r in (8, 10, 12, 14)}
                for trial in runs
            ),
            {f"r = {r}": _PUBLISHED_NEIGHBOURS for r, chosen in _CHOSEN if chosen == b},
        )
        for b in (5, 10, 20, 35, 50, 75, 100)
    ]
    title = "Figure 3: neighbours by the number of hash functions (b) and of hyperplanes in each (r)"
    return Exhibit(title, "b", rows, decimals=1, plot="lines", measure="Mean number of neighbours")


def figure_4(trials: list[Trial]) -> Exhibit:
    runs, rows = [_split(trial) for trial in trials], []
    for b in range(5, 56, 5):
        simulations = [(_lsh(trial, 10, b), split) for trial, split in runs]
        neighbours = np.mean([simulation.figures()["neighbours"] for simulation, _ in simulations])
        recalls = averaged({"R@50": float(_recalls(*run)[-1])} for run in simulations)
        rows.append(Row(round(float(neighbours)), recalls))
    title = "Figure 4: recall by the number of neighbours, for r = 10 and b = 5, 10, … 55"
    return Exhibit(title, "Neighbours", rows, plot="lines", measure="Recall in the top 50")


def figure_5(trials: list[Trial]) -> Exhibit:
    curves = []
    for trial, split in map(_split, trials):
        simulations = {f"r = {r}, b = {b}": _lsh(trial, r, b) for r, b in _CHOSEN}
        simulations |= {name: BASELINES[name](trial) for name in ("popular", "random")}
        simulations["our default"] = simulate("neighbours", replace(trial, preset="default"))
        curves.append({name: _recalls(simulation, split) for name, simulation in simulations.items()})
    rows = [
        Row(n, averaged({name: float(recalls[n - 1]) for name, recalls in run.items()} for run in curves))
        for n in (1, 5, 10, 20, 30, 40, _LONGEST_LIST)
    ]
    return Exhibit("Figure 5: recall by the length of the list", "n", rows, plot="lines", measure="R@n")


def _split(whole: Trial) -> tuple[Trial, Split]:
    split = random_split(whole.train, whole.seed)
    return replace(whole, train=split.train), split


def _lsh(trial: Trial, r: int, b: int) -> Simulation:
    return simulate("neighbours", trial.with_settings("neighbours", bits=r, tables=b))


def _recalls(simulation: Simulation, split: Split) -> Floats:
    """R@1 to R@50, pooled over all held-out likes as the paper defines it."""
    liked = likes_of(split.test)
    found = hits(lists_for(simulation, split, _LONGEST_LIST).items, liked)
    return np.asarray(np.cumsum(found.sum(axis=0)) / len(liked.items))
