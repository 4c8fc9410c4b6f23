"""The UDP socket, and the handshake that lets only members past it.

A datagram is an 8-byte tag and a body. The tag names a link, or a hello that awaits its welcome, or else is a
checksum that marks a new hello. Nothing that fails a check is answered.
"""

import errno
import hmac
import os
import secrets
import socket
from collections.abc import Callable
from typing import NamedTuple

from ipv8.messaging.interfaces.udp.endpoint import UDPEndpoint

from likemind.errors import BadInput

from .channel import OVERHEAD, Channel, Offer, accept
from .context import Context
from .keys import SEAL_OVERHEAD, Address, digest, pack_address, seal
from .limits import DATAGRAM_BYTES, MAX_CLOCK_SKEW_SECONDS, MAX_RECENT_HELLOS_PER_MEMBER
from .statements import Hello, parse
from .wire import Created, Dropped, Frame, Message, PackedAddress, Tag, decode, encode, pad, unpad

TAG_BYTES = 8
BODY_BYTES = DATAGRAM_BYTES - TAG_BYTES
FRAME_BYTES = BODY_BYTES - OVERHEAD


class Welcome(Message, tag=60):
    tag: Tag
    seen_at: PackedAddress
    serving: bool


class Session(NamedTuple):
    """What a handshake agreed. Only the side that dialled learns where it was `seen_at`."""

    member: bytes
    address: Address
    serving: bool
    channel: Channel
    own_tag: bytes
    peer_tag: bytes
    seen_at: bytes | None


class Transport(UDPEndpoint):
    def __init__(self, context: Context, listen: Address, on_session: Callable[[Session], None]) -> None:
        super().__init__(listen[1], listen[0])
        self.receivers: dict[bytes, Callable[[bytes], None]] = {}
        self._context = context
        self._on_session = on_session
        self._recent_hellos: dict[bytes, dict[bytes, int]] = {}

    async def bind(self) -> Address:
        # IPv8 would move on to the next free port in silence, where nobody expects this node.
        try:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.bind((self._ip, self._port))
        except (OSError, OverflowError) as error:
            cause = os.strerror(getattr(error, "errno", None) or errno.EINVAL)
            raise BadInput(
                f"Could not listen on UDP {self._ip}:{self._port} ({cause}); stop whatever uses it, or "
                "choose another IPv4 address or port."
            ) from error
        await self.open()
        # asyncio's own 256 KiB buffer is mapped and unmapped for every datagram.
        self._transport.max_size = 2**16  # type: ignore[union-attr]
        ip, port = self.get_address()
        return ip, port

    def transmit(self, session: Session, frame: Frame) -> None:
        self._emit(
            session.address, session.peer_tag + session.channel.encrypt(pad(encode(frame), FRAME_BYTES))
        )

    def greet(self, member: bytes, address: Address) -> None:
        context = self._context
        key = context.members.keys[member]
        offer, tag = Offer(key), secrets.token_bytes(TAG_BYTES)
        hello = Hello(context.me, member, tag, offer.public, int(context.now()), context.serving)
        body = seal(key, pad(context.sign(hello), BODY_BYTES - SEAL_OVERHEAD), b"hello")

        def on_welcome(reply: bytes) -> None:
            channel = offer.complete(Created(reply[:32], reply[32:64]))
            welcome: Welcome = decode(unpad(channel.decrypt(reply[64:])), Welcome)
            del self.receivers[tag]
            expiry.cancel()
            self._on_session(
                Session(member, address, welcome.serving, channel, tag, welcome.tag, welcome.seen_at)
            )

        self.receivers[tag] = on_welcome
        expiry = context.loop.call_later(10 * context.settings.patience, self.receivers.pop, tag, None)
        self._emit(address, self._checksum(member, body) + body)

    def datagram_received(self, datagram: bytes, addr: Address) -> None:
        try:
            if len(datagram) != DATAGRAM_BYTES:
                raise Dropped("oversized" if len(datagram) > DATAGRAM_BYTES else "malformed")
            tag, body = datagram[:TAG_BYTES], datagram[TAG_BYTES:]
            if receiver := self.receivers.get(tag):
                receiver(body)
            elif hmac.compare_digest(tag, self._checksum(self._context.me, body)):
                self._on_hello(body, addr)
            else:
                raise Dropped("non_member")
        except Dropped as error:
            self._context.dropped[error.fault] += 1

    def _on_hello(self, body: bytes, address: Address) -> None:
        context = self._context
        signed = parse(unpad(context.identity.unseal(body, b"hello")), Hello)
        hello = context.check(signed, signed.content.member)
        self._admit_once(hello)
        channel, created = accept(context.identity, hello.offer)
        tag = secrets.token_bytes(TAG_BYTES)
        welcome = pad(encode(Welcome(tag, pack_address(address), context.serving)), FRAME_BYTES - 64)
        self._emit(address, hello.tag + created.key + created.authenticator + channel.encrypt(welcome))
        self._on_session(Session(hello.member, address, hello.serving, channel, tag, hello.tag, None))

    def _admit_once(self, hello: Hello) -> None:
        now = self._context.now()
        earlier = self._recent_hellos.get(hello.member, {})
        stale = abs(now - hello.time) > MAX_CLOCK_SKEW_SECONDS
        if stale or hello.offer in earlier or hello.recipient != self._context.me:
            raise Dropped("replayed")
        recent = {offer: time for offer, time in earlier.items() if now - time <= MAX_CLOCK_SKEW_SECONDS}
        if len(recent) >= MAX_RECENT_HELLOS_PER_MEMBER:
            raise Dropped("over_quota")
        self._recent_hellos[hello.member] = recent | {hello.offer: hello.time}

    def _checksum(self, recipient: bytes, body: bytes) -> bytes:
        """Spares the recipient any public-key work for those who do not know its id."""
        return digest(b"hello", recipient, body)[:TAG_BYTES]

    def _emit(self, address: Address, datagram: bytes) -> None:
        if self.is_open():
            self.send(address, datagram)
