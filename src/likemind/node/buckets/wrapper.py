"""The paper's data wrapper: collect the blobs that mates' posts name, and report those that fail.

The blob store checks each against the CID on the ledger. A mate whose blob is missing, altered or
malformed is left out and named, and the rest of the bucket carries on.
"""

from collections.abc import Callable, Iterable

from likemind.errors import Missing, Untrustworthy
from likemind.node.base import NodeBase
from likemind.roles.party import Party

SCHEMA = "CREATE TABLE IF NOT EXISTS bucket_blobs (cid TEXT PRIMARY KEY, blob BLOB)"


class Wrapper:
    """Lasts for one sync of one method."""

    def __init__(self, node: NodeBase, party: Party, method: str) -> None:
        self._node, self._party, self._method = node, party, method
        self._faults: list[str] = []
        self._fetched: dict[str, bytes] = {}
        party.commons.database.ensure(SCHEMA)

    def expect(self, cids: Iterable[str | None]) -> None:
        """The blobs that will be collected, in order."""
        held = {cid for (cid,) in self._party.commons.database.rows("SELECT cid FROM bucket_blobs")}
        self._party.blobs.expect(cid for cid in cids if cid and cid not in held)

    def collect[T](
        self, member: bytes, what: str, cid: str | None, limit: int, read: Callable[[bytes], T]
    ) -> T | None:
        try:
            if cid is None:
                raise Untrustworthy("its post names none")
            return read(self._blob(cid, limit))
        except Missing:
            self.reject(member, what, "it is missing from the blob store")
        except Untrustworthy as error:
            self.reject(member, what, str(error))
        return None

    def reject(self, member: bytes, what: str, reason: str) -> None:
        self.report(f"Left out the {what} of {self._party.state.label(member)}: {reason.rstrip('.')}.")

    def report(self, fault: str) -> None:
        self._faults.append(fault)

    def finish(self) -> None:
        """`sync` tells of each fault once, and `status` for as long as it lasts."""
        party, known = self._party, left_out(self._node, self._method)
        if self._faults != known:
            self._node.home.remember(f"{self._method} faults", self._faults)
            party.problems += [f"{self._method}: {fault}" for fault in self._faults if fault not in known]
        if self._fetched:
            database, live = party.commons.database, party.state.buckets.live_blobs()
            with database.transaction():
                stale = [row for row in database.rows("SELECT cid FROM bucket_blobs") if row[0] not in live]
                database.run_many("DELETE FROM bucket_blobs WHERE cid = ?", stale)
                database.run_many("REPLACE INTO bucket_blobs VALUES (?, ?)", self._fetched.items())

    def _blob(self, cid: str, limit: int) -> bytes:
        blob: bytes | None = self._party.commons.database.value(
            "SELECT blob FROM bucket_blobs WHERE cid = ?", cid
        )
        if blob is None:
            blob = self._fetched[cid] = self._party.blobs.get(cid, limit)
        return blob


def left_out(node: NodeBase, method: str) -> list[str]:
    return node.home.recall(f"{method} faults", list[str]) or []
