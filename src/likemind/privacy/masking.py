"""One-time masks. A contribution is its vector plus one AES-CTR stream for each trustee, modulo 2^32."""

import secrets
from collections.abc import Iterable, Sequence

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from likemind.errors import Untrustworthy

WORD = np.dtype("<u4")
Words = NDArray[np.uint32]

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def new_secret() -> bytes:
    return secrets.token_bytes(32)


def public_key(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def is_usable(public: bytes) -> bool:
    """Points of small order are not, whatever the other side's secret."""
    try:
        X25519PrivateKey.generate().exchange(X25519PublicKey.from_public_bytes(public))
    except ValueError:
        return False
    return True


def seal(message: bytes, public: bytes, context: bytes) -> bytes:
    try:
        return _SUITE.encrypt(message, X25519PublicKey.from_public_bytes(public), info=context)
    except ValueError as error:
        raise Untrustworthy("A recipient's key is not usable; nothing was sent to it.") from error


def unseal(sealed: bytes, secret: bytes, context: bytes) -> bytes:
    try:
        return _SUITE.decrypt(sealed, X25519PrivateKey.from_private_bytes(secret), info=context)
    except (InvalidTag, ValueError) as error:
        raise Untrustworthy("A sealed message does not open.") from error


def add_streams(total: Words, seeds: Iterable[bytes]) -> Words:
    """Adds in place. Each seed is used for one stream only, so the counter can start at zero."""
    zeros, buffer = bytes(total.nbytes), bytearray(total.nbytes + 15)
    stream = np.frombuffer(buffer, WORD, len(total))
    for seed in seeds:
        Cipher(algorithms.AES256(seed), modes.CTR(bytes(16))).encryptor().update_into(zeros, buffer)
        total += stream
    return total


def mask(vector: Words, trustees: int) -> tuple[bytes, list[bytes]]:
    """The masked vector, and the seed that each trustee needs."""
    seeds = [new_secret() for _ in range(trustees)]
    return add_streams(vector.astype(WORD), seeds).tobytes(), seeds


def noisy_share(seeds: Iterable[bytes], noise: NDArray[np.int64]) -> bytes:
    """A trustee's streams with its noise. The share is subtracted, so the noise goes in negated."""
    return add_streams((-noise).astype(WORD), seeds).tobytes()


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
