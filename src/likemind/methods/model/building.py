"""From a starter, the released sums and the public catalogue to the model."""

import math
from collections.abc import Sequence

import numpy as np

from likemind.catalogue.item import Item
from likemind.catalogue.scale import TOP_STARS
from likemind.maths.profiles import Floats, Ints
from likemind.maths.ranking import directions, top_items
from likemind.maths.spectral import leading, regression_filter, ridge
from likemind.methods.model.cleaning import clean_pairs, own_pairs
from likemind.methods.model.evidence import Evidence
from likemind.methods.model.facts import Facts, with_public_means
from likemind.methods.model.model import Census, Model
from likemind.methods.model.planning import LARGEST_HEAD, SMALLEST_HEAD, hidden_stars
from likemind.methods.model.starter import Starter, decode_starter, dimensions_for
from likemind.methods.model.traits import describe, kinship
from likemind.secure_sum.encoding import Release

_PENALTY, _STEADY_HEAD = 1.8, 400
# A factor on the score of a title that only a club's counts place. Traits give it an average audience, so it
# would lose to every title of the starter that suits the member a little better.
_OWN_FIND = 1.6


def build_model(
    starter: bytes | None,
    releases: Sequence[Release],
    catalogue_size: int,
    lowest: float,
    items: Sequence[Item] = (),
) -> Model:
    """`releases` are the plausible ones, oldest first. `items` is the catalogue, whose traits are a prior."""
    public = Starter.none(catalogue_size) if starter is None else decode_starter(starter, catalogue_size)
    evidence = Evidence(releases, catalogue_size, public.items)
    rates = pooled_rates(public, evidence)
    traits = describe(items, rates)
    average, means = pooled_means(public, evidence, rates, traits, lowest)
    popularity = (rates * liked_share(means)).astype(np.float32)
    factors, head, basis = pooled_factors(public, evidence, popularity, means - average, traits, items)
    placed = np.flatnonzero(popularity)
    penalties = _penalties(factors, LARGEST_HEAD if public.members else len(head))
    vectors, gains = regression_filter(factors, penalties)
    if public.members and not len(head):
        gains[placed >= public.items] *= _OWN_FIND
    rows = np.full(catalogue_size, -1, np.int32)
    rows[placed] = np.arange(len(placed))
    average, means = with_public_means(items, popularity, average, means)
    census = _census(public, evidence, releases, rates, head, basis)
    return Model(
        lowest=lowest,
        average=average,
        popularity=popularity,
        means=means.astype(np.float32),
        rows=rows,
        vectors=vectors,
        voices=1 / penalties,
        gains=(gains * _merit(means[placed] - average)).astype(np.float32),
        census=census,
        facts=Facts.of(items, popularity, census.members, census.items),
    )


def _penalties(factors: Floats, head: int) -> Floats:
    """Chance moves a pair by about the square root of its size, so the ridge grows in the same way."""
    lead = np.abs(factors[:, :1]).sum(axis=1, dtype=np.float64) + 1e-6
    lead = np.maximum(lead, 0.05 * lead.max(initial=0))
    typical = (lead**3).sum() / max((lead**2).sum(), 1e-30)
    # A small head is a noisy one, which a larger ridge steadies.
    penalty = _PENALTY * math.sqrt(min(4, max(1, _STEADY_HEAD / max(head, 1))))
    return np.asarray(penalty * np.linalg.norm(lead) * np.sqrt(lead / typical), np.float32)


def _merit(acclaim: Floats) -> Floats:
    """A factor on scores. Pairs mostly say who would try an item, so one that disappoints is held back."""
    return np.asarray(np.exp(0.2 * acclaim - np.maximum(-acclaim - 0.5, 0) ** 2))


def _census(
    public: Starter, evidence: Evidence, releases: Sequence[Release], rates: Floats, head: Ints, basis: Floats
) -> Census:
    counted = max([public.items, *(min(each.catalogue_size, each.layout.items) for each in releases)])
    if public.members or (releases and releases[-1].layout.preliminary):
        blur = 0.0
    else:
        blur = float(evidence.blur.min(initial=1)) if 2 * counted > evidence.size else 1.0
    return Census(
        rates=np.maximum(rates, evidence.likely_rates).astype(np.float32).tobytes(),
        blur=blur,
        members=max((each.members for each in releases if not each.layout.preliminary), default=0),
        items=counted,
        older=public.items,
        is_current=not releases or releases[-1].layout.preliminary,
        novelty=evidence.novelty,
        paired=tuple(head.tolist()),
        basis=basis.astype(np.float32).tobytes(),
    )


# Variances in stars squared: of one rating about its item's mean, and of that mean about what traits predict.
_RATING_VARIANCE, _MEAN_VARIANCE = 1.0, 0.1


def pooled_rates(public: Starter, evidence: Evidence) -> Floats:
    """The share of this community that would rate each item, or 0 if nobody is known to have."""
    own, theirs = evidence.sure_rates, public.counts / max(public.members, 1)
    if not public.members or not evidence.members:
        return own + theirs
    # The members whose exact ratings would say as much as the noisy count does.
    worth = theirs / (theirs / evidence.members + evidence.blur**2)
    pooled = (public.counts + worth * evidence.rates.clip(0, 1)) / (public.members + worth)
    # A community may well love what the starter hardly knows.
    doubt = np.sqrt(own * (1 - own) / evidence.members + np.minimum(evidence.blur, own / 4) ** 2)
    return np.asarray(np.where(theirs > 0, np.maximum(pooled, own - 2 * doubt), own))


