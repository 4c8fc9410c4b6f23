"""The public model, and everything that a device works out from it and its own ratings."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind.catalogue.scale import TOP_STARS
from likemind.device.public_state import PublicState
from likemind.maths.profiles import LIKING, NEARLY_LIKED, Floats, Ints, Profiles
from likemind.maths.ranking import top_items

UNKNOWN = -1.0
"""The score of an item that nobody is known to have rated. It is below every other."""


class Scorer:
    """`rows` and `voices` are by position, with a last entry that stands for all later positions."""

    def __init__(self, model: Model, rows: Ints, voices: Floats, popularity_by_row: Floats) -> None:
        gains, blends = model.gains, model.blends
        own = len(gains) - blends.shape[1]
        self._rows, self._listed_rows = rows, rows[:-1]
        # Items that are not placed get the last row, with no voice.
        self._voting_rows, self._voices = rows % len(gains), voices / gains[rows]
        # One table, with the gains in it, serves both products, so that it stays in the processor's cache.
        self._vectors = model.vectors * gains[:, np.newaxis]
        self._own, self._span = self._vectors[:own].T, model.span.reshape(model.dimensions, len(blends))
        # Scores by row have a spare last column, which items that are not placed read.
        self._blends = np.pad(blends * gains[own:], [(0, 0), (0, 1)])
        self._popularity = np.append(popularity_by_row, np.float32(0))
        self._floors = np.full((1, len(gains) + 1), UNKNOWN / 2, np.float32)

    def scores(self, profiles: Profiles, votes: Floats) -> Floats:
        items, weights = profiles.items.astype(np.intp), votes.astype(np.float32)
        weights *= self._voices.take(items, mode="clip")
        tastes = profiles.times(weights, self._vectors, self._voting_rows.take(items, mode="clip"))
        by_row = np.concatenate([tastes.dot(self._own), tastes.dot(self._span).dot(self._blends)], axis=1)
        if impersonal := profiles.lacking(weights):
            by_row[impersonal] = self._popularity
        return self.spread_out(by_row, profiles.catalogue_size)

    def spread_out(self, by_row: Floats, catalogue_size: int) -> Floats:
        """Scores with a column for each row and a spare one, as scores with a column for each position."""
        np.maximum(by_row, self._floors, out=by_row)
        by_row[:, -1] = UNKNOWN
        rows = self._listed_rows
        if catalogue_size != len(rows):
            rows = self._rows.take(np.arange(catalogue_size), mode="clip")
        return by_row.take(rows, axis=1, mode="wrap")


# Ratings count towards picks from 3 stars.
_VOTING = LIKING[0][1:], LIKING[1][1:]
_NOTHING = partial(np.zeros, (0, 0), np.float32)
_TASTE_DIMENSIONS = 16
_STAR_DIMENSIONS = 32
_FADING = np.arange(1, 1 + _STAR_DIMENSIONS, dtype=np.float32) ** -0.5
_RIDGE = np.eye(3 + _STAR_DIMENSIONS)
# Prior deviations, beside a rating's own, of a member's bias and of their regard for means, fame and tastes.
_BIAS, _REGARD, _FAME, _TASTES = 0.5, 0.45, 0.2, 0.7


def _votes(stars: Floats) -> Floats:
    """As `liking`, but a dislike must not draw in more of the same."""
    votes: Floats = np.interp(stars, *_VOTING, left=0)
    return votes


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
    census: Census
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
    span: Floats = field(default_factory=_NOTHING)
    blends: Floats = field(default_factory=_NOTHING)
    """The last rows may follow from traits alone. They are then `(span @ blends).T`, which scores faster."""

    @classmethod
    def empty(cls, lowest: float = 1.0) -> Self:
        none, middle = np.zeros(0, np.float32), (lowest + TOP_STARS) / 2
        return cls(lowest, middle, Census(), none, none, none.astype(np.int32), _NOTHING(), none, none)

    def to_bytes(self) -> bytes:
        arrays = (
            self.popularity,
            self.means,
            self.rows,
            self.vectors,
            self.voices,
            self.gains,
            self.span,
            self.blends,
        )
        packed = [(array.dtype.str, array.shape, array.tobytes()) for array in arrays]
        return msgspec.msgpack.encode((self.lowest, self.average, packed, self.census))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what this device wrote."""
        lowest, average, packed, census = msgspec.msgpack.decode(data, type=_Stored)
        # An array that starts at an odd address would be multiplied without BLAS.
        arrays = (
            np.require(np.frombuffer(raw, kind).reshape(shape), requirements="A")
            for kind, shape, raw in packed
        )
        return cls(lowest, average, census, *arrays)

    @property
    def size(self) -> int:
        """The catalogue's size when the model was built. Later items are not placed."""
        return len(self.rows)

    @cached_property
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
        personal = np.ones(profiles.members, bool)
        personal[profiles.lacking(self._weights(profiles))] = False
        return personal

    def scores(self, profiles: Profiles) -> Floats:
        """Members by `profiles.catalogue_size`; higher is better. Rated items are not taken out."""
        if self.is_empty:
            return np.full((profiles.members, profiles.catalogue_size), UNKNOWN, np.float32)
        return self._scorer.scores(profiles, _votes(profiles.stars))

    def stars(self, profiles: Profiles, owners: Ints, items: Ints) -> Floats:
        """The stars that member `owners[k]` would give to `items[k]`, by a regression on their ratings."""
        order, stars = owners.argsort(), np.empty(len(items))
        edges = owners[order].searchsorted(np.arange(profiles.members + 1))
        for member in (edges[1:] > edges[:-1]).nonzero()[0].tolist():
            own = slice(profiles.starts[member], profiles.starts[member + 1])
            asked = order[edges[member] : edges[member + 1]]
            stars[asked] = self._regress(profiles.items[own], profiles.stars[own], items[asked])
        return np.asarray(stars.clip(self.lowest, TOP_STARS))

    def similar(self, item: int, catalogue_size: int | None = None) -> Floats | None:
        """How like `item` each position is, or None if the model cannot tell."""
        if not self.dimensions or item >= self.size or self.rows[item] < 0:
            return None
        lengths = np.sqrt(np.vecdot(self.vectors, self.vectors))
        # Padding the lengths keeps items with few ratings from matching by chance.
        cosines = self.vectors @ self.vectors[self.rows[item]] / (lengths + 0.25 * lengths.max() + 1e-12)
        cosines /= max(lengths[self.rows[item]], 1e-12)
        by_row = np.append(cosines, np.float32(0))[np.newaxis]
        return np.asarray(self._scorer.spread_out(by_row, catalogue_size or self.size)[0])

    def directions(self, items: Ints) -> Floats:
        """Each item's place in taste, as a vector of length 1, or 0 if it has none. At least two wide."""
        if self.taste_basis is None:
            return np.zeros((len(items), 2), np.float32)
        vectors = self.taste_basis.take(items, axis=0, mode="clip") * (items < self.size)[:, np.newaxis]
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def reasons(self, profile: Profiles, items: Ints, most: int = 3) -> list[list[int]]:
        """For each of `items`, the items that one member liked which add most to its score."""
        weights, rows = self._weights(profile), self._rows_of(items)
        counted = (weights > 0) & (profile.stars >= min(NEARLY_LIKED, float(profile.stars.max(initial=0))))
        if not counted.any():
            return [[] for _ in items]
        liked, weights = profile.items[counted], weights[counted]
        pulls = self.vectors.take(rows, axis=0) @ self.vectors.take(self._rows_of(liked), axis=0).T * weights
        pulls[(rows[:, np.newaxis] < 0) | (items[:, np.newaxis] == liked)] = 0
        best = (-pulls).argsort(axis=1)[:, :most]
        strengths = pulls[np.arange(len(items))[:, np.newaxis], best]
        strong = (strengths > np.maximum(strengths[:, :1] / 4, 0)).sum(axis=1)
        return [each[:count] for each, count in zip(liked[best].tolist(), strong.tolist(), strict=True)]

    @cached_property
    def _placed(self) -> Ints:
        """For each row, its position."""
        positions = np.flatnonzero(self.rows >= 0)
        return positions[self.rows[positions].argsort()]

    @cached_property
    def _padded(self) -> tuple[Ints, Floats]:
        """Each position's row and voice, and a last entry that stands for all later positions."""
        voices = self._by_position(self.voices * (self.dimensions > 0))
        return np.append(self.rows, np.intp(-1)), np.append(voices, np.float32(0))

    def _rows_of(self, items: Ints) -> Ints:
        return self._padded[0].take(items, mode="clip")

    def _weights(self, profiles: Profiles) -> Floats:
        voices = self._padded[1].take(profiles.items, mode="clip")
        return np.asarray(_votes(profiles.stars).astype(np.float32) * voices)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self, *self._padded, self.popularity[self._placed])

    def _by_position(self, by_row: Floats) -> Floats:
        result = np.zeros((self.size, *by_row.shape[1:]), np.float32)
        result[self._placed] = by_row
        return result

    def _regress(self, rated: Ints, stars: Floats, asked: Ints) -> Floats:
        """One member's stars for the items `asked`."""
        items, count = np.concatenate([rated, asked]), len(rated)
        means = self._padded_means.take(items, mode="clip")
        features = self._star_features.take(self._rows_of(items), axis=0).astype(np.float64)
        features[:, 1] = _REGARD * (means - self.average)
        known = features[:count]
        fitted = np.linalg.solve(known.T @ known + _RIDGE, (stars - means[:count]) @ known)
        return np.asarray(means[count:] + features[count:] @ fitted)

    @cached_property
    def _padded_means(self) -> Floats:
        return np.append(self.means, np.float64(self.average))

    @cached_property
    def _star_features(self) -> Floats:
        """What may set a member's rating apart from the mean, scaled by prior deviations.

        The last row stands for every item that is not placed. The second column is left for the item's mean.
        """
        features = np.zeros((len(self.vectors) + 1, len(_RIDGE)), np.float32)
        features[:, 0] = _BIAS
        features[:, 2] = _FAME * np.log(
            (np.append(self.popularity[self._placed], np.float64(0)) + 0.01) / 0.05
        )
        # The leading dimensions come to nearly one length, unless few have rated the item.
        tastes = self.vectors[:, :_STAR_DIMENSIONS] * _FADING[: self.dimensions]
        lengths = np.sqrt(np.vecdot(tastes, tastes))[:, np.newaxis]
        lengths += 0.3 * lengths.sum() / max(len(lengths), 1) + 1e-12
        features[:-1, 3 : 3 + self.dimensions] = tastes * (_TASTES / lengths)
        return features


