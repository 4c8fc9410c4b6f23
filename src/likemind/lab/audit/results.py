"""What an attack achieved beside its control, and how an audit's report lays that out."""

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import betaincinv, log_ndtr, ndtr, ndtri

from likemind.lab.choices import DataSummary, Terms
from likemind.lab.metrics import Estimate, proportion, ratio
from likemind.lab.report import Bar, Bars, Report, Section
from likemind.maths.profiles import Floats, Ints
from likemind.methods.simulation import Trial
from likemind.protocol.accounting import Privacy

# Enough for intervals of about two points, and it keeps each attack's work in step with the data's size.
_MOST_VICTIMS = 2000
GUESSES = 4000
"""In each of the two worlds."""
CONFIDENCE = 0.99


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


@dataclass(frozen=True)
class Bound:
    noise: float
    """The share of the real noise that was added."""
    right: float
    """The share of guesses that were right; chance is a half."""
    epsilon: float
    """Holds whatever the noise is like."""
    gaussian_epsilon: float
    """Much closer to the truth, and holds if errors trade off as they do under Gaussian noise."""
    promised: float
    alarm: bool


def bound_from(share: float, signal: float, noise: Floats, privacy: Privacy) -> Bound:
    """The attacker says "present" when what they read is nearer to that world."""
    errors = np.count_nonzero(noise[0] > signal / 2), np.count_nonzero(signal + noise[1] <= signal / 2)
    # Clopper and Pearson's upper limits on the two rates of error.
    false_alarms, misses = (
        float(betaincinv(count + 1, GUESSES - count, (1 + CONFIDENCE) / 2)) if count < GUESSES else 1.0
        for count in map(int, errors)
    )
    odds = max((1 - privacy.delta - misses) / false_alarms, (1 - privacy.delta - false_alarms) / misses, 1)
    gaussian = gaussian_epsilon(-float(ndtri(false_alarms) + ndtri(misses)), privacy.delta)
    # Without noise nothing is promised, and the test shows how far that is from the usual promise.
    promised = privacy.epsilon if privacy.sigma else Privacy().epsilon
    right = 1 - int(sum(errors)) / (2 * GUESSES)
    return Bound(share, right, math.log(odds), gaussian, promised, max(math.log(odds), gaussian) > promised)


def gaussian_epsilon(separation: float, delta: float) -> float:
    """The exact ε of two Gaussians that lie `separation` deviations apart (Balle and Wang, 2018)."""

    def excess(epsilon: float) -> float:
        shift = epsilon / separation
        return (
            float(ndtr(separation / 2 - shift) - np.exp(epsilon + log_ndtr(-separation / 2 - shift))) - delta
        )

    return float(brentq(excess, 0, 1000)) if separation > 0 and excess(0) > 0 else 0.0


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
    whole_nodes: dict[str, Bound]
    """The worst case through real homes, by what the two worlds differ in."""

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
        cases = [
            ("encoder", self.worst_case),
            *((f"nodes: {name}", bound) for name, bound in self.whole_nodes.items()),
            *(("encoder (control)", bound) for bound in self.controls),
        ]
        rows = [
            [
                name,
                f"{bound.noise:.0%}",
                f"{bound.right:.1%}",
                "50.0%",
                f"{bound.epsilon:.2f}",
                f"{bound.gaussian_epsilon:.2f}",
                f"{'ALARM: above' if bound.alarm else 'within'} {bound.promised:g}",
            ]
            for name, bound in cases
        ]
        headings = ["Through", "Noise", "Guesses right", "Chance", "ε at least", "If Gaussian", "Verdict"]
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
