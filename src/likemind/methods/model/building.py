"""From a starter, the released sums and the public catalogue to the model."""

from collections.abc import Sequence

import numpy as np

from likemind.items.item import Item
from likemind.maths.profiles import Floats
from likemind.maths.spectral import regression_filter, span_of
from likemind.methods.model.evidence import Evidence
from likemind.methods.model.factoring import pooled_factors
from likemind.methods.model.model import Census, Model
from likemind.methods.model.popularity import liked_share, pooled_means, pooled_rates
from likemind.methods.model.starter import Starter, decode_starter
from likemind.methods.model.traits import describe
from likemind.privacy.encoding import Release

_PENALTY = 1.8


def build_model(
    starter: bytes | None,
    releases: Sequence[Release],
    catalogue_size: int,
    lowest: float,
    items: Sequence[Item] = (),
) -> Model:
    """`releases` are the plausible ones, oldest first. `items` is the catalogue, whose traits are a prior."""
    public = Starter.none(catalogue_size) if starter is None else decode_starter(starter, catalogue_size)
    evidence = Evidence(releases, catalogue_size)
    rates = pooled_rates(public, evidence)
    traits = describe(items, rates)
    average, means = pooled_means(public, evidence, rates, traits, lowest)
    popularity = (rates * liked_share(means)).astype(np.float32)
    factors, inferred = pooled_factors(public, evidence, popularity, means - average, traits, items)
    order = np.append(np.delete(np.arange(len(factors)), inferred), inferred)
    placed, factors = np.flatnonzero(popularity)[order], factors[order]
    penalties = _penalties(factors)
    vectors, gains = regression_filter(factors, penalties)
    blended = vectors[len(vectors) - len(inferred) :]
    span = span_of(blended)
    rows = np.full(catalogue_size, -1, np.int32)
    rows[placed] = np.arange(len(placed))
    return Model(
        lowest=lowest,
        average=average,
        popularity=popularity,
        means=means.astype(np.float32),
        rows=rows,
        vectors=vectors,
        voices=1 / penalties,
        gains=(gains * _merit(means[placed] - average)).astype(np.float32),
        census=_census(public, evidence, releases, rates),
        span=span,
        blends=span.T @ blended.T,
    )


def _penalties(factors: Floats) -> Floats:
    """Chance moves a pair by about the square root of its size, so the ridge grows in the same way."""
    lead = np.abs(factors[:, :1]).sum(axis=1, dtype=np.float64) + 1e-6
    lead = np.maximum(lead, 0.05 * lead.max(initial=0))
    typical = (lead**3).sum() / max((lead**2).sum(), 1e-30)
    return np.asarray(_PENALTY * np.linalg.norm(lead) * np.sqrt(lead / typical), np.float32)


def _merit(acclaim: Floats) -> Floats:
    """A factor on scores. Pairs mostly say who would try an item, so one that disappoints is held back."""
    return np.asarray(np.exp(0.1 * acclaim - np.maximum(-acclaim - 0.5, 0) ** 2))


def _census(public: Starter, evidence: Evidence, releases: Sequence[Release], rates: Floats) -> Census:
    counted = max([public.items, *(min(each.catalogue_size, each.layout.items) for each in releases)])
    if public.members or (releases and releases[-1].layout.preliminary):
        blur = 0.0
    else:
        blur = float(evidence.blur.min(initial=1)) if 2 * counted > evidence.size else 1.0
    return Census(
        rates=np.maximum(rates, evidence.likely_rates()).astype(np.float32).tobytes(),
        blur=blur,
        members=max((each.members for each in releases if not each.layout.preliminary), default=0),
        items=counted,
    )
