"""What all parts of one running node share."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from random import Random, SystemRandom
from typing import Any

from likemind.database import Database
from likemind.errors import LikemindError
from likemind.overlay.keys import Identity, signing_half
from likemind.overlay.roster import Members, Roster, community_digest, member_id
from likemind.overlay.statements import Signed, sign
from likemind.overlay.wire import Dropped, Fault, Message

logger = logging.getLogger("likemind.overlay")


@dataclass(frozen=True)
class Settings:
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
        settings: Settings,
    ) -> None:
        self.identity = Identity(secret)
        self.community = community_digest(community_id)
        self.me = member_id(self.community, self.identity.key)
        self.members = Members(roster, self.community, ip)
        self.database = database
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
