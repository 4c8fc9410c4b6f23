"""Accuracy and cost of the methods beside central baselines, on the same splits of any ratings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from likemind.catalogue.formats.datasets import Dataset, Source
from likemind.catalogue.formats.ratings_table import Columns
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput, Parameter
from likemind.lab.baselines import BASELINES
from likemind.lab.choices import DataSummary, Progress, Terms, quiet, read, some_of, within
from likemind.lab.evaluation.holding import Holding
from likemind.lab.evaluation.results import Evaluation, Seasons
from likemind.lab.evaluation.saving import LONGEST_LIST, Saver
from likemind.lab.evaluation.scoreboard import Scoreboard, Sweeping
from likemind.lab.evaluation.seasons import Calendar
from likemind.limits import MOST_SEASONS
from likemind.methods import DEFAULT_METHOD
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
    seasons: int | None = None,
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
    if seasons is not None:
        asked = asked or [DEFAULT_METHOD]
        _check_seasons(seasons, asked, split, sweeps)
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
    calendar = None if seasons is None else Calendar(dataset, held.named, seasons)
    # The last season is the evaluation's own result.
    boards = [*(Scoreboard(dataset, cutoff) for _ in range((seasons or 1) - 1)), board]
    saver = None if save is None else Saver(Path(save), held.named, with_predictions=test is not None)

    for run, (run_seed, parts) in enumerate(held.splits, 1):
        trial = replace(whole, train=parts.train, seed=run_seed)
        place = f" (run {run} of {holding.runs})" if holding.runs > 1 else ""
        if calendar:
            for number, season in enumerate(calendar.replay(trial, parts), 1):
                progress(f"Measuring season {number}{place}")
                files = saver.season(number, season.items, season.members) if saver and run == 1 else None
                for name in names:
                    lived = season.seconds * (name == DEFAULT_METHOD)
                    boards[number - 1].run(name, season.trial, season.split, files, trained_in=lived)
            continue
        for name in names:
            progress(f"Measuring {name}{place}")
            board.run(name, trial, parts, saver if run == 1 else None, with_controls=True)
        for sweeping in sweepings:
            progress(f"Sweeping {sweeping.setting}{place}")
            sweeping.run(trial, parts)
    swept = [sweeping.sweep() for sweeping in sweepings]
    summary = DataSummary.of(data, dataset)
    life = Seasons.of([each.results() for each in boards]) if calendar else None
    return Evaluation(
        version("likemind"), summary, terms, holding, cutoff, board.results(), swept, notes, life
    )


def _check_seasons(seasons: int, asked: list[str], split: str | None, sweeps: object) -> None:
    within("seasons", seasons, 1, MOST_SEASONS)
    # Started afresh in each season, these would be measured with budgets that they do not have.
    if lifeless := [name for name in asked if name in METHODS and name != DEFAULT_METHOD]:
        raise BadInput(
            t"Seasons are not simulated for {lifeless[0]}; leave it out, or {Parameter('seasons')}."
        )
    if split == "time" or sweeps:
        other = Parameter("sweep" if sweeps else "split")
        raise BadInput(
            t"Seasons take no sweep and no split by time; leave out {other} or {Parameter('seasons')}."
        )


def _comparisons(dataset: Dataset) -> int:
    return int(np.square(np.bincount(dataset.profiles.items)).sum())
