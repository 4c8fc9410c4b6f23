"""Anonymous one-way messages to a named member, and a last hop's holding of them or of a record.

A node that only syncs is online for seconds. Whatever appeared in those seconds would be easy to put down to
it, so it leaves its messages and records with relays that stay.

Renewals recur, so whoever saw them being sent could strike off every member who was away at one of them. A
renewal therefore waits twice: sealed, at last hops that know when it was sent, then at a relay that reads it.
"""

import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from likemind.database import Database
from likemind.limits import DAY
from likemind.methods.neighbours import schemas

from .circuits import Circuit, Circuits, Route
from .context import Context, refusal
from .keys import digest, seal
from .limits import MAX_MESSAGE_BYTES, MAX_WAITING, MAX_WAITING_PER_HOP
from .links import Link, Links
from .relay import Hop
from .statements import convicted, read_record
from .wire import Answer, Delay, Deliver, Done, Dropped, Hold, Id, Message, decode, encode, pad, unpad

# Nothing shows whether a holder passes a thing on. If one in five does not, three lose under 1%.
HOLDERS = 3
RELEASES_AT_A_TIME = 256
RETRY_SECONDS = 7 * DAY
# The relays that are each sent a renewal, and the longest of each of its two waits.
RENEWERS = 2
RENEWAL_WAIT_SECONDS = DAY // 2


async def hand_over(
    context: Context, circuits: Circuits, recipient: bytes | None, content: bytes, within: float
) -> bool:
    """Whether any last hop saved the message for `recipient`, or with no recipient, the record."""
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


def _keep(context: Context, hop: bytes, ask: Hold) -> None:
    """Saves a message or a record until it is due."""
    if ask.recipient is None:
        read_record(ask.content, context.community)
    elif ask.recipient not in context.members.keys:
        raise Dropped("non_member")
    check_waiting_quotas(context.database, "overlay_held", hop)
    row = digest(b"held", ask.content), hop, int(context.now()) + ask.seconds, ask.recipient, ask.content
    context.database.run("INSERT OR IGNORE INTO overlay_held VALUES (?, ?, ?, ?, ?)", *row)


class Holder:
    def __init__(self, context: Context, links: Links, store: Callable[[bytes], Awaitable[bool]]) -> None:
        self._context = context
        self._database = context.database
        self._links = links
        self._store = store

    async def on_hold(self, hop: Hop, ask: Hold) -> Answer:
        _keep(self._context, hop.previous.member, ask)
        return Done()

    async def release_due(self) -> None:
        now = self._context.now()
        self._database.run("DELETE FROM overlay_held WHERE due < ?", now - RETRY_SECONDS)
        sql = "SELECT id, recipient, content FROM overlay_held WHERE due <= ? ORDER BY random() LIMIT ?"
        for name, recipient, content in self._database.rows(sql, now, RELEASES_AT_A_TIME):
            if await self._context.attempt(self._release(recipient, content)):
                self._database.run("DELETE FROM overlay_held WHERE id = ?", name)

    async def _release(self, recipient: bytes | None, content: bytes) -> bool:
        """A message waits for its recipient. A record gets one put, as a newer one may have replaced it."""
        if recipient:
            await self._links.call(recipient, Deliver(content), Done)
        else:
            await self._store(content)
        return True


MESSAGE_BYTES = MAX_MESSAGE_BYTES + 32
# A message that was taken is remembered for longer than any honest last hop repeats it.
REMEMBER_SECONDS = 30 * DAY


class Mail(Message, tag=62):
    """The recipient returns `token`, which no last hop can guess, once it has saved the message.

    With `put_in`, the body is a record, which the recipient is to put in so many seconds.
    """

    token: Id
    is_proof: bool
    body: bytes
    put_in: Delay | None = None


@contextmanager
def take_messages(database: Database) -> Iterator[list[bytes]]:
    """The messages that have arrived, in no telling order. They are removed if the block succeeds."""
    database.ensure(schemas.OVERLAY)
    rows = database.rows("SELECT id, message FROM overlay_inbox WHERE message IS NOT NULL ORDER BY id")
    yield [message for _, message in rows]
    database.run_many(
        "UPDATE overlay_inbox SET hop = NULL, message = NULL WHERE id = ?", [row[:1] for row in rows]
    )


def received_proofs(database: Database) -> dict[bytes, bytes]:
    """A verified proof for the overlay key of each member who was caught."""
    database.ensure(schemas.OVERLAY)
    return dict(database.rows("SELECT member_key, proof FROM overlay_proofs"))


class Post:
    def __init__(self, context: Context, circuits: Circuits) -> None:
        self._context = context
        self._database = context.database
        self._circuits = circuits
        self._purpose = b"letter" + context.community

    async def renew(self, record: bytes, relays: list[bytes]) -> bool:
        random, wait = self._context.random, RENEWAL_WAIT_SECONDS
        renewers = random.sample(relays, min(RENEWERS, len(relays)))
        return any([await self.send(it, record, wait, put_in=random.randrange(wait)) for it in renewers])

    async def send(
        self, recipient: bytes, body: bytes, hold: float, is_proof: bool = False, put_in: int | None = None
    ) -> bool:
        mail = Mail(secrets.token_bytes(16), is_proof, body, put_in)
        if recipient == self._context.me:
            self._save(mail, recipient)
            return True
        if recipient not in self._context.members.keys:
            return False
        sealed = seal(self._context.members.keys[recipient], pad(encode(mail), MESSAGE_BYTES), self._purpose)
        if hold:
            return await hand_over(self._context, self._circuits, recipient, sealed, hold)

        async def deliver(circuit: Circuit) -> bool | None:
            answer = await circuit.forward(recipient, Deliver(sealed), Done)
            return answer.content == mail.token or None

        return bool(await self._circuits.obtain(deliver, Route(avoid=[recipient])))

    async def on_deliver(self, link: Link, ask: Deliver) -> Answer:
        mail: Mail = decode(unpad(self._context.identity.unseal(ask.sealed, self._purpose)), Mail)
        if len(mail.body) > MAX_MESSAGE_BYTES:
            raise Dropped("oversized")
        self._save(mail, link.member)
        return Done(mail.token)

    def prune(self) -> None:
        oldest = self._context.now() - REMEMBER_SECONDS
        self._database.run("DELETE FROM overlay_inbox WHERE message IS NULL AND arrived < ?", oldest)

    def _save(self, mail: Mail, hop: bytes) -> None:
        context = self._context
        if mail.is_proof:
            key = convicted(mail.body, context.community, context.members.keys)
            if key is None:
                raise Dropped("malformed")
            self._database.run("INSERT OR IGNORE INTO overlay_proofs VALUES (?, ?)", key, mail.body)
        elif mail.put_in is not None:
            if not context.relaying:
                raise refusal()
            _keep(context, hop, Hold(None, mail.body, mail.put_in))
        else:
            check_waiting_quotas(self._database, "overlay_inbox", hop)
            row = mail.token, hop, int(context.now()), mail.body
            self._database.run("INSERT OR IGNORE INTO overlay_inbox VALUES (?, ?, ?, ?)", *row)
