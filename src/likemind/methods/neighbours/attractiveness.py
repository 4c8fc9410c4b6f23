"""From the aliases that lookups met to a score for each item (the first paper's equation 2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.model.model import liking
from likemind.methods.neighbours.settings import Settings

# An alias with many tips says less about each. The power was chosen on validation splits.
_DISCOUNT = 0.3


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Pairs of a reader and an alias, by reader and then nearest first."""

    readers: Ints
    aliases: Ints
    agreements: Ints
    """The number of hash functions on which the two agree."""
    weights: Floats

    @classmethod
    def among(cls, readers: Ints, aliases: Ints, own: Profiles, tips: Profiles, settings: Settings) -> Self:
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


def attractiveness(neighbours: Neighbours, tips: Profiles, readers: int) -> Floats:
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
