"""The two papers' figures and tables, measured again with each method as it was published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from likemind.catalogue.formats.datasets import Source, read_dataset
from likemind.errors import BadInput
from likemind.lab.choices import DataSummary, Progress, Terms, quiet, some_of, within
from likemind.lab.papers import first, second
from likemind.lab.papers.exhibit import ML_1M, ML_100K, Exhibit
from likemind.lab.report import Report, Section
from likemind.limits import MOST_REPEATS
from likemind.protocol.accounting import Privacy

_FIRST = {"figure-3": first.figure_3, "figure-4": first.figure_4, "figure-5": first.figure_5}
_SECOND = {
    "table-3": second.table_3,
    "table-6": second.table_6,
    "table-7": second.tables_7_and_8,
    "table-8": second.tables_7_and_8,
    "table-9": second.table_9,
    "chart-1": second.chart_1,
}
_ONLY_ON = dict.fromkeys([*_FIRST, "table-7"], ML_100K.name) | {"table-8": ML_1M.name}


@dataclass(frozen=True)
class Reproduction(Report):
    version: str
    data: list[DataSummary]
    seed: int
    repeats: int
    exhibits: list[Exhibit]
    notes: list[str]

    def title(self) -> str:
        return "The two papers, reproduced"

    def sections(self) -> list[Section]:
        notes = [f"{data.name}: {data}" for data in self.data]
        notes.append(f"Seed {self.seed}; repeats averaged: {self.repeats}.")
        return [Section("Data", notes=notes + self.notes), *(exhibit.section() for exhibit in self.exhibits)]


def reproduce(
    *,
    ml_100k: Source | None = None,
    ml_1m: Source | None = None,
    only: str | Sequence[str] = (),
    repeats: int = 3,
    seed: int = 0,
    progress: Progress = quiet,
) -> Reproduction:
    """Runs on the data sets that are given. If neither is, both are downloaded."""
    names = some_of("figure or table", only, [*_FIRST, *_SECOND]) or [*_FIRST, *_SECOND]
    terms = Terms.checked(Privacy().epsilon, "rating", "paper", seed, None, ())
    within("repeats", repeats, 1, MOST_REPEATS)
    if ml_100k is None and ml_1m is None:
        ml_100k, ml_1m = "ml-100k", "ml-1m"
    progress("Reading the ratings")
    wanted = [
        (source, read_dataset(source), printed, its_own)
        for source, printed in ((ml_100k, ML_100K), (ml_1m, ML_1M))
        if source is not None
        and (its_own := [name for name in names if _ONLY_ON.get(name, printed.name) == printed.name])
    ]
    if not wanted:
        raise BadInput(f"{names[0]} is measured on {_ONLY_ON[names[0]]}; give that data set.")

    summaries, exhibits, notes = [], [], []
    for source, dataset, printed, its_own in wanted:
        summaries.append(DataSummary.of(source, dataset))
        if summaries[-1].ratings != printed.ratings:
            notes.append(
                f"{printed.name} has {printed.ratings:,} ratings, so these figures are not comparable."
            )
        trials = [replace(terms.trial(dataset), seed=seed + repeat) for repeat in range(repeats)]
        for name in its_own:
            progress(f"Measuring {name} on {printed.name}")
            exhibits.append(_FIRST[name](trials) if name in _FIRST else _SECOND[name](trials, printed))
    return Reproduction(version("likemind"), summaries, seed, repeats, exhibits, notes)
