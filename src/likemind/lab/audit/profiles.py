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
    ways = nearest_vector, nearest_profile, _likeliest_profile
    found = max((way(trial, vectors, members) for way in ways), key=sum)
    read, guessed = _read(trial, vectors, members, ratings), read_by_chance(trial, ratings)
    return [
        *Finding.of("re-identification", "members linked to their profile", found, 1 / trial.train.members),
        *Finding.of("re-identification", "ratings restored by rounding", read, guessed),
    ]


def search_vectors(
    trial: Trial, vectors: Vectors, members: Ints, fits: Callable[[Floats], list[Floats]]
) -> Floats:
    """Whether each victim's own vector is the best fit among everyone's, by the kind of fit that works best.

    `fits` takes items by vectors, less the scale's middle, and gives victims by vectors for each kind.
    """
    random, everyone = trial.random("ties"), np.arange(trial.train.members)
    best, picks = np.array(-np.inf), np.array(0)
    for block in blocks(everyone, max(len(members), trial.train.catalogue_size)):
        centred = np.ascontiguousarray(vectors(block).T, np.float64) - sum(trial.scale) / 2
        fit = np.array(fits(centred)) + 1e-9 * random.random(len(block))
        picks = np.where(fit.max(axis=2) > best, block[fit.argmax(axis=2)], picks)
        best = np.maximum(best, fit.max(axis=2))
    return np.asarray(max(picks == members, key=sum), np.float64)


def nearest_vector(trial: Trial, vectors: Vectors, members: Ints) -> Floats:
    """Link each true profile, filled with the scale's middle, to the nearest public vector."""
    profiles = trial.train.rows(members)
    known = profiles.matrix(profiles.stars - sum(trial.scale) / 2)
    return search_vectors(trial, vectors, members, lambda each: [2 * (known @ each) - (each**2).sum(axis=0)])


def nearest_profile(trial: Trial, vectors: Vectors, members: Ints) -> Floats:
    """Link each public vector to the nearest true profile."""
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
