"""Anonymous one-way letters to a named member: proposals and proofs, for the host."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from likemind.database import Database
from likemind.limits.overlay import MAX_MESSAGE_BYTES
from likemind.limits.units import DAY
from likemind.overlay.circuits import Circuit, Circuits
from likemind.overlay.context import Context
from likemind.overlay.holding import check_waiting_quotas, hand_over
from likemind.overlay.keys import seal
from likemind.overlay.links import Link
from likemind.overlay.paths import Route
from likemind.overlay.proofs import convicted
from likemind.overlay.wire import (
    Answer,
    Deliver,
    Done,
    Dropped,
    Id,
    Message,
    decode,
    encode,
    pad,
    unpad,
)

LETTER_BYTES = MAX_MESSAGE_BYTES + 32
# A letter that was taken is remembered for longer than any honest last hop repeats it.
REMEMBER_SECONDS = 30 * DAY
SCHEMA = """
CREATE TABLE IF NOT EXISTS overlay_inbox (
    id BLOB PRIMARY KEY, hop BLOB, arrived INTEGER NOT NULL, message BLOB);
CREATE INDEX IF NOT EXISTS overlay_inbox_by_hop ON overlay_inbox (hop);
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
    def __init__(self, context: Context, circuits: Circuits) -> None:
        self._context = context
        self._database = context.database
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
        if hold:
            return await hand_over(self._context, self._circuits, recipient, sealed, hold)

        async def deliver(circuit: Circuit) -> bool | None:
            answer = await circuit.forward(recipient, Deliver(sealed), Done)
            return answer.content == letter.token or None

        return bool(await self._circuits.obtain(deliver, Route(avoid=[recipient])))

    async def on_deliver(self, link: Link, ask: Deliver) -> Answer:
        letter: Letter = decode(unpad(self._context.identity.unseal(ask.sealed, self._purpose)), Letter)
        if len(letter.body) > MAX_MESSAGE_BYTES:
            raise Dropped("oversized")
        self._save(letter, link.member)
        return Done(letter.token)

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
            check_waiting_quotas(self._database, "overlay_inbox", hop)
            row = letter.token, hop, int(context.now()), letter.body
            self._database.run("INSERT OR IGNORE INTO overlay_inbox VALUES (?, ?, ?, ?)", *row)
