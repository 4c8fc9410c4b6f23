"""The organiser publishes a method's hash function, and each member checks it before hashing with it."""

import secrets

from likemind.blobs.cid import cid_of
from likemind.community.buckets import (
    Function,
    Method,
    SetBuckets,
    current_board,
    is_function_due,
)
from likemind.community.rounds import MODEL
from likemind.errors import Untrustworthy
from likemind.limits import buckets as limits
from likemind.limits.spaces import MOST_DIMENSIONS
from likemind.maths.lsh import SEEDS
from likemind.methods.buckets import hashing
from likemind.methods.buckets.scoring import Scorer
from likemind.methods.buckets.settings import BucketSettings
from likemind.methods.spaces import Space, TasteSpace
from likemind.node.base import NodeBase
from likemind.roles.party import Party


def issue_function(party: Party, method: Method, scorer: Scorer) -> None:
    state, settings = party.state, scorer.settings
    buckets = hashing.bucket_count(settings, len(state.active_members()))
    if not scorer.items or not is_function_due(state, method, buckets, scorer.items):
        return
    # Each function costs members some budget, so one is not made for a model that the next round replaces.
    released = [round for round in state.rounds_on(MODEL) if round.phase == "released"]
    if released and released[-1].layout.preliminary and current_board(state, method):
        return
    function, blobs = Function(secrets.randbelow(SEEDS), buckets, scorer.items), []
    if settings.space == "taste":
        if (space := TasteSpace.of(scorer.model)) is None:
            return
        blobs = [space.encode()]
        function = Function(function.seed, buckets, space.dimension, cid_of(blobs[0]))
    party.queue(SetBuckets(method, function), blobs)
    party.notes.append(f"{method}: published a hash function (buckets: {buckets}).")


def checked_space(
    node: NodeBase, party: Party, method: Method, function: Function, scorer: Scorer
) -> Space | None:
    """None while the function's basis is not that of this node's model."""
    _check(function, scorer.settings, len(party.state.members))
    if function.basis is None:
        return hashing.rating_space(scorer.settings, function.dimension, scorer.middle, scorer.item_means)
    return _taste_space(node, party, method, function.basis, scorer)


def _check(function: Function, settings: BucketSettings, members_ever: int) -> None:
    """More buckets, or another space, would disclose more than the member was told."""
    if (
        function.buckets > hashing.bucket_count(settings, members_ever)
        or (function.basis is None) != (settings.space == "ratings")
        or (settings.rule == "bits" and function.buckets.bit_count() != 1)
    ):
        raise Untrustworthy("The hash function does not follow the charter's settings; tell the organiser.")
    if hashing.bit_count(settings, function.buckets) * function.dimension > limits.PLANE_CELLS:
        raise Untrustworthy(
            "The hash function is too large to rebuild; the organiser must set fewer buckets."
        )


def _taste_space(node: NodeBase, party: Party, method: Method, cid: str, scorer: Scorer) -> TasteSpace | None:
    """A basis is used only if it was this node's own model's when first seen."""
    checked, blob = checked_basis(node, method)
    if checked == cid:
        return TasteSpace.decode(blob)
    if (own := TasteSpace.of(scorer.model)) is None:
        return None
    blob = party.blobs.get(cid, 4 * (scorer.items + 1) * MOST_DIMENSIONS)
    if not (space := TasteSpace.decode(blob)).agrees_with(own):
        return None
    node.home.remember(f"{method} basis", (cid, blob))
    return space


def checked_basis(node: NodeBase, method: Method) -> tuple[str, bytes]:
    return node.home.recall(f"{method} basis", tuple[str, bytes]) or ("", b"")
