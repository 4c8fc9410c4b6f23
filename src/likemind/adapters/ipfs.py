"""Blobs on IPFS, through the member's own Kubo.

A member pins what they put, for as long as it is live. A keeper (the organiser or a trustee) also pins a
copy of every other live blob, so that it outlasts its author's time online. Nothing is pinned unchecked.
"""

import re
import time
from collections.abc import Callable, Set

from likemind import limits, schemas
from likemind.adapters.kubo import Kubo
from likemind.database import Database
from likemind.device.ports import Blobs, check_size, checked
from likemind.errors import Late, Missing, Untrustworthy
from likemind.protocol.wire import CID_PATTERN

SHORTEST_RETRY_SECONDS = 30


class IpfsBlobs(Blobs):
    """`holder` tells this home's pins from others' on a shared Kubo. `index` lists them."""

    def __init__(
        self,
        url: str,
        holder: str,
        index: Database,
        clock: Callable[[], float],
        is_keeper: Callable[[], bool] = lambda: False,
    ) -> None:
        self._kubo, self._holder, self._clock, self._is_keeper = Kubo(url), holder, clock, is_keeper
        self._index = index
        self._index.ensure(schemas.IPFS_PINS)
        self._hurried = False

    def put(self, data: bytes) -> str:
        check_size(data)
        self._kubo.identify()  # storing may take long, so a node that hangs is found out first
        cid = self._kubo.add(data)
        self._pin(cid, self._clock())
        return cid

    def get(self, cid: str, limit: int = limits.BLOB_BYTES) -> bytes:
        """A peer that is offline cannot be told from a lost blob, so for a day `Missing` is `Late`."""
        if not re.match(CID_PATTERN, cid):
            raise Missing(f"`{cid[:64]}` is not a blob's CID; tell the organiser.")
        seconds = limits.SEARCH_SECONDS / (limits.HURRY if self._hurried else 1)
        data = self._kubo.fetch(cid, limit, seconds)
        if data is not None:
            return checked(data, cid, limit)
        self._hurried = True
        late = self._clock() < self._note_failure(cid) + limits.LATE_BLOB_SECONDS
        raise (Late if late else Missing)(
            f"No IPFS peer offers blob {cid}; check that your node is connected to the community's swarm, "
            "and try again when its holder is online."
        )

    def retain(self, live: Set[str]) -> None:
        here, oldest = self._kubo.node.name, self._clock() - limits.UNCLAIMED_BLOB_SECONDS
        query = "SELECT cid, node, pin, unclaimed_since FROM pins WHERE holder = ?"
        wanted = set(live) if live and self._is_keeper() else set()
        for cid, node, pin, since in self._index.rows(query, self._holder):
            if cid not in live and (since is None or since < oldest):
                self._kubo.unpin(pin)
                self._change("DELETE FROM pins", cid)
            elif cid in live and node != here:  # the member has changed their node
                wanted.add(cid)
            elif cid in live:
                wanted.discard(cid)
                if since is not None:
                    self._change("UPDATE pins SET unclaimed_since = NULL", cid)
        self._copy(wanted, live)

    def close(self) -> None:
        self._kubo.close()

    def _copy(self, wanted: set[str], live: Set[str]) -> None:
        """New blobs come first, and one that was not found is tried ever less often."""
        query = "SELECT cid, since, tried FROM sought WHERE holder = ?"
        failed = {cid: (since, tried) for cid, since, tried in self._index.rows(query, self._holder)}
        for cid in failed.keys() - live:
            self._change("DELETE FROM sought", cid)
        now, deadline = self._clock(), time.monotonic() + limits.COPYING_SECONDS
        due = [
            cid
            for cid, (since, tried) in failed.items()
            if cid in wanted and now >= tried + max(SHORTEST_RETRY_SECONDS, (tried - since) / 2)
        ]
        for cid in [*sorted(wanted - failed.keys()), *due]:
            if time.monotonic() > deadline:
                return
            try:
                self.get(cid)
            except Untrustworthy:
                self._note_failure(cid)
            except Missing:
                continue
            else:
                self._pin(cid, None)

    def _pin(self, cid: str, unclaimed_since: float | None) -> None:
        row = self._holder, cid, self._kubo.node.name, self._kubo.pin(cid, self._holder), unclaimed_since
        self._index.run("REPLACE INTO pins VALUES (?, ?, ?, ?, ?)", *row)

    def _note_failure(self, cid: str) -> float:
        """Returns when this blob was first sought in vain."""
        query = (
            "INSERT INTO sought VALUES (?1, ?2, ?3, ?3) ON CONFLICT DO UPDATE SET tried = ?3 RETURNING since"
        )
        return float(self._index.value(query, self._holder, cid, self._clock()))

    def _change(self, statement: str, cid: str) -> None:
        self._index.run(f"{statement} WHERE holder = ? AND cid = ?", self._holder, cid)
