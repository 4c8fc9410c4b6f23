"""The ledger port, on the community's contract.

The fold has the last word on the contract's allowlist: an account stays in only while it belongs to a member.
That shuts out those who left or were revoked, and any holder of an invite who got an account in without a
valid joining entry.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import accumulate, takewhile

from likemind import schemas
from likemind.adapters.ethereum import contract
from likemind.adapters.ethereum.accounts import Account
from likemind.adapters.ethereum.rpc import Declined, Rpc
from likemind.adapters.ethereum.sending import Call, Sender
from likemind.database import Database
from likemind.device.ports import Ledger
from likemind.device.replica import Replica
from likemind.errors import NotFinal, Step, Unreachable, Untrustworthy
from likemind.limits import FINALITY_SECONDS, LOG_BLOCKS, PAGE_BYTES
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import Record, read_body
from likemind.protocol.invites import Chain
from likemind.protocol.membership import Join
from likemind.protocol.state import State


def deploy(url: str, organiser: Signer, confirmations: int) -> Chain:
    """The organiser's key must be new. The contract is final once its first entry is."""
    account = Account.of(organiser.secret)
    with closing(Rpc(url)) as rpc:
        chain = Chain(rpc.chain_id(), account.first_contract, 0)
        sender = Sender(rpc, chain, account, FINALITY_SECONDS)
        sender.start(Call(b"", contract.code().deployment, contract.deployed()))
        sender.finish()
    return Chain(chain.id, chain.contract, confirmations)


