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

# Ratings count towards picks from the first, and are given as reasons from the second.
_FAVOURABLE, LIKED = 3.0, 3.5
_LIKING = np.array([2.0, 3.0, 4.0]), np.array([0.2, 0.5, 1.0])
_TASTE_DIMENSIONS = 16
_STAR_DIMENSIONS = 32
_FADING = np.arange(1, 1 + _STAR_DIMENSIONS, dtype=np.float32) ** -0.5
# Prior deviations, beside a rating's own, of a member's bias and of their regard for means, fame and tastes.
_BIAS, _REGARD, _FAME, _TASTES = 0.5, 0.45, 0.2, 0.7


def liking(stars: Floats) -> Floats:
    """How much each rating says about what its member would choose, from 0 to 1."""
    return np.asarray(np.interp(stars, *_LIKING))


class Census(msgspec.Struct, frozen=True):
    """What the host needs to plan the next round."""

    rates: bytes = b""
    """The likely share of members who rated each item, as 32-bit floats."""
    blur: float = 1.0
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
        rows, vectors = none.astype(np.int32), none.reshape(0, 0)
        return cls(lowest, middle, none, none, rows, vectors, none, none, Census())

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

    @cached_property
    def knows_stars(self) -> bool:
        """False while every mean is the same guess, as after a round of counts alone."""
        return bool(self.size and np.ptp(self.means) > 1e-3)

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def taste_basis(self) -> Floats | None:
        """Positions by dimensions. The first dimension is left out, since it says only what is popular."""
        if self.dimensions < 3:
            return None
        return self._by_position(self.vectors[:, 1 : 1 + _TASTE_DIMENSIONS] * np.sqrt(self.voices)[:, None])

    def is_personal(self, profiles: Profiles) -> NDArray[np.bool_]:
        """For each member, whether their scores follow from their ratings, and not from popularity alone."""
        return _has_likes(profiles, self._weights(profiles))

    def scores(self, profiles: Profiles) -> Floats:
        """Members by `profiles.catalogue_size`; higher is better. Rated items are not taken out."""
        if self.is_empty:
            return np.full((profiles.members, profiles.catalogue_size), UNKNOWN, np.float32)
        weights, rows = self._weights(profiles), np.maximum(self._rows_of(profiles.items), 0)
        by_row = Profiles(profiles.starts, rows, profiles.stars, len(self.vectors))
        scores = by_row.times(weights, self.vectors) @ self.vectors.T
        scores *= self.gains
        if not (personal := _has_likes(profiles, weights)).all():
            scores[~personal] = self.popularity[self._placed]
        return self._spread_out(scores, profiles.catalogue_size)

    def stars(self, profiles: Profiles, owners: Ints, items: Ints) -> Floats:
        """The stars that member `owners[k]` would give to `items[k]`, by a regression on their ratings."""
        needed = np.zeros(profiles.catalogue_size, np.bool_)
        needed[items] = needed[profiles.items] = True
        places = np.cumsum(needed) - 1
        means, features = self._star_features(np.flatnonzero(needed))
        rated, wanted = places[profiles.items], places[items]
        residuals, ridge = profiles.stars - means[rated], np.eye(features.shape[1])
        order = np.argsort(owners, kind="stable")
        members, firsts = np.unique(owners[order], return_index=True)
        stars = means[wanted]
        for member, asked in zip(members, np.split(order, firsts[1:]), strict=False):
            own = slice(profiles.starts[member], profiles.starts[member + 1])
            known = features[rated[own]]
            fitted = np.linalg.solve(known.T @ known + ridge, residuals[own] @ known)
            stars[asked] += features[wanted[asked]] @ fitted
        return np.asarray(np.clip(stars, self.lowest, TOP_STARS))

    def similar(self, item: int, catalogue_size: int | None = None) -> Floats | None:
        """How like `item` each position is, or None if the model cannot tell."""
        if not self.dimensions or item >= self.size or self.rows[item] < 0:
            return None
        lengths = np.sqrt(np.vecdot(self.vectors, self.vectors))
        # Padding the lengths keeps items with few ratings from matching by chance.
        cosines = self.vectors @ self.vectors[self.rows[item]] / (lengths + 0.25 * lengths.max() + 1e-12)
        cosines /= max(lengths[self.rows[item]], 1e-12)
        return np.asarray(self._spread_out(cosines[np.newaxis], catalogue_size or self.size)[0])

    def directions(self, items: Ints) -> Floats:
        """Each item's place in taste, as a vector of length 1, or 0 if it has none. At least two wide."""
        if self.taste_basis is None:
            return np.zeros((len(items), 2), np.float32)
        vectors = self.taste_basis.take(items, axis=0, mode="clip") * (items < self.size)[:, np.newaxis]
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def reasons(self, profile: Profiles, items: Ints, most: int = 3) -> list[list[int]]:
        """For each of `items`, the items that one member liked which add most to its score."""
        weights, rows = self._weights(profile), self._rows_of(items)
        counted = (weights > 0) & (profile.stars >= min(LIKED, profile.stars.max(initial=0)))
        if not counted.any():
            return [[] for _ in items]
        liked, weights = profile.items[counted], weights[counted].astype(np.float32)
        pulls = self.vectors[rows] @ self.vectors[self.rows[liked]].T * weights
        pulls[(rows[:, np.newaxis] < 0) | (items[:, np.newaxis] == liked)] = 0
        best = np.argsort(-pulls, axis=1)[:, :most]
        strengths = np.take_along_axis(pulls, best, axis=1).tolist()
        return [
            [item for item, pull in zip(reasons, own, strict=True) if pull > max(0, own[0] / 4)]
            for reasons, own in zip(liked[best].tolist(), strengths, strict=True)
        ]

    @cached_property
    def _placed(self) -> Ints:
        return np.flatnonzero(self.rows >= 0)

    @cached_property
    def _padded(self) -> tuple[Ints, Floats]:
        """Each position's row and voice, and a last entry that stands for all later positions."""
        voices = self._by_position(self.voices * (self.dimensions > 0))
        return np.append(self.rows, -1).astype(np.intp), np.append(voices, np.float32(0))

    def _rows_of(self, items: Ints) -> Ints:
        return self._padded[0].take(items, mode="clip")

    def _weights(self, profiles: Profiles) -> Floats:
        """A dislike must not draw in more of the same."""
        voices = self._padded[1].take(profiles.items, mode="clip")
        return np.asarray(liking(profiles.stars) * voices * (profiles.stars >= _FAVOURABLE))

    def _spread_out(self, by_row: Floats, catalogue_size: int) -> Floats:
        """Scores with a column for each row, as scores with a column for each position."""
        padded = np.empty((len(by_row), 1 + len(self.vectors)), np.float32)
        padded[:, -1] = UNKNOWN
        np.maximum(by_row, UNKNOWN / 2, out=padded[:, :-1])
        if catalogue_size == self.size:
            return padded.take(self._padded[0][:-1], axis=1)
        return padded.take(self._rows_of(np.arange(catalogue_size)), axis=1)

    def _by_position(self, by_row: Floats) -> Floats:
        result = np.zeros((self.size, *by_row.shape[1:]), np.float32)
        result[self._placed] = by_row
        return result

    @cached_property
    def _star_tastes(self) -> Floats:
        """For each row, its leading dimensions, at nearly one length unless few have rated it."""
        tastes = self.vectors[:, :_STAR_DIMENSIONS] * _FADING[: self.dimensions]
        lengths = np.sqrt(np.vecdot(tastes, tastes))[:, np.newaxis]
        return np.asarray(tastes * (_TASTES / (lengths + 0.3 * lengths.sum() / max(len(lengths), 1) + 1e-12)))

    def _star_features(self, items: Ints) -> tuple[Floats, Floats]:
        """Each item's mean, and what may set a member's rating apart from it, scaled by prior deviations."""
        known, rows = items < self.size, self._rows_of(items)
        means, features = np.full(len(items), self.average), np.zeros((len(items), 3 + _STAR_DIMENSIONS))
        means[known] = self.means[items[known]]
        features[:, 0] = _BIAS
        features[:, 1] = _REGARD * (means - self.average)
        features[known, 2] = self.popularity[items[known]]
        features[:, 2] = _FAME * np.log((features[:, 2] + 0.01) / 0.05)
        features[rows >= 0, 3 : 3 + self.dimensions] = self._star_tastes[rows[rows >= 0]]
        return means, features


def _has_likes(profiles: Profiles, weights: Floats) -> NDArray[np.bool_]:
    likes = weights.nonzero()[0].searchsorted(profiles.starts)
    return likes[1:] > likes[:-1]
