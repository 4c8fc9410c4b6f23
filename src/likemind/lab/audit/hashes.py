"""Attacks on the hash bits that a bucket number or a record's key shows."""

import numpy as np

from likemind.lab.audit.finding import Finding, one_rating_each, picked_rightly, victims
from likemind.lab.measure import likes
from likemind.lab.simulation import Hashing, blocks
from likemind.lab.trial import Trial
from likemind.maths.metrics import hits, is_rated
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items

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
    liked = likes(trial.train.rows(members))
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
