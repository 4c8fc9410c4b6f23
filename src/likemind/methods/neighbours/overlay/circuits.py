"""The origin's end of three-hop circuits: its choice of hops, in which no other node has a say, and use."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from likemind.errors import NotReady

from .channel import HOPS, Channel, Offer, peel, wrap_call, wrap_layer
from .context import TRIES_ON_A_CIRCUIT, Calls, Context, expect, refusal, silence
from .directory import Directory
from .limits import MIN_RELAYS
from .links import Link, Links
from .wire import Answer, Ask, Call, Cell, Create, Created, Dropped, Errand, Extend, Forward, Message

GUARD_REST_SECONDS = 120


class TooFewRelays(NotReady):
    """A circuit among so few would hide nothing, so none is built."""


class Route(NamedTuple):
    """What an operation asks of its circuit."""

    # Members who will see the message arrive, and could match its timing if they were also a hop.
    avoid: Collection[bytes] = ()
    # The same, but many: they are only kept from the middle, and only where there are relays to spare.
    storers: Collection[bytes] = ()
    last: bytes | None = None


class Paths:
    """Guards are kept in the order first chosen. A later one stands in only while the earlier ones cannot."""

    def __init__(self, context: Context, directory: Directory, links: Links) -> None:
        self._context = context
        self._directory = directory
        self._links = links
        self._resting: dict[bytes, float] = {}
        self.guards = self._read_guards()

    def relays(self) -> list[bytes]:
        """The other relays that are online, as far as this node knows."""
        return [member for member in self._answering() if member != self._context.me]

    def kept_guard(self, avoid: Collection[bytes] = ()) -> bytes | None:
        usable = self._usable_as_guards(avoid)
        return next((member for member in self.guards if member in usable), None)

    def rest(self, guard: bytes) -> None:
        self._resting[guard] = self._context.loop.time() + GUARD_REST_SECONDS

    def choose(self, route: Route, failed: Collection[bytes]) -> tuple[bytes, bytes, bytes]:
        """A relay is its own middle or last hop as often as any other is.

        Otherwise a storer that kept count would know it as the one relay that never brings its bucket.
        """
        relays, choice = self._answering(), self._context.random.choice
        if len(self.relays()) < MIN_RELAYS or (route.last and route.last not in relays):
            raise silence()
        avoid = {*route.avoid, route.last} if route.last else set(route.avoid)
        guard = self.kept_guard(avoid) or self._adopt_guard(avoid)
        others = [member for member in relays if member != guard and member not in avoid]
        working = [member for member in others if member not in failed]
        others = working if len(working) >= 2 else others
        last = route.last or choice(others)
        others = [member for member in others if member != last]
        return guard, choice([member for member in others if member not in route.storers] or others), last

    def _answering(self) -> list[bytes]:
        return [member for member in self._directory.online() if not self._links.is_silent(member)]

    def _usable_as_guards(self, avoid: Collection[bytes]) -> list[bytes]:
        now = self._context.loop.time()
        return [it for it in self.relays() if it not in avoid and self._resting.get(it, now) <= now]

    def _adopt_guard(self, avoid: Collection[bytes]) -> bytes:
        usable = self._usable_as_guards(avoid)
        # Another process of this member may have adopted one meanwhile.
        self.guards = self._read_guards()
        if not usable:
            raise silence()
        if guard := self.kept_guard(avoid):
            return guard
        guard = self._context.random.choice(usable)
        self._context.database.run("INSERT OR IGNORE INTO overlay_guards (member) VALUES (?)", guard)
        self.guards.append(guard)
        return guard

    def _read_guards(self) -> list[bytes]:
        return [
            row[0] for row in self._context.database.rows("SELECT member FROM overlay_guards ORDER BY rank")
        ]


MOST_CIRCUITS_TRIED = 18
MOST_LAST_HOPS_ASKED = 3
# With 30% of relays gone unannounced, so many failures in a row happen once in 200 operations.
FAILURES_BLAMED_ON_A_GUARD = 8


class Circuit:
    def __init__(self, context: Context, path: tuple[bytes, bytes, bytes]) -> None:
        self.path = path
        self.channels: list[Channel] = []
        # Whether the last hop was ever heard from, which clears the guard of blame.
        self.answered = False
        # Set by an endpoint, whose circuit outlives the operation that built it.
        self.on_ask: Callable[[Ask], Awaitable[Answer]] | None = None
        self.calls = Calls(context, self._send, self._serve, TRIES_ON_A_CIRCUIT)
        self._context = context
        self._id = secrets.randbits(63)
        self._link: Link | None = None

    async def build(self, links: Links) -> bool:
        keys = self._context.members.keys
        offers = [Offer(keys[member]) for member in self.path]
        self._link = await links.to(self.path[0])
        self._link.circuits[self._id] = self
        answer = await links.ask(self._link, Create(self._id, offers[0].public))
        self.channels.append(offers[0].complete(expect(answer, Created)))
        for member, offer in zip(self.path[1:], offers[1:], strict=True):
            self.channels.append(offer.complete(await self.call(Extend(member, offer.public), Created)))
        return True

    async def call[A: Message](self, ask: Ask, kind: type[A]) -> A:
        return expect(await self.calls.call(ask), kind)

    async def forward[A: Message](self, member: bytes, errand: Errand, kind: type[A]) -> A:
        """Has the last hop run an errand at a member."""
        return await self.call(Forward(member, errand), kind)

    def on_cell(self, link: Link, cell: Cell) -> None:
        body = cell.body
        for depth, channel in enumerate(self.channels, 1):
            inside = peel(channel, body)
            if not isinstance(inside, bytes):
                # Earlier hops may not speak for the last. Their repeated replies are no fault.
                if depth == len(self.channels):
                    self.answered = depth == HOPS
                    self.calls.receive(inside)
                return
            body = inside
        raise Dropped("malformed")

    def close(self) -> None:
        self.calls.close()
        if self._link:
            self._link.detach(self._id)

    def _send(self, call: Call) -> None:
        body = wrap_call(self.channels[-1], call)
        for channel in reversed(self.channels[:-1]):
            body = wrap_layer(channel, body)
        if self._link:
            self._link.send(Cell(self._id, body))

    async def _serve(self, ask: Ask) -> Answer:
        if self.on_ask is None:
            raise refusal()
        return await self.on_ask(ask)


class Circuits:
    def __init__(self, context: Context, links: Links, paths: Paths, lanes: asyncio.Semaphore) -> None:
        self._context = context
        self._links = links
        self._paths = paths
        self._lanes = lanes
        self._successes = 0

    async def run(
        self, work: Callable[[Circuit], Awaitable[bool]], route: Route, tries: int = MOST_CIRCUITS_TRIED
    ) -> bool:
        """Gives `work` one new circuit after another, until it says that it is done."""
        async with self._lanes:
            return bool(await self._context.attempt(self._run(work, route, tries)))

    async def obtain[T](self, work: Callable[[Circuit], Awaitable[T | None]], route: Route) -> T | None:
        """For an errand whose target may be away: gives up once a few last hops have come back empty."""
        result: T | None = None
        empty = 0

        async def once(circuit: Circuit) -> bool:
            nonlocal result, empty
            result = await self._context.attempt(work(circuit))
            empty += circuit.answered
            return result is not None or empty >= MOST_LAST_HOPS_ASKED

        await self.run(once, route)
        return result

    async def _run(self, work: Callable[[Circuit], Awaitable[bool]], route: Route, tries: int) -> bool:
        attempt = self._context.attempt
        # Forgotten after this operation: a hop could otherwise steer later paths by reporting failures.
        failed: set[bytes] = set()
        failures, successes = 0, self._successes
        for _ in range(tries):
            circuit = Circuit(self._context, self._paths.choose(route, failed))
            done = False
            try:
                done = bool(await attempt(circuit.build(self._links)) and await attempt(work(circuit)))
            finally:
                if not (done and circuit.on_ask):
                    circuit.close()
            self._successes += circuit.answered
            if done:
                return True
            failed.add(circuit.path[min(len(circuit.channels), HOPS - 1)])
            failures, successes = failures + 1 if successes == self._successes else 0, self._successes
            if failures == FAILURES_BLAMED_ON_A_GUARD or self._refused_by_guard(circuit):
                self._paths.rest(circuit.path[0])
                failures = 0
        return False

    def _refused_by_guard(self, circuit: Circuit) -> bool:
        """A guard that merely restarted is dialled again, and passed over only if it stays silent."""
        return not circuit.channels and self._links.is_linked(circuit.path[0])
