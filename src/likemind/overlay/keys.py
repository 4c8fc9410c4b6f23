"""Keys of members, aliases and endpoints, all in IPv8's format: X25519, then Ed25519."""

import hashlib
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from ipv8.keyvault.private.openssl import OpenSSLSK
from ipv8.keyvault.public.openssl import OpenSSLPK

from likemind.overlay.wire import ID_BYTES, Dropped

KEY_BYTES = 64
SEAL_OVERHEAD = 48
_PRIVATE_PREFIX = b"LibNaCLSK:"
_PUBLIC_PREFIX = b"LibNaCLPK:"
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


class Identity:
    """The private half of a key."""

    def __init__(self, secret: bytes) -> None:
        material = hashlib.blake2b(secret, person=b"likemind overlay").digest()
        self.private = OpenSSLSK(_PRIVATE_PREFIX + material)
        self.key = self.private.pub().key_to_bin().removeprefix(_PUBLIC_PREFIX)
        self._opener = X25519PrivateKey.from_private_bytes(material[:32])

    def sign(self, message: bytes) -> bytes:
        return self.private.signature(message)

    def unseal(self, sealed: bytes, purpose: bytes) -> bytes:
        try:
            return _HPKE.decrypt(sealed, self._opener, info=purpose)
        except (InvalidTag, ValueError) as error:
            raise Dropped("malformed") from error


def new_secret() -> bytes:
    return secrets.token_bytes(32)


def public_key(secret: bytes) -> bytes:
    """What a member posts on the ledger."""
    return Identity(secret).key


def alias_key(secret: bytes) -> bytes:
    """The name under which records signed with this secret appear."""
    return signing_half(public_key(secret))


def agreement_half(key: bytes) -> bytes:
    return key[:32]


def signing_half(key: bytes) -> bytes:
    return key[32:]


def is_signature(signer: bytes, signature: bytes, message: bytes) -> bool:
    """`signer` is the signing half of a key."""
    return OpenSSLPK(_PUBLIC_PREFIX + bytes(32) + signer).verify(signature, message)


def seal(key: bytes, message: bytes, purpose: bytes) -> bytes:
    try:
        return _HPKE.encrypt(message, X25519PublicKey.from_public_bytes(agreement_half(key)), info=purpose)
    except ValueError as error:
        raise Dropped("malformed") from error


def digest(purpose: bytes, *parts: bytes) -> bytes:
    """An id for `parts`, of which only the last may vary in length."""
    return hashlib.blake2b(b"".join(parts), digest_size=ID_BYTES, person=purpose).digest()
