"""Keys of members, aliases and endpoints, and the roster of those who belong."""

import hashlib
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import AddressValueError, IPv4Address
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from ipv8.keyvault.private.openssl import OpenSSLSK
from ipv8.keyvault.public.openssl import OpenSSLPK

from .wire import ID_BYTES, Dropped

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


Address = tuple[str, int]


@dataclass(frozen=True)
class Roster:
    """Members' overlay keys, the host's among them, each with its address if it has posted one."""

    host: bytes
    members: Mapping[bytes, Address | None]

    def resolved(self) -> Roster:
        """Looks up the host's name. No other member may make a node look a name up."""
        address = self.members.get(self.host)
        if address is not None:
            with suppress(OSError, UnicodeError):
                address = socket.gethostbyname(address[0]), address[1]
        return Roster(self.host, {**self.members, self.host: address})


class Members:
    """A roster, by the short ids that travel on the wire."""

    def __init__(self, roster: Roster, community: bytes, own_ip: str) -> None:
        self.host = member_id(community, roster.host)
        self.keys = {member_id(community, key): key for key in roster.members if len(key) == KEY_BYTES}
        self._reach = _reach((roster.members.get(roster.host) or (own_ip, 0))[0]) or "private"
        self.addresses = {
            member: address
            for member, key in self.keys.items()
            if (address := roster.members[key]) and self.may_dial(address)
        }

    def may_dial(self, address: Address) -> bool:
        """A member cannot point others at their own machine or network, unless the host is there too."""
        reach = _reach(address[0])
        within = reach == self._reach or (reach, self._reach) == ("public", "private")
        return within and 0 < address[1] < 2**16


def community_digest(community_id: bytes) -> bytes:
    """The fixed-length form of a community's id, which every signature and id binds."""
    return digest(b"community", community_id)


def member_id(community: bytes, key: bytes) -> bytes:
    return digest(b"member", community, key)


def pack_address(address: Address) -> bytes:
    return socket.inet_aton(address[0]) + address[1].to_bytes(2)


def unpack_address(packed: bytes) -> Address:
    return socket.inet_ntoa(packed[:4]), int.from_bytes(packed[4:])


def _reach(text: str) -> Literal["loopback", "private", "public"] | None:
    try:
        ip = IPv4Address(text)
    except AddressValueError:
        return None
    if ip.is_multicast or ip.is_unspecified or ip.is_reserved or ip.is_link_local:
        return None
    return "loopback" if ip.is_loopback else "public" if ip.is_global else "private"
