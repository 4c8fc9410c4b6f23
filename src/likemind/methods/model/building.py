"""From a starter, the released sums and the public catalogue to the model."""

from collections.abc import Sequence

import numpy as np

from likemind.items.item import Item
from likemind.maths.profiles import Floats, Ints
from likemind.maths.ranking import top_items
from likemind.maths.spectral import leading, principal, regression_filter, ridge
from likemind.methods.model.cleaning import clean_pairs
from likemind.methods.model.evidence import Evidence
from likemind.methods.model.model import TOP_STARS, Census, Model
from likemind.methods.model.planning import LARGEST_HEAD, SMALLEST_HEAD
from likemind.methods.model.starter import Starter, decode_starter
from likemind.methods.model.traits import describe, kinship
from likemind.privacy.encoding import Release

_MOST_DIMENSIONS, _FEWEST_DIMENSIONS, _VECTOR_CELLS = 128, 32, 2_000_000
# Variances in stars squared: of one rating about its item's mean, and of that mean about what traits predict.
_RATING_VARIANCE, _MEAN_VARIANCE = 1.0, 0.15
_PENALTY, _POWER = 2.5, 0.5
# A star more of mean rating raises an item's score by about this part.
_QUALITY = 0.2
# An item's own direction counts as much as its traits' once it has this many likes.
_LIKES_TO_PLACE = 5
_BORROWED = 1.0
_PASSES = 3


