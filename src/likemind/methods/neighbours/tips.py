"""Which of a member's likes each of their aliases carries, and what others' tips add up to.

1. A like is disclosed by one alias only, ever, so the aliases of a member have nothing in common.
2. A tip stays with its alias. Drawing tips again would reveal a whole profile a few at a time.
3. A member never tells more than their lifetime allowance.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles, liking
from likemind.methods.neighbours.settings import NeighboursSettings

UNDISCLOSED = -1
RETIRED = -2
"""Disclosed once, and carried by no alias now."""


def deal_tips(
    likes: Profiles,
    carriers: Ints,
    allowance: Ints,
    settings: NeighboursSettings,
    random: np.random.Generator,
    renewed: Iterable[int] = (),
) -> Ints:
    """Fill the aliases' free places evenly with undisclosed likes, the best loved first.

    `carriers` holds, for each like, the number of its alias, `UNDISCLOSED` or `RETIRED`; so does the result.
    `allowance` is how many more likes each member may tell. An alias in `renewed` has a new hash function.
    It starts afresh if the member can refill it, and otherwise keeps its tips, which link it to its past.
    """
    members, aliases = likes.members, settings.alias_count
    carriers = np.where(carriers < aliases, carriers, RETIRED)
    undisclosed = np.flatnonzero(carriers == UNDISCLOSED)
    spare = np.minimum(np.bincount(likes.owners[undisclosed], minlength=members), allowance)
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

    undisclosed = undisclosed[
        np.lexsort((random.random(len(undisclosed)), -likes.stars[undisclosed], likes.owners[undisclosed]))
    ]
    first_undisclosed = np.searchsorted(likes.owners[undisclosed], dealers)
    nth_dealt = np.arange(len(dealers)) - np.searchsorted(dealers, dealers)
    carriers[undisclosed[first_undisclosed + nth_dealt]] = turns[dealers, place % aliases]
    return carriers


def tips_by_alias(likes: Profiles, carriers: Ints, settings: NeighboursSettings) -> Profiles:
    """A row for each alias: those of member `m` start at row `m * settings.alias_count`."""
    disclosed, aliases = carriers >= 0, settings.alias_count
    rows = likes.owners[disclosed] * aliases + carriers[disclosed]
    return Profiles.from_ratings(
        rows, likes.items[disclosed], np.ones(len(rows)), likes.members * aliases, likes.catalogue_size
    )


# An alias with many tips says less about each. The power was chosen on validation splits.
_DISCOUNT = 0.3


@dataclass(frozen=True, eq=False)
class NearestAliases:
    """Pairs of a reader and an alias, by reader and then nearest first."""

    readers: Ints
    aliases: Ints
    agreements: Ints
    """The number of hash functions on which the two agree."""
    weights: Floats

    @classmethod
    def among(
        cls, readers: Ints, aliases: Ints, own: Profiles, tips: Profiles, settings: NeighboursSettings
    ) -> Self:
        """Merge the (reader, alias) pairs of all tables. Readers are rows of `own`, and aliases of `tips`."""
        span = max(tips.members, 1)
        pairs, agreements = np.unique(readers.astype(np.int64) * span + aliases, return_counts=True)
        readers, aliases = np.divmod(pairs, span)
        by_overlap = settings.similarity == "overlap"
        weights = _overlaps(readers, own, tips.rows(aliases)) if by_overlap else agreements.astype(np.float64)
        order = np.lexsort((-weights, readers))
        if settings.neighbours is not None:
            order = order[np.arange(len(order)) - np.searchsorted(readers, readers) < settings.neighbours]
        return cls(readers[order], aliases[order], agreements[order], weights[order])


def attractiveness(neighbours: NearestAliases, tips: Profiles, readers: int) -> Floats:
    """Readers by items: the summed weights of the aliases that tip an item."""
    heard, size = tips.rows(neighbours.aliases), tips.catalogue_size
    cells = neighbours.readers[heard.owners] * size + heard.items
    scores = np.bincount(cells, neighbours.weights[heard.owners], readers * size)
    return np.asarray(scores, np.float64).reshape(readers, size)


def _overlaps(readers: Ints, own: Profiles, heard: Profiles) -> Floats:
    """The squared cosine between each reader's ratings and the row of tips beside it, discounted."""
    liked = np.zeros((own.members, own.catalogue_size))
    liked[own.owners, own.items] = liking(own.stars)
    shared = np.bincount(heard.owners, liked[readers[heard.owners], heard.items], heard.members)
    lengths = (liked**2).sum(axis=1)[readers] * np.diff(heard.starts) ** (1 + _DISCOUNT)
    return np.asarray(shared**2 / np.maximum(lengths, 1e-9))
