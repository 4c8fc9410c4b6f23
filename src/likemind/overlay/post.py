"""Anonymous one-way letters to a named member: proposals and proofs, for the host."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from likemind.database import Database
from likemind.limits.overlay import DAY, MAX_LETTERS, MAX_LETTERS_PER_HOP, MAX_MESSAGE_BYTES
from likemind.overlay.calls import refusal
from likemind.overlay.circuits import Circuit, Circuits
from likemind.overlay.context import Context
from likemind.overlay.keys import SEAL_OVERHEAD, digest, seal
from likemind.overlay.links import Link, Links
from likemind.overlay.paths import Route
from likemind.overlay.proofs import convicted
from likemind.overlay.relay import Hop
from likemind.overlay.wire import (
    Answer,
    Deliver,
    Done,
    Dropped,
    Hold,
    Id,
    Message,
    decode,
    encode,
    pad,
    unpad,
)

LETTER_BYTES = MAX_MESSAGE_BYTES + 32
# Nothing shows whether a last hop delivers what it holds, so a held letter goes to more than one.
HELD_COPIES = 2
DELIVERIES_AT_A_TIME = 256
RETRY_SECONDS = 7 * DAY
# A letter that was taken is remembered for longer than any honest last hop repeats it.
REMEMBER_SECONDS = 30 * DAY
SCHEMA = """
CREATE TABLE IF NOT EXISTS overlay_inbox (
    id BLOB PRIMARY KEY, hop BLOB, arrived INTEGER NOT NULL, message BLOB);
CREATE INDEX IF NOT EXISTS overlay_inbox_by_hop ON overlay_inbox (hop);
CREATE TABLE IF NOT EXISTS overlay_held (
    id BLOB PRIMARY KEY, hop BLOB NOT NULL, due INTEGER NOT NULL, recipient BLOB NOT NULL,
    sealed BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS overlay_held_by_hop ON overlay_held (hop);
CREATE TABLE IF NOT EXISTS overlay_proofs (member_key BLOB PRIMARY KEY, proof BLOB NOT NULL)
"""


class Letter(Message, tag=62):
    """The recipient returns `token`, which no last hop can guess, once it has saved the letter."""

    token: Id
    is_proof: bool
    body: bytes


@contextmanager
def take_messages(database: Database) -> Iterator[list[bytes]]:
    """The messages that have arrived, in no telling order. They are removed if the block succeeds."""
    database.ensure(SCHEMA)
    rows = database.rows("SELECT id, message FROM overlay_inbox WHERE message IS NOT NULL ORDER BY id")
    yield [message for _, message in rows]
    database.run_many(
        "UPDATE overlay_inbox SET hop = NULL, message = NULL WHERE id = ?", [row[:1] for row in rows]
    )


def received_proofs(database: Database) -> dict[bytes, bytes]:
    """A verified proof for the overlay key of each member who was caught."""
    database.ensure(SCHEMA)
    return dict(database.rows("SELECT member_key, proof FROM overlay_proofs"))


class Post:
    def __init__(self, context: Context, links: Links, circuits: Circuits) -> None:
        self._context = context
        self._database = context.database
        self._links = links
        self._circuits = circuits
        self._purpose = b"letter" + context.community
        self._database.ensure(SCHEMA)

    async def send(self, recipient: bytes, body: bytes, hold: float, is_proof: bool = False) -> bool:
        letter = Letter(secrets.token_bytes(16), is_proof, body)
        if recipient == self._context.me:
            self._save(letter, recipient)
            return True
        if recipient not in self._context.members.keys:
            return False
        sealed = seal(self._context.members.keys[recipient], pad(encode(letter), LETTER_BYTES), self._purpose)
        holders: set[bytes] = set()
        refusals = 0

        async def deliver(circuit: Circuit) -> bool:
            nonlocal refusals
            answer = await self._context.attempt(circuit.forward(recipient, Deliver(sealed), Done))
            if answer and answer.content == letter.token:
                holders.add(recipient)
            refusals += circuit.answered
            return bool(holders) or refusals >= 3

        async def hand_over(circuit: Circuit) -> bool:
            await circuit.call(Hold(recipient, sealed, int(hold)), Done)
            holders.add(circuit.path[-1])
            return len(holders) >= HELD_COPIES

        await self._circuits.run(hand_over if hold else deliver, Route(avoid=[recipient]))
        return bool(holders)

    async def on_deliver(self, link: Link, ask: Deliver) -> Answer:
        letter: Letter = decode(unpad(self._context.identity.unseal(ask.sealed, self._purpose)), Letter)
        if len(letter.body) > MAX_MESSAGE_BYTES:
            raise Dropped("oversized")
        self._save(letter, link.member)
        return Done(letter.token)

    async def on_hold(self, hop: Hop, ask: Hold) -> Answer:
        context = self._context
        if len(ask.sealed) != LETTER_BYTES + SEAL_OVERHEAD:
            raise Dropped("malformed")
        if ask.member not in context.members.keys:
            raise refusal()
        self._check_quotas("overlay_held", hop.previous.member)
        due = int(context.now() + context.random.uniform(0, ask.seconds))
        row = digest(b"held", ask.sealed), hop.previous.member, due, ask.member, ask.sealed
        self._database.run("INSERT OR IGNORE INTO overlay_held VALUES (?, ?, ?, ?, ?)", *row)
        return Done()

    async def deliver_due(self) -> None:
        context, now = self._context, self._context.now()
        self._database.run("DELETE FROM overlay_held WHERE due < ?", now - RETRY_SECONDS)
        failed: set[bytes] = set()
        sql = "SELECT id, recipient, sealed FROM overlay_held WHERE due <= ? ORDER BY random() LIMIT ?"
        for name, recipient, sealed in self._database.rows(sql, now, DELIVERIES_AT_A_TIME):
            if recipient in failed:
                continue
            if await context.attempt(self._links.call(recipient, Deliver(sealed), Done)):
                self._database.run("DELETE FROM overlay_held WHERE id = ?", name)
            elif not self._links.is_linked(recipient):
                failed.add(recipient)

    def prune(self) -> None:
        oldest = self._context.now() - REMEMBER_SECONDS
        self._database.run("DELETE FROM overlay_inbox WHERE message IS NULL AND arrived < ?", oldest)

    def _save(self, letter: Letter, hop: bytes) -> None:
        context = self._context
        if letter.is_proof:
            key = convicted(letter.body, context.community, context.members.keys)
            if key is None:
                raise Dropped("malformed")
            self._database.run("INSERT OR IGNORE INTO overlay_proofs VALUES (?, ?)", key, letter.body)
        else:
            self._check_quotas("overlay_inbox", hop)
            row = letter.token, hop, int(context.now()), letter.body
            self._database.run("INSERT OR IGNORE INTO overlay_inbox VALUES (?, ?, ?, ?)", *row)

    def _check_quotas(self, table: str, hop: bytes) -> None:
        value = self._database.value
        from_hop = value(f"SELECT count(*) FROM {table} WHERE hop = ?", hop)
        if from_hop >= MAX_LETTERS_PER_HOP or value(f"SELECT count(hop) FROM {table}") >= MAX_LETTERS:
            raise Dropped("over_quota")
