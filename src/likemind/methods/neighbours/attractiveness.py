"""From the aliases that lookups met to a score for each item (the first paper's equation 2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Pairs of a reader and an alias, by reader and then nearest first."""

    readers: Ints
    aliases: Ints
    agreements: Ints
    """The number of hash functions on which the two agree."""

    @classmethod
    def among(cls, readers: Ints, aliases: Ints, most: int | None) -> Self:
        """Merge the (reader, alias) pairs of all tables, keeping the `most` nearest for each reader."""
        span = int(aliases.max(initial=0)) + 1
        pairs, agreements = np.unique(readers.astype(np.int64) * span + aliases, return_counts=True)
        readers, aliases = np.divmod(pairs, span)
        order = np.lexsort((-agreements, readers))
        if most is not None:
            order = order[np.arange(len(order)) - np.searchsorted(readers, readers) < most]
        return cls(readers[order], aliases[order], agreements[order])


def attractiveness(neighbours: Neighbours, tips: Profiles, readers: int) -> Floats:
    """Readers by items: the summed agreements of the aliases that tip an item. Rows of `tips` are aliases."""
    heard, size = tips.rows(neighbours.aliases), tips.catalogue_size
    cells = neighbours.readers[heard.owners] * size + heard.items
    scores = np.bincount(cells, neighbours.agreements[heard.owners], readers * size)
    return np.asarray(scores, np.float64).reshape(readers, size)
