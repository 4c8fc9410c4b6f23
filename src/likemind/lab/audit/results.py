"""What an attack achieved beside its control, and how an audit's report lays that out."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likemind.lab.audit.worst_case import CONFIDENCE, GUESSES, Bound
from likemind.lab.choices import DataSummary, Terms
from likemind.lab.metrics import Estimate, proportion, ratio
from likemind.lab.report import Bar, Bars, Report, Section
from likemind.maths.profiles import Floats, Ints
from likemind.methods.simulation import Trial

# Enough for intervals of about two points, and it keeps each attack's work in step with the data's size.
_MOST_VICTIMS = 2000


@dataclass(frozen=True)
class Finding:
    attack: str
    measure: str
    success: Estimate
    chance: float
    is_share: bool = True

    @classmethod
    def of(
        cls, attack: str, measure: str, outcomes: ArrayLike, chance: ArrayLike, is_share: bool = True
    ) -> list[Finding]:
        """From one outcome for each victim. With no victims there is no finding."""
        success = proportion(outcomes) if is_share else ratio(outcomes, np.ones(np.shape(outcomes)))
        if success is None:
            return []
        return [cls(attack, measure, success, float(np.mean(np.asarray(chance))), is_share)]


@dataclass(frozen=True)
class Exposure:
    """What padded batches show of the members who have from `fewest` to `most` ratings."""

    rounds: str
    fewest: int
    most: int
    picked_out: Estimate
    chance: float
    genres: float | None
    """The correlation of guessed with true counts. None if the data has no genres."""


def victims(trial: Trial, eligible: NDArray[np.bool_] | None = None) -> Ints:
    """A sample of the members who have ratings, or of the eligible ones, in ascending order."""
    members = np.flatnonzero(np.diff(trial.train.starts) if eligible is None else eligible)
    return np.sort(trial.random("victims").permutation(members)[:_MOST_VICTIMS])


def picked_rightly(fit: Floats, truth: Ints) -> Floats:
    """For each row, the chance that a best-fitting column, drawn at random among ties, is the true one."""
    best = fit >= fit.max(axis=1, keepdims=True)
    return np.asarray(best[np.arange(len(fit)), truth] / best.sum(axis=1))


def one_rating_each(trial: Trial, members: Ints) -> Ints:
    """The place, among all ratings, of a random rating of each member."""
    starts = trial.train.starts
    return trial.random("one rating each").integers(starts[members], starts[members + 1])


def read_rightly(trial: Trial, guesses: Floats, ratings: Ints) -> NDArray[np.bool_]:
    """Whether each guess, rounded to the nearest value that ratings take, is the true rating."""
    values = np.unique(trial.train.stars)
    rounded = values[np.searchsorted((values[1:] + values[:-1]) / 2, guesses)]
    return np.asarray((rounded == trial.train.stars[ratings]) & ~np.isnan(guesses))


def read_by_chance(trial: Trial, ratings: Ints) -> NDArray[np.bool_]:
    """`read_rightly` for someone who knows only the mean of the other members' ratings of each item."""
    train = trial.train
    items = train.items[ratings]
    others = np.bincount(train.items, train.stars)[items] - train.stars[ratings]
    return read_rightly(trial, (others + train.stars.mean()) / np.bincount(train.items)[items], ratings)


@dataclass(frozen=True)
class Audit(Report):
    version: str
    data: DataSummary
    terms: Terms
    findings: dict[str, list[Finding]]
    """By method."""
    waiting: dict[str, str]
    """Why a method could not start, and so published nothing."""
    worst_case: Bound | None
    """None unless `model` was audited."""
    controls: list[Bound]
    """The same test with less noise, to show that it can raise the alarm."""
    alarm: bool
    padded_batch: list[Exposure]
    """Empty unless `model` was audited."""

    def title(self) -> str:
        return f"What Likemind discloses of {self.data.name}"

    def sections(self) -> list[Section]:
        notes = [str(self.data), str(self.terms), *self.data.left_out]
        notes.append("Chance is the result without the published data, or without shills.")
        notes += (f"{method} could not start. {reason}" for method, reason in self.waiting.items())
        methods = [_section(method, findings) for method, findings in self.findings.items()]
        return [Section("Data", notes=notes), *methods, *self._padded_batch(), *self._worst_case()]

    def _padded_batch(self) -> list[Section]:
        rows = [
            [
                each.rounds,
                f"{each.fewest:,} to {each.most:,}",
                f"{each.picked_out.mean:.1%}",
                f"{each.picked_out.low:.1%} to {each.picked_out.high:.1%}",
                f"{each.chance:.2%}",
                "-" if each.genres is None else f"{each.genres:.2f}",
            ]
            for each in self.padded_batch
        ]
        headings = ["Organiser sees", "Ratings", "Picked out", "95% interval", "Chance", "Genre correlation"]
        note = "The organiser fills the batch with puppets. ε covers any one rating, not a taste as a whole."
        return [Section("model: one member in a padded batch", headings, rows, [note])] if rows else []

    def _worst_case(self) -> list[Section]:
        if self.worst_case is None:
            return []
        rows = [
            [
                f"{bound.noise:.0%}{'' if bound is self.worst_case else ' (control)'}",
                f"{bound.right:.1%}",
                "50.0%",
                f"{bound.epsilon:.2f}",
                f"{bound.gaussian_epsilon:.2f}",
                f"{'ALARM: above' if bound.alarm else 'within'} {bound.promised:g}",
            ]
            for bound in (self.worst_case, *self.controls)
        ]
        headings = ["Noise", "Guesses right", "Chance", "ε at least", "If Gaussian", "Verdict"]
        note = f"{2 * GUESSES:,} guesses by an attacker with one trustee seat; {CONFIDENCE:.0%} confidence."
        return [Section(f"model: worst case for one {self.terms.privacy.unit}", headings, rows, [note])]


def _section(method: str, findings: list[Finding]) -> Section:
    rows, bars = [], []
    for finding in findings:
        form = ".1%" if finding.is_share else ",.0f" if finding.success.mean >= 100 else ".2f"
        mean, low, high, chance = (f"{value:{form}}" for value in (*astuple(finding.success), finding.chance))
        rows.append([finding.attack, finding.measure, mean, f"{low} to {high}", chance])
        if finding.is_share:
            bars += [Bar(finding.measure, finding.success), Bar("chance", finding.chance, muted=True)]
    return Section(
        method,
        ["Attack", "Measure", "Result", "95% interval", "Chance"],
        rows,
        plots=[Bars("Share of successes", bars, reach=1)],
    )
