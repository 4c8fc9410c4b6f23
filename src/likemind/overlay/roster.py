"""Who belongs to the overlay, and which addresses a node is willing to dial."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import AddressValueError, IPv4Address
from typing import Literal

from likemind.overlay.keys import KEY_BYTES, digest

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
