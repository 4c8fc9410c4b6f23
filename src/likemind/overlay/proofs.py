"""Proof that a storer signed for a record and then denied holding it."""

from collections.abc import Iterable

from likemind.overlay.keys import KEY_BYTES, digest, signing_half
from likemind.overlay.roster import community_digest, member_id
from likemind.overlay.statements import Listing, Receipt, parse
from likemind.overlay.wire import Dropped, Id, Message, decode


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
