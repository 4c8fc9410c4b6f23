"""One storer's copy of a bucket, as seen from afar. Nothing that comes back is believed unsigned."""

import asyncio
import secrets
from collections import deque
from typing import Protocol

from likemind.limits.overlay import MAX_CLOCK_SKEW_SECONDS, MAX_RECORDS_PER_BUCKET
from likemind.overlay.calls import refusal
from likemind.overlay.context import Context
from likemind.overlay.directory import Directory
from likemind.overlay.proofs import Proof, challenge, is_denial
from likemind.overlay.statements import ENTRIES_IN_LISTING, Listing, Receipt, Record, parse, read_record
from likemind.overlay.wire import (
    ID_BYTES,
    MAX_SLOTS_IN_FETCH,
    Done,
    Dropped,
    Errand,
    Fetch,
    Index,
    Message,
    Records,
    Store,
    encode,
)

PAGES_IN_FLIGHT = 16


class Courier(Protocol):
    """A circuit's last hop for an origin, a plain link for a repairing storer."""

    async def __call__[A: Message](self, member: bytes, errand: Errand, kind: type[A], /) -> A: ...


class Replica:
    def __init__(
        self, context: Context, directory: Directory, courier: Courier, storer: bytes, bucket: bytes
    ) -> None:
        self.storer = storer
        self.proof: bytes | None = None
        self._context = context
        self._courier = courier
        self._bucket = bucket
        # A storer could escape every proof by naming a new run each time, so only the announced one counts.
        presence = directory.find(storer)
        self._run = presence.run if presence else None

    async def store(self, data: bytes) -> bytes:
        """Returns the receipt."""
        record = parse(data, Record).content
        receipt = (await self._courier(self.storer, Store(data), Done)).content
        signed = self._context.check(parse(receipt, Receipt), self.storer)
        if signed != Receipt(self.storer, self._run or 0, self._bucket, record.slot, record.expires):
            raise refusal()
        return receipt

    async def index(self, receipt: bytes = b"") -> dict[bytes, int]:
        """The expiry of each slot. If the storer denies its own `receipt`, that leaves a `proof`."""
        salt = secrets.token_bytes(ID_BYTES)
        expiries: dict[bytes, int] = {}
        after = b""
        for _ in range(MAX_RECORDS_PER_BUCKET // ENTRIES_IN_LISTING + 1):
            ask = Index(self._bucket, after, challenge(salt, receipt))
            data = (await self._courier(self.storer, ask, Done)).content
            listing = self._context.check(parse(data, Listing), self.storer)
            if not self._answers(listing, ask):
                raise refusal()
            if receipt and is_denial(proof := Proof(receipt, data, salt)):
                self.proof = encode(proof)
                raise refusal()
            expiries |= listing.expiries()
            if not listing.more:
                return expiries
            after = max(expiries)
        raise Dropped("oversized")

    async def fetch(self, wanted: dict[bytes, int], found: dict[bytes, Record]) -> bool:
        """Adds to `found` the records that the storer listed. False if it did not hand them all over."""
        queue = deque(wanted)

        async def read_page(size: int) -> int:
            slots = [queue.popleft() for _ in range(min(size, len(queue)))]
            page = (await self._courier(self.storer, Fetch(self._bucket, slots), Records)).records
            if not 0 < len(page) <= len(slots):
                raise Dropped("malformed")
            for slot, data in zip(slots, page, strict=False):
                record = read_record(data, self._context.community)
                if (record.bucket, record.slot) != (self._bucket, slot) or record.expires < wanted[slot]:
                    raise Dropped("malformed")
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
        size = await attempt(read_page(MAX_SLOTS_IN_FETCH))
        if size is None:
            return False
        readers = min(PAGES_IN_FLIGHT, len(queue))
        return all(await asyncio.gather(*(attempt(read_pages(size)) for _ in range(readers))))

    def _answers(self, listing: Listing, ask: Index) -> bool:
        said = listing.storer, listing.run, listing.bucket, listing.after, listing.challenge
        # A time far ahead would excuse any denial.
        timely = listing.time <= self._context.now() + MAX_CLOCK_SKEW_SECONDS
        return timely and said == (self.storer, self._run, ask.bucket, ask.after, ask.challenge)
