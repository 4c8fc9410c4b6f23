"""The one place where trust in an entry is decided, whatever the back end.

1. The first entry is the charter, and its hash is the community's id.
2. Every record extends the chain. An entry that breaks a rule changes nothing else.
3. An entry is signed, names this community, and names a head of this history.
4. Its author may take its action, and has not used its sequence number or a later one.
5. The ledger's clock never runs backwards, except to be put right by more than an hour.
6. Each entry is judged by the rules of the format that the ledger had when it was ordered.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

import msgspec

from likemind import limits
from likemind.errors import Refused
from likemind.protocol import cataloguing, membership, polls, rounds
from likemind.protocol.crypto import Claim, Crypto, labelled
from likemind.protocol.entries import (
    SIGNATURE_BYTES,
    Act,
    Action,
    Body,
    Extension,
    Record,
    entry_hash,
    next_head,
    read_body,
    require,
)
from likemind.protocol.state import State

FORKED = "The entry's author saw a different history of this community."


class Fold:
    """`extensions` are those of every method, whether the charter allows it or not."""

    def __init__(self, crypto: Crypto, extensions: Collection[Extension]) -> None:
        extensions = (polls.EXTENSION, *extensions)
        self.crypto, self._parts = crypto, [extension.part for extension in extensions]
        added = (action for extension in extensions for action in extension.actions)
        self._actions = reduce(or_, (*membership.ACTIONS, *cataloguing.ACTIONS, *rounds.ACTIONS, *added))

    def begin(self, time: int, entry: bytes) -> State:
        body = self.read(entry)
        if not isinstance(body.action, membership.Found):
            raise Refused("The ledger does not begin with a charter.")
        state = body.action.begin(Act(body.author, time, entry_hash(entry), self.crypto))
        extend(state, time, entry)
        return self._with_parts(state)

    def resume(self, snapshot: bytes) -> State:
        """From a state that this node encoded."""
        return self._with_parts(msgspec.msgpack.decode(snapshot, type=State))

    def take(self, state: State, record: Record, verify: bool = True) -> str | None:
        """Take in the next record. Returns why its entry was invalid, if it was."""
        fault = None
        try:
            self.apply(state, record.time, record.entry, verify)
        except Refused as refusal:
            fault = str(refusal)
        extend(state, record.time, record.entry)
        return fault

    def apply(self, state: State, time: int, entry: bytes, verify: bool = True) -> None:
        """Carry out the entry, or raise `Refused` and change nothing."""
        time = state.time_of(time)
        body = self.read(entry, verify)
        require(body.community == state.community, "The entry belongs to another community.")
        require(body.height > 0 and state.head_at(body.height) == body.head, FORKED)
        require(
            body.action.since_format <= state.charter.format,
            "The community's format has no such entry; the organiser must upgrade Likemind.",
        )
        day, by = time // limits.DAY, body.action.by
        if by == "newcomer":
            require(body.author not in state.members, "This key has joined before; join with a new one.")
        else:
            require(
                body.author in state.members
                if by == "past or present member"
                else state.is_member(body.author),
                "This node is not a member; ask the organiser for an invite.",
            )
            author, organises = state.members[body.author], body.author == state.organiser
            require(organises or by != "organiser", "Only the organiser can do that; ask them.")
            require(body.sequence > author.sequence, "The entry was sent before, or has been overtaken.")
            require(
                organises or author.day != day or author.entries_that_day < limits.ENTRIES_A_DAY,
                f"A member may post {limits.ENTRIES_A_DAY:,} entries a day; try again tomorrow.",
            )
        body.action.apply(state, Act(body.author, time, entry_hash(entry), self.crypto))
        author = state.members[body.author]
        earlier = author.entries_that_day if author.day == day else 0
        author.entries_that_day = earlier + 1 + len(entry) // limits.BYTES_COUNTED_AS_AN_ENTRY
        author.sequence, author.day = body.sequence, day

    def read(self, entry: bytes, verify: bool = True) -> Body[Action]:
        body = read_body(entry, self._actions)
        require(not verify or self.crypto.verify([_claim(body, entry)])[0], "The entry's signature is wrong.")
        return body

    def well_signed(self, entries: Sequence[bytes]) -> list[bool]:
        """Most of the work of reading a ledger, done for a page at once. `take` names each fault."""
        claims = {}
        for entry in entries:
            with suppress(Refused):
                claims[entry] = _claim(read_body(entry, msgspec.Raw), entry)
        signed = dict(zip(claims, self.crypto.verify(list(claims.values())), strict=True))
        return [signed.get(entry, False) for entry in entries]

    def _with_parts(self, state: State) -> State:
        saved = state.parts
        state.parts = {p.__name__: msgspec.convert(saved.get(p.__name__, {}), p) for p in self._parts}
        return state


def extend(state: State, time: int, entry: bytes) -> None:
    state.heads += next_head(state.head, time, entry)
    state.set_clock(state.time_of(time))


def _claim(body: Body[Action], entry: bytes) -> Claim:
    return body.author, entry[:SIGNATURE_BYTES], labelled("entry", entry[SIGNATURE_BYTES:])
