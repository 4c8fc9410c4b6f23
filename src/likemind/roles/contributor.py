"""A member's step in a round: mask a vector, and seal each mask's seed to its trustee."""

from likemind.blobs.cid import cid_of
from likemind.community.rounds import Contribute, Round
from likemind.privacy import masking


def masked_contribution(round: Round, member: bytes, vector: masking.Words) -> tuple[Contribute, bytes]:
    """The entry's action, and the blob that it names."""
    blob, seeds = masking.mask(vector, len(round.trustees))
    cid = cid_of(blob)
    context = seed_context(round, member, cid)
    keys = [round.keys[trustee] for trustee in round.trustees]
    sealed = tuple(masking.seal(seed, key, context) for seed, key in zip(seeds, keys, strict=True))
    return Contribute(round.id, cid, sealed), blob


def seed_context(round: Round, member: bytes, cid: str) -> bytes:
    """A seed opens for one round, member and blob, so a copied contribution is worthless."""
    return b"likemind seed\0" + round.id + member + cid.encode()
