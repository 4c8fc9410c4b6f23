"""The pairs of all placed items, in low rank, from the starter's pairs and the community's."""

import math
from collections.abc import Sequence

import numpy as np

from likemind.items.item import Item
from likemind.maths.profiles import Floats, Ints
from likemind.maths.ranking import top_items
from likemind.maths.spectral import leading, ridge
from likemind.methods.model.cleaning import clean_pairs
from likemind.methods.model.evidence import Evidence
from likemind.methods.model.planning import LARGEST_HEAD, SMALLEST_HEAD
from likemind.methods.model.popularity import liked_share
from likemind.methods.model.starter import Starter, dimensions_for
from likemind.methods.model.traits import kinship

# An item's own direction counts as much as that of its traits once it has this many likes.
_LIKES_TO_PLACE = 5


def pooled_factors(
    public: Starter,
    evidence: Evidence,
    popularity: Floats,
    acclaim: Floats,
    traits: Floats,
    items: Sequence[Item],
) -> tuple[Floats, Ints]:
    """A row for each item whose popularity is above 0, and the rows that follow from traits alone.

    There are no columns until some pairs are known. `acclaim` is each item's mean less the average.
    """
    placed = np.flatnonzero(popularity)
    theirs = _public_factors(public, popularity, traits, placed)
    candidates = np.intersect1d(evidence.paired(), np.flatnonzero(evidence.sure_rates() * popularity))
    head = np.sort(candidates[top_items(popularity[candidates], LARGEST_HEAD)])
    if len(head) < SMALLEST_HEAD // 2:
        return theirs, placed[:0]
    rows, most = np.searchsorted(placed, head), dimensions_for(len(placed))
    growth = evidence.members / max(public.members, 1)
    foreseen = theirs[rows] @ theirs[rows].T * growth if theirs.any() else None
    # Acclaimed items share an audience, as items of one genre do.
    described = np.column_stack([traits[head], acclaim[head]]).astype(np.float32)
    pairs = clean_pairs(*evidence.pairs(head), described, kinship(items, head), foreseen)
    if foreseen is None:
        found = leading(pairs.__matmul__, len(head), most)
        likes = popularity[placed]
        factors = likes[:, np.newaxis] * _directions(found, likes[rows], traits[placed], rows)
        factors[rows] = found
        return factors, np.delete(np.arange(len(placed)), rows)
    # The head is as large as the signal allows, so its size says how far to trust the community's own pairs.
    surprise = (pairs - foreseen) * math.sqrt(len(head) / LARGEST_HEAD)

    def times(span: Floats) -> Floats:
        product: Floats = (1 + growth) * (theirs @ (theirs.T @ span))
        product[rows] += surprise @ span[rows]
        return product

    return leading(times, len(placed), most), placed[:0]


def _public_factors(public: Starter, popularity: Floats, traits: Floats, placed: Ints) -> Floats:
    """The starter's factors, with each item made as popular as it is in this community."""
    factors, counts = public.factors[placed], public.counts[placed]
    if not factors.any() or not counts.any():
        return factors[:, :0]
    likes = counts * liked_share(public.stars[placed] / np.maximum(counts, 1))
    directions = factors + _LIKES_TO_PLACE * _directions(factors, likes, traits[placed])
    change = (public.members * popularity[placed] - likes) / (likes + _LIKES_TO_PLACE)
    return np.asarray(factors + change[:, np.newaxis].astype(np.float32) * directions)


def _directions(factors: Floats, likes: Floats, traits: Floats, rows: Ints | slice = slice(None)) -> Floats:
    """The factors for each like that traits predict, learnt from the items in `rows`."""
    features = np.column_stack([np.ones(len(traits), np.float32), traits])
    each = factors / np.maximum(likes, 1e-9)[:, np.newaxis]
    return np.asarray(features @ ridge(features[rows], each, likes / likes.mean(), 5))