_loaded: WeakKeyDictionary[PublicState, tuple[str | None, Model]] = WeakKeyDictionary()


def stored_model(public: PublicState | None) -> Model:
    """As last built. It is read again only when its recipe has changed."""
    if public is None or (recipe := public.recipe) is None:
        return Model.empty()
    if public not in _loaded or _loaded[public][0] != recipe:
        [(recipe, stored)] = public.database.rows("SELECT recipe, model FROM model")
        _loaded[public] = recipe, Model.from_bytes(stored)
    return _loaded[public][1]


_SPARE_FOR_VARIETY = 100
# Further down a list, nobody compares its items.
_MOST_VARIED = 200


def varied(model: Model, scores: Floats, n: int, excluded: Ints, variety: float) -> Ints:
    """As `top_items`, but each next item loses by how much it resembles one that is already listed."""
    candidates = top_items(scores, n + _SPARE_FOR_VARIETY, excluded)
    known = candidates[scores[candidates] > UNKNOWN]
    if not len(known):
        return candidates[:n]
    merit = (scores[known] - scores[known[-1]]) / max(float(np.ptp(scores[known])), 1e-12)
    directions, resemblance = model.directions(known), np.zeros(len(known))
    order: list[int] = []
    for _ in range(min(n, len(known), _MOST_VARIED)):
        worth = (1 - variety) * merit - variety * resemblance
        worth[order] = -np.inf
        order.append(int(worth.argmax()))
        resemblance = np.maximum(resemblance, directions @ directions[order[-1]])
    return np.concatenate([known[order], np.delete(candidates, order)])[:n]
