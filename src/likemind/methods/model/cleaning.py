"""Take the noise out of the summed pairs.

A pair's expected sum is modelled as uᵢ uⱼ exp(vᵢ · vⱼ): two popularities, and how far the items' tastes
agree. Such a matrix is never negative and its signal grows with popularity, as a real one's does, so the fit
sees further into the noise than eigenvalues alone. Items with like traits are expected to have like tastes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from likemind.maths.minimise import minimise
from likemind.maths.profiles import Floats
from likemind.maths.spectral import leading, positive_inverse

# A large head means a strong signal, whose fit settles sooner.
_MOST_STEPS, _ITEM_STEPS = 30, 16_000
_ITEMS_FOR_A_DIMENSION, _FEWEST_DIMENSIONS = 16, 20
# Prior variances: of the first dimension of taste, for each unit of contrast, and of log u about the counts.
_TASTE_VARIANCE, _POPULARITY_VARIANCE = 0.9, 0.008
# Contrast is the pairs' deviation from what popularity alone gives, as a share of that.
_LEAST_CONTRAST, _MOST_CONTRAST = 0.25, 1.75
# The parts of an item's taste that are its own, that follow its traits, and that it shares with its kin.
_OWN, _TRAITS, _KIN = 0.4, 0.5, 0.2
# How far real pairs stray from the fit: a variance in proportion to the pair, and a share of it for kin.
_SCATTER, _KIN_SCATTER = 0.05, 0.5
# With a starter: how much of its affinities to expect here, and how much of the variance is left to explain.
_FORESIGHT, _UNFORESEEN = 0.7, 0.5
_OWN_PAIR = 0.3


class Pairs(NamedTuple):
    sums: Floats
    variances: Floats
    """Of the noise in each."""


class Tastes(NamedTuple):
    """Items by columns. With noise of deviation 1, `sums` is `gains * (pairs @ basis)`."""

    basis: Floats
    gains: Floats
    sums: Floats


def clean_pairs(
    pairs: Pairs,
    rates: Floats,
    traits: Floats,
    kin: NDArray[np.bool_],
    foreseen: Floats | None = None,
    tastes: Tastes | None = None,
) -> Floats:
    """The best guess at the true sums.

    `rates` is in proportion to each item's popularity. `foreseen` is what a starter expects of the sums.
    """
    sums, variances = pairs
    alike = _OWN * np.eye(len(sums), dtype=np.float32) + _TRAITS * traits @ traits.T + np.float32(_KIN) * kin
    np.fill_diagonal(alike, np.maximum(alike.diagonal(), 1))
    fit = _Fit(pairs, rates, alike, foreseen, tastes)
    # Two items that were never in one head are extrapolated, but share no more raters than either has.
    most = own_pairs(pairs, rates)
    fitted = np.minimum(fit.best(), np.minimum.outer(most, most))
    scatter = _SCATTER * fit.contrast / _LEAST_CONTRAST * fitted + kin * (_KIN_SCATTER * fitted) ** 2
    cleaned = fitted + (sums - fitted) * (scatter / (scatter + variances))
    # Most of an item's pair with itself is shared with no other item, and would only use up dimensions.
    own = np.maximum(sums.diagonal(), 0)
    np.fill_diagonal(cleaned, _OWN_PAIR * own + (1 - _OWN_PAIR) * np.minimum(fitted.diagonal(), own))
    return np.asarray(cleaned)


def own_pairs(pairs: Pairs, rates: Floats) -> Floats:
    """Each item's pair with itself, which is nearly in proportion to its popularity."""
    weights = rates / pairs.variances.diagonal()
    return np.asarray(rates * max(pairs.sums.diagonal() @ weights / (rates @ weights), 1e-6), np.float32)


