"""`verify`: check the whole community again, taking nothing from what this node has stored."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from likemind.errors import BadInput, Missing, Refused, Untrustworthy
from likemind.limits.servers import FAULTS_NAMED
from likemind.node.base import NodeBase

if TYPE_CHECKING:
    from likemind.community.entries import Record
    from likemind.community.state import State
    from likemind.ledger.replica import Replica
    from likemind.roles.party import Party

HEAD = re.compile(r"([1-9][0-9]{0,11}):([0-9a-f]{64})")


class Verdict(Struct, frozen=True):
    """`faults` is empty if all is well, and begins with the first fault otherwise.

    `ignored` counts well-signed entries that broke a rule, such as one that a chain ordered too late.
    """

    faults: list[str]
    head: str | None = None
    entries: int = 0
    ignored: int = 0
    blobs: int = 0


class Verifying(NodeBase):
    def verify(self, head: str | None = None) -> Verdict:
        """Replay the ledger from its first entry, and fetch every live blob. This changes nothing.

        `head` is another member's, as their `status` shows it. It must lie in this history.
        """
        from likemind.ledger.replica import Replica

        other = None if head is None else _parse_head(head)
        membership = self.home.joined
        with self.party() as party, closing(Replica(None, membership.community)) as fresh:
            own = party.commons.replica
            verified = own.height  # before the replay, as a running `serve` may add more
            try:
                fresh.follow(party.ledger)
            except Untrustworthy as error:
                return Verdict([str(error)])
            forged = list(_forgeries(fresh, hosted=membership.chain is None))
            faults = [
                *_differences(own, verified, fresh),
                *(_disagreements(fresh.state, *other) if other else ()),
                *forged,
            ][:FAULTS_NAMED]
            state, ignored = fresh.state, len(fresh.faults()) - len(forged)
            checked = f"{state.height}:{state.head.hex()}", state.height, ignored, len(state.live_blobs())
            return Verdict([*faults, *islice(_bad_blobs(party, fresh), FAULTS_NAMED - len(faults))], *checked)


def _parse_head(text: str) -> tuple[int, bytes]:
    if not (match := HEAD.fullmatch(text.strip().lower())):
        raise BadInput("That is not a head; copy the whole HEIGHT:HASH that `likemind status` shows.")
    return int(match[1]), bytes.fromhex(match[2])


def _forgeries(fresh: Replica, hosted: bool) -> Iterator[str]:
    """A host turns every invalid entry away. On a chain, only what no honest node would sign counts."""
    from likemind.community.entries import read_entry
    from likemind.community.fold import FORKED

    for number, fault in fresh.faults():
        try:
            forged = read_entry(fresh.records(number - 1, 1)[0].entry).community != fresh.community
        except Refused:
            forged = True
        if hosted or forged or fault == FORKED:
            yield f"Entry {number} is invalid, and changed nothing. {fault}"


def _differences(own: Replica, verified: int, fresh: Replica) -> Iterator[str]:
    cure = "it was rewritten, or this home's copy is damaged; compare with others (`likemind verify --head`)."
    replayed = _records(fresh)
    for number, record in enumerate(islice(_records(own), verified), 1):
        if (again := next(replayed, None)) is None:
            yield f"The ledger ends at entry {number - 1}, but this node had verified {verified}: {cure}"
            return
        if again != record:
            yield f"Entry {number} is not the one that this node had verified: {cure}"
            return
    stored = own.state
    if stored.height > own.height or (stored.height == fresh.height and stored != fresh.state):
        yield f"The ledger does not give the state that this node had saved: {cure}"


def _disagreements(state: State, height: int, head: bytes) -> Iterator[str]:
    if height > state.height:
        yield (
            f"The other member has seen {height} entries, and this node is shown only {state.height}; "
            "if that lasts, entries are being withheld from you: tell the other members."
        )
    elif state.head_at(height) != head:
        yield (
            f"The other member's history differs from this one at or before entry {height}; if the head was "
            "copied rightly, the ledger is forked: stop syncing, and tell the other members."
        )


def _bad_blobs(party: Party, fresh: Replica) -> Iterator[str]:
    """In the order in which the ledger names them."""
    from likemind.community.wire import CID_PATTERN

    live, cids = fresh.state.live_blobs(), re.compile(f"(?=({CID_PATTERN[2:-2]}))".encode())
    named: dict[str, int] = {}
    for number, record in enumerate(_records(fresh), 1):
        for cid in live.intersection(map(bytes.decode, cids.findall(record.entry))):
            named.setdefault(cid, number)
    in_order = sorted(live, key=named.__getitem__)
    party.blobs.expect(in_order)
    for cid in in_order:
        try:
            party.blobs.get(cid)
        except (Missing, Untrustworthy) as error:
            fresh.follow(party.ledger)
            if cid in fresh.state.live_blobs():  # or it was rightly dropped meanwhile
                yield f"Entry {named[cid]} names a blob that should still exist. {error}"


def _records(replica: Replica) -> Iterator[Record]:
    start = 0
    while page := replica.records(start):
        yield from page
        start += len(page)
