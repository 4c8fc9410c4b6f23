"""The public model, and everything that a device works out from it and its own ratings."""

from dataclasses import dataclass, fields
from typing import Any, Self

import msgspec
import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles

TOP_STARS = 5.0
_TASTE_DIMENSIONS = 16
_STAR_DIMENSIONS = 24


def liking(stars: Floats) -> Floats:
    """How much each rating says about what its member would choose, from 0 to 1."""
    return np.asarray(np.interp(stars, [2, 3, 4], [0.2, 0.5, 1]))


def tastes(profiles: Profiles, basis: Floats) -> Floats:
    """Each member's place in a taste space, as a vector of length 1, or 0 if it knows none of their items."""
    known = profiles.where(profiles.items < len(basis))
    known = Profiles(known.starts, known.items, known.stars, len(basis))
    vectors = known.times(liking(known.stars), basis)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


@dataclass(frozen=True, eq=False)
class Model:
    """Arrays have a row for each item of the catalogue as it was. Later items score 0."""

    lowest: float
    rounds: int
    """How many releases it was built from."""
    average: float
    popularity: Floats
    """The share of members who like each item, or 0 where that is lost in the noise."""
    means: Floats
    factors: Floats

    @classmethod
    def empty(cls, lowest: float = 1.0) -> Self:
        nothing = np.zeros(0, np.float32)
        return cls(lowest, 0, (lowest + TOP_STARS) / 2, nothing, nothing, nothing.reshape(0, 0))

    def to_bytes(self) -> bytes:
        parts = [np.asarray(getattr(self, field.name)) for field in fields(self)]
        return msgspec.msgpack.encode([(part.dtype.str, part.shape, part.tobytes()) for part in parts])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what this device wrote. The arrays are views of `data`."""
        parts = msgspec.msgpack.decode(data, type=list[tuple[str, list[int], memoryview]])
        arrays: list[Any] = [np.frombuffer(raw, kind).reshape(shape) for kind, shape, raw in parts]
        return cls(*(array if array.ndim else array.item() for array in arrays))

    @property
    def size(self) -> int:
        return len(self.popularity)

    @property
    def is_empty(self) -> bool:
        return not self.popularity.any()

    @property
    def taste_basis(self) -> Floats | None:
        """Items by dimensions. The first factor is left out, since it says only what is popular."""
        return self.factors[:, 1 : 1 + _TASTE_DIMENSIONS] if self.factors.shape[1] > 1 else None

    def is_personal(self, profiles: Profiles) -> Any:
        """For each member, whether their scores follow from their ratings, and not from popularity alone."""
        known = self._known(profiles)
        return np.bincount(known.owners, self.factors[known.items].any(axis=1), known.members) > 0

    def scores(self, profiles: Profiles) -> Floats:
        """Members by `profiles.catalogue_size`; higher is better. Rated items are not taken out."""
        known = self._known(profiles)
        scores = known.times(liking(known.stars), self.factors) @ self.factors.T + 0.01 * self.popularity
        return _resized(scores, profiles.catalogue_size)

    def stars(self, profiles: Profiles, owners: Ints, items: Ints) -> Floats:
        """The stars that member `owners[k]` would give to `items[k]`."""
        size = max(self.size, profiles.catalogue_size)
        means = np.concatenate([self.means, np.full(size - self.size, self.average)])
        vectors = self.factors[:, :_STAR_DIMENSIONS]
        vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 0.02)
        features = np.column_stack([np.ones(size), _resized(vectors.T, size).T])
        residuals = profiles.stars - means[profiles.items]
        fitted = np.zeros((profiles.members, features.shape[1]))
        for member in np.unique(owners):
            own = slice(profiles.starts[member], profiles.starts[member + 1])
            rows = features[profiles.items[own]]
            fitted[member] = np.linalg.solve(rows.T @ rows + 3 * np.eye(rows.shape[1]), residuals[own] @ rows)
        stars = means[items] + np.einsum("ij,ij->i", fitted[owners], features[items])
        return np.asarray(np.clip(stars, self.lowest, TOP_STARS))

    def similar(self, item: int) -> Floats:
        """How like `item` each of the model's items is; all 0 if the model cannot place it."""
        if item >= self.size:
            return np.zeros(self.size)
        lengths = np.linalg.norm(self.factors, axis=1) + 0.02
        return np.asarray(self.factors @ self.factors[item] / (lengths * lengths[item]))

    def reasons(self, profile: Profiles, items: Ints, most: int = 3) -> list[list[int]]:
        """For each of `items`, the items that one member liked which add most to its score."""
        known = self._known(profile)
        liked = known.items[known.stars >= 3]
        reasons = []
        for item in items:
            pull = self.factors[liked] @ self.factors[item] if item < self.size else np.zeros(0)
            reasons.append([int(liked[k]) for k in np.argsort(-pull)[:most] if pull[k] > 0])
        return reasons

    def _known(self, profiles: Profiles) -> Profiles:
        if profiles.catalogue_size > self.size:
            profiles = profiles.where(profiles.items < self.size)
        return Profiles(profiles.starts, profiles.items, profiles.stars, self.size)


def _resized(rows: Floats, columns: int) -> Floats:
    missing = columns - rows.shape[1]
    return np.pad(rows, ((0, 0), (0, missing))) if missing > 0 else rows[:, :columns]