class _Fit:
    """The most probable u and v. Each unknown is measured in its own uncertainty, so few steps are needed."""

    def __init__(
        self, pairs: Pairs, rates: Floats, alike: Floats, foreseen: Floats | None, tastes: Tastes | None
    ) -> None:
        self._pairs = pairs.sums - np.diag(pairs.sums.diagonal())
        u = _scaled(rates, pairs)
        plain = np.outer(u, u)
        self._weights = 1 / (pairs.variances + _SCATTER * plain)
        np.fill_diagonal(self._weights, 0)
        self.contrast = _contrast(pairs, plain, self._weights)
        self._tastes = None
        if tastes and tastes.basis.size:
            own = own_pairs(pairs, u)[:, np.newaxis]
            self._tastes = tastes._replace(sums=tastes.sums - tastes.gains * own * tastes.basis)
        # Each item counts by how sharp its pairs are, or the noise of those that came late would lead.
        sharpness = (self._weights @ u**2 / (u @ u) + 1e-12)[:, np.newaxis] ** 0.25
        surprise = (self._pairs - plain) * self._weights / (sharpness * sharpness.T)
        most = max(_FEWEST_DIMENSIONS, len(u) // _ITEMS_FOR_A_DIMENSION)
        # A dimension that started at 0 would stay there, so only those that were found are fitted.
        first = leading(surprise.__matmul__, len(u), most) / sharpness
        self._start = np.column_stack([np.log(u), np.clip(0.3 * first / u[:, np.newaxis], -0.2, 0.2)])
        # In single floats a large head's inverse has negative eigenvalues, down which the fit runs away.
        self._unlike = positive_inverse(alike.astype(np.float64)).astype(np.float32)
        # Less popular items have more particular audiences, and in a larger head more dimensions matter.
        fading = np.arange(1, 1 + first.shape[1]) ** (0.3 * len(u) / 1000 - 1.1)
        prior = _TASTE_VARIANCE * self.contrast * np.outer((u / u.mean()) ** -0.25, fading)
        self._affinities = None if foreseen is None else _affinities(foreseen)
        if foreseen is not None:
            prior *= _UNFORESEEN
            self._start[:, 1:] *= 0.2
        self._spread = np.sqrt(prior, dtype=np.float32)
        information = (u**2 * (self._weights @ u**2))[:, np.newaxis]
        precision = np.hstack([information + 1 / _POPULARITY_VARIANCE, information * prior / 2 + 1 / prior])
        self._units = precision**-0.5

    def best(self) -> Floats:
        steps = min(_MOST_STEPS, _ITEM_STEPS // len(self._pairs))
        return self._expected(self._unknowns(minimise(self._misfit, np.zeros(self._start.size), steps)))

    def _unknowns(self, step: Floats) -> Floats:
        """A row for each item: log u, then v."""
        return np.asarray(self._start + self._units * step.reshape(self._start.shape), np.float32)

    def _expected(self, unknowns: Floats) -> Floats:
        log_u, v, ones = unknowns[:, :1], unknowns[:, 1:], np.ones_like(unknowns[:, :1])
        logs = np.hstack([log_u, ones, v]) @ np.hstack([ones, log_u, v]).T
        expected: Floats = np.exp(np.minimum(logs, 20, out=logs), out=logs)
        return expected if self._affinities is None else expected * self._affinities

    def _misfit(self, step: Floats) -> tuple[float, Floats]:
        """The negative log of the posterior, and its gradient."""
        unknowns = self._unknowns(step)
        expected = self._expected(unknowns)
        errors = expected - self._pairs
        pulls = errors * self._weights
        loss = np.vecdot(errors, pulls).sum(dtype=np.float64) / 4
        if self._tastes:
            basis, gains, sums = self._tastes
            np.fill_diagonal(expected, 0)
            misses = gains * (expected @ basis) - sums
            loss += np.vecdot(misses, misses).sum(dtype=np.float64) / 2
            half = (misses * gains) @ basis.T
            pulls += half
            pulls += half.T
        pulls *= expected
        gradient = pulls @ np.column_stack([np.ones(len(pulls), np.float32), unknowns[:, 1:]])
        drift, tastes = unknowns[:, 0] - self._start[:, 0], unknowns[:, 1:] / self._spread
        strain = self._unlike @ tastes
        loss += drift @ drift / (2 * _POPULARITY_VARIANCE) + np.vdot(tastes, strain) / 2
        gradient += np.column_stack([drift / _POPULARITY_VARIANCE, strain / self._spread])
        return float(loss), (gradient * self._units).ravel()


def _scaled(rates: Floats, pairs: Pairs) -> Floats:
    """The multiple of `rates` whose products fit the pairs best."""
    u, weights = np.maximum(rates / rates.mean(), 1e-3).astype(np.float32), 1 / pairs.variances
    np.fill_diagonal(weights, 0)
    return np.asarray(u * max(u @ (weights * pairs.sums) @ u / (u**2 @ weights @ u**2), 1e-6) ** 0.5)


def _contrast(pairs: Pairs, plain: Floats, weights: Floats) -> float:
    """How far the pairs stray from `plain` beyond their noise. Films share an audience; albums may not."""
    sharp = (plain * weights) ** 2
    information = float(np.vecdot(sharp, plain**2).sum(dtype=np.float64)) + 1e-30
    excess = float(np.vecdot(sharp, (pairs.sums - plain) ** 2 - pairs.variances).sum(dtype=np.float64))
    # Less one deviation of that estimate, which is large for a small head.
    square = excess / information - 2 / information**0.5
    return float(np.clip(square, _LEAST_CONTRAST**2, _MOST_CONTRAST**2) ** 0.5)


def _affinities(pairs: Floats) -> Floats:
    """Each pair as a multiple of what the two popularities alone would give, drawn towards 1."""
    lead = np.abs(leading(pairs.__matmul__, len(pairs), 1)).sum(axis=1) + 1e-6
    lead += 0.05 * lead.mean()
    return np.asarray(_FORESIGHT * np.maximum(pairs / np.outer(lead, lead), 0) + 1 - _FORESIGHT)