class EthereumLedger(Ledger):
    """`invite` lets a newcomer's account in. After `patience` seconds, `append` raises `NotFinal`.

    `verified` is what this home has checked before. It tells a node that lags from a rewritten ledger.
    """

    def __init__(
        self,
        url: str,
        chain: Chain,
        member: Signer,
        invite: Signer | None = None,
        patience: float = FINALITY_SECONDS,
        verified: Replica | None = None,
    ) -> None:
        self.chain, self._verified = chain, verified
        self._rpc, self._member, self._invite = Rpc(url), member, invite
        self._account = Account.of(member.secret)
        self._sender = Sender(self._rpc, chain, self._account, patience)
        self._checked = self._together = False
        self._log_blocks = LOG_BLOCKS

    def append(self, entry: bytes) -> None:
        if _is_joining(entry) and self._invite:
            address = self.chain.contract
            self._start(contract.join(address, self._member, self._account.address, self._invite, entry))
            self._sender.finish()  # until it is mined, the contract refuses this account's other entries
        else:
            self.call(contract.append(entry))

    @contextmanager
    def together(self) -> Iterator[dict[bytes, str]]:
        self._together = True
        try:
            yield {}
        finally:
            self._together = False
        self._sender.finish()

    def open_invite(self, invite: Signer, uses: int, expires: int) -> None:
        """Final when the next entry is."""
        self._start(contract.open_invite(invite, uses, expires))

    def keep_allowlist(self, state: State, database: Database) -> None:
        """`database` only saves work: it can be made again from the chain."""
        database.ensure(schemas.ALLOWLIST)
        kept = database.value("SELECT height FROM door") or 0
        if kept >= state.height:
            return
        known = dict(database.rows("SELECT account, owner FROM admitted_accounts"))
        new = self._admissions(kept, state.height)
        outsiders = [account for account, owner in (known | new).items() if not state.is_member(owner)]
        closed = {key for (key,) in database.rows("SELECT key FROM closed_invites")}
        spent = [
            key for key, invitation in state.invitations.items() if not invitation.uses and key not in closed
        ]
        with self.together():
            for call in (*map(contract.close_invite, spent), *map(contract.shut_out, outsiders)):
                self.call(call)
        with database.transaction():
            database.run_many("REPLACE INTO admitted_accounts VALUES (?, ?)", new.items())
            database.run_many("DELETE FROM admitted_accounts WHERE account = ?", zip(outsiders))
            database.run_many("REPLACE INTO closed_invites VALUES (?)", zip(spent))
            database.run("REPLACE INTO door VALUES (1, ?)", state.height)

    def read(self, start: int) -> list[Record]:
        return [event.record for event in self.events(start)]

    def call(self, data: bytes) -> None:
        """Like `append`, for any of the contract's functions."""
        self._start(data)
        if not self._together:
            self._sender.finish()

    def events(self, start: int) -> list[contract.Event]:
        """One page of the final entries, from position `start` on."""
        self.check()
        height = self._verified.height if self._verified else 0
        latest, time = self._rpc.head()
        [page] = self._rpc.simulate(self._account.address, self.chain.contract, [contract.page(start)])
        mined = contract.read_page(page)
        # A short history would be taken for a rolled-back one. `eth_syncing` cannot tell them apart, as
        # Besu denies syncing whenever it has no peer to sync from. But blocks' times only ever rise.
        if time < self._time_at(height) or not (mined or start or height):
            trouble = "is behind the community's chain"
            raise Unreachable(
                self._rpc.node.complaint(trouble, "check that it has peers and let it catch up")
            )
        final = list(takewhile(lambda place: place.block <= latest - self.chain.confirmations, mined))
        if len(final) < len(mined) and (not final or start + len(final) < height):
            number = start + len(final) + 1
            raise NotFinal(t"Entry {number} awaits its confirmations; {Step('sync')} later.")
        count = sum(size <= PAGE_BYTES for size in accumulate(place.size for place in final))
        found = self._search(sorted({place.block for place in mined[:count]}))
        if not all(position in found for position in range(start, start + count)):
            raise Unreachable(
                self._rpc.node.complaint("lacks some of the contract's logs", "let it keep every receipt")
            )
        return [found[position] for position in range(start, start + count)]

    def check(self) -> None:
        """The node is on the right chain, and the contract is Likemind's own, with no back door."""
        if self._checked:
            return
        node, address = self._rpc.node, f"0x{self.chain.contract.hex()}"
        if (seen := self._rpc.chain_id()) != self.chain.id:
            trouble = f"is on chain {seen}, but the community is on chain {self.chain.id}"
            raise Unreachable(node.complaint(trouble, "put it on that chain"))
        if not (code := self._rpc.code(self.chain.contract)):
            cure = "let it catch up with the community's chain"
            raise Unreachable(node.complaint(f"has no contract at {address}", cure))
        if code != contract.code().runtime:
            raise Untrustworthy(
                f"The contract at {address} is not the one that this Likemind ships; upgrade Likemind, "
                "or ask the organiser."
            )
        self._checked = True

    def _admissions(self, start: int, end: int) -> dict[bytes, bytes]:
        """The accounts that came in between two positions, with their owners."""
        owners: dict[bytes, bytes] = {}
        while start < end and (events := self.events(start)[: end - start]):
            owners |= {e.newcomer: e.owner(self.chain.contract) or b"" for e in events if e.newcomer}
            start += len(events)
        return owners

    def close(self) -> None:
        self._rpc.close()

    def _start(self, data: bytes) -> None:
        self.check()
        self._sender.start(Call(self.chain.contract, data, data))

    def _time_at(self, height: int) -> int:
        return self._verified.records(height - 1, 1)[0].time if self._verified and height else 0

    def _search(self, blocks: list[int]) -> dict[int, contract.Event]:
        """Nodes cap a search's range or its results, each in words of its own, so any refusal narrows it."""
        found: dict[int, contract.Event] = {}
        while blocks:
            near = [block for block in blocks if block < blocks[0] + self._log_blocks]
            try:
                logs = self._rpc.logs(self.chain.contract, near[0], near[-1])
                found |= {event.position: event for event in map(contract.read_event, logs)}
                blocks = blocks[len(near) :]
            except ValueError:
                raise self._rpc.nonsense() from None
            except Declined:
                if len(near) == 1:
                    raise
                self._log_blocks = (near[-1] - near[0] + 1) // 2
        return found


def _is_joining(entry: bytes) -> bool:
    """Raises `Refused` for what is no entry at all."""
    return bool(read_body(entry, dict).action["do"] == Join.__name__)
