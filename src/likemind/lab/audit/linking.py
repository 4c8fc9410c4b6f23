"""Someone who knows a few of a member's likes looks for that member among what was published."""

import numpy as np

from likemind.lab.audit.finding import Finding, victims
from likemind.lab.audit.profiles import Vectors, search_vectors
from likemind.lab.measure import likes
from likemind.lab.simulation import Records, blocks
from likemind.lab.trial import Trial
from likemind.maths.metrics import is_rated
from likemind.maths.profiles import Floats, Ints, Profiles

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
    news &= is_rated(likes(trial.train), members[picked.owners], picked.items)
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
    liked = likes(trial.train)
    members = victims(trial, np.diff(liked.starts) > KNOWN_LIKES)
    liked = liked.rows(members)
    shuffled = np.lexsort((trial.random("known likes").random(len(liked.items)), liked.owners))
    known = np.zeros(len(liked.items), np.bool_)
    known[shuffled[np.arange(len(shuffled)) - liked.starts[liked.owners] < KNOWN_LIKES]] = True
    return members, liked.where(known)
