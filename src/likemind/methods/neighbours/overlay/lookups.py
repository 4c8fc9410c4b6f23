"""Puts and gets. The origin names the storers, and nothing that comes from one is taken on trust.

Storers sign what they say, so a last hop can only withhold answers. Without a quorum of them, the origin goes
on over a new circuit.
"""

import asyncio
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from . import wire
from .circuits import Circuit, Circuits, Route
from .context import Context, refusal
from .directory import Directory
from .keys import Identity, signing_half
from .limits import EXPIRY_BLUR, MAX_CLOCK_SKEW_SECONDS, MAX_RECORDS_PER_BUCKET
from .post import hand_over
from .statements import (
    ENTRIES_IN_LISTING,
    Listing,
    Proof,
    Receipt,
    Record,
    challenge,
    is_denial,
    parse,
    read_record,
    sign,
)

PAGES_IN_FLIGHT = 16


class Courier(Protocol):
    """A circuit's last hop for an origin, a plain link for a repairing storer."""

    async def __call__[A: wire.Message](self, member: bytes, errand: wire.Errand, kind: type[A], /) -> A: ...


class StorerCopy:
    def __init__(
        self, context: Context, directory: Directory, courier: Courier, storer: bytes, bucket: bytes
    ) -> None:
        self.storer = storer
        self.proof: bytes | None = None
        self._context = context
        self._courier = courier
        self._bucket = bucket
        # A storer could escape every proof by naming a new run each time, so only the announced one counts.
        self._run = directory.run_of(storer)

    async def store(self, data: bytes) -> bytes:
        """Returns the receipt."""
        record = parse(data, Record).content
        receipt = (await self._courier(self.storer, wire.Store(data), wire.Done)).content
        signed = self._context.check(parse(receipt, Receipt), self.storer)
        if signed != Receipt(self.storer, self._run or 0, self._bucket, record.slot, record.expires):
            raise refusal()
        return receipt

    async def index(self, receipt: bytes = b"") -> dict[bytes, int]:
        """The expiry of each slot. If the storer denies its own `receipt`, that leaves a `proof`."""
        salt = secrets.token_bytes(wire.ID_BYTES)
        expiries: dict[bytes, int] = {}
        after = b""
        for _ in range(MAX_RECORDS_PER_BUCKET // ENTRIES_IN_LISTING + 1):
            ask = wire.Index(self._bucket, after, challenge(salt, receipt))
            data = (await self._courier(self.storer, ask, wire.Done)).content
            listing = self._context.check(parse(data, Listing), self.storer)
            if not self._answers(listing, ask):
                raise refusal()
            if receipt and is_denial(proof := Proof(receipt, data, salt)):
                self.proof = wire.encode(proof)
                raise refusal()
            expiries |= listing.expiries()
            if not listing.more:
                return expiries
            after = max(expiries)
        raise wire.Dropped("oversized")

    async def fetch(self, wanted: dict[bytes, int], found: dict[bytes, Record]) -> bool:
        """Adds to `found` the records that the storer listed. False if it did not hand them all over."""
        queue = deque(wanted)

        async def read_page(size: int) -> int:
            slots = [queue.popleft() for _ in range(min(size, len(queue)))]
            page = (await self._courier(self.storer, wire.Fetch(self._bucket, slots), wire.Records)).records
            if not 0 < len(page) <= len(slots):
                raise wire.Dropped("malformed")
            for slot, data in zip(slots, page, strict=False):
                record = read_record(data, self._context.community)
                if (record.bucket, record.slot) != (self._bucket, slot) or record.expires < wanted[slot]:
                    raise wire.Dropped("malformed")
                found[slot] = record
            queue.extend(slots[len(page) :])
            return len(page)

        async def read_pages(size: int) -> bool:
            while queue:
                await read_page(size)
            return True

        attempt = self._context.attempt
        if not queue:
            return True
        # The first page shows how many records fit a cell.
        size = await attempt(read_page(wire.MAX_SLOTS_IN_FETCH))
        if size is None:
            return False
        readers = min(PAGES_IN_FLIGHT, len(queue))
        return all(await asyncio.gather(*(attempt(read_pages(size)) for _ in range(readers))))

    def _answers(self, listing: Listing, ask: wire.Index) -> bool:
        said = listing.storer, listing.run, listing.bucket, listing.after, listing.challenge
        # A time far ahead would excuse any denial.
        timely = listing.time <= self._context.now() + MAX_CLOCK_SKEW_SECONDS
        return timely and said == (self.storer, self._run, ask.bucket, ask.after, ask.challenge)


REPLICAS = 7
QUORUM = 4
# After so many circuits that reached a storer, the missing ones are taken to be gone.
MOST_ROUNDS = 3
# In units of patience. Without it, a storer that answers each page at the last moment could stall a get.
LONGEST_WAIT = 30


class Lookups:
    def __init__(
        self, context: Context, directory: Directory, circuits: Circuits, on_proof: Callable[[bytes], None]
    ) -> None:
        self._context = context
        self._database = context.database
        self._directory = directory
        self._circuits = circuits
        self._on_proof = on_proof

    async def put(
        self, alias_secret: bytes, bucket: bytes, payload: bytes, lifetime: float, hold: float = 0
    ) -> bool:
        data = self.sign(alias_secret, bucket, payload, lifetime)
        if hold:
            return await hand_over(self._context, self._circuits, None, data, hold)
        return await self.store(data)

    def sign(self, alias_secret: bytes, bucket: bytes, payload: bytes, lifetime: float) -> bytes:
        identity = Identity(alias_secret)
        alias = signing_half(identity.key)
        expires = self._next_expiry(bucket, alias, lifetime)
        return sign(identity, self._context.community, Record(bucket, alias, expires, payload))

    async def store(self, data: bytes) -> bool:
        """Whether a quorum signed for the record. Their receipts are checked at each later get."""
        record = parse(data, Record).content
        bucket = record.bucket
        receipts: dict[bytes, bytes] = {}
        rounds = 0

        async def store_more(circuit: Circuit) -> bool:
            nonlocal rounds
            replicas = [it for it in self._replicas(circuit, bucket, rounds) if it.storer not in receipts]
            new = await self._poll(replicas, lambda replica: replica.store(data), QUORUM - len(receipts))
            receipts.update((replica.storer, receipt) for replica, receipt in new.items())
            rounds += bool(receipts)
            return len(receipts) >= QUORUM or rounds > MOST_ROUNDS

        await self._circuits.run(store_more, self._route(bucket))
        rows = [(bucket, storer, record.expires, receipt) for storer, receipt in receipts.items()]
        self._database.run_many("INSERT OR REPLACE INTO overlay_receipts VALUES (?, ?, ?, ?)", rows)
        return len(receipts) >= QUORUM

    async def get(self, bucket: bytes) -> list[Record] | None:
        """The union of what the storers hold, withdrawn records included. None if no storer was reached."""
        receipts = self._receipts(bucket)
        closest = set(self._directory.closest(bucket, REPLICAS))
        found: dict[bytes, Record] = {}
        read: set[bytes] = set()
        rounds = 0

        async def read_more(circuit: Circuit) -> bool:
            nonlocal rounds
            replicas = [it for it in self._replicas(circuit, bucket, rounds) if it.storer not in read]
            needed = QUORUM - len(read & closest)
            indexes = await self._poll(replicas, lambda it: it.index(receipts.get(it.storer, b"")), needed)
            for replica in replicas:
                if replica.proof:
                    self._on_proof(replica.proof)
            progress = False
            # The shortest first: a storer that invents records cannot then crowd out the real ones.
            for replica, index in sorted(indexes.items(), key=lambda item: len(item[1])):
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_WAIT * self._context.settings.patience):
                        if await replica.fetch(self._wanted(index, found), found):
                            read.add(replica.storer)
                            progress = True
            rounds += progress or (rounds > 0 and circuit.answered)
            return len(read & closest) >= QUORUM or rounds > MOST_ROUNDS

        await self._circuits.run(read_more, self._route(bucket))
        return [found[slot] for slot in sorted(found)] if read else None

    def has_receipts(self, bucket: bytes) -> bool:
        """Whether a get would put a quorum of storers to the test. A restart frees one of its receipts."""
        receipts = (parse(data, Receipt).content for data in self._receipts(bucket).values())
        return sum(it.run == self._directory.run_of(it.storer) for it in receipts) >= QUORUM

    def prune(self) -> None:
        for table in ("overlay_published", "overlay_receipts"):
            self._database.run(f"DELETE FROM {table} WHERE expires <= ?", self._context.now())

    def _receipts(self, bucket: bytes) -> dict[bytes, bytes]:
        return dict(
            self._database.rows("SELECT storer, receipt FROM overlay_receipts WHERE bucket = ?", bucket)
        )

    def _next_expiry(self, bucket: bytes, alias: bytes, lifetime: float) -> int:
        """Later than the alias's last one, which it has to replace."""
        context = self._context
        blurred = int(context.now() + lifetime * (1 + context.random.uniform(0, EXPIRY_BLUR))) + 1
        sql = (
            "INSERT INTO overlay_published VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET expires = max(expires + 1, excluded.expires) RETURNING expires"
        )
        return int(self._database.value(sql, bucket, alias, blurred))

    def _wanted(self, index: dict[bytes, int], found: dict[bytes, Record]) -> dict[bytes, int]:
        now = self._context.now()
        newer = {slot: it for slot, it in index.items() if slot in found and it > found[slot].expires}
        new = [(slot, it) for slot, it in index.items() if slot not in found and it > now]
        return newer | dict(new[: MAX_RECORDS_PER_BUCKET - len(found)])

    def _route(self, bucket: bytes) -> Route:
        return Route(storers=self._directory.closest(bucket, REPLICAS))

    def _replicas(self, circuit: Circuit, bucket: bytes, rounds: int) -> list[StorerCopy]:
        """The closest relays but one, and two more for each round that fell short.

        A guard that was also asked could match the two by their timing. When it is not among them another
        is left out, so that the gap does not tell the last hop who the guard is.
        """
        storers = self._directory.closest(bucket, REPLICAS + 2 * rounds)
        guard = circuit.path[0]
        self._context.random.shuffle(storers)
        asked = [storer for storer in storers if storer != guard][: len(storers) - 1]
        return [StorerCopy(self._context, self._directory, circuit.forward, it, bucket) for it in asked]

    async def _poll[T](
        self, replicas: list[StorerCopy], ask: Callable[[StorerCopy], Awaitable[T]], needed: int
    ) -> dict[StorerCopy, T]:
        """Asks all at once. When enough have answered, the rest get only a little longer."""
        context = self._context
        answers: dict[StorerCopy, T] = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT * context.settings.patience) as deadline:

                async def collect(replica: StorerCopy) -> None:
                    if (answer := await context.attempt(ask(replica))) is not None:
                        answers[replica] = answer
                        if len(answers) == needed:
                            deadline.reschedule(context.loop.time() + context.settings.patience)

                await asyncio.gather(*map(collect, replicas))
        return answers
