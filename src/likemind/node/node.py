"""`Node`: one member's device. Its parts follow the groups of commands.

Whatever needs the ledger is imported where it is used, so that rating and recommending start quickly.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from likemind.errors import BadInput
from likemind.node.backup import Backups
from likemind.node.belonging import Belonging
from likemind.node.choosing import Choosing
from likemind.node.founding import Founding
from likemind.node.governing import Governing
from likemind.node.neighbours.scenarios import Neighbouring
from likemind.node.rating import Rating
from likemind.node.switching import Switching
from likemind.node.verifying import Verifying

if TYPE_CHECKING:
    from likemind.node.reports import MemberInfo, PrivacyReport, RoundInfo, Status


class Node(Rating, Choosing, Belonging, Founding, Governing, Neighbouring, Backups, Switching, Verifying):
    """Open one with `Node.open(folder)`. Threads and processes may use the same home at once."""

    def status(self) -> Status:
        from likemind.node import reports

        return reports.status(self)

    def privacy(self) -> PrivacyReport:
        from likemind.node import reports

        return reports.privacy(self)

    def members(self) -> list[MemberInfo]:
        from likemind.node.reports import member_info

        with self.party() as party:
            state = party.state
            return [member_info(state, key) for key in state.members]

    def rounds(self) -> list[RoundInfo]:
        from likemind.node.reports import round_info

        with self.party() as party:
            return [round_info(party, round) for round in party.state.rounds.values()]

    @contextmanager
    def serve(
        self,
        listen: str | None = None,
        every: float | None = None,
        tell: Callable[[str], None] = lambda line: None,
    ) -> Iterator[str | None]:
        """Do this node's duties in the background until the block ends. A host yields its listening address.

        `listen` is remembered. `every` is the seconds between syncs, and `tell` hears what they did.
        """
        from likemind.link.addresses import listen_on
        from likemind.node.serving import gateway, syncing_in_background

        listener = None
        if listen:
            if (hosting := self.home.joined.hosting) is None:
                raise BadInput("Only a host listens for members; leave out `--listen`.")
            listener = listen_on(listen)
            self.home.change(hosting=replace(hosting, listen=listen))
        with (
            gateway(self, listener) as address,
            type(self)(self.home.folder, self.clock, self.randomness) as worker,
            syncing_in_background(worker, every, tell, address is not None),
        ):
            yield address
