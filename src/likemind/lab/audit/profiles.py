"""Attacks that rebuild or link profiles from what is public: vectors, records and hash bits."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from likemind.lab.audit.results import (
    Finding,
    one_rating_each,
    picked_rightly,
    read_by_chance,
    read_rightly,
    victims,
)
from likemind.lab.metrics import hits, is_rated
from likemind.maths.profiles import Floats, Ints, Profiles, likes_of
from likemind.maths.ranking import top_items
from likemind.methods.simulation import Hashing, Records, Trial, blocks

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


KNOWN_LIKES = 8
_SEEMS_LIKED = 0.2
"""A cell seems liked from this share of the vector's largest departure from the middle."""
_ATTACK = f"{KNOWN_LIKES} known likes"


def link_records(trial: Trial, records: Records) -> list[Finding]:
    """Pick the record that shows the most, and the rarest, of the known likes; among equals, the shortest."""
    members, known = _known_likes(trial)
    shown = records.shown
    if not len(members) or not len(shown.items):
        return []
    sizes = np.diff(shown.starts)
    rarity = np.log1p(shown.members / np.maximum(1, np.bincount(shown.items, minlength=shown.catalogue_size)))
    by_item = shown.matrix(rarity[shown.items]).T.tocsr()
    preference = -1e-6 * (sizes + trial.random("ties").random(shown.members))
    wanted = known.matrix(np.ones(len(known.items)))
    picks = np.concatenate(
        [
            ((wanted[rows] @ by_item).toarray() + preference).argmax(axis=1)
            for rows in blocks(np.arange(len(members)), shown.members)
        ]
    )
    found, picked = records.owners[picks] == members, shown.rows(picks)
    news = ~is_rated(known, picked.owners, picked.items)
    news &= is_rated(likes_of(trial.train), members[picked.owners], picked.items)
    learnt = found * np.bincount(picked.owners, news, len(members))
    # By chance, the attacker picks any one record.
    aliases = np.bincount(records.owners, minlength=trial.train.members)[members] / shown.members
    items = np.bincount(records.owners, sizes, trial.train.members)[members] / shown.members
    return [
        *Finding.of(_ATTACK, "members whose alias is found", found, aliases),
        *Finding.of(_ATTACK, "further likes learnt from it", learnt, items, is_share=False),
    ]


def link_vectors(trial: Trial, vectors: Vectors) -> list[Finding]:
    """Pick the member whose public vector fits the known likes, by the best of three kinds of fit."""
    members, known = _known_likes(trial)
    if not len(members):
        return []
    wanted = known.matrix(np.ones(len(known.items)))

    def fits(centred: Floats) -> list[Floats]:
        height, lengths = wanted @ centred, np.linalg.norm(centred, axis=0) + 1e-9
        shown = wanted @ (centred > _SEEMS_LIKED * np.abs(centred).max(axis=0)).astype(np.float64)
        return [height, height / lengths, shown + 1 / (1 + lengths)]

    found = search_vectors(trial, vectors, members, fits)
    return Finding.of(_ATTACK, "members found by their likes", found, 1 / trial.train.members)


def _known_likes(trial: Trial) -> tuple[Ints, Profiles]:
    """Victims who have more likes than are known, and a row of known likes for each."""
    liked = likes_of(trial.train)
    members = victims(trial, np.diff(liked.starts) > KNOWN_LIKES)
    liked = liked.rows(members)
    shuffled = np.lexsort((trial.random("known likes").random(len(liked.items)), liked.owners))
    known = np.zeros(len(liked.items), np.bool_)
    known[shuffled[np.arange(len(shuffled)) - liked.starts[liked.owners] < KNOWN_LIKES]] = True
    return members, liked.where(known)


_GUESSES = 10
_EARLIER_SHARE = 0.8
_RIDGE = 30
# How far the attacker trusts the regression and the hyperplanes. Neither at all is the chance level.
_BLENDS = [(learnt, planes) for learnt in (0, 0.3, 1) for planes in (0, 0.1, 0.3, 1)]


def rebuild_profiles(trial: Trial, hashing: Hashing) -> list[Finding]:
    """Guess a member's likes from their bits, given the hyperplanes and other members' ratings."""
    members = trial.random("rebuilding").permutation(victims(trial))
    if len(members) < 3:
        return []
    signs = 2.0 * hashing.bits(trial.train.rows(members)) - 1
    liked = likes_of(trial.train.rows(members))
    learning, tuning, attacked = np.array_split(np.arange(len(members)), 3)

    known = liked.rows(learning)
    known_likes = known.matrix(np.ones(len(known.items)))
    popularity = known_likes.sum(axis=0) / len(learning)
    signs -= signs[learning].mean(axis=0)
    seen = signs[learning]
    slopes = np.linalg.solve(seen.T @ seen + _RIDGE * np.eye(seen.shape[1]), (known_likes.T @ seen).T)
    pushes = hashing.directions * popularity
    pushes /= max(float(np.linalg.norm(hashing.directions, axis=0).max()), 1e-12)

    def precision(rows: Ints, blend: tuple[float, float]) -> Floats:
        weights = blend[0] * slopes + blend[1] * pushes
        guesses = [
            top_items(scores, _GUESSES)
            for block in blocks(rows, len(popularity))
            for scores in popularity + signs[block] @ weights
        ]
        return np.asarray(hits(np.array(guesses), liked.rows(rows)).mean(axis=1))

    best = max(_BLENDS, key=lambda blend: float(precision(tuning, blend).mean()))
    measure = f"of {_GUESSES} guessed likes, those right"
    return Finding.of("hash bits", measure, precision(attacked, best), precision(attacked, (0, 0)))


def follow_history(trial: Trial, hashing: Hashing) -> list[Finding]:
    members, train = victims(trial), trial.train
    earlier = train.where(trial.random("earlier").random(len(train.items)) < _EARLIER_SHARE)
    before, after = 2.0 * hashing.bits(earlier) - 1, 2.0 * hashing.bits(train) - 1
    linked = [picked_rightly(after[block] @ before.T, block) for block in blocks(members, train.members)]
    return [
        *Finding.of("bucket history", "new names linked to old", np.concatenate(linked), 1 / train.members),
        *Finding.of("bucket history", "a new rating told from a decoy", _tell(trial, hashing, members), 0.5),
    ]


def _tell(trial: Trial, hashing: Hashing, members: Ints) -> Floats:
    """An attacker who knows all but the newest rating hashes both candidates. Equal bits leave a guess."""
    train, profiles = trial.train, trial.train.rows(members)
    newest = one_rating_each(trial, members) - train.starts[members] + profiles.starts[:-1]
    decoys = trial.random("decoys").choice(train.items, len(members))
    usable = ~is_rated(train, members, decoys)
    items = profiles.items.copy()
    items[newest[usable]] = decoys[usable]
    otherwise = Profiles.from_ratings(
        profiles.owners, items, profiles.stars, len(members), train.catalogue_size
    )
    differs = (hashing.bits(profiles) != hashing.bits(otherwise)).any(axis=1)
    return np.where(differs, 1.0, 0.5)[usable]