def pooled_means(
    public: Starter, evidence: Evidence, rates: Floats, traits: Floats, lowest: float
) -> tuple[float, Floats]:
    """The mean of all ratings, and each item's, drawn towards what its popularity and traits predict."""
    middle = (lowest + TOP_STARS) / 2
    if not rates.any():
        return middle, np.full(len(rates), middle)
    stars, sharpness = evidence.stars()
    raters = np.maximum(evidence.members * np.maximum(evidence.rates, rates), 1e-9)
    own, theirs = 1 / (1 / sharpness + _RATING_VARIANCE / raters), public.counts / _RATING_VARIANCE
    observed = (own * stars + public.stars / _RATING_VARIANCE) / (own + theirs)
    fame = np.log(np.maximum(rates, rates[rates > 0].min() / 2))
    features = np.column_stack([np.ones(len(rates)), fame - np.average(fame, weights=rates), traits])
    weights = (rates > 0) / (1 / (own + theirs) + _MEAN_VARIANCE)
    means = middle + features @ ridge(features, observed - middle, weights, 1 / _MEAN_VARIANCE)
    public_stars = public.stars / np.maximum(public.counts, 1)
    means, variances = _updated(means, _MEAN_VARIANCE, public_stars, theirs + 1e-12, 2)
    # However many of the public liked an item, this community may plainly not. That is worth hearing early,
    # but of thousands that it hardly rated, some would seem to differ by chance.
    is_warning = (stars < means - 1) & (evidence.rates > 3 * evidence.blur)
    means, variances = _updated(means, variances, stars, own, np.where(is_warning | (theirs == 0), 2.0, 4.0))
    means = np.clip(means - variances * own * hidden_stars(means), lowest, TOP_STARS)
    return float(np.average(means, weights=rates)), means


def _updated(
    prior: Floats, variance: Floats | float, seen: Floats, precision: Floats, deviations: Floats | float
) -> tuple[Floats, Floats]:
    """A mean and its variance. A few defy any prediction, so beyond `deviations`, believe what is seen."""
    variance = variance + np.maximum((seen - prior) ** 2 - deviations**2 * (variance + 1 / precision), 0)
    sharpness = precision + 1 / variance
    return prior + precision / sharpness * (seen - prior), 1 / sharpness


def liked_share(means: Floats) -> Floats:
    """The share of ratings that are four stars or more, if they scatter by about one star."""
    return np.asarray(1 / (1 + np.exp(1.8 * (3.5 - means))))


# An item's own direction counts as much as that of its traits once it has this many likes.
_LIKES_TO_PLACE = 5


def pooled_factors(
    public: Starter,
    evidence: Evidence,
    popularity: Floats,
    acclaim: Floats,
    traits: Floats,
    items: Sequence[Item],
) -> tuple[Floats, Ints, Floats]:
    """A row for each item whose popularity is above 0; then the head, and a basis for its next `tastes`.

    There are no columns until some pairs are known. `acclaim` is each item's mean less the average.
    """
    placed = np.flatnonzero(popularity)
    theirs = _public_factors(public, popularity, traits, placed)
    candidates = np.intersect1d(evidence.paired(), np.flatnonzero(evidence.sure_rates * popularity))
    head = np.sort(candidates[top_items(popularity[candidates], LARGEST_HEAD)])
    if len(head) < SMALLEST_HEAD // 2:
        return theirs, head[:0], theirs[:0]
    rows, most = np.searchsorted(placed, head), dimensions_for(len(placed))
    growth = evidence.members / max(public.members, 1)
    foreseen = theirs[rows] @ theirs[rows].T * growth if theirs.any() else None
    # Acclaimed items share an audience, as items of one genre do.
    described = np.column_stack([traits[head], acclaim[head]]).astype(np.float32)
    noisy, rates = evidence.pairs(head), evidence.rates[head] * np.exp(0.2 * acclaim[head])
    pairs = clean_pairs(noisy, rates, described, kinship(items, head), foreseen, evidence.tastes(head))
    basis = _basis(pairs, own_pairs(noisy, rates))
    if foreseen is None:
        found = leading(pairs.__matmul__, len(head), most)
        likes = popularity[placed]
        factors = likes[:, np.newaxis] * _directions(found, likes[rows], traits[placed], rows)
        factors[rows] = found
        return np.asarray(factors), head, basis
    # The head is as large as the signal allows, so its size says how far to trust the community's own pairs.
    surprise = (pairs - foreseen) * math.sqrt(len(head) / LARGEST_HEAD)

    def times(span: Floats) -> Floats:
        product: Floats = (1 + growth) * (theirs @ (theirs.T @ span))
        product[rows] += surprise @ span[rows]
        return product

    return leading(times, len(placed), most), head, basis


_ITEMS_FOR_A_TASTE, _FEWEST_TASTES, _MOST_TASTES = 30, 10, 24
_TASTE_LENGTH = 1.1


def _basis(pairs: Floats, own: Floats) -> Floats:
    """The pairs' main directions but popularity, at the scale at which a member's p is about as long as x."""
    most = min(_MOST_TASTES, max(_FEWEST_TASTES, len(pairs) // _ITEMS_FOR_A_TASTE))
    basis = directions(leading(pairs.__matmul__, len(pairs), 1 + most)[:, 1:].T).T
    square = np.vdot(basis, pairs @ basis + (own - pairs.diagonal())[:, np.newaxis] * basis)
    return np.asarray(basis * _TASTE_LENGTH * math.sqrt(own.sum() / max(square, 1e-6)))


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
