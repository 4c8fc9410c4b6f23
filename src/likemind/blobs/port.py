"""What the rest of Likemind needs from a blob store."""

from collections.abc import Iterable, Set
from typing import Protocol

from likemind.blobs.cid import cid_of
from likemind.errors import Refused, Untrustworthy
from likemind.limits.community import BLOB_BYTES


class Blobs(Protocol):
    """Any call may raise `Unreachable`."""

    def put(self, data: bytes) -> str:
        """Store the data durably and return its CID. Repeating it is harmless."""

    def expect(self, cids: Iterable[str]) -> None:
        """Say which blobs `get` will be asked for next, in order, so that several may come at once."""

    def get(self, cid: str, limit: int = BLOB_BYTES) -> bytes:
        """Raises `Missing`, or `Untrustworthy` for data that is over the limit or is not the CID's."""

    def retain(self, live: Set[str]) -> None:
        """Let go of blobs that were live and no longer are. A blob that was just put is kept."""


def checked(data: bytes, cid: str, limit: int) -> bytes:
    if len(data) > limit:
        raise Untrustworthy(f"Blob {cid} is over its limit of {limit:,} bytes, so it was not used.")
    if cid_of(data) != cid:
        raise Untrustworthy(f"Blob {cid} was cut off or altered, so it was not used.")
    return data


def check_size(data: bytes) -> None:
    if len(data) > BLOB_BYTES:
        raise Refused(f"A blob may be at most {BLOB_BYTES:,} bytes long; send less.")
