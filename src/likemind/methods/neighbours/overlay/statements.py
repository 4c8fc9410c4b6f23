"""What members and aliases sign, and the proof that a storer signed for a record and then denied it."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, NamedTuple

from msgspec import Meta

from . import wire
from .keys import KEY_BYTES, Identity, community_digest, digest, is_signature, member_id, signing_half
from .limits import MAX_PAYLOAD_BYTES

SIGNATURE_BYTES = 64
ENTRY = struct.Struct(f">{wire.SLOT_BYTES}sI")
# A listing and a receipt together have to fit one message, as a proof.
ENTRIES_IN_LISTING = 44
_DOMAIN = b"likemind overlay 1"
_RECENT_STATEMENTS = 4_096


class Hello(wire.Message, tag=50):
    member: wire.Id
    recipient: wire.Id
    tag: wire.Tag
    offer: wire.Bytes32
    time: wire.Seconds
    serving: bool


class Presence(wire.Message, tag=51):
    """A relay is online, or, with no address, has left. `run` is new at each start."""

    member: wire.Id
    run: wire.Number
    serial: wire.Number
    expires: wire.Seconds
    address: wire.PackedAddress | None
    introducer: wire.Id


class Record(wire.Message, tag=52):
    """Of two records in one slot of a bucket, the one that expires later stands."""

    bucket: wire.Id
    alias: wire.Bytes32
    expires: wire.Seconds
    payload: Annotated[bytes, Meta(max_length=MAX_PAYLOAD_BYTES)]

    @property
    def slot(self) -> bytes:
        return self.alias[: wire.SLOT_BYTES]


class Receipt(wire.Message, tag=53):
    storer: wire.Id
    run: wire.Number
    bucket: wire.Id
    slot: wire.Slot
    expires: wire.Seconds


class Listing(wire.Message, tag=54):
    """Every slot that a storer holds after `after`: up to the last entry if there is `more`."""

    storer: wire.Id
    run: wire.Number
    bucket: wire.Id
    challenge: wire.Id
    time: wire.Seconds
    after: wire.After
    entries: Annotated[bytes, Meta(max_length=ENTRIES_IN_LISTING * ENTRY.size)]
    more: bool

    def __post_init__(self) -> None:
        if len(self.entries) % ENTRY.size or (self.more and not self.entries):
            raise ValueError("incomplete entries")

    def expiries(self) -> dict[bytes, int]:
        return dict(ENTRY.iter_unpack(self.entries))


class Claim(wire.Message, tag=55):
    """The holder of an endpoint's key asks one forwarder for its questions."""

    signer: wire.Bytes32
    forwarder: wire.Id


class Signed[S: wire.Message](NamedTuple):
    """Not to be believed before `check`."""

    content: S
    data: bytes

    def check(self, community: bytes, signer: bytes) -> S:
        if not _is_signed(community, signer, self.data):
            raise wire.Dropped("malformed")
        return self.content


def sign(identity: Identity, community: bytes, statement: wire.Message) -> bytes:
    body = wire.encode(statement)
    return identity.sign(_DOMAIN + community + body) + body


def parse[S: wire.Message](data: bytes, kind: type[S]) -> Signed[S]:
    return _parse(data, kind)  # type: ignore[return-value]


# The same record or presence arrives from several peers.
@lru_cache(_RECENT_STATEMENTS)
def _parse(data: bytes, kind: type[wire.Message]) -> Signed[wire.Message]:
    return Signed(wire.decode(data[SIGNATURE_BYTES:], kind), data)


@lru_cache(_RECENT_STATEMENTS)
def _is_signed(community: bytes, signer: bytes, data: bytes) -> bool:
    return is_signature(signer, data[:SIGNATURE_BYTES], _DOMAIN + community + data[SIGNATURE_BYTES:])


def read_record(data: bytes, community: bytes) -> Record:
    signed = parse(data, Record)
    return signed.check(community, signed.content.alias)


class Proof(wire.Message, tag=61):
    receipt: bytes
    listing: bytes
    salt: wire.Id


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
        proof: Proof = wire.decode(data, Proof)
        receipt = parse(proof.receipt, Receipt)
        key = keys.get(receipt.content.storer)
        if key is None or not is_denial(proof):
            return None
        receipt.check(community, signing_half(key))
        parse(proof.listing, Listing).check(community, signing_half(key))
    except wire.Dropped:
        return None
    return key
