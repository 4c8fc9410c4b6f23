"""A signed entry, and the record that gives it a place in the hash chain.

An entry is a 64-byte signature followed by a MessagePack body. It is signed and hashed as sent.
"""

from functools import reduce
from hashlib import sha256
from operator import or_
from typing import Annotated, cast

from msgspec import Meta, Struct

from likemind.community import buckets, cataloguing, hashing, membership, rounds
from likemind.community.action import Action, require
from likemind.community.keys import Signer, is_signed
from likemind.community.state import NO_HEAD, State
from likemind.community.wire import Count, Digest, Key, decode, encode
from likemind.limits import community as limits

SIGNATURE_BYTES = 64
ACTIONS = (*membership.ACTIONS, *cataloguing.ACTIONS, *rounds.ACTIONS, *hashing.ACTIONS, *buckets.ACTIONS)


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


_ANY_BODY = Body.__class_getitem__(reduce(or_, ACTIONS))  # type: ignore[attr-defined]


def sign_entry(signer: Signer, state: State | None, sequence: int, action: Action) -> bytes:
    """The founding entry has no state to name. Raises `Refused` for what no reader would accept."""
    community, height, head = (state.community, state.height, state.head) if state else (NO_HEAD, 0, NO_HEAD)
    body = encode(Body(community, signer.public, sequence, height, head, action))
    entry = signer.sign("entry", body) + body
    read_entry(entry, verify=False)
    return entry


def read_entry(entry: bytes, verify: bool = True) -> Body[Action]:
    require(len(entry) <= limits.ENTRY_BYTES, f"An entry may be at most {limits.ENTRY_BYTES:,} bytes long.")
    signature, signed = entry[:SIGNATURE_BYTES], entry[SIGNATURE_BYTES:]
    body = cast(Body[Action], decode(signed, _ANY_BODY, "The entry"))
    require(
        not verify or is_signed(body.author, signature, "entry", signed), "The entry's signature is wrong."
    )
    return body


def entry_hash(entry: bytes) -> bytes:
    return sha256(entry).digest()


def next_head(head: bytes, time: int, entry: bytes) -> bytes:
    """The time fills 32 bytes, which is how a contract would write it."""
    return sha256(head + time.to_bytes(32, "big") + entry_hash(entry)).digest()
