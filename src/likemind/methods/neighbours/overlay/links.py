"""Encrypted links to other members, dialled on demand and through NAT."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol

from likemind.errors import Unreachable

from . import wire
from .context import TRIES_ON_A_LINK, Calls, Context, expect, refusal, silence
from .directory import Directory
from .keys import Address, pack_address, unpack_address
from .limits import MAX_IDLE_SECONDS, MAX_LINKS_PER_MEMBER
from .transport import Session, Transport

# After this long without a word, a router on the way may have forgotten the link, so it is dialled again.
FRESH_SECONDS = 30
# A member who did not answer is not dialled again for this long.
SILENT_SECONDS = 30
# In units of patience. The first is short: if it passes, the member is probably behind NAT.
DIAL_WAITS = (0.25, 0.5, 0.75, 1.5)
_CONFIRMATION = wire.Request(2**62, wire.Ping())


class Passenger(Protocol):
    """One end of a circuit's stretch over one link."""

    def on_cell(self, link: Link, cell: wire.Cell) -> None: ...

    def close(self) -> None: ...


class Link:
    """With no session, a node's link to itself: a last hop may be one of the storers."""

    def __init__(self, links: Links, context: Context, session: Session | None) -> None:
        self.session = session
        self.member = session.member if session else context.me
        self.heard = context.loop.time()
        self.circuits: dict[int, Passenger] = {}
        self.calls = Calls(context, self.send, lambda ask: links.serve(self, ask), TRIES_ON_A_LINK)
        self._transport = links.transport
        self._loop = context.loop

    def send(self, frame: wire.Frame) -> None:
        if self.session is None:
            self.receive(frame)
        elif not self.calls.closed:
            self._transport.transmit(self.session, frame)

    def receive(self, frame: wire.Frame) -> None:
        self.heard = self._loop.time()
        # Cells that were on their way when a circuit ended are no fault.
        if isinstance(frame, wire.Cell):
            if passenger := self.circuits.get(frame.circuit):
                passenger.on_cell(self, frame)
        elif isinstance(frame, wire.Destroy):
            if passenger := self.circuits.pop(frame.circuit, None):
                passenger.close()
        else:
            self.calls.receive(frame)

    def detach(self, circuit: int) -> None:
        if self.circuits.pop(circuit, None):
            self.send(wire.Destroy(circuit))


Handler = Callable[[Link, Any], Awaitable[wire.Answer]]


