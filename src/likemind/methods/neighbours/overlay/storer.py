"""Keeps other members' records, and copies them to whichever relays are now closest to their buckets.

No proof can name an honest storer, because of two rules. A receipt is signed only once its record is on disk.
A slot is emptied only by expiry, on a clock that never runs backwards within a run, and the listings give
that clock's time. So a full storer refuses: it never evicts.
"""

import asyncio
from contextlib import suppress

from likemind.errors import Refused

from .context import Context, refusal
from .directory import Directory
from .limits import (
    EXPIRY_BLUR,
    MAX_CLOCK_SKEW_SECONDS,
    MAX_LIFETIME_SECONDS,
    MAX_RECORDS,
    MAX_RECORDS_PER_BUCKET,
    MAX_RECORDS_PER_LAST_HOP,
)
from .links import Link, Links
from .lookups import REPLICAS, StorerCopy
from .statements import ENTRIES_IN_LISTING, ENTRY, Listing, Receipt, Record, read_record
from .wire import ROOM_FOR_A_LIST, Answer, Done, Dropped, Fetch, Index, Records, Store


class Storer:
    def __init__(self, context: Context, links: Links) -> None:
        self._context = context
        self._database = context.database
        self._time = 0
        links.handlers |= {Store: self._store, Index: self._index, Fetch: self._fetch}

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM overlay_records"))

    def buckets(self) -> list[bytes]:
        return [row[0] for row in self._database.rows("SELECT DISTINCT bucket FROM overlay_records")]

    def holdings(self, bucket: bytes) -> list[tuple[bytes, int, bytes]]:
        """The slot, expiry and signed bytes of each live record."""
        sql = "SELECT slot, expires, record FROM overlay_records WHERE bucket = ? AND expires > ?"
        return self._database.rows(sql, bucket, self._now())

    def prune(self) -> None:
        self._database.run("DELETE FROM overlay_records WHERE expires <= ?", self._now())

    def _now(self) -> int:
        self._time = max(self._time, int(self._context.now()))
        return self._time

    async def _store(self, link: Link, ask: Store) -> Answer:
        context = self._context
        record = read_record(ask.record, context.community)
        left = record.expires - self._now()
        if left > MAX_LIFETIME_SECONDS * (1 + EXPIRY_BLUR) + MAX_CLOCK_SKEW_SECONDS:
            raise Dropped("oversized")
        sql = "SELECT expires FROM overlay_records WHERE bucket = ? AND slot = ?"
        held = self._database.value(sql, record.bucket, record.slot)
        if left <= 0 or (held or 0) > record.expires:
            raise Dropped("replayed")
        if held is None:
            self._check_quotas(record, link.member)
        if held != record.expires:
            # A replacement stays on the account of the first last hop, which has already paid for the slot.
            self._database.run(
                "INSERT INTO overlay_records VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET expires = excluded.expires, record = excluded.record",
                *(record.bucket, record.slot, record.expires, link.member, ask.record),
            )
        return Done(
            context.sign(Receipt(context.me, context.run, record.bucket, record.slot, record.expires))
        )

    def _check_quotas(self, record: Record, last_hop: bytes) -> None:
        value = self._database.value
        in_bucket = value("SELECT count(*) FROM overlay_records WHERE bucket = ?", record.bucket)
        from_hop = value("SELECT count(*) FROM overlay_records WHERE last_hop = ?", last_hop)
        if (
            in_bucket >= MAX_RECORDS_PER_BUCKET
            or from_hop >= MAX_RECORDS_PER_LAST_HOP
            or self.count() >= MAX_RECORDS
        ):
            raise Dropped("over_quota")

    async def _index(self, link: Link, ask: Index) -> Answer:
        context, now = self._context, self._now()
        rows = self._database.rows(
            "SELECT slot, expires FROM overlay_records WHERE bucket = ? AND slot > ? AND expires > ? "
            "ORDER BY slot LIMIT ?",
            *(ask.bucket, ask.after, now, ENTRIES_IN_LISTING + 1),
        )
        entries = b"".join(ENTRY.pack(*row) for row in rows[:ENTRIES_IN_LISTING])
        more = len(rows) > ENTRIES_IN_LISTING
        listing = Listing(context.me, context.run, ask.bucket, ask.challenge, now, ask.after, entries, more)
        return Done(context.sign(listing))

    async def _fetch(self, link: Link, ask: Fetch) -> Answer:
        """As many of the slots as fit one cell, from the first."""
        records, room = [], ROOM_FOR_A_LIST
        for slot in ask.slots:
            sql = "SELECT record FROM overlay_records WHERE bucket = ? AND slot = ? AND expires > ?"
            record = self._database.value(sql, ask.bucket, slot, self._now())
            if record is None:
                raise refusal()
            room -= len(record) + 3
            if room < 0:
                break
            records.append(record)
        return Records(records)


# Even with the same storers, a bucket is compared this often: a put may have missed some of them.
RECHECK_SECONDS = 3_600


class Repair:
    def __init__(self, context: Context, directory: Directory, links: Links, storer: Storer) -> None:
        self._context = context
        self._directory = directory
        self._links = links
        self._storer = storer
        # For each bucket, when it was last compared with each storer, named with its run.
        self._compared: dict[bytes, dict[tuple[bytes, int], float]] = {}

    async def run(self) -> None:
        self._compared = {bucket: self._compared.get(bucket, {}) for bucket in self._storer.buckets()}
        for bucket, compared in self._compared.items():
            now = self._context.loop.time()
            presences = map(self._directory.find, self._directory.closest(bucket, REPLICAS))
            storers = {(it.member, it.run) for it in presences if it and it.member != self._context.me}
            for name in [name for name, time in compared.items() if now - time > RECHECK_SECONDS]:
                del compared[name]
            due = sorted(storers - compared.keys())
            done = await asyncio.gather(*(self._context.attempt(self._fill(bucket, it)) for it, _ in due))
            compared.update((name, now) for name, filled in zip(due, done, strict=True) if filled)
            # With nothing due the loop above never waits, and there may be thousands of buckets.
            await asyncio.sleep(0)

    async def _fill(self, bucket: bytes, storer: bytes) -> bool:
        replica = StorerCopy(self._context, self._directory, self._links.call, storer, bucket)
        # A storer that is full would refuse again at once, so it too is left until the next comparison.
        with suppress(Refused):
            index = await replica.index()
            for slot, expires, record in self._storer.holdings(bucket):
                if index.get(slot, 0) < expires:
                    await replica.store(record)
        return True
