"""Ed25519 signatures. Each names its purpose, so that none can be passed off as another kind."""

import secrets

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey


class Signer:
    def __init__(self, secret: bytes | None = None) -> None:
        self.secret = secrets.token_bytes(32) if secret is None else secret
        self._key = Ed25519PrivateKey.from_private_bytes(self.secret)
        self.public = self._key.public_key().public_bytes_raw()

    def sign(self, purpose: str, message: bytes) -> bytes:
        return self._key.sign(_labelled(purpose, message))


def is_signed(public: bytes, signature: bytes, purpose: str, message: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, _labelled(purpose, message))
    except InvalidSignature, ValueError:
        return False
    return True


def _labelled(purpose: str, message: bytes) -> bytes:
    return f"likemind {purpose}\0".encode() + message
