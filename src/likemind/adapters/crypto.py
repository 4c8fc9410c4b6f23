"""The `Crypto` port, from the `cryptography` library."""

import os
from collections.abc import Buffer, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha256
from itertools import batched

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from likemind.errors import Untrustworthy
from likemind.protocol.crypto import Claim

CLAIMS_FOR_A_THREAD = 100
# Each check holds the interpreter's lock for a moment, so more threads would only queue for it.
MOST_THREADS = 4
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_private_key = lru_cache(maxsize=16)(Ed25519PrivateKey.from_private_bytes)


def signing_key(secret: bytes) -> bytes:
    return _private_key(secret).public_key().public_bytes_raw()


def sign(secret: bytes, message: bytes) -> bytes:
    return _private_key(secret).sign(message)


def verify(claims: Sequence[Claim]) -> list[bool]:
    if len(claims) <= CLAIMS_FOR_A_THREAD:
        return [_holds(*claim) for claim in claims]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        runs = pool.map(verify, batched(claims, CLAIMS_FOR_A_THREAD, strict=False))
        return [holds for run in runs for holds in run]


def _holds(public: bytes, signature: bytes, message: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, message)
    except InvalidSignature, ValueError:
        return False
    return True


def sealing_key(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def shared_secret(secret: bytes, public: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).exchange(X25519PublicKey.from_public_bytes(public))


def can_seal_to(public: bytes) -> bool:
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


def keystreams(seeds: Iterable[bytes], size: int) -> Iterator[Buffer]:
    zeros, buffer = bytes(size), bytearray(size + 15)
    for seed in seeds:
        Cipher(algorithms.AES256(seed), modes.CTR(bytes(16))).encryptor().update_into(zeros, buffer)
        yield memoryview(buffer)[:size]


def new_certificate() -> tuple[str, str]:
    """The host's self-signed certificate and its key, as PEM. Members trust its hash, not its name."""
    from datetime import UTC, datetime

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "likemind")])
    # A pin has no use for expiry, and a wrong clock should not lock a member out.
    always = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *always)
    return (
        builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode(),
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
    )


def pin_of(certificate: str) -> bytes:
    import ssl

    return sha256(ssl.PEM_cert_to_DER_cert(certificate)).digest()
