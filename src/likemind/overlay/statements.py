"""What members and aliases sign. On the wire, each is a signature followed by the bytes that it covers."""

import struct
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta

from likemind.limits.overlay import MAX_PAYLOAD_BYTES
from likemind.overlay.keys import Identity, is_signature
from likemind.overlay.wire import (
    SLOT_BYTES,
    After,
    Bytes32,
    Dropped,
    Id,
    Message,
    Number,
    PackedAddress,
    Seconds,
    Slot,
    Tag,
    decode,
    encode,
)

SIGNATURE_BYTES = 64
ENTRY = struct.Struct(f">{SLOT_BYTES}sI")
# A listing and a receipt together have to fit one message, as a proof.
ENTRIES_IN_LISTING = 44
_DOMAIN = b"likemind overlay 1"
_RECENT_STATEMENTS = 4_096


class Hello(Message, tag=50):
    member: Id
    recipient: Id
    tag: Tag
    offer: Bytes32
    time: Seconds
    serving: bool


class Presence(Message, tag=51):
    """A relay is online, or, with no address, has left. `run` is new at each start."""

    member: Id
    run: Number
    serial: Number
    expires: Seconds
    address: PackedAddress | None
    introducer: Id


class Record(Message, tag=52):
    """Of two records in one slot of a bucket, the one that expires later stands."""

    bucket: Id
    alias: Bytes32
    expires: Seconds
    payload: Annotated[bytes, Meta(max_length=MAX_PAYLOAD_BYTES)]

    @property
    def slot(self) -> bytes:
        return self.alias[:SLOT_BYTES]


class Receipt(Message, tag=53):
    storer: Id
    run: Number
    bucket: Id
    slot: Slot
    expires: Seconds


class Listing(Message, tag=54):
    """Every slot that a storer holds after `after`: up to the last entry if there is `more`."""

    storer: Id
    run: Number
    bucket: Id
    challenge: Id
    time: Seconds
    after: After
    entries: Annotated[bytes, Meta(max_length=ENTRIES_IN_LISTING * ENTRY.size)]
    more: bool

    def __post_init__(self) -> None:
        if len(self.entries) % ENTRY.size or (self.more and not self.entries):
            raise ValueError("incomplete entries")

    def expiries(self) -> dict[bytes, int]:
        return dict(ENTRY.iter_unpack(self.entries))


class Claim(Message, tag=55):
    """The holder of an endpoint's key asks one forwarder for its questions."""

    signer: Bytes32
    forwarder: Id


class Signed[S: Message](NamedTuple):
    """Not to be believed before `check`."""

    content: S
    data: bytes

    def check(self, community: bytes, signer: bytes) -> S:
        if not _is_signed(community, signer, self.data):
            raise Dropped("malformed")
        return self.content


def sign(identity: Identity, community: bytes, statement: Message) -> bytes:
    body = encode(statement)
    return identity.sign(_DOMAIN + community + body) + body


def parse[S: Message](data: bytes, kind: type[S]) -> Signed[S]:
    return _parse(data, kind)  # type: ignore[return-value]


# The same record or presence arrives from several peers.
@lru_cache(_RECENT_STATEMENTS)
def _parse(data: bytes, kind: type[Message]) -> Signed[Message]:
    return Signed(decode(data[SIGNATURE_BYTES:], kind), data)


@lru_cache(_RECENT_STATEMENTS)
def _is_signed(community: bytes, signer: bytes, data: bytes) -> bool:
    return is_signature(signer, data[:SIGNATURE_BYTES], _DOMAIN + community + data[SIGNATURE_BYTES:])


def read_record(data: bytes, community: bytes) -> Record:
    signed = parse(data, Record)
    return signed.check(community, signed.content.alias)