def build_model(
    starter: bytes | None,
    releases: Sequence[Release],
    catalogue_size: int,
    lowest: float,
    items: Sequence[Item] = (),
) -> Model:
    """`releases` are the plausible ones, oldest first. `items` is the catalogue, whose traits are a prior."""
    public = decode_starter(starter, catalogue_size) if starter else Starter.none(catalogue_size)
    evidence = Evidence(releases, catalogue_size)
    rates = _rates(public, evidence)
    traits = describe(items, rates)
    average, means = _means(public, evidence, rates, traits, lowest)
    popularity = rates * _liked_share(means)
    placed = np.flatnonzero(popularity)
    parts = [_public_factors(public, popularity, traits, placed)]
    parts.append(
        _own_factors(evidence, popularity, np.hstack([traits[placed], _bearings(parts[0])]), placed, items)
    )
    most = int(np.clip(_VECTOR_CELLS // max(len(placed), 1), _FEWEST_DIMENSIONS, _MOST_DIMENSIONS))
    factors = principal(np.hstack(parts), most) if all(part.size for part in parts) else np.hstack(parts)
    penalties = _penalties(factors)
    vectors, gains = regression_filter(factors, penalties)
    rows = np.full(catalogue_size, -1, np.int32)
    rows[placed] = np.arange(len(placed))
    return Model(
        lowest,
        average,
        popularity.astype(np.float32),
        means.astype(np.float32),
        rows,
        vectors.astype(np.float32),
        (1 / penalties).astype(np.float32),
        (gains * np.exp(_QUALITY * (means[placed] - average))).astype(np.float32),
        _census(public, evidence, releases, rates),
    )


def _rates(public: Starter, evidence: Evidence) -> Floats:
    """The share of this community that would rate each item."""
    own = evidence.sure_rates()
    if not public.members or not evidence.members:
        return own + public.counts / max(public.members, 1)
    theirs = public.counts / public.members
    # The members whose exact ratings would say as much as the noisy count does.
    worth = theirs / (theirs / evidence.members + evidence.blur**2)
    pooled = (public.counts + worth * evidence.rates.clip(0, 1)) / (public.members + worth)
    # A community may well love what the starter hardly knows.
    doubt = np.sqrt(own * (1 - own) / evidence.members + np.minimum(evidence.blur, own / 4) ** 2)
    return np.asarray(np.where(theirs > 0, np.maximum(pooled, own - 2 * doubt), own))


def _means(
    public: Starter, evidence: Evidence, rates: Floats, traits: Floats, lowest: float
) -> tuple[float, Floats]:
    """The mean of all ratings, and each item's, drawn towards what its popularity and traits predict."""
    stars, precision = evidence.stars()
    raters = np.maximum(evidence.members * np.maximum(evidence.rates, rates), 1e-9)
    own = 1 / (1 / precision + _RATING_VARIANCE / raters)
    precision = own + public.counts / _RATING_VARIANCE
    observed = (own * stars + public.stars / _RATING_VARIANCE) / precision
    middle = (lowest + TOP_STARS) / 2
    if not rates.any():
        return middle, np.full(len(rates), middle)
    fame = np.log(np.maximum(rates, rates[rates > 0].min() / 2))
    features = np.column_stack([np.ones(len(rates)), fame - np.average(fame, weights=rates), traits])
    weights = (rates > 0) / (1 / precision + _MEAN_VARIANCE)
    prior = middle + features @ ridge(features, observed - middle, weights, 10)
    means = np.clip(
        prior + (observed - prior) * precision / (precision + 1 / _MEAN_VARIANCE), lowest, TOP_STARS
    )
    return float(np.average(means, weights=rates)), means


def _liked_share(means: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(1.8 * (3.45 - means))))


def _public_factors(public: Starter, popularity: Floats, traits: Floats, placed: Ints) -> Floats:
    """The starter's factors, with each item made as popular as it is in this community."""
    factors, counts = public.factors[placed], public.counts[placed]
    if not factors.size:
        return factors
    likes = counts * _liked_share(public.stars[placed] / np.maximum(counts, 1))
    directions = factors + _LIKES_TO_PLACE * _directions(factors, likes, traits[placed])
    change = (public.members * popularity[placed] - likes) / (likes + _LIKES_TO_PLACE)
    return (factors + change[:, np.newaxis] * directions).astype(np.float32)


def _own_factors(
    evidence: Evidence, popularity: Floats, traits: Floats, placed: Ints, items: Sequence[Item]
) -> Floats:
    """The community's factors: from its pairs for the head, and from traits for the other placed items."""
    candidates = np.intersect1d(evidence.paired(), np.flatnonzero(evidence.sure_rates()))
    head = np.sort(candidates[top_items(popularity[candidates], LARGEST_HEAD)])
    if len(head) < SMALLEST_HEAD // 2:
        return np.zeros((len(placed), 0), np.float32)
    rows = np.searchsorted(placed, head)
    pairs = clean_pairs(*evidence.pairs(head), traits[rows], kinship(items, head))
    found = leading(pairs.__matmul__, len(head), _MOST_DIMENSIONS, _PASSES)
    likes = evidence.members * popularity[placed]
    factors = likes[:, np.newaxis].astype(np.float32) * _directions(found, likes[rows], traits, rows)
    factors[rows] = found
    return factors


def _directions(factors: Floats, likes: Floats, traits: Floats, rows: Ints | slice = slice(None)) -> Floats:
    """The factors for each like that traits predict, learnt from the items in `rows`."""
    features = np.column_stack([np.ones(len(traits), np.float32), traits])
    each = factors / np.maximum(likes, 1e-6)[:, np.newaxis]
    return features @ ridge(features[rows], each, likes / likes.mean(), 5)


def _bearings(factors: Floats) -> Floats:
    """Where the starter places each item, as further traits."""
    tastes = factors[:, 1:17]
    return np.asarray(_BORROWED * tastes / (np.linalg.norm(factors[:, :17], axis=1, keepdims=True) + 0.1))


def _penalties(factors: Floats) -> Floats:
    """Chance moves a pair by the square root of its size, so the ridge grows in the same way."""
    lead = np.abs(factors[:, :1]).sum(axis=1) + 1e-6
    lead = np.maximum(lead, 0.05 * lead.max(initial=0))
    typical = (lead**3).sum() / max((lead**2).sum(), 1e-30)
    return np.asarray(_PENALTY * np.linalg.norm(lead) * (lead / typical) ** _POWER, np.float32)


def _census(public: Starter, evidence: Evidence, releases: Sequence[Release], rates: Floats) -> Census:
    spending = [release.members for release in releases if not release.layout.preliminary]
    known = bool(public.members) or any(release.layout.preliminary for release in releases[-1:])
    likely = np.where(evidence.rates > 2.5 * evidence.blur, evidence.rates, 0)
    return Census(
        rates=np.where(rates > 0, rates, likely).astype(np.float32).tobytes(),
        blur=0.0 if known else float(evidence.blur.min(initial=1e6)),
        members=max(spending, default=0),
        items=max([public.items, *(release.catalogue_size for release in releases)]),
    )
