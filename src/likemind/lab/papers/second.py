"""The second paper's Tables 3 and 6 to 9 and its Chart 1. Its SGD, ALS and NMF come from Surprise.

Each function takes one trial for each repeat. A trial holds all the ratings, and is split here.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import repeat
from statistics import fmean

import numpy as np

from likemind.lab.audit.profiles import nearest_profile, nearest_vector
from likemind.lab.baselines import BASELINES
from likemind.lab.measure import Split, fold_split, predictions_for, simulate
from likemind.lab.papers.exhibit import NOISE_LEVELS, Exhibit, Printed, Row, averaged
from likemind.maths.profiles import Floats, Ints
from likemind.methods.bucket_average import simulation as bucket_average
from likemind.methods.simulation import Simulation, Trial

# Surprise is optional and has no type annotations.
_surprise = import_module("surprise")


class _Fitted(Simulation):
    def __init__(self, algorithm: str, trial: Trial, **parameters: object) -> None:
        train, self._items = trial.train, np.arange(trial.train.catalogue_size)
        if algorithm == "NMF":
            parameters["random_state"] = trial.seed % 2**32
        ratings = zip(train.owners.tolist(), train.items.tolist(), train.stars.tolist(), repeat(None))
        training = _surprise.Dataset(_surprise.Reader(rating_scale=trial.scale)).construct_trainset(
            list(ratings)
        )
        self._model = getattr(_surprise, algorithm)(verbose=False, **parameters).fit(training)

    def scores(self, members: Ints) -> Floats:
        return np.array([self.predict(np.full(len(self._items), member), self._items) for member in members])

    def predict(self, members: Ints, items: Ints) -> Floats:
        pairs = zip(members.tolist(), items.tolist(), strict=True)
        return np.array([self._model.predict(member, item).est for member, item in pairs])


_biases, _nmf = partial(_Fitted, "BaselineOnly"), partial(_Fitted, "NMF", n_factors=15, n_epochs=50)
MODELS: dict[str, Callable[[Trial], Simulation]] = {
    "SGD": partial(
        _biases, bsl_options={"method": "sgd", "reg": 0.02, "learning_rate": 0.005, "n_epochs": 20}
    ),
    "ALS": partial(_biases, bsl_options={"method": "als", "reg_i": 10, "reg_u": 15, "n_epochs": 10}),
    # Table 4 prints 0.6, where its every other value is Surprise's default.
    "NMF, λ = 0.06": partial(_nmf, reg_pu=0.06, reg_qi=0.06),
    "NMF, λ = 0.6": partial(_nmf, reg_pu=0.6, reg_qi=0.6),
}


Build = Callable[[Trial], Simulation]

_METHODS = {"B_KNN": "private-knn", "B_KNN_GNA": "open-profiles", "B_AVG": "bucket-average"}
_FOLDS = (5, 10)
_PROFILE_TO_VECTOR = "True to published, %"
_LEAKY = "B_AVG, test in training"


def table_3(trials: list[Trial], printed: Printed) -> Exhibit:
    buckets, average_risk = printed.average_risk
    cases: list[tuple[str, Build, float]] = [
        (f"B_KNN_GNA, σ = {sigma:g}", _with("open-profiles", amount=sigma), risk)
        for sigma, risk in zip(NOISE_LEVELS, printed.noisy_risk, strict=True)
    ]
    cases.append((f"B_AVG, {buckets} buckets", _with("bucket-average", buckets=buckets), average_risk))
    rows = [
        Row(label, averaged(_risks(trial, build) for trial in trials), {_PROFILE_TO_VECTOR: risk})
        for label, build, risk in cases
    ]
    notes = ["The share of members who are linked rightly, in each direction, by the nearest distance."]
    return Exhibit(f"Table 3: disclosure risk, {printed.name}", "Method", rows, notes, decimals=1)


def table_6(trials: list[Trial], printed: Printed) -> Exhibit:
    columns = ("Size", "σ", "Mapped, %", "Valid, %")

    def measured(trial: Trial, buckets: int) -> dict[str, float]:
        simulation = bucket_average.simulate(trial.with_settings("bucket-average", buckets=buckets))
        sizes = np.unique_counts(simulation.posted).counts
        # The published sizes fit the valid buckets before anyone moves.
        valid = sizes[sizes >= simulation.settings.smallest]
        return _named(
            columns, (valid.mean(), valid.std(), 100 * len(sizes) / buckets, 100 * len(valid) / buckets)
        )

    rows = _rows(trials, measured, columns, printed.buckets)
    return Exhibit(f"Table 6: buckets, {printed.name}", "Buckets", rows, decimals=1)


def tables_7_and_8(trials: list[Trial], printed: Printed) -> Exhibit:
    columns = ("Neighbours", "σ", "Moved, %", "Comparisons, %")

    def measured(trial: Trial, buckets: int) -> dict[str, float]:
        figures = _with("private-knn", buckets=buckets)(trial).figures()
        shares = 100 * figures["moved members"], 100 * figures["comparisons"]
        return _named(columns, (figures["neighbours"], figures["neighbours deviation"], *shares))

    rows = _rows(trials, measured, columns, printed.neighbours)
    return Exhibit(
        f"Table {printed.neighbours_table}: neighbours, {printed.name}", "Buckets", rows, decimals=2
    )


def table_9(trials: list[Trial], printed: Printed) -> Exhibit:
    columns = tuple(f"{label}, {folds}" for label in _METHODS for folds in _FOLDS)

    def measured(trial: Trial, buckets: int) -> dict[str, float]:
        builds = [_with(method, buckets=buckets) for method in _METHODS.values()]
        errors = _named(columns, tuple(_folded(trial, build, folds) for build in builds for folds in _FOLDS))
        return errors | {_LEAKY: _error(builds[-1], trial, Split(trial.train, trial.train))}

    rows = _rows(trials, measured, columns, printed.errors)
    notes = [
        "The number after each method is its folds. A missing prediction is scored as the member's mean.",
        "The last column leaves the rating being predicted in the average. It is no measure of accuracy.",
    ]
    return Exhibit(f"Table 9: MAE, {printed.name}", "Buckets", rows, notes, plot="lines", measure="MAE")


def chart_1(trials: list[Trial], printed: Printed) -> Exhibit:
    cases: list[tuple[str, Build, dict[str, float]]] = []
    for column, (label, method) in enumerate(_METHODS.items()):
        error, buckets = min((errors[2 * column], buckets) for buckets, errors in printed.errors.items())
        cases.append((f"{label}, {buckets} buckets", _with(method, buckets=buckets), {"MAE": error}))
    cases += ((f"kNN, k = {k}", partial(_plain_knn, k), {}) for k in (1, 5, 10))
    notes = ["Five folds, with the buckets that did best in the paper."]
    if find_spec("surprise"):
        cases += ((label, build, {}) for label, build in MODELS.items())
    else:
        notes.append("SGD, ALS and NMF need Surprise: in the checkout, pip install '.[papers]'.")
    cases.append(("our model", lambda trial: simulate("model", trial), {}))
    rows = [
        Row(label, {"MAE": fmean(_folded(trial, build, 5) for trial in trials)}, published)
        for label, build, published in cases
    ]
    return Exhibit(f"Chart 1: MAE, {printed.name}", "Method", rows, notes, plot="bars", measure="MAE")


def _with(method: str, **settings: object) -> Build:
    return lambda trial: simulate(method, trial.with_settings(method, **settings))


def _plain_knn(neighbours: int, trial: Trial) -> Simulation:
    return BASELINES["user-knn"](trial.with_settings("user-knn", neighbours=neighbours, basic=True))


def _rows(
    trials: list[Trial],
    measured: Callable[[Trial, int], dict[str, float]],
    columns: tuple[str, ...],
    published: dict[int, tuple[float, ...]],
) -> list[Row]:
    return [
        Row(buckets, averaged(measured(trial, buckets) for trial in trials), _named(columns, figures))
        for buckets, figures in published.items()
    ]


def _named(columns: tuple[str, ...], figures: tuple[float, ...]) -> dict[str, float]:
    return dict(zip(columns, map(float, figures), strict=True))


def _risks(trial: Trial, build: Build) -> dict[str, float]:
    vectors, everyone = build(trial).published().profiles, np.arange(trial.train.members)
    assert vectors is not None
    ways = {_PROFILE_TO_VECTOR: nearest_vector, "Published to true, %": nearest_profile}
    return {name: 100 * float(way(trial, vectors, everyone).mean()) for name, way in ways.items()}


def _folded(whole: Trial, build: Build, folds: int) -> float:
    splits = (fold_split(whole.train, fold, folds, whole.seed) for fold in range(folds))
    return fmean(_error(build, replace(whole, train=split.train), split) for split in splits)


def _error(build: Build, trial: Trial, split: Split) -> float:
    predictions = predictions_for(build(trial), split, trial.scale)
    assert predictions is not None
    return float(np.abs(predictions.stars - split.test.stars).mean())
