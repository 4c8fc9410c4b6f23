"""One member's node in the overlay: its parts, its upkeep, and its operations as coroutines."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Self

from likemind.errors import BadInput, Unreachable
from likemind.limits import DAY

from . import endpoints
from .checks import Accusations, check
from .circuits import Circuits, Paths, TooFewRelays
from .context import Context
from .directory import Directory
from .endpoints import Answerer, Forwarder, Listener
from .gossip import Gossip
from .keys import Address, Members, Roster, digest, member_id
from .limits import (
    MAX_HOLD_SECONDS,
    MAX_LIFETIME_SECONDS,
    MAX_MESSAGE_BYTES,
    MAX_PAYLOAD_BYTES,
    MAX_RENEWED_PAYLOAD_BYTES,
    MIN_RELAYS,
    USUAL_LIFETIME_SECONDS,
)
from .links import Links
from .lookups import Lookups
from .post import Holder, Post
from .relay import Relay
from .statements import Record
from .storer import Repair, Storer
from .wire import Deliver, Hold, Listen, Question


@dataclass(frozen=True)
class Publication:
    """A record to put. It replaces the alias's earlier one in that bucket; an empty payload withdraws it."""

    alias_secret: bytes
    bucket: bytes
    payload: bytes
    lifetime: float = USUAL_LIFETIME_SECONDS

    def __post_init__(self) -> None:
        _check_size(self.payload, MAX_PAYLOAD_BYTES)
        if not 0 < self.lifetime <= MAX_LIFETIME_SECONDS:
            raise BadInput(
                f"A record cannot last {self.lifetime} s; choose up to {MAX_LIFETIME_SECONDS // DAY} days."
            )


@dataclass(frozen=True)
class Status:
    """`reason` says why nothing anonymous can be sent, or is None."""

    relays: int
    reason: str | None
    records: int
    dropped: dict[str, int]


