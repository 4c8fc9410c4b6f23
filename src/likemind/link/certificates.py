"""The host's self-signed certificate. Members trust it by the hash in their invite, not by its name."""

import ssl
from hashlib import sha256


def new_certificate() -> tuple[str, str]:
    """The certificate and its private key, as PEM."""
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
    return sha256(ssl.PEM_cert_to_DER_cert(certificate)).digest()
