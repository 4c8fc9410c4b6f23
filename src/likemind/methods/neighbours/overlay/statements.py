"""What members and aliases sign, and the proof that a storer signed for a record and then denied it."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta

from .keys import KEY_BYTES, Identity, community_digest, digest, is_signature, member_id, signing_half
from .limits import MAX_PAYLOAD_BYTES
from .wire import (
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


class Proof(Message, tag=61):
    receipt: bytes
    listing: bytes
    salt: Id


def challenge(salt: bytes, receipt: bytes) -> bytes:
    """Looks random to a storer, but shows afterwards that its listing came later than its receipt."""
    return digest(b"challenge", salt, receipt)


def is_denial(proof: Proof) -> bool:
    """Whether the two statements contradict each other. Their signatures are the caller's concern."""
    receipt, listing = parse(proof.receipt, Receipt).content, parse(proof.listing, Listing).content
    expiries = listing.expiries()
    return (
        # Between runs an honest member may lose a disk or restore a backup.
        (receipt.storer, receipt.run, receipt.bucket) == (listing.storer, listing.run, listing.bucket)
        and listing.challenge == challenge(proof.salt, proof.receipt)
        and listing.time < receipt.expires
        and listing.after < receipt.slot
        and (not listing.more or receipt.slot <= max(expiries))
        and expiries.get(receipt.slot, 0) < receipt.expires
    )


def verify_proof(proof: bytes, community_id: bytes, member_keys: Iterable[bytes]) -> bytes | None:
    """The overlay key of the member whom the proof convicts, or None if it convicts none of these."""
    community = community_digest(community_id)
    keys = {member_id(community, key): key for key in member_keys if len(key) == KEY_BYTES}
    return convicted(proof, community, keys)


def convicted(data: bytes, community: bytes, keys: dict[bytes, bytes]) -> bytes | None:
    try:
        proof: Proof = decode(data, Proof)
        receipt = parse(proof.receipt, Receipt)
        key = keys.get(receipt.content.storer)
        if key is None or not is_denial(proof):
            return None
        receipt.check(community, signing_half(key))
        parse(proof.listing, Listing).check(community, signing_half(key))
    except Dropped:
        return None
    return key
