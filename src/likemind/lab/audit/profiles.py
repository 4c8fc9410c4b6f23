"""Attacks on a public vector that stands for a member: a noisy profile, or a bucket's average."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from likemind.lab.audit.finding import (
    Finding,
    one_rating_each,
    picked_rightly,
    read_by_chance,
    read_rightly,
    victims,
)
from likemind.lab.simulation import blocks
from likemind.lab.trial import Trial
from likemind.maths.profiles import Floats, Ints

Vectors = Callable[[Ints], Floats]


def attack_profiles(trial: Trial, vectors: Vectors) -> list[Finding]:
    members = victims(trial)
    ratings = one_rating_each(trial, members)
    found = max(
        nearest_profile(trial, vectors, members), _likeliest_profile(trial, vectors, members), key=sum
    )
    read, guessed = _read(trial, vectors, members, ratings), read_by_chance(trial, ratings)
    return [
        *Finding.of("re-identification", "members found among all profiles", found, 1 / trial.train.members),
        *Finding.of("re-identification", "ratings restored by rounding", read, guessed),
    ]


def nearest_profile(trial: Trial, vectors: Vectors, members: Ints) -> Floats:
    """The second paper's disclosure risk: link each vector to the nearest filled profile."""
    middle = sum(trial.scale) / 2
    return _link(trial, vectors, members, middle, lambda products, lengths: 2 * products - lengths**2)


def _likeliest_profile(trial: Trial, vectors: Vectors, members: Ints) -> Floats:
    """Link by the angle to what sets a vector apart from the rest, which sees through a common baseline."""
    sums = [vectors(block).sum(axis=0) for block in blocks(members, trial.train.catalogue_size)]
    common = np.sum(sums, axis=0) / len(members)
    return _link(trial, vectors, members, common, lambda products, lengths: products / (lengths + 1e-9))


def _read(trial: Trial, vectors: Vectors, members: Ints, ratings: Ints) -> NDArray[np.bool_]:
    """Round the cell as it is or, if that works better, once the vector is stretched over the scale."""
    middle, items = sum(trial.scale) / 2, trial.train.items[ratings]
    cells, reach = np.empty((2, len(members)))
    for rows in blocks(np.arange(len(members)), trial.train.catalogue_size):
        centred = vectors(members[rows]) - middle
        cells[rows], reach[rows] = centred[np.arange(len(rows)), items[rows]], np.abs(centred).max(axis=1)
    stretched = cells / (reach + 1e-9) * (trial.scale[1] - middle)
    return max((read_rightly(trial, middle + guesses, ratings) for guesses in (cells, stretched)), key=sum)


def _link(
    trial: Trial,
    vectors: Vectors,
    members: Ints,
    origin: Floats | float,
    fit: Callable[[Floats, Floats], Floats],
) -> Floats:
    train = trial.train
    centred = train.stars - sum(trial.scale) / 2
    profiles, lengths = train.matrix(centred), np.sqrt(np.bincount(train.owners, centred**2, train.members))
    return np.concatenate(
        [
            picked_rightly(fit((profiles @ (vectors(block) - origin).T).T, lengths), block)
            for block in blocks(members, max(train.members, train.catalogue_size))
        ]
    )
