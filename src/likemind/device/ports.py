"""What the core needs of a ledger, a blob store and a way to the host."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Set
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Annotated, Protocol

from msgspec import Meta, Struct

from likemind.database import Database
from likemind.errors import LikemindError, Missing, Refused, Unreachable, Untrustworthy
from likemind.limits import BLOB_BYTES, PAGE_RECORDS, REFUSAL_BYTES, WANTED_BLOBS
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import Record
from likemind.protocol.state import State
from likemind.protocol.wire import Cid, Count, cid_of


class Offer(Struct, frozen=True):
    """For a restored host: the records from index `start` on. `is_all` once there is no more to give."""

    start: Count = 0
    records: Annotated[list[Record], Meta(max_length=PAGE_RECORDS)] = []
    is_all: bool = False


class Wants(Struct, frozen=True):
    """A restored host has `height` records, lacks `blobs`, and takes no new entry while it `is_waiting`."""

    height: Count
    is_waiting: bool
    blobs: Annotated[list[Cid], Meta(max_length=WANTED_BLOBS)]


class Ledger(ABC):
    """Any call may raise `Unreachable`, and can then be repeated."""

    @abstractmethod
    def append(self, entry: bytes) -> None:
        """Return once the entry's place is final. Sending it again adds nothing.

        A back end may turn an invalid entry away with `Refused`, or order it and leave it to the fold.
        """

    @abstractmethod
    def together(self) -> AbstractContextManager[dict[bytes, str]]:
        """Inside, `append` may return early. Its entries share a commit or a block, and are final after.

        The dictionary then holds the refusals that came too late to be raised, by entry.
        """

    @abstractmethod
    def read(self, start: int) -> list[Record]:
        """One page of final records from index `start` on. It holds two or more, where that many exist."""

    def offer(self, offer: Offer) -> Wants | None:
        """For a back end that can lose its latest records: what it still wants, if it has lost any."""
        return None

    def check(self) -> None:
        """Raise unless the back end is the community's own, where that can be told before reading."""

    def open_invite(self, invite: Signer, uses: int, expires: int) -> None:
        """For a back end with an allowlist: let the invite's holders in."""

    def keep_allowlist(self, state: State, database: Database) -> None:
        """For a back end with an allowlist: shut out all but members."""

    def close(self) -> None: ...


class Blobs(ABC):
    """Any call may raise `Unreachable`."""

    @abstractmethod
    def put(self, data: bytes) -> str:
        """Store the data durably and return its CID. Repeating it is harmless."""

    def expect(self, cids: Iterable[str]) -> None:
        """Say which blobs `get` will be asked for next, in order, so that several may come at once."""

    @abstractmethod
    def get(self, cid: str, limit: int = BLOB_BYTES) -> bytes:
        """Raises `Missing`, or `Untrustworthy` for data that is over the limit or is not the CID's."""

    def retain(self, live: Set[str]) -> None:
        """Let go of blobs that were live and no longer are. A blob that was just put is kept."""

    def close(self) -> None: ...


class Transport(Protocol):
    """Reaches the host, directly or through a proxy. Every request can safely be repeated."""

    def request(self, method: str, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        """At most `limit` bytes. Raises `Refused`, `Missing`, `Unreachable` or `Untrustworthy`."""

    def close(self) -> None: ...


class Proxy(Protocol):
    """An ordinary HTTPS server in front of the host."""

    def exchange(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], limit: int
    ) -> tuple[int, bytes]:
        """The status and the reply, cut a little over `limit`. The proxy's own errors are `Unreachable`."""

    def close(self) -> None: ...


_ERRORS: dict[int, type[LikemindError]] = {403: Refused, 404: Missing, 413: Refused}


def accepted(status: int, reply: bytes, limit: int) -> bytes:
    if status != 200:
        words = " ".join(reply[:REFUSAL_BYTES].decode(errors="replace").split())
        raise _ERRORS.get(status, Unreachable)(words or f"The host answered with status {status}.")
    if len(reply) > limit:
        raise Untrustworthy(f"The host's reply is over its limit of {limit:,} bytes; tell the organiser.")
    return reply


when_overdue: ContextVar[Callable[[Unreachable], None]] = ContextVar("when_overdue", default=lambda _: None)
"""A transport calls this when the host has been silent for a few seconds, and then goes on waiting."""


def checked(data: bytes, cid: str, limit: int) -> bytes:
    if len(data) > limit:
        raise Untrustworthy(f"Blob {cid} is over its limit of {limit:,} bytes, so it was not used.")
    if cid_of(data) != cid:
        raise Untrustworthy(f"Blob {cid} was cut off or altered, so it was not used.")
    return data


def check_size(data: bytes) -> None:
    if len(data) > BLOB_BYTES:
        raise Refused(f"A blob may be at most {BLOB_BYTES:,} bytes long; send less.")
