"""A node's part in other members' circuits. It passes cells to members only, so it is no exit."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from .channel import accept, peel, wrap_call, wrap_layer
from .context import TRIES_ON_A_CIRCUIT, Calls, Context, expect, refusal
from .gossip import Gossip
from .limits import MAX_CIRCUITS, MAX_CIRCUITS_PER_LINK, MAX_IDLE_SECONDS
from .links import Link, Links
from .wire import Answer, Ask, Call, Cell, Create, Created, Dropped, Extend, Forward


class Hop:
    """This node's place in one circuit."""

    def __init__(self, relay: Relay, context: Context, previous: Link, create: Create) -> None:
        self.previous = previous
        self.create = create
        self.following: tuple[Link, int] | None = None
        self.extension: tuple[Extend, Created] | None = None
        self.heard = context.loop.time()
        self.calls = Calls(context, self._send, lambda ask: relay.serve(self, ask), TRIES_ON_A_CIRCUIT)
        self._channel, self.created = accept(context.identity, create.offer)
        self._relay = relay
        self._loop = context.loop

    def on_cell(self, link: Link, cell: Cell) -> None:
        if (link, cell.circuit) == self.following:
            self.previous.send(Cell(self.create.circuit, wrap_layer(self._channel, cell.body)))
            return
        inside = peel(self._channel, cell.body)
        self.heard = self._loop.time()
        if not isinstance(inside, bytes):
            self.calls.receive(inside)
        elif self.following:
            self.following[0].send(Cell(self.following[1], inside))
        else:
            raise Dropped("malformed")

    def close(self) -> None:
        self.calls.close()
        self._relay.hops.discard(self)
        self.previous.detach(self.create.circuit)
        if self.following:
            self.following[0].detach(self.following[1])

    def _send(self, call: Call) -> None:
        self.previous.send(Cell(self.create.circuit, wrap_call(self._channel, call)))


class Relay:
    def __init__(self, context: Context, links: Links, gossip: Gossip) -> None:
        self.hops: set[Hop] = set()
        self.handlers: dict[type, Callable[[Hop, Any], Awaitable[Answer]]] = {
            Extend: self._extend,
            Forward: self._forward,
        }
        self._context = context
        self._links = links
        self._gossip = gossip
        links.handlers[Create] = self._create

    async def serve(self, hop: Hop, ask: Ask) -> Answer:
        if handler := self.handlers.get(type(ask)):
            return await handler(hop, ask)
        raise refusal()

    def prune(self) -> None:
        oldest = self._context.loop.time() - MAX_IDLE_SECONDS
        for hop in [hop for hop in self.hops if hop.heard < oldest]:
            hop.close()

    async def _create(self, link: Link, ask: Create) -> Answer:
        hop = link.circuits.get(ask.circuit)
        if hop is None:
            if len(link.circuits) >= MAX_CIRCUITS_PER_LINK or len(self.hops) >= MAX_CIRCUITS:
                raise Dropped("over_quota")
            link.circuits[ask.circuit] = hop = Hop(self, self._context, link, ask)
            self.hops.add(hop)
        if not isinstance(hop, Hop) or hop.create != ask:
            raise refusal()
        return hop.created

    async def _extend(self, hop: Hop, ask: Extend) -> Answer:
        if hop.extension and hop.extension[0] == ask:
            return hop.extension[1]
        # The way back is allowed, since an origin may be its own middle hop.
        if ask.member == self._context.me:
            raise Dropped("malformed")
        link = await self._gossip.reach(ask.member)
        if hop.following or hop.calls.closed:
            raise refusal()
        circuit = secrets.randbits(63)
        hop.following, link.circuits[circuit] = (link, circuit), hop
        created = expect(await self._links.ask(link, Create(circuit, ask.offer)), Created)
        hop.extension = ask, created
        return created

    async def _forward(self, hop: Hop, ask: Forward) -> Answer:
        return await self._links.ask(await self._gossip.reach(ask.member), ask.errand)
