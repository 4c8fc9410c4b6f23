"""A signed entry, the action that it carries, and the record that gives it a place in the hash chain.

An entry is a 64-byte signature followed by a MessagePack body. It is signed and hashed as sent.
"""

from functools import cache
from hashlib import sha256
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from msgspec import Meta, Struct

from likemind import limits
from likemind.errors import Refused
from likemind.protocol.crypto import Crypto, Signer
from likemind.protocol.state import NO_HEAD, Part, State
from likemind.protocol.wire import Count, Digest, Key, decode, encode


class Act(NamedTuple):
    """Who acts, when by the ledger's clock, and the hash of their entry."""

    author: bytes
    time: int
    entry: bytes
    crypto: Crypto


class Action(Struct, frozen=True, forbid_unknown_fields=True, tag_field="do", tag=True):
    """A subclass's name is its tag on the wire, so it can never be renamed."""

    by: ClassVar[Literal["organiser", "member", "newcomer", "past or present member"]] = "member"
    since_format: ClassVar[int] = 1

    def apply(self, state: State, act: Act) -> None:
        """Make every check first: an action that raises `Refused` must have changed nothing."""
        raise NotImplementedError


class Extension(NamedTuple):
    """What a method adds to the ledger: its part of the state, and the actions that change it."""

    part: type[Part]
    actions: tuple[type[Action], ...]


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refused(otherwise)


SIGNATURE_BYTES = 64


class Body[A](Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """`height` and `head` are the ledger as its author had seen it."""

    community: Digest
    author: Key
    sequence: Count
    height: Count
    head: Digest
    action: A


class Record(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """An entry as the ledger ordered it: with the ledger's time in seconds, and the head after it."""

    time: Count
    entry: Annotated[bytes, Meta(max_length=limits.ENTRY_BYTES)]
    head: Digest


def sign_entry(signer: Signer, state: State | None, sequence: int, action: Action) -> bytes:
    """The founding entry has no state to name. Raises `Refused` for what no reader would accept."""
    community, height, head = (state.community, state.height, state.head) if state else (NO_HEAD, 0, NO_HEAD)
    body = encode(Body(community, signer.public, sequence, height, head, action))
    entry = signer.sign("entry", body) + body
    read_body(entry, type(action))
    return entry


def read_body(entry: bytes, actions: Any) -> Body[Any]:
    """Without checking the signature. `actions` is the type, or union of types, that it may carry."""
    require(len(entry) <= limits.ENTRY_BYTES, f"An entry may be at most {limits.ENTRY_BYTES:,} bytes long.")
    body: Body[Any] = decode(entry[SIGNATURE_BYTES:], _body_type(actions), "The entry")
    return body


@cache
def _body_type(actions: Any) -> Any:
    return Body[actions]


def entry_hash(entry: bytes) -> bytes:
    return sha256(entry).digest()


def next_head(head: bytes, time: int, entry: bytes) -> bytes:
    """The time fills 32 bytes, which is how a contract would write it."""
    return sha256(head + time.to_bytes(32, "big") + entry_hash(entry)).digest()
