"""On a chain, the demo's members do not wait for a block each. They send, and come back when all have."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from likemind.errors import NotFinal
from likemind.node.home import Membership
from likemind.node.node import Node
from likemind.node.syncing import SyncReport
from likemind.roles.party import Party


class HastyNode(Node):
    """Its sync stops at the first entry that is not final yet, and says so in `unfinished`."""

    unfinished = False

    @contextmanager
    def party(self, membership: Membership | None = None) -> Iterator[Party]:
        membership = membership or self.home.joined
        with super().party(replace(membership, servers=replace(membership.servers, patience=0))) as party:
            yield party

    def sync(self, ready: bool = False, address: str | None = None) -> SyncReport:
        try:
            return super().sync(ready, address)
        except NotFinal:
            self.unfinished = True
            return SyncReport(0, [], [])
