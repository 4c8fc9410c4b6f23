"""Hold ratings out, and compare a method's lists and stars with them. Nobody is dropped for no answer."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from likemind.errors import NotReady
from likemind.lab import metrics
from likemind.lab.metrics import Estimate
from likemind.maths.profiles import Floats, Ints, Profiles, likes_of
from likemind.maths.ranking import top_lists
from likemind.methods.registry import method_class
from likemind.methods.simulation import Simulation, Trial, Waiting, blocks

HELD_OUT = 0.2


@dataclass(frozen=True, eq=False)
class Split:
    """Two disjoint sets of ratings.

    A test file may name members and items that training never met, and must not enlarge what is trained.
    They are numbered after the others, and `train` then ends with an empty row that stands for any newcomer.
    """

    train: Profiles
    test: Profiles

    @cached_property
    def training_rows(self) -> Ints:
        """The row of `train` that speaks for each member of `test`."""
        return np.minimum(np.arange(self.test.members), self.train.members - 1)


def random_split(profiles: Profiles, seed: int = 0) -> Split:
    return _hold_out(profiles, _shuffled(profiles, seed) < HELD_OUT * len(profiles.items))


def fold_split(profiles: Profiles, fold: int, folds: int, seed: int = 0) -> Split:
    """Each rating is held out in exactly one of a seed's folds."""
    return _hold_out(profiles, _shuffled(profiles, seed) % folds == fold)


def time_split(profiles: Profiles, times: Floats | Ints) -> Split:
    """Hold out what follows one moment, so that nobody trains on the future."""
    return _hold_out(profiles, times > np.quantile(times, 1 - HELD_OUT, method="lower"))


def _shuffled(profiles: Profiles, seed: int) -> Ints:
    return np.random.default_rng(seed).permutation(len(profiles.items))


def _hold_out(profiles: Profiles, held: NDArray[np.bool_]) -> Split:
    return Split(profiles.where(~held), profiles.where(held))


@dataclass(frozen=True, eq=False)
class Lists:
    """Members by places: the items, padded with `NO_ITEM`, and their scores."""

    items: Ints
    scores: Floats


@dataclass(frozen=True, eq=False)
class Predictions:
    """Stars for each test rating. Where the method had no answer, the member's mean stands in."""

    stars: Floats
    unanswered: int


@dataclass(frozen=True)
class Accuracy:
    """A figure is None if the method or the split gives nothing to measure."""

    ndcg: Estimate | None
    recall: Estimate | None
    coverage: Estimate
    mae: Estimate | None
    rmse: Estimate | None
    members_without_list: int
    ratings_without_prediction: int


def simulate(method: str, trial: Trial) -> Simulation:
    try:
        return method_class(method).simulate(trial)
    except NotReady as reason:
        return Waiting(trial, str(reason))


def recommend(simulation: Simulation, train: Profiles, n: int, members: Ints | None = None) -> Lists:
    members = np.arange(train.members) if members is None else members
    order, items, scores = simulation.order(members), [], []
    for block in blocks(members[order], train.catalogue_size):
        all_scores = simulation.scores(block)
        items.append(top_lists(all_scores, n, train.rows(block)))
        scores.append(np.take_along_axis(all_scores, items[-1], axis=1))
    back = np.argsort(order)
    return Lists(np.concatenate(items)[back], np.concatenate(scores)[back])


def lists_for(simulation: Simulation, split: Split, n: int) -> Lists:
    lists = recommend(simulation, split.train, n)
    return Lists(lists.items[split.training_rows], lists.scores[split.training_rows])


def predictions_for(simulation: Simulation, split: Split, scale: tuple[float, float]) -> Predictions | None:
    members, items = split.training_rows[split.test.owners], split.test.items
    known = items < split.train.catalogue_size
    answers = simulation.predict(members[known], items[known]) if known.any() else None
    if answers is None:
        return None
    stars = np.full(len(items), np.nan)
    stars[known] = answers
    missing = np.isnan(stars)
    stars[missing] = _member_means(split.train, sum(scale) / 2)[members[missing]]
    return Predictions(np.clip(stars, *scale), int(missing.sum()))


@dataclass(eq=False)
class Tally:
    """Sums for each member over any number of folds and repeats, from which the intervals come."""

    cutoff: int = 10
    star: float = 1.0
    """How much of the data's own scale one star is. Errors are given on that scale."""
    _sums: dict[str, Floats] = field(default_factory=dict)
    _coverage: list[Estimate] = field(default_factory=list)
    _without_list: int = 0
    _without_prediction: int = 0

    def add(self, split: Split, lists: Lists, predictions: Predictions | None) -> None:
        self._add_lists(split, lists)
        if predictions:
            self._add_predictions(split.test, predictions)

    def accuracy(self) -> Accuracy:
        squared = self._ratio("squared", "predicted")
        covered = np.array([(each.mean, each.low, each.high) for each in self._coverage])
        return Accuracy(
            ndcg=self._ratio("ndcg", "judged"),
            recall=self._ratio("recall", "judged"),
            coverage=Estimate(*covered.mean(axis=0).tolist()),
            mae=self._ratio("absolute", "predicted"),
            rmse=squared and squared.root(),
            members_without_list=self._without_list,
            ratings_without_prediction=self._without_prediction,
        )

    def ndcg_share(self, of: Tally) -> Estimate | None:
        """This nDCG over another's on the same splits. Pairing by member makes the interval narrow."""
        return metrics.ratio(self._sums["ndcg"], of._sums["ndcg"])

    def _add_lists(self, split: Split, lists: Lists) -> None:
        relevant, top = likes_of(split.test), lists.items[:, : self.cutoff]
        counts, found = np.diff(relevant.starts), metrics.hits(top, relevant)
        self._add(judged=counts > 0, ndcg=metrics.ndcg(found, counts), recall=metrics.recall(found, counts))
        self._coverage.append(metrics.coverage(top, split.train.catalogue_size))
        self._without_list += int(np.count_nonzero((counts > 0) & (top[:, 0] < 0)))

    def _add_predictions(self, test: Profiles, predictions: Predictions) -> None:
        errors = np.abs(predictions.stars - test.stars) * self.star
        self._add(
            predicted=np.diff(test.starts),
            absolute=np.bincount(test.owners, errors, test.members),
            squared=np.bincount(test.owners, errors**2, test.members),
        )
        self._without_prediction += predictions.unanswered

    def _add(self, **by_member: np.ndarray) -> None:
        for name, values in by_member.items():
            self._sums[name] = self._sums.get(name, 0.0) + values

    def _ratio(self, above: str, below: str) -> Estimate | None:
        return metrics.ratio(self._sums[above], self._sums[below]) if above in self._sums else None


def measure(simulation: Simulation, split: Split, scale: tuple[float, float] = (1, 5)) -> Accuracy:
    """One method on one split, with lists of ten."""
    tally = Tally()
    tally.add(split, lists_for(simulation, split, tally.cutoff), predictions_for(simulation, split, scale))
    return tally.accuracy()


def _member_means(train: Profiles, otherwise: float) -> Floats:
    counts = np.diff(train.starts)
    means = np.bincount(train.owners, train.stars, train.members) / np.maximum(1, counts)
    return np.where(counts > 0, means, otherwise)