class Peer:
    def __init__(self, context: Context, listen: Address, lanes: asyncio.Semaphore) -> None:
        self.address = listen
        self.context = context
        self.directory = Directory(context)
        self.links = Links(context, self.directory, listen)
        self.paths = Paths(context, self.directory, self.links)
        self.gossip = Gossip(context, self.directory, self.links, self.paths)
        self.circuits = Circuits(context, self.links, self.paths, lanes)
        self.post = Post(context, self.circuits)
        self.accusations = Accusations(context, self.post)
        self.lookups = Lookups(context, self.directory, self.circuits, self.accusations.add)
        self.relay: Relay | None = None
        self.storer: Storer | None = None
        self.holder: Holder | None = None
        self._listeners: list[Listener] = []
        self._prunings = [self.directory.prune, self.links.prune, self.lookups.prune, self.post.prune]
        # Until its first upkeep, a node may have joined ahead of relays that it has not heard of.
        self._settled = False

    @classmethod
    async def join(cls, context: Context, listen: Address, lanes: asyncio.Semaphore) -> Self:
        peer = cls(context, listen, lanes)
        try:
            await peer._start()
        except BaseException:
            await peer.vanish()
            raise
        return peer

    async def _start(self) -> None:
        context = self.context
        self.address = await self.links.transport.bind()
        if context.serving:
            self.links.handlers[Deliver] = self.post.on_deliver
        if context.relaying:
            self._start_relaying()
        for duty in (self._keep_up, self._keep_listening):
            context.repeat(duty, context.settings.upkeep_seconds)
        await self.gossip.refresh()

    async def close(self) -> None:
        try:
            await self.gossip.depart()
            self.gossip.remember_contacts()
        finally:
            await self.vanish()

    async def vanish(self) -> None:
        """Stops without telling the directory."""
        self.links.close()
        await self.context.stop()

    async def set_roster(self, roster: Roster) -> None:
        context = self.context
        old, context.members = context.members, Members(roster, context.community, self.address[0])
        self.directory.prune()
        self.links.prune()
        if context.members.keys.keys() - old.keys.keys():
            self.gossip.start_over()
            self._settled = False

    async def status(self) -> Status:
        await self.gossip.refresh()
        records = self.storer.count() if self.storer else 0
        dropped = {str(fault): count for fault, count in self.context.dropped.items()}
        return Status(len(self.paths.relays()), self._shortage(), records, dropped)

    async def put(
        self, publications: Sequence[Publication], spread: float = 0, hold: float = 0
    ) -> list[bool]:
        _check_hold(hold)

        async def put_one(it: Publication) -> bool:
            bucket = self._bucket_id(it.bucket)
            return await self.lookups.put(it.alias_secret, bucket, it.payload, it.lifetime, hold)

        return await self._each(put_one, publications, spread)

    async def renew(self, publications: Sequence[Publication]) -> list[bool]:
        for publication in publications:
            _check_size(publication.payload, MAX_RENEWED_PAYLOAD_BYTES)

        async def renew_one(it: Publication) -> bool:
            record = self.lookups.sign(it.alias_secret, self._bucket_id(it.bucket), it.payload, it.lifetime)
            return await self.post.renew(record, self.paths.relays())

        return await self._each(renew_one, publications)

    async def get(
        self, buckets: Sequence[bytes], decoys: Sequence[bytes], spread: float = 0
    ) -> dict[bytes, list[Record]]:
        real = set(buckets)
        keys = list(dict.fromkeys([*buckets, *decoys]))
        results = await self._each(self.lookups.get, [self._bucket_id(key) for key in keys], spread)
        await self.accusations.report()
        return {
            key: [record for record in records if record.payload]
            for key, records in zip(keys, results, strict=True)
            if key in real and records is not None
        }

    async def check(self, buckets: Sequence[bytes]) -> list[bytes]:
        await self._each(lambda key: check(self.lookups, self._bucket_id(key), 0), buckets)
        await self.accusations.report()
        return self.accusations.proofs()

    async def send(self, recipient: bytes, messages: Sequence[bytes], hold: float = 0) -> list[bool]:
        for message in messages:
            _check_size(message, MAX_MESSAGE_BYTES)
        _check_hold(hold)
        member, attempt = member_id(self.context.community, recipient), self.context.attempt
        saved = await self._each(lambda it: attempt(self.post.send(member, it, hold)), messages)
        return list(map(bool, saved))

    async def listen(self, answer: Answerer) -> Listener:
        await self._require_relays()
        listener = Listener(self.context, self.circuits, answer)
        if not await listener.connect():
            raise Unreachable("No relay would forward questions to this node; try again later.")
        self._listeners.append(listener)
        return listener

    async def ask(self, questions: Sequence[tuple[bytes, bytes]]) -> list[bytes | None]:
        for _, request in questions:
            _check_size(request, MAX_MESSAGE_BYTES)
        context = self.context
        return await self._each(
            lambda it: context.attempt(endpoints.ask(context, self.circuits, *it)), questions
        )

    def _start_relaying(self) -> None:
        context, settings = self.context, self.context.settings
        self.relay = relay = Relay(context, self.links, self.gossip)
        forwarder = Forwarder(context)
        self.holder = holder = Holder(context, self.links, self.lookups.store)
        self.storer = storer = Storer(context, self.links)
        relay.handlers |= {Hold: holder.on_hold, Listen: forwarder.on_listen}
        self.links.handlers[Question] = forwarder.on_question
        self._prunings += [relay.prune, forwarder.prune, storer.prune]

        async def release_held() -> None:
            if not self._shortage():
                await holder.release_due()

        async def check_neighbours() -> None:
            if buckets := storer.buckets():
                bucket = context.random.choice(buckets)
                # Every reader fetches every planted record, so none is planted while receipts will do.
                if self.lookups.has_receipts(bucket):
                    await self.lookups.get(bucket)
                else:
                    await check(self.lookups, bucket, context.random.uniform(0, settings.check_seconds / 10))
            await self.accusations.report()

        context.repeat(Repair(context, self.directory, self.links, storer).run, settings.upkeep_seconds)
        context.repeat(release_held, settings.upkeep_seconds)
        context.repeat(check_neighbours, settings.check_seconds)

    async def _keep_up(self) -> None:
        await self.gossip.refresh()
        self._settled = True
        for prune in self._prunings:
            prune()
        self.gossip.remember_contacts()

    async def _keep_listening(self) -> None:
        self._listeners = [listener for listener in self._listeners if not listener.closed]
        # Renewals that came together would show which endpoints are one member's.
        await self._scatter(Listener.connect, self._listeners, self.context.settings.upkeep_seconds / 4)

    async def _each[R, T](
        self, work: Callable[[T], Awaitable[R]], items: Sequence[T], spread: float = 0
    ) -> list[R]:
        await self._require_relays()
        return await self._scatter(work, items, spread)

    async def _scatter[R, T](
        self, work: Callable[[T], Awaitable[R]], items: Sequence[T], spread: float
    ) -> list[R]:
        """Starts the work in random order, at random times within `spread`."""
        random = self.context.random

        async def later(item: T) -> R:
            await asyncio.sleep(random.uniform(0, spread))
            return await work(item)

        order = random.sample(range(len(items)), len(items))
        tasks = {at: self.context.spawn(later(items[at])) for at in order}
        return await asyncio.gather(*(tasks[at] for at in range(len(items))))

    async def _require_relays(self) -> None:
        # A settled node does not ask first: that would tell the host when it is about to act.
        if not self._settled or self._shortage():
            await self.gossip.refresh()
        if reason := self._shortage():
            raise TooFewRelays(reason)

    def _shortage(self) -> str | None:
        relays = len(self.paths.relays())
        if relays >= MIN_RELAYS:
            return None
        if not self.gossip.in_touch:
            return (
                "No member of the overlay answered, so nothing is published or looked up; check that the "
                "host is running with its UDP port open, and that this device's clock is right."
            )
        return (
            f"Only {relays} of the {MIN_RELAYS} relays needed to hide who is asking are online, so nothing "
            "is published or looked up; ask more members to leave their nodes running."
        )

    def _bucket_id(self, key: bytes) -> bytes:
        return digest(b"bucket", self.context.community, key)


def _check_hold(hold: float) -> None:
    if not 0 <= hold <= MAX_HOLD_SECONDS:
        raise BadInput(f"Nothing can be held for {hold} s; choose up to {MAX_HOLD_SECONDS}.")


def _check_size(data: bytes, limit: int) -> None:
    if len(data) > limit:
        raise BadInput(f"{len(data)} bytes do not fit one cell of the overlay; send at most {limit}.")
