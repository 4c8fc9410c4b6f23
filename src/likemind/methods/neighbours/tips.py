"""Which of a member's likes each of their aliases carries.

1. A like is told by one alias only, ever, so the aliases of a member have nothing in common.
2. A tip stays with its alias. Drawing tips again would reveal a whole profile a few at a time.
3. A member never tells more than their lifetime allowance.
"""

from collections.abc import Iterable

import numpy as np

from likemind.maths.profiles import Ints, Profiles
from likemind.methods.neighbours.settings import Settings

UNTOLD = -1
RETIRED = -2
"""Told once, and carried by no alias now."""
LIKED_STARS = 4 - 1e-9  # the margin keeps 8 of 10 a like after its conversion to stars


def likes_of(profiles: Profiles) -> Profiles:
    return profiles.where(profiles.stars >= LIKED_STARS)


def deal_tips(
    likes: Profiles,
    carriers: Ints,
    allowance: Ints,
    settings: Settings,
    random: np.random.Generator,
    renewed: Iterable[int] = (),
) -> Ints:
    """Fill the aliases' free places evenly with untold likes, the best loved first.

    `carriers` holds, for each like, the number of its alias, `UNTOLD` or `RETIRED`; so does the result.
    `allowance` is how many more likes each member may tell. An alias in `renewed` has a new hash function.
    It starts afresh if the member can refill it, and otherwise keeps its tips, which link it to its past.
    """
    members, aliases = likes.members, settings.alias_count
    carriers = np.where(carriers < aliases, carriers, RETIRED)
    untold = np.flatnonzero(carriers == UNTOLD)
    spare = np.minimum(np.bincount(likes.owners[untold], minlength=members), allowance)
    carried = carriers >= 0
    counts = np.bincount((likes.owners * aliases + carriers)[carried], minlength=members * aliases)
    held = counts.reshape(members, aliases)
    # After an amendment, an alias may hold more tips than it is allowed.
    for alias in sorted({*renewed, *np.flatnonzero((held > settings.tips).any(axis=0)).tolist()}):
        afresh = spare >= aliases * settings.tips - held.sum(axis=1) + held[:, alias]
        afresh |= held[:, alias] > settings.tips
        carriers[(carriers == alias) & afresh[likes.owners]] = RETIRED
        held[afresh, alias] = 0

    turns = np.argsort(random.random((members, aliases)), axis=1)
    places = np.arange(settings.tips)[:, np.newaxis]
    free = (places >= np.take_along_axis(held, turns, axis=1)[:, np.newaxis]).reshape(members, -1)
    filled = free & (np.cumsum(free, axis=1, dtype=np.int32) <= spare[:, np.newaxis])
    dealers, place = np.nonzero(filled)

    untold = untold[np.lexsort((random.random(len(untold)), -likes.stars[untold], likes.owners[untold]))]
    first_untold = np.searchsorted(likes.owners[untold], dealers)
    nth_dealt = np.arange(len(dealers)) - np.searchsorted(dealers, dealers)
    carriers[untold[first_untold + nth_dealt]] = turns[dealers, place % aliases]
    return carriers


def tips_by_alias(likes: Profiles, carriers: Ints, settings: Settings) -> Profiles:
    """A row for each alias: those of member `m` start at row `m * settings.alias_count`."""
    told, aliases = carriers >= 0, settings.alias_count
    rows = likes.owners[told] * aliases + carriers[told]
    return Profiles.from_ratings(
        rows, likes.items[told], np.ones(len(rows)), likes.members * aliases, likes.catalogue_size
    )
