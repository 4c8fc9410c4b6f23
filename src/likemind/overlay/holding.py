"""A last hop holds a letter or a record, and passes it on later.

A node that only syncs is online for seconds. Whatever appeared in those seconds would be easy to put down to
it, so it leaves its letters and records with relays that stay.
"""

from collections.abc import Awaitable, Callable

from likemind.database import Database
from likemind.limits.overlay import MAX_WAITING, MAX_WAITING_PER_HOP
from likemind.limits.units import DAY
from likemind.overlay.circuits import Circuit, Circuits
from likemind.overlay.context import Context
from likemind.overlay.keys import digest
from likemind.overlay.links import Links
from likemind.overlay.paths import Route
from likemind.overlay.relay import Hop
from likemind.overlay.statements import read_record
from likemind.overlay.wire import Answer, Deliver, Done, Dropped, Hold

# Nothing shows whether a holder passes a thing on. If one in five does not, three lose under 1%.
HOLDERS = 3
RELEASES_AT_A_TIME = 256
RETRY_SECONDS = 7 * DAY
SCHEMA = """
CREATE TABLE IF NOT EXISTS overlay_held (
    id BLOB PRIMARY KEY, hop BLOB NOT NULL, due INTEGER NOT NULL, recipient BLOB, content BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS overlay_held_by_hop ON overlay_held (hop)
"""


async def hand_over(
    context: Context, circuits: Circuits, recipient: bytes | None, content: bytes, within: float
) -> bool:
    """Whether any last hop saved the letter for `recipient`, or with no recipient, the record."""
    hold = Hold(recipient, content, int(context.random.uniform(0, within)))
    avoid = {recipient} if recipient else set()
    holders: set[bytes] = set()

    async def leave_copy(circuit: Circuit) -> bool:
        await circuit.call(hold, Done)
        holders.add(circuit.path[-1])
        return len(holders) >= HOLDERS

    await circuits.run(leave_copy, Route(avoid))
    return bool(holders)


def check_waiting_quotas(database: Database, table: str, hop: bytes) -> None:
    from_hop = database.value(f"SELECT count(*) FROM {table} WHERE hop = ?", hop)
    if from_hop >= MAX_WAITING_PER_HOP or database.value(f"SELECT count(hop) FROM {table}") >= MAX_WAITING:
        raise Dropped("over_quota")


class Holder:
    def __init__(self, context: Context, links: Links, store: Callable[[bytes], Awaitable[bool]]) -> None:
        self._context = context
        self._database = context.database
        self._links = links
        self._store = store
        self._database.ensure(SCHEMA)

    async def on_hold(self, hop: Hop, ask: Hold) -> Answer:
        context = self._context
        if ask.recipient is None:
            read_record(ask.content, context.community)
        elif ask.recipient not in context.members.keys:
            raise Dropped("non_member")
        check_waiting_quotas(self._database, "overlay_held", hop.previous.member)
        due = int(context.now()) + ask.seconds
        row = digest(b"held", ask.content), hop.previous.member, due, ask.recipient, ask.content
        self._database.run("INSERT OR IGNORE INTO overlay_held VALUES (?, ?, ?, ?, ?)", *row)
        return Done()

    async def release_due(self) -> None:
        now = self._context.now()
        self._database.run("DELETE FROM overlay_held WHERE due < ?", now - RETRY_SECONDS)
        sql = "SELECT id, recipient, content FROM overlay_held WHERE due <= ? ORDER BY random() LIMIT ?"
        for name, recipient, content in self._database.rows(sql, now, RELEASES_AT_A_TIME):
            if await self._context.attempt(self._release(recipient, content)):
                self._database.run("DELETE FROM overlay_held WHERE id = ?", name)

    async def _release(self, recipient: bytes | None, content: bytes) -> bool:
        """A letter waits for its recipient. A record gets one put, as a newer one may have replaced it."""
        if recipient:
            await self._links.call(recipient, Deliver(content), Done)
        else:
            await self._store(content)
        return True
