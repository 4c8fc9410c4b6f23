"""The cryptography that a platform provides, and signatures that name their purpose."""

import secrets
from collections.abc import Buffer, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

WORD = np.dtype("<u4")
Words = NDArray[np.uint32]
Claim = tuple[bytes, bytes, bytes]
"""A public key, a signature, and the message that it is said to sign."""


class Crypto(Protocol):
    """Ed25519 signs. HPKE seals, with X25519, HKDF-SHA256 and AES-256-GCM. Every secret is 32 bytes."""

    def signing_key(self, secret: bytes) -> bytes:
        """The public half."""

    def sign(self, secret: bytes, message: bytes) -> bytes: ...

    def verify(self, claims: Sequence[Claim]) -> list[bool]:
        """Several at once, so that a platform can share out the work."""

    def sealing_key(self, secret: bytes) -> bytes:
        """The public half."""

    def can_seal_to(self, public: bytes) -> bool:
        """False for a point of small order, or anything that is no point."""

    def shared_secret(self, secret: bytes, public: bytes) -> bytes:
        """X25519, with a key that can be sealed to."""

    def seal(self, message: bytes, public: bytes, context: bytes) -> bytes:
        """Raises `Untrustworthy` for a key that nothing can be sealed to."""

    def unseal(self, sealed: bytes, secret: bytes, context: bytes) -> bytes:
        """Raises `Untrustworthy` if it does not open."""

    def keystreams(self, seeds: Iterable[bytes], size: int) -> Iterator[Buffer]:
        """`size` bytes of AES-256-CTR for each seed, from counter 0. Each is good until the next is drawn."""


def add_streams(crypto: Crypto, total: Words, seeds: Iterable[bytes]) -> Words:
    """Adds in place. Each seed is used for one stream only, so the counter can start at zero."""
    for stream in crypto.keystreams(seeds, total.nbytes):
        total += np.frombuffer(stream, WORD)
    return total


def new_secret() -> bytes:
    return secrets.token_bytes(32)


class Signer:
    def __init__(self, crypto: Crypto, secret: bytes | None = None) -> None:
        self.crypto, self.secret = crypto, new_secret() if secret is None else secret
        self.public = crypto.signing_key(self.secret)

    def sign(self, purpose: str, message: bytes) -> bytes:
        return self.crypto.sign(self.secret, labelled(purpose, message))


def is_signed(crypto: Crypto, public: bytes, signature: bytes, purpose: str, message: bytes) -> bool:
    return crypto.verify([(public, signature, labelled(purpose, message))])[0]


def labelled(purpose: str, message: bytes) -> bytes:
    """So that no signature can be passed off as one of another kind."""
    return f"likemind {purpose}\0".encode() + message
