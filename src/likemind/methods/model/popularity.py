"""How many rate each item and how highly, from the starter and the community's sums together."""

import numpy as np

from likemind.items.scale import TOP_STARS
from likemind.maths.profiles import Floats
from likemind.maths.spectral import ridge
from likemind.methods.model.evidence import Evidence
from likemind.methods.model.starter import Starter

# Variances in stars squared: of one rating about its item's mean, and of that mean about what traits predict.
_RATING_VARIANCE, _MEAN_VARIANCE = 1.0, 0.1


def pooled_rates(public: Starter, evidence: Evidence) -> Floats:
    """The share of this community that would rate each item, or 0 if nobody is known to have."""
    own, theirs = evidence.sure_rates(), public.counts / max(public.members, 1)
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
    own = 1 / (1 / sharpness + _RATING_VARIANCE / raters)
    precision = own + public.counts / _RATING_VARIANCE
    observed = (own * stars + public.stars / _RATING_VARIANCE) / precision
    fame = np.log(np.maximum(rates, rates[rates > 0].min() / 2))
    features = np.column_stack([np.ones(len(rates)), fame - np.average(fame, weights=rates), traits])
    weights = (rates > 0) / (1 / precision + _MEAN_VARIANCE)
    prior = middle + features @ ridge(features, observed - middle, weights, 1 / _MEAN_VARIANCE)
    # A few items are far better or worse than anything predicts. Beyond two deviations, believe the ratings.
    variance = _MEAN_VARIANCE + np.maximum((observed - prior) ** 2 - 4 * (_MEAN_VARIANCE + 1 / precision), 0)
    trust = precision / (precision + 1 / variance)
    means = np.clip(prior + trust * (observed - prior), lowest, TOP_STARS)
    return float(np.average(means, weights=rates)), means


def liked_share(means: Floats) -> Floats:
    """The share of ratings that are four stars or more, if they scatter by about one star."""
    return np.asarray(1 / (1 + np.exp(1.8 * (3.5 - means))))
