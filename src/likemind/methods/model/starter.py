"""The statistics of public ratings, which are published without noise."""

from dataclasses import dataclass

import msgspec
import numpy as np

from likemind.errors import Untrustworthy
from likemind.limits import sums as limits
from likemind.maths.profiles import Floats, Profiles
from likemind.maths.spectral import principal
from likemind.methods.model.model import liking

_FACTOR_CELLS = 2_000_000


class _Published(msgspec.Struct, forbid_unknown_fields=True):
    members: int
    dimensions: int
    counts: bytes
    stars: bytes
    factors: bytes


@dataclass(frozen=True, eq=False)
class Starter:
    members: int
    counts: Floats
    stars: Floats
    factors: Floats


def fit_starter(profiles: Profiles, lowest: float) -> bytes:
    """The starter's items are the first positions of the catalogue."""
    size, x = profiles.catalogue_size, liking(profiles.stars)
    rows = profiles.matrix(x / np.bincount(profiles.owners, x * x)[profiles.owners] ** 0.25)
    most = int(np.clip(_FACTOR_CELLS // max(size, 1), 8, 96))
    span = np.random.default_rng(0).standard_normal((profiles.members, most + 16))
    for _ in range(3):
        span = np.linalg.qr(rows @ (rows.T @ span))[0]
    values, vectors = principal(rows.T @ span, most)
    counts = np.bincount(profiles.items, minlength=size).astype("<f4")
    stars = np.bincount(profiles.items, profiles.stars, size).astype("<f4")
    factors = (vectors * np.sqrt(values)).astype("<f2")
    return msgspec.msgpack.encode(
        _Published(profiles.members, len(values), counts.tobytes(), stars.tobytes(), factors.tobytes())
    )


def decode_starter(data: bytes) -> Starter:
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
    return Starter(sent.members, counts, stars, factors)