class Links:
    def __init__(self, context: Context, directory: Directory, listen: Address) -> None:
        self.transport = Transport(context, listen, self._on_session)
        self.handlers: dict[type, Handler] = {
            wire.Ping: _pong,
            wire.Introduce: self._introduce,
            wire.Puncture: self._puncture,
        }
        # Addresses that worked in an earlier run.
        self.remembered: dict[bytes, Address] = {}
        # Those whom this node has named as the way to it through NAT.
        self.introducers: set[bytes] = set()
        self._context = context
        self._directory = directory
        self._own = Link(self, context, None)
        self._all: dict[bytes, list[Link]] = {}
        # A member's one-off `sync` has the same key as its relay, but must not be taken for it.
        self._serving: dict[bytes, Link] = {}
        self._dials: dict[bytes, asyncio.Future[Link | None]] = {}
        self._silent: dict[bytes, tuple[float, int | None]] = {}

    async def call[A: wire.Message](self, member: bytes, ask: wire.Ask, kind: type[A]) -> A:
        return expect(await self.ask(await self.to(member), ask), kind)

    async def ask(self, link: Link, ask: wire.Ask) -> wire.Answer:
        try:
            return await link.calls.call(ask)
        except Unreachable:
            # The member may have restarted, and lost the link's keys.
            if self._serving.get(link.member) is link:
                del self._serving[link.member]
            raise

    async def to(self, member: bytes) -> Link:
        if member == self._context.me and self._context.serving:
            return self._own
        if link := self._fresh(member):
            return link
        if member not in self._dials:
            if member not in self._context.members.keys or self.is_silent(member):
                raise silence()
            self._dials[member] = self._context.loop.create_future()
            self._context.spawn(self._dial(member))
        if link := await asyncio.shield(self._dials[member]):
            return link
        raise silence()

    def is_linked(self, member: bytes) -> bool:
        return member in self._serving

    def is_silent(self, member: bytes) -> bool:
        until, run = self._silent.get(member, (0.0, None))
        return until > self._context.loop.time() and run == self._directory.run_of(member)

    async def serve(self, link: Link, ask: wire.Ask) -> wire.Answer:
        if handler := self.handlers.get(type(ask)):
            return await handler(link, ask)
        raise refusal()

    def prune(self) -> None:
        """Cuts the links that are idle, and those of anyone who has left the roster."""
        oldest = self._context.loop.time() - MAX_IDLE_SECONDS
        for member, links in self._all.items():
            for link in list(links):
                if link.heard < oldest or member not in self._context.members.keys:
                    self._cut(link)

    def close(self) -> None:
        for links in self._all.values():
            for link in list(links):
                self._cut(link)
        self.transport.close()

    def _cut(self, link: Link) -> None:
        for passenger in list(link.circuits.values()):
            passenger.close()
        link.calls.close()
        self._all[link.member].remove(link)
        if link.session:
            del self.transport.receivers[link.session.own_tag]
        if self._serving.get(link.member) is link:
            del self._serving[link.member]

    def _fresh(self, member: bytes) -> Link | None:
        link = self._serving.get(member)
        return link if link and self._context.loop.time() - link.heard < FRESH_SECONDS else None

    async def _dial(self, member: bytes) -> None:
        context, dialled = self._context, self._dials[member]
        try:
            for attempt, wait in enumerate(DIAL_WAITS):
                presence = self._directory.find(member)
                known = unpack_address(presence.address) if presence and presence.address else None
                for address in {context.members.addresses.get(member), known or self.remembered.get(member)}:
                    if address:
                        self._greet(member, address)
                if attempt and (introducer := self._introducer_to(member)):
                    context.spawn(context.attempt(self.call(introducer, wire.Introduce(member), wire.Done)))
                await asyncio.wait([dialled], timeout=wait * context.settings.patience)
                if dialled.done():
                    return
            self._silent[member] = context.loop.time() + SILENT_SECONDS, self._directory.run_of(member)
        finally:
            del self._dials[member]
            if not dialled.done():
                dialled.set_result(None)

    def _introducer_to(self, member: bytes) -> bytes | None:
        context, presence = self._context, self._directory.find(member)
        introducer = presence.introducer if presence else None
        # A node that only syncs dials only its guard. The host knows that it is online; a hub need not.
        if not context.serving and self.is_linked(context.members.host):
            return context.members.host
        return None if introducer in (member, context.me) else introducer

    def _greet(self, member: bytes, address: Address) -> None:
        members = self._context.members
        if member in members.keys and members.may_dial(address):
            # A key that nothing can be sealed to is as good as silent.
            with suppress(wire.Dropped):
                self.transport.greet(member, address)

    def _on_session(self, session: Session) -> None:
        if session.member not in self._context.members.keys:
            raise wire.Dropped("non_member")
        link, links = Link(self, self._context, session), self._all.setdefault(session.member, [])
        if len(links) >= MAX_LINKS_PER_MEMBER:
            self._cut(min(links, key=lambda other: other.heard))
        links.append(link)

        def on_datagram(body: bytes) -> None:
            frame = wire.decode(wire.unpad(session.channel.decrypt(body)), wire.Frame)
            self._confirm(link, session)
            link.receive(frame)

        self.transport.receivers[session.own_tag] = on_datagram
        if session.seen_at:
            if session.member not in self._dials:
                # Dialled at the peer's request: it waits for a first packet before it uses the link.
                link.send(_CONFIRMATION)
            self._confirm(link, session)

    def _confirm(self, link: Link, session: Session) -> None:
        """The peer has shown that it holds the link's keys at its address."""
        if session.serving:
            self._serving[link.member] = link
            self._silent.pop(link.member, None)
            if (dialled := self._dials.get(link.member)) and not dialled.done():
                dialled.set_result(link)

    async def _introduce(self, asker: Link, ask: wire.Introduce) -> wire.Answer:
        """Tells a member behind NAT where the asker is. The address is the one seen, not one claimed."""
        link = self._serving.get(ask.member)
        if link is None or asker.session is None:
            raise refusal()
        return await self.ask(link, wire.Puncture(asker.member, pack_address(asker.session.address)))

    async def _puncture(self, introducer: Link, ask: wire.Puncture) -> wire.Answer:
        if introducer.member not in {*self.introducers, self._context.members.host}:
            raise refusal()
        self._greet(ask.member, unpack_address(ask.address))
        return wire.Done()


async def _pong(link: Link, ask: wire.Ping) -> wire.Answer:
    return wire.Done()
