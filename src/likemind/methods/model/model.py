"""The public model, and everything that a device works out from it and its own ratings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind.maths.profiles import Floats, Ints, Profiles

TOP_STARS = 5.0
UNKNOWN = -1.0
"""The score of an item that nobody is known to have rated. It is below every other."""

_FAVOURABLE = 3.0
_LIKING = np.array([2.0, 3.0, 4.0]), np.array([0.2, 0.5, 1.0])
_TASTE_DIMENSIONS = 16
_STAR_DIMENSIONS = 24
# Prior deviations, beside a rating's own, of a member's bias, their regard for the mean, and their tastes.
_BIAS, _REGARD, _TASTES, _SOFT, _FAME = 0.5, 0.45, 0.7, 0.3, 0.2


def liking(stars: Floats) -> Floats:
    """How much each rating says about what its member would choose, from 0 to 1."""
    return np.asarray(np.interp(stars, *_LIKING))


class Census(msgspec.Struct, frozen=True):
    """What the host needs to plan the next round."""

    rates: bytes = b""
    """The likely share of members who rated each item, as 32-bit floats."""
    blur: float = 1e6
    """The noise in those shares."""
    members: int = 0
    """The largest batch that has spent in earnest."""
    items: int = 0
    """Positions from here on have never been counted."""


_Stored = tuple[float, float, list[tuple[str, list[int], memoryview]], Census]


@dataclass(frozen=True, eq=False)
class Model:
    """Only the items that someone is known to have rated are placed: they have a row of `vectors`."""

    lowest: float
    average: float
    popularity: Floats
    """For each position, the share of members who like it, or 0 where that is lost in the noise."""
    means: Floats
    rows: Ints
    """For each position, its row, or −1."""
    vectors: Floats
    voices: Floats
    """For each row, how much a like of it counts."""
    gains: Floats
    """For each row, a factor on its score."""
    census: Census

    @classmethod
    def empty(cls, lowest: float = 1.0) -> Self:
        none, middle = np.zeros(0, np.float32), (lowest + TOP_STARS) / 2
        return cls(
            lowest, middle, none, none, none.astype(np.int32), none.reshape(0, 0), none, none, Census()
        )

    def to_bytes(self) -> bytes:
        arrays = self.popularity, self.means, self.rows, self.vectors, self.voices, self.gains
        packed = [(array.dtype.str, array.shape, array.tobytes()) for array in arrays]
        return msgspec.msgpack.encode((self.lowest, self.average, packed, self.census))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what this device wrote."""
        lowest, average, packed, census = msgspec.msgpack.decode(data, type=_Stored)
        # An array that starts at an odd address would be multiplied without BLAS.
        popularity, means, rows, vectors, voices, gains = (
            np.require(np.frombuffer(raw, kind).reshape(shape), requirements="A")
            for kind, shape, raw in packed
        )
        return cls(lowest, average, popularity, means, rows, vectors, voices, gains, census)

    @property
    def size(self) -> int:
        """The catalogue's size when the model was built. Later items are not placed."""
        return len(self.rows)

    @property
    def is_empty(self) -> bool:
        return not len(self.vectors)

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def taste_basis(self) -> Floats | None:
        """Positions by dimensions. The first dimension is left out, since it says only what is popular."""
        if self.dimensions < 2:
            return None
        return self._by_position(self.vectors[:, 1 : 1 + _TASTE_DIMENSIONS] * np.sqrt(self.voices)[:, None])

    def is_personal(self, profiles: Profiles) -> NDArray[np.bool_]:
        """For each member, whether their scores follow from their ratings, and not from popularity alone."""
        return np.diff(self._voiced(profiles)[0].starts) > 0

    def scores(self, profiles: Profiles) -> Floats:
        """Members by `profiles.catalogue_size`; higher is better. Rated items are not taken out."""
        voiced, weights = self._voiced(profiles)
        placed = voiced.times(weights, self.vectors) @ self.vectors.T
        placed *= self.gains
        placed[voiced.starts[1:] == voiced.starts[:-1]] = self.popularity[self._placed]
        return self._spread_out(placed, profiles.catalogue_size)

    def stars(self, profiles: Profiles, owners: Ints, items: Ints) -> Floats:
        """The stars that member `owners[k]` would give to `items[k]`, by a regression on their ratings."""
        order = np.argsort(owners, kind="stable")
        members, firsts = np.unique(owners[order], return_index=True)
        stars, ridge = np.zeros(len(items)), None
        for member, asked in zip(members, np.split(order, firsts[1:]), strict=False):
            own = slice(profiles.starts[member], profiles.starts[member + 1])
            means, features = self._star_features(np.concatenate([profiles.items[own], items[asked]]))
            rated = own.stop - own.start
            known = features[:rated]
            ridge = np.eye(features.shape[1]) if ridge is None else ridge
            fitted = np.linalg.solve(known.T @ known + ridge, (profiles.stars[own] - means[:rated]) @ known)
            stars[asked] = means[rated:] + features[rated:] @ fitted
        return np.clip(stars, self.lowest, TOP_STARS)

    def similar(self, item: int, catalogue_size: int | None = None) -> Floats | None:
        """How like `item` each position is, or None if the model cannot tell."""
        if not self.dimensions or item >= self.size or self.rows[item] < 0:
            return None
        lengths = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        # Padding the lengths keeps items with few ratings from matching by chance.
        cosines = self.vectors @ self.vectors[self.rows[item]] / (lengths + 0.25 * lengths.max() + 1e-12)
        return self._spread_out(
            cosines[np.newaxis] / max(lengths[self.rows[item]], 1e-12), catalogue_size or self.size
        )[0]

    def directions(self, items: Ints) -> Floats:
        """Each item's place in taste, as a vector of length 1, or 0 if it has none."""
        if self.taste_basis is None:
            return np.zeros((len(items), 2), np.float32)
        vectors = self.taste_basis[np.minimum(items, self.size - 1)] * (items < self.size)[:, np.newaxis]
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def reasons(self, profile: Profiles, items: Ints, most: int = 3) -> list[list[int]]:
        """For each of `items`, the items that one member liked which add most to its score."""
        voiced, weights = self._voiced(profile)
        rows = self._rows_of(items)
        if not len(weights):
            return [[] for _ in items]
        pulls = self.vectors[rows] @ self.vectors[voiced.items].T * (weights * (voiced.stars >= _FAVOURABLE))
        pulls[(rows[:, None] < 0) | (rows[:, None] == voiced.items)] = 0
        best = np.argsort(-pulls, axis=1)[:, :most]
        strengths = np.take_along_axis(pulls, best, axis=1).tolist()
        return [
            [item for item, pull in zip(liked, own, strict=True) if pull > max(0, own[0] / 4)]
            for liked, own in zip(self._placed[voiced.items[best]].tolist(), strengths, strict=True)
        ]

    @cached_property
    def _placed(self) -> Ints:
        return np.flatnonzero(self.rows >= 0)

    def _rows_of(self, items: Ints) -> Ints:
        if self.size and items.max(initial=0) < self.size:
            return self.rows[items]
        return np.append(self.rows, -1)[np.minimum(items, self.size)]

    def _spread_out(self, by_row: Floats, catalogue_size: int) -> Floats:
        """Scores with a column for each row, as scores with a column for each position."""
        scores = np.full((len(by_row), max(self.size, catalogue_size)), UNKNOWN, np.float32)
        scores[:, self._placed] = np.maximum(by_row, UNKNOWN / 2)
        return scores[:, :catalogue_size]

    def _by_position(self, by_row: Floats, otherwise: float = 0) -> Floats:
        result = np.full((self.size, *by_row.shape[1:]), otherwise, np.float32)
        result[self._placed] = by_row
        return result

    def _voiced(self, profiles: Profiles) -> tuple[Profiles, Floats]:
        """The ratings that count, by row, and their weights. Dislikes alone say too little to count."""
        rows = self._rows_of(profiles.items)
        usable = (rows >= 0) & (self.dimensions > 0)
        liked = np.bincount(profiles.owners, usable & (profiles.stars >= _FAVOURABLE), profiles.members)
        voiced = Profiles(profiles.starts, rows, profiles.stars, len(self.vectors))
        voiced = voiced.where(usable & (liked[profiles.owners] > 0))
        return voiced, liking(voiced.stars) * self.voices[voiced.items]

    def _star_features(self, items: Ints) -> tuple[Floats, Floats]:
        table = self._star_table[np.minimum(items, self.size)]
        return table[:, 0], table[:, 1:]

    @cached_property
    def _star_table(self) -> Floats:
        vectors = self.vectors[:, :_STAR_DIMENSIONS]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        tastes = (
            self._by_position(_TASTES * vectors / (lengths + _SOFT * lengths.mean() + 1e-9))
            if len(vectors)
            else np.zeros((self.size, 0))
        )
        table = np.column_stack(
            [
                self.means,
                np.full(self.size, _BIAS),
                _REGARD * (self.means - self.average),
                _FAME * np.log(self.popularity + 0.01) + 3 * _FAME,
                tastes,
            ]
        )
        last = np.zeros(table.shape[1])
        last[:2] = self.average, _BIAS
        return np.vstack([table, last])
