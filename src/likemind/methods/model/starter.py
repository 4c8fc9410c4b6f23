"""The statistics of public ratings, which are published without noise."""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from likemind import limits
from likemind.catalogue.scale import TOP_STARS
from likemind.errors import Untrustworthy
from likemind.maths.profiles import Floats, Profiles
from likemind.maths.spectral import leading
from likemind.methods.model.planning import pair_weights

_FEWEST_DIMENSIONS, _MOST_DIMENSIONS, _FACTOR_CELLS = 16, 192, 2_500_000
# The part of an item's pair with itself that it shares with no other item.
_UNSHARED = 0.5


class _Published(msgspec.Struct, forbid_unknown_fields=True):
    members: int
    dimensions: int
    counts: bytes
    stars: bytes
    factors: bytes


@dataclass(frozen=True, eq=False)
class Starter:
    """Arrays have a row for each position of the catalogue. The first `items` are the starter's own."""

    members: int
    items: int
    counts: Floats
    stars: Floats
    """The sum of each item's ratings."""
    factors: Floats
    """Of the same pairs that a round sums."""

    @classmethod
    def none(cls, catalogue_size: int) -> Self:
        zeros = np.zeros(catalogue_size)
        return cls(0, 0, zeros, zeros, np.zeros((catalogue_size, 0), np.float32))


def dimensions_for(items: int) -> int:
    """As many as help, while the factors stay within a few megabytes."""
    return min(_MOST_DIMENSIONS, max(_FEWEST_DIMENSIONS, _FACTOR_CELLS // max(items, 1)))


def fit_starter(profiles: Profiles, lowest: float) -> bytes:
    """The starter's items are the first positions of the catalogue."""
    size, x = profiles.catalogue_size, pair_weights(profiles.stars)
    x = (x / np.bincount(profiles.owners, x * x)[profiles.owners] ** 0.25).astype(np.float32)
    rows = profiles.matrix(x)
    unshared = _UNSHARED * np.bincount(profiles.items, x * x, size).astype(np.float32)[:, np.newaxis]
    factors = leading(lambda span: rows.T @ (rows @ span) - unshared * span, size, dimensions_for(size))
    counts = np.bincount(profiles.items, minlength=size)
    stars = np.bincount(profiles.items, profiles.stars.clip(lowest, TOP_STARS), size)
    arrays = counts.astype("<f4"), stars.astype("<f4"), factors.astype("<f2")
    published = _Published(profiles.members, factors.shape[1], *(array.tobytes() for array in arrays))
    return msgspec.msgpack.encode(published)


def decode_starter(data: bytes, catalogue_size: int | None = None) -> Starter:
    """Read a starter from the host, or raise `Untrustworthy`."""
    try:
        if len(data) > limits.MOST_STARTER_BYTES:
            raise ValueError("it is too large")
        sent = msgspec.msgpack.decode(data, type=_Published)
        if not 0 <= sent.members <= limits.MOST_STARTER_MEMBERS:
            raise ValueError("it has too many members")
        counts = np.frombuffer(sent.counts, "<f4")
        size = len(counts) if catalogue_size is None else catalogue_size
        if not 0 <= sent.dimensions <= limits.MOST_STARTER_DIMENSIONS:
            raise ValueError("it has too many dimensions")
        stars = np.frombuffer(sent.stars, "<f4").reshape(len(counts))
        factors = np.frombuffer(sent.factors, "<f2").reshape(len(counts), sent.dimensions).astype(np.float32)
        possible = (counts >= 0) & (counts <= sent.members) & (stars >= 0) & (stars / 5.001 <= counts)
        if not (possible.all() and (counts == np.floor(counts)).all() and np.isfinite(factors).all()):
            raise ValueError("it holds impossible values")
    except (msgspec.DecodeError, ValueError) as error:
        raise Untrustworthy(f"The starter cannot be used ({error}); tell the organiser.") from error
    missing = 0, max(0, size - len(counts))
    return Starter(
        members=sent.members,
        items=size - missing[1],
        counts=np.pad(counts[:size].astype(np.float64), missing),
        stars=np.pad(stars[:size].astype(np.float64), missing),
        factors=np.pad(factors[:size], (missing, (0, 0))),
    )
