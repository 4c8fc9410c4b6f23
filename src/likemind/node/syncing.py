"""`sync`, and the record of how the last one went."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from likemind.errors import LikemindError, Refused, StorageFailed, Unreachable
from likemind.node.base import NodeBase
from likemind.node.home import Membership

if TYPE_CHECKING:
    from likemind.roles.party import Party

SECONDS_TO_WAIT_FOR_A_SYNC = 600


class SyncReport(Struct, frozen=True):
    """`problems` are things that failed a check and were left out."""

    new_entries: int
    done: list[str]
    problems: list[str]


class LastSync(Struct, frozen=True):
    succeeded: float | None = None
    problems: list[str] = []


class Syncing(NodeBase):
    def sync(self, ready: bool = False, address: str | None = None) -> SyncReport:
        """Do what is due, once. `ready` lets a newcomer contribute without waiting a day.

        `address` says where the host is now, for a member who missed its move.
        """
        from likemind.node.steps import do_what_is_due, remember_address

        if address:
            remember_address(self, address)
        if ready and not self.home.joined.ready:
            self.home.change(ready=True)
        with self._only_sync(), self._recording_failure():
            if self.home.joined.leaving:
                self._finish_leaving()
                return SyncReport(0, ["Left the community."], [])
            with self.party() as party:
                known = party.commons.replica.height
                if self.home.joined.invite:
                    self._finish_joining(party)
                do_what_is_due(self, party)
                problems = list(dict.fromkeys(party.problems))
                self._record(problems)
                warnings = ledger_warnings(party, self.home.joined, known)
                return SyncReport(party.state.height - known, party.notes, problems + warnings)

    @contextmanager
    def _only_sync(self) -> Iterator[None]:
        """Two processes that both found a step due would both take it."""
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.home.folder / "sync.lock", SECONDS_TO_WAIT_FOR_A_SYNC, mode=0o600):
                yield
        except Timeout:
            raise Unreachable("Another sync of this home is still running; try again when it ends.") from None

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except LikemindError as error:
            with suppress(StorageFailed):
                self._record([str(error)], succeeded=False)
            raise

    def _record(self, problems: list[str], succeeded: bool = True) -> None:
        """To the minute, so that `serve` does not write to the disk every second."""
        last = self.home.recall("last sync", LastSync) or LastSync()
        outcome = LastSync(self.clock() // 60 * 60 if succeeded else last.succeeded, problems)
        if outcome != last and self.home.membership:
            self.home.remember("last sync", outcome)

    def _finish_joining(self, party: Party) -> None:
        refusals = party.deliver()
        if party.key not in party.state.members:
            self._forget_community()
            raise Refused(next(iter(refusals.values()), "Joining did not finish; run `likemind join` again."))
        self.home.change(invite=None, joined=self.clock())

    def _finish_leaving(self) -> None:
        from likemind.community.membership import Leave

        with self.party() as party:
            party.discard()
            # A member who was revoked, or whose leaving was heard before, is refused and is out all the same.
            with suppress(Refused):
                party.ledger.append(party.queue(Leave()))
        self._forget_community()

    def _forget_community(self) -> None:
        """Ratings and the budget stay."""
        from likemind.node.servers import unpin_all
        from likemind.roles.trustee import destroy_every_key

        community = self.home.joined.community
        unpin_all(self.home.joined, self.commons_of(community))
        with self.party() as party, self.home.database.transaction():
            party.discard()
            self.home.remember("membership", None)
            self.home.remember("last sync", None)
            destroy_every_key(party)
        self.home.database.erase_deleted()
        self._drop_commons(community)

    def _drop_commons(self, community: bytes) -> None:
        self._close_commons()
        shutil.rmtree(self.home.commons_folder(community), ignore_errors=True)


def ledger_warnings(party: Party, membership: Membership, after: int = 0) -> list[str]:
    """A chain orders whatever members send, but an honest host never lets an invalid entry in."""
    from likemind.community.fold import FORKED

    replica = party.commons.replica
    if fork := replica.first_fault(after, FORKED):
        return [
            f"The author of entry {fork[0]} claims to have seen another history, so the ledger may be "
            "forked; compare heads with other members (`likemind verify --head`)."
        ]
    if membership.chain is None and (invalid := replica.first_fault(after)):
        return [
            f"The host let in entry {invalid[0]}, which breaks the rules and was ignored; "
            f"tell other members. Its fault: {invalid[1]}"
        ]
    return []
