"""What all parts of one running node share, and requests and replies over something that loses packets."""

import asyncio
import itertools
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from random import Random, SystemRandom
from typing import Any

from likemind.database import Database
from likemind.errors import LikemindError, Refused, Unreachable
from likemind.methods.neighbours import schemas

from .keys import Identity, Members, Roster, community_digest, member_id, signing_half
from .limits import MAX_REQUESTS_IN_PROGRESS
from .statements import Signed, sign
from .wire import Answer, Ask, Call, Dropped, Failed, Fault, Message, Reply, Request

logger = logging.getLogger("likemind.overlay")


@dataclass(frozen=True)
class OverlaySettings:
    """Times are in seconds. `random` picks hops and delays; keys always come from the system."""

    patience: float = 1.0
    # Shorter than the 30 s after which home routers start to forget a UDP flow.
    upkeep_seconds: float = 20.0
    check_seconds: float = 3_600.0
    proof_hold: float = 3_600.0
    clock: Callable[[], float] = time.time
    random: Random = field(default_factory=SystemRandom)


class Context:
    def __init__(
        self,
        secret: bytes,
        community_id: bytes,
        roster: Roster,
        database: Database,
        ip: str,
        serving: bool,
        settings: OverlaySettings,
    ) -> None:
        self.identity = Identity(secret)
        self.community = community_digest(community_id)
        self.me = member_id(self.community, self.identity.key)
        self.members = Members(roster, self.community, ip)
        self.database = database
        database.ensure(schemas.OVERLAY)
        self.serving = serving
        self.settings = settings
        self.now = settings.clock
        self.random = settings.random
        self.run = int(self.now() * 1e6)
        self.dropped: Counter[Fault] = Counter()
        self.loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopped = False

    @property
    def relaying(self) -> bool:
        """The host sees who syncs when, so it is kept away from circuits and buckets."""
        return self.serving and self.me != self.members.host

    def sign(self, statement: Message) -> bytes:
        return sign(self.identity, self.community, statement)

    def check[S: Message](self, signed: Signed[S], member: bytes) -> S:
        if member not in self.members.keys:
            raise Dropped("non_member")
        return signed.check(self.community, signing_half(self.members.keys[member]))

    async def attempt[T](self, work: Awaitable[T]) -> T | None:
        """None if a peer was silent, refused or lied, or the disk failed."""
        try:
            return await work
        except Dropped as error:
            self.dropped[error.fault] += 1
        except LikemindError as error:
            logger.debug("%s", error)
        return None

    def spawn[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that ends with the node."""
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self._stopped:
            task.cancel()
        return task

    async def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def repeat(self, duty: Callable[[], Awaitable[object]], seconds: float) -> None:
        async def forever() -> None:
            while True:
                await asyncio.sleep(seconds * self.random.uniform(0.75, 1.25))
                try:
                    await self.attempt(duty())
                except Exception:
                    # A relay runs for months: one failed round must not end its upkeep.
                    logger.exception("The overlay's upkeep failed, and will be tried again.")

        self.spawn(forever())


TRIES_ON_A_LINK = 3
# Long enough for the far end to dial someone, ask them, and report their silence.
TRIES_ON_A_CIRCUIT = 2 * TRIES_ON_A_LINK + 2


def silence() -> Unreachable:
    return Unreachable("A member of the overlay did not answer; try again later.")


def refusal() -> Refused:
    return Refused("A member of the overlay would not do as asked; try another.")


def expect[A: Message](answer: Answer, kind: type[A]) -> A:
    if isinstance(answer, Failed):
        raise refusal()
    if not isinstance(answer, kind):
        raise Dropped("malformed")
    return answer


class Calls:
    """One end of a conversation in which either side may ask."""

    def __init__(
        self,
        context: Context,
        send: Callable[[Call], None],
        serve: Callable[[Ask], Awaitable[Answer]],
        tries: int,
    ) -> None:
        self.closed = False
        self._context = context
        self._send = send
        self._serve = serve
        self._tries = tries
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Answer | None]] = {}
        self._serving: set[int] = set()

    async def call(self, ask: Ask) -> Answer:
        request = Request(next(self._numbers), ask)
        loop = self._context.loop
        try:
            for _ in range(self._tries):
                if self.closed:
                    break
                self._waiting[request.number] = future = loop.create_future()
                self._send(request)
                timer = loop.call_later(self._context.settings.patience, _settle, future, None)
                answer: Answer | None = await future
                timer.cancel()
                if answer is not None:
                    return answer
        finally:
            self._waiting.pop(request.number, None)
        raise silence()

    def receive(self, call: Call) -> None:
        if isinstance(call, Reply):
            if future := self._waiting.get(call.number):
                _settle(future, call.answer)
        elif len(self._serving) >= MAX_REQUESTS_IN_PROGRESS:
            raise Dropped("over_quota")
        elif call.number not in self._serving:
            self._serving.add(call.number)
            self._context.spawn(self._answer(call))

    def close(self) -> None:
        self.closed = True
        for future in self._waiting.values():
            _settle(future, None)

    async def _answer(self, request: Request) -> None:
        try:
            answer = await self._context.attempt(self._serve(request.ask))
            if not self.closed:
                self._send(Reply(request.number, answer or Failed()))
        except Dropped as error:
            self._context.dropped[error.fault] += 1
        finally:
            self._serving.discard(request.number)


def _settle(future: asyncio.Future[Answer | None], answer: Answer | None) -> None:
    if not future.done():
        future.set_result(answer)
