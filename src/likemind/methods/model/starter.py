"""The statistics of public ratings, which are published without noise."""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from likemind.errors import Untrustworthy
from likemind.limits import sums as limits
from likemind.maths.profiles import Floats, Profiles
from likemind.maths.spectral import leading
from likemind.methods.model.contributing import pair_weights

_FACTOR_CELLS = 2_000_000
_OWN = 0.7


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
    factors: Floats

    @classmethod
    def none(cls, size: int) -> Self:
        return cls(0, 0, np.zeros(size), np.zeros(size), np.zeros((size, 0), np.float32))


def fit_starter(profiles: Profiles, lowest: float) -> bytes:
    """The starter's items are the first positions of the catalogue."""
    size, x = profiles.catalogue_size, pair_weights(profiles.stars)
    rows = profiles.matrix(
        (x / np.bincount(profiles.owners, x * x)[profiles.owners] ** 0.25).astype(np.float32)
    )
    most = int(np.clip(_FACTOR_CELLS // max(size, 1), 16, 128))
    own = _OWN * np.bincount(profiles.items, rows.data**2, size).astype(np.float32)[:, np.newaxis]
    found = leading(lambda span: rows.T @ (rows @ span) - own * span, size, most, passes=3)
    counts = np.bincount(profiles.items, minlength=size).astype("<f4")
    stars = np.bincount(profiles.items, np.maximum(profiles.stars, lowest), size).astype("<f4")
    factors = found.astype("<f2")
    return msgspec.msgpack.encode(
        _Published(profiles.members, found.shape[1], counts.tobytes(), stars.tobytes(), factors.tobytes())
    )


def decode_starter(data: bytes, catalogue_size: int | None = None) -> Starter:
    """Read a starter from the host, or raise `Untrustworthy`."""
    try:
        if len(data) > limits.MOST_STARTER_BYTES:
            raise ValueError("it is too large")
        sent = msgspec.msgpack.decode(data, type=_Published)
        if not 0 <= sent.members <= limits.MOST_STARTER_MEMBERS:
            raise ValueError("it has too many members")
        if not 0 <= sent.dimensions <= limits.MOST_STARTER_DIMENSIONS:
            raise ValueError("it has too many dimensions")
        counts = np.frombuffer(sent.counts, "<f4")
        stars = np.frombuffer(sent.stars, "<f4").reshape(len(counts))
        factors = np.frombuffer(sent.factors, "<f2").reshape(len(counts), sent.dimensions).astype(np.float32)
        possible = (counts >= 0) & (counts <= sent.members) & (stars >= 0) & (stars <= 5.001 * counts)
        if not (possible.all() and np.isfinite(factors).all()):
            raise ValueError("it holds impossible values")
    except (msgspec.DecodeError, ValueError) as error:
        raise Untrustworthy(f"The starter cannot be used ({error}); tell the organiser.") from error
    size = len(counts) if catalogue_size is None else catalogue_size
    missing = 0, max(0, size - len(counts))
    counts, stars = (np.pad(each[:size], missing).astype(np.float64) for each in (counts, stars))
    return Starter(sent.members, size - missing[1], counts, stars, np.pad(factors[:size], (missing, (0, 0))))
