"""Commands that need no home: the researcher's `evaluate`, `audit` and `reproduce`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Json, assignments, plain, show, table, warn
from likemind.errors import BadInput

if TYPE_CHECKING:
    from likemind.lab.report import Report

app = Commands()

Data = Annotated[
    str,
    Argument(metavar="DATA", help="A ratings file, a MovieLens folder or zip, or a name such as ml-100k."),
]
Methods = Annotated[
    list[str] | None, Option("--method", metavar="M", help="Run only this method. Repeat it for more.")
]
Preset = Annotated[str, Option(metavar="default|paper", help="`paper` runs each method as it was published.")]
Epsilon = Annotated[float, Option(metavar="E", help="The privacy budget ε; `inf` turns the noise off.")]
Unit = Annotated[str, Option(metavar="rating|member", help="What ε protects.")]
Seed = Annotated[int, Option(metavar="N", help="Fixes every random choice.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="M.SETTING=VALUE", help="Change a method's setting, such as neighbours.bits=6."),
]
Columns = Annotated[
    str | None,
    Option(metavar="USER,ITEM,RATING[,TIME]", help="The columns, by name or by number from 1, if unclear."),
]
Scale = Annotated[str | None, Option(metavar="LOW:HIGH", help="The rating scale, if unusual.")]
Plays = Annotated[bool, Option("--plays", help="The numbers are play counts, not ratings.")]
Reports = Annotated[
    list[Path] | None,
    Option("--report", metavar="FILE", help="Write an HTML report, or JSON if FILE ends in .json."),
]


@app.add("Study")
def evaluate(
    data: Data,
    test: Annotated[str | None, Option(metavar="FILE", help="Train on all of DATA and test on this.")] = None,
    methods: Methods = None,
    baselines: Annotated[
        list[str] | None,
        Option(
            "--baseline", metavar="B", help="Compare with random, popular, biases, user-knn, ease or none."
        ),
    ] = None,
    preset: Preset = "default",
    epsilon: Epsilon = 4.0,
    unit: Unit = "rating",
    seed: Seed = 0,
    split: Annotated[str | None, Option(metavar="random|k-fold|time", help="What to hold out.")] = None,
    folds: Annotated[int | None, Option(metavar="N", help="Hold out each of N folds in turn.")] = None,
    repeats: Annotated[int, Option(metavar="N", help="Average over N seeds.")] = 1,
    seasons: Annotated[
        int | None,
        Option(metavar="N", help="Replay the file's time span as N seasons of a community's life."),
    ] = None,
    cutoff: Annotated[int, Option(metavar="N", help="Judge the first N of each list.")] = 10,
    settings: Changes = None,
    sweeps: Annotated[
        list[str] | None,
        Option("--sweep", metavar="NAME=A,B,C", help="Try each value of epsilon, members or a setting."),
    ] = None,
    columns: Columns = None,
    scale: Scale = None,
    plays: Plays = False,
    save: Annotated[Path | None, Option(metavar="DIR", help="Write lists and predictions as CSV.")] = None,
    reports: Reports = None,
    as_json: Json = False,
) -> None:
    """Measure each method's accuracy and cost on a ratings file, beside central baselines."""
    from likemind.lab.evaluation import evaluate

    _check_reports(reports, data, test)
    with _progress() as progress:
        result = evaluate(
            data,
            test=test,
            methods=methods or (),
            baselines=baselines and [name for name in baselines if name != "none"],
            preset=preset,
            epsilon=epsilon,
            unit=unit,
            seed=seed,
            split=split,
            folds=folds,
            repeats=repeats,
            seasons=seasons,
            cutoff=cutoff,
            settings=assignments(settings),
            sweeps={
                name: [part.strip() for part in text.split(",")] for name, text in assignments(sweeps).items()
            },
            columns=columns,
            scale=scale,
            plays=plays,
            save=save,
            progress=progress,
        )
    _deliver(result, reports, as_json)


@app.add("Study")
def audit(
    data: Data,
    methods: Methods = None,
    preset: Preset = "default",
    epsilon: Epsilon = 4.0,
    unit: Unit = "rating",
    seed: Seed = 0,
    shills: Annotated[float, Option(metavar="SHARE", help="How many shills join, for each member.")] = 0.05,
    noise: Annotated[
        float, Option(metavar="SHARE", help="Weaken the noise in the worst-case test, to see it fail.")
    ] = 1.0,
    settings: Changes = None,
    columns: Columns = None,
    scale: Scale = None,
    plays: Plays = False,
    reports: Reports = None,
    as_json: Json = False,
) -> None:
    """Measure what each method gives away, by attacking its simulated output on a ratings file."""
    from likemind.lab.audit import audit

    _check_reports(reports, data)
    with _progress() as progress:
        result = audit(
            data,
            methods=methods or (),
            preset=preset,
            epsilon=epsilon,
            unit=unit,
            seed=seed,
            shills=shills,
            noise=noise,
            settings=assignments(settings),
            columns=columns,
            scale=scale,
            plays=plays,
            progress=progress,
        )
    _deliver(result, reports, as_json)
    if result.alarm:
        warn("Alarm: the worst-case test found more leakage than ε allows; this noise protects too little.")
        raise SystemExit(1)


@app.add("Study")
def reproduce(
    ml_100k: Annotated[str | None, Option("--ml-100k", metavar="DATA", help="MovieLens 100K.")] = None,
    ml_1m: Annotated[str | None, Option("--ml-1m", metavar="DATA", help="MovieLens 1M.")] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="figure-3 to figure-5, table-3, table-6 to table-9, or chart-1."),
    ] = None,
    repeats: Annotated[int, Option(metavar="N", help="Average over N seeds.")] = 3,
    seed: Seed = 0,
    reports: Reports = None,
    as_json: Json = False,
) -> None:
    """Measure the two papers' figures and tables again, on the data sets given, or else download both."""
    from likemind.lab.papers import reproduce

    _check_reports(reports, ml_100k, ml_1m)
    with _progress() as progress:
        result = reproduce(
            ml_100k=ml_100k, ml_1m=ml_1m, only=only or (), repeats=repeats, seed=seed, progress=progress
        )
    _deliver(result, reports, as_json)


def _check_reports(reports: list[Path] | None, *inputs: str | None) -> None:
    for report in reports or ():
        if report.is_dir() or any(name and Path(name).resolve() == report.resolve() for name in inputs):
            raise BadInput(f"{report} is a folder or holds the ratings; give the report a file of its own.")


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda step: status.update(Text(plain(step)))


def _deliver(result: Report, reports: list[Path] | None, as_json: bool) -> None:
    lines = []
    for section in result.sections():
        rows = table(section.headings, section.rows) if section.rows else []
        lines += ["", section.title, *rows, *section.notes]
    show(result, as_json, lines[1:])
    for report in reports or ():
        result.write(report)
