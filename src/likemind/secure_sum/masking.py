"""One-time masks. A contribution is its vector plus one AES-CTR stream for each trustee, modulo 2^32."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from likemind.device.ports import Blobs
from likemind.errors import Untrustworthy
from likemind.protocol.crypto import WORD, Crypto, Words, add_streams, new_secret
from likemind.protocol.rounds import Contribute
from likemind.protocol.state import Round
from likemind.protocol.wire import cid_of
from likemind.secure_sum.encoding import Release


def mask(crypto: Crypto, vector: Words, trustees: int) -> tuple[bytes, list[bytes]]:
    """The masked vector, and the seed that each trustee needs."""
    seeds = [new_secret() for _ in range(trustees)]
    return add_streams(crypto, vector.astype(WORD), seeds).tobytes(), seeds


def noisy_share(crypto: Crypto, seeds: Iterable[bytes], noise: NDArray[np.int64]) -> bytes:
    """A trustee's streams with its noise. The share is subtracted, so the noise goes in negated."""
    return add_streams(crypto, (-noise).astype(WORD), seeds).tobytes()


def words(blob: bytes, length: int) -> Words:
    if len(blob) != length * WORD.itemsize:
        raise Untrustworthy("A vector does not have the round's length.")
    return np.frombuffer(blob, WORD)


def unmask(total: bytes, shares: Sequence[bytes], length: int) -> NDArray[np.int32]:
    """The members' sum plus every trustee's noise."""
    remainder = words(total, length).copy()
    for share in shares:
        remainder -= words(share, length)
    return remainder.view("<i4")


def masked_contribution(
    crypto: Crypto, round: Round, member: bytes, vector: Words
) -> tuple[Contribute, bytes]:
    """The entry's action, with each mask's seed sealed to its trustee, and the blob that it names."""
    blob, seeds = mask(crypto, vector, len(round.trustees))
    cid = cid_of(blob)
    context = seed_context(round, member, cid)
    keys = [round.keys[trustee] for trustee in round.trustees]
    sealed = tuple(crypto.seal(seed, key, context) for seed, key in zip(seeds, keys, strict=True))
    return Contribute(round.id, cid, sealed), blob


def seed_context(round: Round, member: bytes, cid: str) -> bytes:
    """A seed opens for one round, member and blob, so a copied contribution is worthless."""
    return b"likemind seed\0" + round.id + member + cid.encode()


def fetch_release(round: Round, blobs: Blobs) -> Release:
    """The noisy sum of a released round, from the total and the shares that its trustees signed."""
    size = round.layout.length * WORD.itemsize
    shares = [blobs.get(cid, size) for cid in round.shares.values()]
    return release_of(round, unmask(blobs.get(round.total, size), shares, round.layout.length).tobytes())


def release_of(round: Round, total: bytes) -> Release:
    cells = np.frombuffer(total, "<i4")
    return Release(round.layout, round.privacy, len(round.trustees), round.size, round.catalogue_size, cells)
