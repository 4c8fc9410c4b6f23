"""Ratings as a sparse matrix of members by catalogue positions. A node is a matrix with one row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


LIKED = 4.0
"""The fewest stars of a like: what is given as a tip, and what an evaluation counts as relevant."""
NEARLY_LIKED = LIKED - 0.5
"""Enough to be named as the reason for a pick."""
LIKING = np.array([2.0, 3.0, LIKED]), np.array([0.2, 0.5, 1.0])


@dataclass(frozen=True, eq=False)
class Profiles:
    """Compressed rows: member `m` owns the ratings `starts[m]:starts[m + 1]`, in order of item.

    Stars are on a scale to 5. Zero stars is a rating, which a SciPy matrix would not keep apart from none.
    """

    starts: Ints
    items: Ints
    stars: Floats
    catalogue_size: int

    @classmethod
    def from_ratings(
        cls, owners: ArrayLike, items: ArrayLike, stars: ArrayLike, members: int, catalogue_size: int
    ) -> Self:
        """Each (owner, item) pair must appear once."""
        rows, columns = np.asarray(owners, np.int64), np.asarray(items, np.int32)
        order = np.argsort(rows * catalogue_size + columns, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=members))])
        return cls(starts, columns[order], np.asarray(stars, np.float64)[order], catalogue_size)

    @classmethod
    def single(cls, items: Sequence[int] | Ints, stars: ArrayLike, catalogue_size: int) -> Self:
        columns = np.asarray(items, np.int32)
        order, starts = columns.argsort(kind="stable"), np.array([0, len(columns)])
        return cls(starts, columns[order], np.asarray(stars, np.float64)[order], catalogue_size)

    @property
    def members(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def owners(self) -> Ints:
        """The member of each rating."""
        return np.repeat(np.arange(self.members), np.diff(self.starts))

    @cached_property
    def repeats(self) -> Ints:
        """The ratings that follow another of the same item by the same member. Only the encoder takes any."""
        same = np.flatnonzero(self.items[1:] == self.items[:-1])
        return np.asarray(same[self.owners[same] == self.owners[same + 1]] + 1)

    def rows(self, members: ArrayLike) -> Self:
        """The given members, in the given order."""
        chosen = np.asarray(members, np.int64)
        lengths = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        ratings = np.repeat(self.starts[chosen] - starts[:-1], lengths) + np.arange(starts[-1])
        return type(self)(starts, self.items[ratings], self.stars[ratings], self.catalogue_size)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """The same members with only the ratings marked in `kept`."""
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        return type(self)(starts, self.items[kept], self.stars[kept], self.catalogue_size)

    def places_of(self, part: Profiles) -> Ints:
        """Where each rating of `part` stands among these, which must hold them all."""
        width = max(self.catalogue_size, part.catalogue_size)
        return np.searchsorted(self.owners * width + self.items, part.owners * width + part.items)

    def matrix(self, values: Floats) -> csr_array[Any]:
        """A SciPy matrix that holds one of `values` in the place of each rating."""
        from scipy.sparse import csr_array

        return csr_array((values, self.items, self.starts), shape=(self.members, self.catalogue_size))

    def times(self, values: Floats, by_item: Floats, rows: Ints | None = None) -> Floats:
        """`matrix(values) @ by_item`. `rows` gives each rating's row of `by_item`, if not its item."""
        values, rows = values.astype(by_item.dtype, copy=False), self.items if rows is None else rows
        # One member skips SciPy, whose import takes longer than a command.
        if self.members == 1:
            return np.asarray(values.dot(by_item.take(rows, axis=0)))[np.newaxis]
        return np.asarray(Profiles(self.starts, rows, self.stars, len(by_item)).matrix(values) @ by_item)

    def lacking(self, values: Floats) -> list[int]:
        """The members whose `values` are all 0."""
        if self.members == 1:
            return [] if np.count_nonzero(values) else [0]
        counts = np.diff(values.nonzero()[0].searchsorted(self.starts))
        return list(np.flatnonzero(counts == 0).tolist())


def likes_of(profiles: Profiles) -> Profiles:
    # The margin keeps 8 of 10 a like after its conversion to stars.
    return profiles.where(profiles.stars >= LIKED - 1e-9)


def liking(stars: Floats) -> Floats:
    """How much each rating says about what its member would choose, from 0 to 1."""
    return np.asarray(np.interp(stars, *LIKING))
