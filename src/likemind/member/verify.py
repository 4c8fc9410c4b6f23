"""A member's say over the back ends: checking all that they hold, and choosing one's own nodes."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from likemind.device.device import Calls
from likemind.device.replica import Replica
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, Missing, Refused, Step, Untrustworthy
from likemind.limits import FAULTS_NAMED
from likemind.protocol.entries import Record
from likemind.protocol.fold import FORKED
from likemind.protocol.invites import origin_of
from likemind.protocol.state import State
from likemind.protocol.wire import CID_PATTERN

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


class ServersInfo(Struct, frozen=True):
    """What the host provides is None. The URLs come without their paths and passwords."""

    ledger: str | None
    chain: int | None
    contract: str | None
    confirmations: int | None
    ipfs: str | None


class Backends(Calls):
    def verify(self, head: str | None = None) -> Verdict:
        """Replay the ledger from its first entry, and fetch every live blob. This changes nothing.

        `head` is another member's, as their `status` shows it. It must lie in this history.
        """

        other = None if head is None else _parse_head(head)
        membership = self.home.joined
        with (
            self.device.session() as session,
            closing(Replica(None, membership.community, self.device.fold())) as fresh,
        ):
            own = session.public.replica
            verified = own.height  # before the replay, as a running `serve` may add more
            try:
                fresh.follow(session.ledger)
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
            return Verdict(
                [*faults, *islice(_bad_blobs(session, fresh), FAULTS_NAMED - len(faults))], *checked
            )

    def servers(
        self, *, ledger: str | None = None, ipfs: str | None = None, confirmations: int | None = None
    ) -> ServersInfo:
        """Changes what is given, once it has passed its checks. New invites carry the confirmations."""

        if (ledger, ipfs, confirmations) != (None, None, None):
            with self.device.sync_lock():
                self._change_servers(ledger, ipfs, confirmations)
        servers, chain = self.home.joined.servers, self.home.joined.chain
        return ServersInfo(
            servers.ledger and origin_of(servers.ledger),
            chain.id if chain else None,
            f"0x{chain.contract.hex()}" if chain else None,
            chain.confirmations if chain else None,
            servers.ipfs and origin_of(servers.ipfs),
        )

    def _change_servers(self, ledger: str | None, ipfs: str | None, confirmations: int | None) -> None:

        old = self.home.joined
        given = {name: url for name, url in {"ledger": ledger, "ipfs": ipfs}.items() if url is not None}
        servers, chain = replace(old.servers, **given), old.chain
        servers.check(chain is not None, old.servers.ipfs is not None, confirmations)
        if ipfs is not None:
            self.device.platform.check_ipfs(ipfs)
        if ledger is not None:
            with closing(self.device.platform.own_ledger(replace(old, servers=servers))) as new:
                new.check()
        if chain and confirmations is not None:
            chain = replace(chain, confirmations=confirmations)
        self.home.change(servers=servers, chain=chain)


def _parse_head(text: str) -> tuple[int, bytes]:
    if not (match := HEAD.fullmatch(text.strip().lower())):
        raise BadInput(t"That is not a head; {Step('status')}, and copy the whole HEIGHT:HASH.")
    return int(match[1]), bytes.fromhex(match[2])


def _forgeries(fresh: Replica, hosted: bool) -> Iterator[str]:
    """A host turns every invalid entry away. On a chain, only what no honest node would sign counts."""

    for number, fault in fresh.faults():
        try:
            forged = fresh.fold.read(fresh.records(number - 1, 1)[0].entry).community != fresh.community
        except Refused:
            forged = True
        if hosted or forged or fault == FORKED:
            yield f"Entry {number} is invalid, and changed nothing. {fault}"


def _differences(own: Replica, verified: int, fresh: Replica) -> Iterator[str]:
    cure = "it was rewritten, or this home's copy is damaged; compare heads with other members."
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


def _bad_blobs(session: LedgerSession, fresh: Replica) -> Iterator[str]:
    """In the order in which the ledger names them."""

    live, cids = fresh.state.live_blobs(), re.compile(f"(?=({CID_PATTERN[2:-2]}))".encode())
    named: dict[str, int] = {}
    for number, record in enumerate(_records(fresh), 1):
        for cid in live.intersection(map(bytes.decode, cids.findall(record.entry))):
            named.setdefault(cid, number)
    in_order = sorted(live, key=named.__getitem__)
    session.blobs.expect(in_order)
    for cid in in_order:
        try:
            session.blobs.get(cid)
        except (Missing, Untrustworthy) as error:
            fresh.follow(session.ledger)
            if cid in fresh.state.live_blobs():  # or it was rightly dropped meanwhile
                yield f"Entry {named[cid]} names a blob that should still exist. {error}"


def _records(replica: Replica) -> Iterator[Record]:
    start = 0
    while page := replica.records(start):
        yield from page
        start += len(page)
