"""The public model, and everything that a device works out from it and its own ratings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind.catalogue.scale import TOP_STARS
from likemind.device.public_state import PublicState
from likemind.maths.profiles import NEARLY_LIKED, Floats, Ints, Profiles
from likemind.methods.model.facts import Facts
from likemind.methods.model.scoring import UNKNOWN, Scorer, Unlisted, votes_of

_TASTE_DIMENSIONS = 16
_STAR_DIMENSIONS = 32
_FADING = np.arange(1, 1 + _STAR_DIMENSIONS, dtype=np.float32) ** -0.5
_RIDGE = np.eye(3 + _STAR_DIMENSIONS)
# Prior deviations, beside a rating's own, of a member's bias and of their regard for means, fame and tastes.
_BIAS, _REGARD, _FAME, _TASTES = 0.5, 0.45, 0.2, 0.7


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
    older: int = 0
    """Positions before this one are the starter's."""
    is_current: bool = True
    """False after a sum in earnest. The next may come a season later, when other items matter."""
    novelty: float = 1.0
    """The part of all ratings that is new since the sum in earnest before the latest count."""
    paired: tuple[int, ...] = ()
    basis: bytes = b""
    """The main directions of taste, as a row of 32-bit floats for each item in `paired`."""


class _Stored(msgspec.Struct, array_like=True):
    lowest: float
    average: float
    arrays: list[NDArray[Any]]
    census: Census
    facts: Facts | None = None


def _pack(array: NDArray[Any]) -> object:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack(_kind: type, packed: Any) -> NDArray[Any]:
    kind, shape, raw = packed
    return np.frombuffer(raw, kind).reshape(shape)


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
    facts: Facts

    @classmethod
    def empty(cls, lowest: float = 1.0) -> Self:
        none, middle = np.zeros(0, np.float32), (lowest + TOP_STARS) / 2
        arrays = none, none, none.astype(np.int32), np.zeros((0, 0), np.float32), none, none
        return cls(lowest, middle, Census(), *arrays, Facts.of((), none, 0, 0))

    def to_bytes(self) -> bytes:
        arrays = self.popularity, self.means, self.rows, self.vectors, self.voices, self.gains
        return msgspec.msgpack.encode(
            (self.lowest, self.average, arrays, self.census, self.facts), enc_hook=_pack
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what this device wrote. Until its next sync, a model of the first format has no facts."""
        stored = msgspec.msgpack.decode(data, type=_Stored, dec_hook=_unpack)
        popularity, means, rows, vectors, voices, gains = stored.arrays[:6]
        facts = stored.facts or Facts.of((), popularity, 0, 0)
        return cls(
            stored.lowest,
            stored.average,
            stored.census,
            popularity,
            means,
            rows,
            vectors,
            voices,
            gains,
            facts,
        )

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
        return self.by_position(self.vectors[:, 1 : 1 + _TASTE_DIMENSIONS] * np.sqrt(self.voices)[:, None])

    def is_personal(self, profiles: Profiles) -> NDArray[np.bool_]:
        """For each member, whether their scores follow from their ratings, and not from popularity alone."""
        personal = np.ones(profiles.members, bool)
        personal[profiles.lacking(self._weights(profiles))] = False
        return personal

    def scores(self, profiles: Profiles, unlisted: Unlisted = ()) -> Floats:
        """Members by `profiles.catalogue_size`; higher is better. Rated items are not taken out."""
        if not self.size:
            return np.full((profiles.members, profiles.catalogue_size), UNKNOWN, np.float32)
        return self.scorer.scores(profiles, unlisted)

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
        scores = np.full(max(catalogue_size or 0, self.size), UNKNOWN, np.float32)
        scores[self._placed] = np.maximum(cosines, UNKNOWN / 2)
        return scores[: catalogue_size or self.size]

    def directions(self, items: Ints) -> Floats:
        """Each item's place in taste, as a vector of length 1, or 0 if it has none. At least two wide."""
        if self.taste_basis is None:
            return np.zeros((len(items), 2), np.float32)
        vectors = self.taste_basis.take(items, axis=0, mode="clip") * (items < self.size)[:, np.newaxis]
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def reasons(self, profile: Profiles, items: Ints, most: int = 3) -> list[list[int]]:
        """For each of `items`, the items that one member liked which add most to its score."""
        weights, rows = self._weights(profile), self.rows_of(items)
        counted = (weights > 0) & (profile.stars >= min(NEARLY_LIKED, float(profile.stars.max(initial=0))))
        if not counted.any():
            return [[] for _ in items]
        liked, weights = profile.items[counted], weights[counted]
        pulls = self.vectors.take(rows, axis=0) @ self.vectors.take(self.rows_of(liked), axis=0).T * weights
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
        voices = self.by_position(self.voices * (self.dimensions > 0))
        return np.append(self.rows, np.intp(-1)), np.append(voices, np.float32(0))

    def rows_of(self, items: Ints) -> Ints:
        return self._padded[0].take(items, mode="clip")

    def _weights(self, profiles: Profiles) -> Floats:
        voices = self._padded[1].take(profiles.items, mode="clip")
        return np.asarray(votes_of(profiles.stars) * voices)

    @cached_property
    def scorer(self) -> Scorer:
        return self._scorer(is_deep=False)

    @cached_property
    def deep_scorer(self) -> Scorer:
        return self._scorer(is_deep=True)

    def _scorer(self, is_deep: bool) -> Scorer:
        voices, likes = self._padded[1][:-1], float(self.popularity.sum())
        return Scorer(self.facts, self.rows, self.vectors, voices, self.gains, likes, is_deep)

    def by_position(self, by_row: Floats) -> Floats:
        result = np.zeros((self.size, *by_row.shape[1:]), np.float32)
        result[self._placed] = by_row
        return result

    def _regress(self, rated: Ints, stars: Floats, asked: Ints) -> Floats:
        """One member's stars for the items `asked`."""
        items, count = np.concatenate([rated, asked]), len(rated)
        means = self._padded_means.take(items, mode="clip")
        features = self._star_features.take(self.rows_of(items), axis=0).astype(np.float64)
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
