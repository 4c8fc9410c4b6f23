"""Keeps other members' records.

No proof can name an honest storer, because of two rules. A receipt is signed only once its record is on disk.
A slot is emptied only by expiry, on a clock that never runs backwards within a run, and the listings give
that clock's time. So a full storer refuses: it never evicts.
"""

from likemind.limits.overlay import (
    EXPIRY_BLUR,
    MAX_CLOCK_SKEW_SECONDS,
    MAX_LIFETIME_SECONDS,
    MAX_RECORDS,
    MAX_RECORDS_PER_BUCKET,
    MAX_RECORDS_PER_LAST_HOP,
)
from likemind.overlay.calls import refusal
from likemind.overlay.context import Context
from likemind.overlay.links import Link, Links
from likemind.overlay.statements import ENTRIES_IN_LISTING, ENTRY, Listing, Receipt, Record, read_record
from likemind.overlay.wire import ROOM_FOR_A_LIST, Answer, Done, Dropped, Fetch, Index, Records, Store

SCHEMA = """
CREATE TABLE IF NOT EXISTS overlay_records (
    bucket BLOB NOT NULL, slot BLOB NOT NULL, expires INTEGER NOT NULL, last_hop BLOB NOT NULL,
    record BLOB NOT NULL, PRIMARY KEY (bucket, slot));
CREATE INDEX IF NOT EXISTS overlay_records_by_last_hop ON overlay_records (last_hop);
CREATE INDEX IF NOT EXISTS overlay_records_by_expiry ON overlay_records (expires)
"""


class Storer:
    def __init__(self, context: Context, links: Links) -> None:
        self._context = context
        self._database = context.database
        self._time = 0
        self._database.ensure(SCHEMA)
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
