"""The spaces in which profiles are hashed. None builds a dense array of members by items.

A space ignores items that joined the catalogue after it was fixed, so older hash functions keep working.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

import msgspec
import numpy as np

from likemind import limits
from likemind.errors import Untrustworthy
from likemind.maths.profiles import Floats, Profiles, liking
from likemind.methods.model.model import Model, stored_model

if TYPE_CHECKING:
    from likemind.device.session import LedgerSession
    from likemind.methods.contract import Stage

SpaceName = Literal["taste", "ratings"]

_Blob = tuple[Annotated[int, msgspec.Meta(ge=1, le=limits.MOST_TASTE_DIMENSIONS)], bytes]


class Space(ABC):
    @property
    @abstractmethod
    def dimension(self) -> int: ...

    @abstractmethod
    def project(self, profiles: Profiles, planes: Floats) -> Floats:
        """Each member's vector times each row of `planes`: members by planes."""

    def directions(self, planes: Floats, catalogue_size: int) -> Floats:
        """Planes by items: how far liking an item moves a member along each plane's normal."""
        return _with_rows(planes.T, catalogue_size).T


@dataclass(frozen=True, eq=False)
class TasteSpace(Space):
    """Sparse profiles are nearly orthogonal, so they are first projected on the model's leading factors."""

    basis: Floats
    """Items by dimensions."""

    @classmethod
    def of(cls, model: Model) -> Self | None:
        """None until the model knows how tastes differ."""
        basis = model.taste_basis
        if basis is None or not basis.any():
            return None
        # Without the trailing zeros, a longer catalogue alone does not change the blob.
        return cls(np.asarray(basis[: np.flatnonzero(basis.any(axis=1))[-1] + 1], np.float32))

    @classmethod
    def decode(cls, blob: bytes) -> Self:
        try:
            dimension, values = msgspec.msgpack.decode(blob, type=_Blob)
            basis = np.frombuffer(values, "<f4").reshape(-1, dimension)
        except (msgspec.DecodeError, ValueError) as error:
            raise Untrustworthy("The host's taste space is malformed; tell the organiser.") from error
        if not len(basis) or not np.all(np.abs(basis) <= limits.LARGEST_COORDINATE):
            raise Untrustworthy("The host's taste space holds impossible values; tell the organiser.")
        return cls(basis)

    def encode(self) -> bytes:
        return msgspec.msgpack.encode((self.dimension, self.basis.astype("<f4").tobytes()))

    def agrees_with(self, other: TasteSpace) -> bool:
        """Whether the two differ only by a rotation and rounding, as one model does on two machines.

        A host that was free to pick the basis could make a hash bit ask about one item.
        """
        rows = max(len(self.basis), len(other.basis))
        first, second = (_with_rows(space.basis, rows).astype(np.float64) for space in (self, other))
        if first.shape != second.shape:
            return False
        left, _, right = np.linalg.svd(first.T @ second)
        return bool(np.abs(first @ left @ right - second).max() <= 0.01 * np.abs(second).max())

    @property
    def dimension(self) -> int:
        return int(self.basis.shape[1])

    def vectors(self, profiles: Profiles) -> Floats:
        """Members by dimensions. Each rating adds its item's row of the basis, weighted from 0 to 1."""
        known = _within(profiles, len(self.basis))
        return known.times(liking(known.stars), self.basis)

    def project(self, profiles: Profiles, planes: Floats) -> Floats:
        return np.asarray(self.vectors(profiles) @ planes.T)

    def directions(self, planes: Floats, catalogue_size: int) -> Floats:
        return super().directions(planes @ self.basis.T, catalogue_size)


@dataclass(frozen=True)
class CentredRatings(Space):
    """Ratings less the member's mean, and 0 where there is none. Scaling to [-1, 1] would change no bit."""

    items: int

    @property
    def dimension(self) -> int:
        return self.items

    def project(self, profiles: Profiles, planes: Floats) -> Floats:
        known = _within(profiles, self.items)
        means = np.bincount(known.owners, known.stars, known.members) / np.maximum(np.diff(known.starts), 1)
        return known.times(known.stars - means[known.owners], np.ascontiguousarray(planes.T))


@dataclass(frozen=True, eq=False)
class FilledRatings(Space):
    """Default voting: stars, with `fill` where there are none. It is one value, or one for each item."""

    items: int
    fill: float | Floats

    @property
    def dimension(self) -> int:
        return self.items

    def project(self, profiles: Profiles, planes: Floats) -> Floats:
        known, fill = _within(profiles, self.items), np.broadcast_to(self.fill, self.items)
        changes = known.times(known.stars - fill[known.items], np.ascontiguousarray(planes.T))
        return np.asarray(changes + planes @ fill)


def checked_basis(session: LedgerSession, cid: str, own: TasteSpace) -> TasteSpace | None:
    """The host's basis, if it is that of this node's `own` model. Raises `Missing` or `Untrustworthy`."""
    # Room for the rows that the host's rounding kept and this node's did not.
    limit = 4 * (session.state.catalogue_size + 1) * limits.MOST_TASTE_DIMENSIONS
    space = TasteSpace.decode(session.blobs.get(cid, limit))
    return space if space.agrees_with(own) else None


def hash_ratings_if_tasteless(stage: Stage, method: str) -> None:
    """For the demo: among very few members, the model finds no tastes."""
    if TasteSpace.of(stored_model(stage.organiser.device.public)) is None:
        stage.organiser.amend(allow={method: {"space": "ratings"}})


def _within(profiles: Profiles, items: int) -> Profiles:
    if profiles.catalogue_size > items:
        profiles = profiles.where(profiles.items < items)
    return Profiles(profiles.starts, profiles.items, profiles.stars, items)


def _with_rows(array: Floats, rows: int) -> Floats:
    return np.pad(array[:rows], ((0, max(0, rows - len(array))), (0, 0)))
