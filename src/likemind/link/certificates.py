"""The host's self-signed certificate. Members trust it by the hash in their invite, not by its name."""

import ssl
from functools import lru_cache
from hashlib import sha256

from likemind.errors import Unreachable, Untrustworthy
from likemind.link.addresses import split_address

CONNECT_SECONDS = 5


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


def fetch_certificate(address: str, pin: bytes) -> str:
    """Nothing is sent on this connection; it only shows the certificate that the pin stands for."""
    try:
        certificate = ssl.get_server_certificate(split_address(address), timeout=CONNECT_SECONDS)
    except OSError as error:
        raise host_away(address) from error
    if pin_of(certificate) != pin:
        raise wrong_host(address)
    return certificate


@lru_cache(maxsize=16)
def trusting_only(certificate: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.load_verify_locations(cadata=certificate)
    return context


def host_away(address: str) -> Unreachable:
    return Unreachable(
        f"The host at {address} cannot be reached; try again when its organiser is running `likemind serve`."
    )


def wrong_host(address: str) -> Untrustworthy:
    return Untrustworthy(
        f"The server at {address} is not this community's host (its certificate differs); "
        "ask the organiser for the address and pass it with `--address`."
    )
