"""The statistics of public ratings, which are published without noise.

Dimensions come in order of weight. An item has only the first few, the fewer the more rarely it was rated.
"""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind import limits
from likemind.catalogue.scale import TOP_STARS
from likemind.errors import Untrustworthy
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.spectral import leading
from likemind.methods.model.planning import pair_weights

_FEWEST_DIMENSIONS, _MOST_DIMENSIONS, _FACTOR_CELLS = 16, 192, 2**24
# So many of the most rated items have every dimension. Beyond them, widths fall with the root of the rank.
_WIDEST_ITEMS = 4_000
_LARGEST_CODE = 127
# The part of an item's pair with itself that it shares with no other item.
_UNSHARED = 0.5


class _Published(msgspec.Struct, forbid_unknown_fields=True):
    """`factors` has a signed byte for each of an item's `widths` first dimensions, in units of its `steps`.

    Format 1 has neither of those, and a 16-bit float for every dimension.
    """

    members: int
    dimensions: int
    counts: bytes
    stars: bytes
    factors: bytes
    widths: bytes | None = None
    steps: bytes = b""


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
    """As many as help, while the factors of a huge catalogue still fit in memory."""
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
    widths = _widths(counts, factors.shape[1])
    is_kept = _is_kept(widths, factors.shape[1])
    steps = np.abs(factors).max(axis=1, initial=0, where=is_kept) / _LARGEST_CODE
    codes = np.rint(factors / np.where(steps > 0, steps, 1)[:, np.newaxis])[is_kept]
    arrays = (
        counts.astype("<f4"),
        stars.astype("<f4"),
        codes.astype("i1"),
        widths.astype("u1"),
        steps.astype("<f4"),
    )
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
        if len(counts) * max(sent.dimensions, _FEWEST_DIMENSIONS) > limits.MOST_STARTER_FACTORS:
            raise ValueError("it has too many factors")
        factors = _factors(sent, len(counts))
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
        factors=np.pad(factors[:size], (missing, (0, 0))) if missing[1] else factors[:size],
    )


def _widths(counts: Ints, dimensions: int) -> Ints:
    ranks = len(counts) - np.searchsorted(np.sort(counts), counts, "right") + 1
    # Items that tie share the width of their middle rank.
    ranks += np.bincount(ranks)[ranks] // 2
    widths = np.ceil(_MOST_DIMENSIONS * np.sqrt(_WIDEST_ITEMS / ranks))
    return np.asarray(np.minimum(widths, dimensions) * (counts > 0), np.int64)


def _is_kept(widths: Ints, dimensions: int) -> NDArray[np.bool_]:
    return np.arange(dimensions) < widths[:, np.newaxis]


def _factors(sent: _Published, items: int) -> Floats:
    if sent.widths is None:
        return np.frombuffer(sent.factors, "<f2").reshape(items, sent.dimensions).astype(np.float32)
    widths, steps = np.frombuffer(sent.widths, "u1").reshape(items), np.frombuffer(sent.steps, "<f4")
    if (
        widths.max(initial=0) > sent.dimensions
        or not ((steps >= 0) & (steps <= limits.LARGEST_COORDINATE)).all()
    ):
        raise ValueError("it holds impossible values")
    factors = np.zeros((items, sent.dimensions), np.float32)
    factors[_is_kept(widths, sent.dimensions)] = np.frombuffer(sent.factors, "i1").reshape(int(widths.sum()))
    factors *= steps.reshape(items, 1)
    return factors
