"""Take the noise out of the summed pairs.

A pair's expected sum is modelled as uᵢ uⱼ exp(vᵢ · vⱼ): two popularities, and how far the items' tastes
agree. Such a matrix is never negative and its signal grows with popularity, as a real one's does, so the fit
sees further into the noise than eigenvalues alone. Items with like traits are expected to have like tastes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import inv
from scipy.optimize import minimize

from likemind.maths.profiles import Floats
from likemind.maths.spectral import leading

_PER = 24
_KEEP = 0.3
_STEPS = 30
# Prior variances: of the first dimension of taste, with the k-th having a k-th of it, and of log u.
_TASTE_VARIANCE = 0.25
_POPULARITY_VARIANCE = 0.25
# The parts of an item's taste that are its own, that follow its traits, and that it shares with its kin.
_OWN, _TRAITS, _KIN = 0.4, 0.5, 0.2
# How far real pairs stray from the fit: a variance in proportion to the pair, and a share of it for kin.
_SCATTER, _KIN_SCATTER = 0.05, 0.5


def clean_pairs(pairs: Floats, variances: Floats, traits: Floats, kin: NDArray[np.bool_]) -> Floats:
    """The best guess at the true sums, given each one's noisy value and the variance of its noise."""
    fitted = _Fit(pairs, variances, traits, kin).best()
    scatter = _SCATTER * fitted + kin * (_KIN_SCATTER * fitted) ** 2
    cleaned = fitted + (pairs - fitted) * (scatter / (scatter + variances))
    np.fill_diagonal(
        cleaned,
        _KEEP * np.maximum(pairs.diagonal(), 0)
        + (1 - _KEEP) * np.minimum(fitted.diagonal(), np.maximum(pairs.diagonal(), 0)),
    )
    return np.asarray(cleaned)


class _Fit:
    """The most probable u and v. Each unknown is measured in its own uncertainty, so few steps are needed."""

    def __init__(self, pairs: Floats, variances: Floats, traits: Floats, kin: NDArray[np.bool_]) -> None:
        size = len(pairs)
        _DIMENSIONS = max(12, size // _PER)
        self._pairs = pairs.copy()
        # An item with itself is a count, not a sign of taste.
        np.fill_diagonal(self._pairs, 0)
        first = leading(self._pairs.__matmul__, size, 1 + _DIMENSIONS, passes=4)
        first = np.pad(first, ((0, 0), (0, 1 + _DIMENSIONS - first.shape[1])))
        u = np.abs(first[:, 0]) + 1e-3
        u = np.maximum(u, 0.2 * u.mean())
        self._weights = 1 / (variances + _SCATTER * np.outer(u, u))
        np.fill_diagonal(self._weights, 0)
        # Less popular items have more particular audiences.
        self._spread = np.sqrt(
            _TASTE_VARIANCE * np.outer((u / u.mean()) ** -0.5, 1 / np.arange(1, 1 + _DIMENSIONS))
        )
        alike = _OWN * np.eye(size, dtype=np.float32) + _TRAITS * traits @ traits.T + np.float32(_KIN) * kin
        self._unlike = inv(alike + np.diag(np.maximum(1 - alike.diagonal(), 0)), assume_a="pos")
        self._start = np.column_stack([np.log(u), np.clip(0.3 * first[:, 1:] / u[:, np.newaxis], -0.2, 0.2)])
        information = (u**2 * (self._weights @ u**2))[:, np.newaxis]
        self._units = (
            np.hstack(
                [information + 1 / _POPULARITY_VARIANCE, information * self._spread**2 / 2 + self._spread**-2]
            )
            ** -0.5
        )

    def best(self) -> Floats:
        options: Any = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "maxcor": 5}
        found = minimize(
            self._misfit, np.zeros(self._start.size), jac=True, method="L-BFGS-B", options=options
        )
        return self._expected(self._unknowns(found.x))

    def _unknowns(self, step: Floats) -> Floats:
        """A row for each item: log u, then v."""
        return (self._start + self._units * step.reshape(self._start.shape)).astype(np.float32)

    def _expected(self, unknowns: Floats) -> Floats:
        log_u, v, ones = unknowns[:, :1], unknowns[:, 1:], np.ones_like(unknowns[:, :1])
        logs = np.hstack([log_u, ones, v]) @ np.hstack([ones, log_u, v]).T
        return np.asarray(np.exp(np.minimum(logs, 20, out=logs), out=logs))

    def _misfit(self, step: Floats) -> tuple[float, Floats]:
        """The negative log of the posterior, and its gradient."""
        unknowns = self._unknowns(step)
        expected = self._expected(unknowns)
        errors = expected - self._pairs
        pulls = errors * self._weights
        loss = np.einsum("ij,ij->i", errors, pulls).sum(dtype=np.float64) / 4
        pulls *= expected
        gradient = pulls @ np.column_stack([np.ones(len(pulls), np.float32), unknowns[:, 1:]])
        drift, tastes = (
            unknowns[:, 0] - self._start[:, 0],
            (unknowns[:, 1:] / self._spread).astype(np.float32),
        )
        strain = self._unlike @ tastes
        loss += drift @ drift / (2 * _POPULARITY_VARIANCE) + np.vdot(tastes, strain) / 2
        gradient += np.column_stack([drift / _POPULARITY_VARIANCE, strain / self._spread])
        return float(loss), (gradient * self._units).ravel()
