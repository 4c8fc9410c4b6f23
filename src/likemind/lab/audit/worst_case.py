"""A lower bound on ε, from telling two worlds apart that differ in one rating.

The attacker chose the member's ratings, knows everyone else's, sees every round of the rating's life, and
holds one trustee seat. The vectors come from the real encoder and the noise from the real sampler; the test
takes nothing from the accounting that it checks.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, log_ndtr, ndtr, ndtri

from likemind.maths.profiles import LIKED, Floats, Ints, Profiles
from likemind.methods.model.model import Model
from likemind.methods.model.planning import contribute, plan_round
from likemind.methods.model.simulation import private_rounds
from likemind.methods.simulation import Trial, seeded
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import DEFAULT_MIN_BATCH
from likemind.protocol.layout import Layout
from likemind.secure_sum.noise import trustee_noise

GUESSES = 4000
"""In each of the two worlds."""
CONFIDENCE = 0.99
_LATER_ROUNDS = 3
_OTHER_RATINGS = (0, 12)
# The attacker reads the cells that hold this much of the difference. The rest would only cost noise to draw.
_SHARE_READ = 0.98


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


def lower_bounds(trial: Trial, noise_shares: list[float]) -> list[Bound]:
    layouts = [release.layout for release in private_rounds(trial).releases]
    layouts += layouts[-1:] * _LATER_ROUNDS
    differences = max(_candidates(trial, layouts), key=lambda each: _signal(each, layouts))
    least = _smallest_read(np.concatenate(_unscaled(differences, layouts)) ** 2)
    randomness = seeded(int(trial.random("worst case").integers(2**63)))
    signal, noise = 0.0, np.zeros((2, GUESSES))
    for layout, difference in zip(layouts, _unscaled(differences, layouts), strict=True):
        read = difference[difference**2 >= least]
        needed = noise.size * len(read)
        # Every cell of a round gets its noise alike, so one round's vector serves many guesses.
        for _ in range(trial.trustees - 1 if needed else 0):
            vectors = math.ceil(needed / layout.length)
            draws = [trustee_noise(layout, trial.privacy, trial.trustees, randomness) for _ in range(vectors)]
            noise += np.concatenate(draws)[:needed].reshape(2, GUESSES, -1) @ read / layout.scale
        signal += float(read @ read)
    return [_bound(share, signal, share * noise, trial.privacy) for share in noise_shares]


def _candidates(trial: Trial, layouts: list[Layout]) -> list[list[Ints]]:
    """How two worlds differ in each round: in one rating of an item that is in every block, or in all."""
    size, (lowest, highest) = trial.train.catalogue_size, trial.scale
    items = np.array(layouts[-1].head or range(size))
    candidates: list[list[Ints]] = []
    for others in _OTHER_RATINGS:
        rated, spare = items[: others + 1], items[others + 1 : 2 * others + 2]
        likes = [highest] * (len(rated) - 1)
        worlds = [Profiles.single(rated, [stars, *likes], size) for stars in (lowest, LIKED, highest)]
        worlds.append(Profiles.single(rated[1:], likes, size))
        if trial.privacy.unit == "member":
            worlds.append(Profiles.single(spare, [highest] * len(spare), size))
        for one, other in combinations([lifetime(trial, world, layouts) for world in worlds], 2):
            candidates.append([(a - b).astype(np.int32) for a, b in zip(one, other, strict=True)])
    return candidates


def lifetime(trial: Trial, member: Profiles, layouts: list[Layout]) -> list[Ints]:
    """What the real encoder sends for one member in each of these rounds."""
    spent = np.zeros(1 if trial.privacy.unit == "member" else len(member.items))
    vectors: list[Ints] = []
    for layout in layouts:
        sent = contribute(member, spent, layout, trial.privacy, trial.scale[0])
        spent = spent + sent.costs
        vectors.append(sent.vector)
    return vectors


def club_layout(trial: Trial) -> Layout:
    """The first round of a club of the least size."""
    size = trial.train.catalogue_size
    return plan_round(Model.empty(), size, DEFAULT_MIN_BATCH, trial.privacy, trial.trustees)


def _unscaled(differences: list[Ints], layouts: list[Layout]) -> list[Floats]:
    return [cells[cells != 0] / layout.scale for cells, layout in zip(differences, layouts, strict=True)]


def _signal(differences: list[Ints], layouts: list[Layout]) -> float:
    return sum(float(cells @ cells) for cells in _unscaled(differences, layouts))


def _smallest_read(squares: Floats) -> float:
    ordered = np.sort(squares)[::-1]
    enough = np.searchsorted(np.cumsum(ordered), _SHARE_READ * ordered.sum())
    return float(ordered[enough]) if len(ordered) else math.inf


def _bound(share: float, signal: float, noise: Floats, privacy: Privacy) -> Bound:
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
