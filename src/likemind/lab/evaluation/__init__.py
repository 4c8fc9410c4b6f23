"""Accuracy and cost of the methods beside central baselines, on the same splits of any ratings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from likemind.catalogue.formats.datasets import Dataset, Source
from likemind.catalogue.formats.ratings_table import Columns
from likemind.catalogue.scale import Scale
from likemind.lab.baselines import BASELINES
from likemind.lab.choices import DataSummary, Progress, Terms, quiet, read, some_of, within
from likemind.lab.evaluation.holding import Holding
from likemind.lab.evaluation.results import Evaluation
from likemind.lab.evaluation.saving import LONGEST_LIST, Saver
from likemind.lab.evaluation.scoreboard import Scoreboard, Sweeping
from likemind.methods.registry import METHODS

__all__ = ["Evaluation", "evaluate"]

# Comparing members costs the sum of the squares of the items' counts. This much takes a few minutes.
_MOST_UNASKED_COMPARISONS = 10**10


def evaluate(
    data: Source,
    *,
    test: Source | None = None,
    methods: str | Sequence[str] = (),
    baselines: str | Sequence[str] | None = None,
    preset: str = "default",
    epsilon: float = 4.0,
    unit: str = "rating",
    seed: int = 0,
    split: str | None = None,
    folds: int | None = None,
    repeats: int = 1,
    cutoff: int = 10,
    settings: Mapping[str, object] | None = None,
    sweeps: Mapping[str, Iterable[object]] | None = None,
    columns: Columns | None = None,
    scale: str | Scale | None = None,
    plays: bool = False,
    save: Path | str | None = None,
    progress: Progress = quiet,
) -> Evaluation:
    """`data` and `test` are paths or data frames. The other arguments are the options of the command."""
    asked = some_of("method", methods, [*METHODS, *BASELINES])
    if baselines is None:
        beside = ["popular", "ease"] if asked else list(BASELINES)
    else:
        beside = some_of("baseline", baselines, list(BASELINES))
    names = [name for name in (*METHODS, *BASELINES) if name in (*(asked or METHODS), *beside)]
    terms = Terms.checked(epsilon, unit, preset, seed, settings, names)
    within("cutoff", cutoff, 1, LONGEST_LIST)
    holding = Holding.checked(split, folds, repeats, has_test=test is not None)

    progress("Reading the ratings")
    dataset = read(data, columns, scale, plays)
    held = holding.hold(dataset, test, columns, seed)
    notes = list(held.notes)
    if not asked and baselines is None and _comparisons(dataset) > _MOST_UNASKED_COMPARISONS:
        names.remove("user-knn")
        notes.append("user-knn compares all pairs of members and is left out here; ask for it as a baseline.")
    board, whole = Scoreboard(dataset, cutoff), terms.trial(dataset)
    sweepings = [Sweeping(name, list(values), names, board, terms) for name, values in (sweeps or {}).items()]
    saver = None if save is None else Saver(Path(save), held.named, with_predictions=test is not None)

    for run, (run_seed, parts) in enumerate(held.splits, 1):
        trial = replace(whole, train=parts.train, seed=run_seed)
        place = f" (run {run} of {holding.runs})" if holding.runs > 1 else ""
        for name in names:
            progress(f"Measuring {name}{place}")
            board.run(name, trial, parts, saver if run == 1 else None, with_controls=True)
        for sweeping in sweepings:
            progress(f"Sweeping {sweeping.setting}{place}")
            sweeping.run(trial, parts)
    swept = [sweeping.sweep() for sweeping in sweepings]
    summary = DataSummary.of(data, dataset)
    return Evaluation(version("likemind"), summary, terms, holding, cutoff, board.results(), swept, notes)


def _comparisons(dataset: Dataset) -> int:
    return int(np.square(np.bincount(dataset.profiles.items)).sum())
