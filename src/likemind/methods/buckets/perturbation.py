"""Noise on single ratings, for the methods that show them to other members.

A cell is one byte that says what a member thinks of an item: twentieths of a star, or `UNRATED`. Every kind
of noise is a table of the chance that each cell comes out as each other. Writers draw from that table,
readers invert it, and ε can be read from it. No float is published, so its low bits give nothing away.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likemind.errors import BadInput, Untrustworthy
from likemind.maths.profiles import Floats, Ints, Profiles

Cells = NDArray[np.uint8]
NoiseKind = Literal["randomised-response", "gaussian", "laplace", "substitution"]

STEPS_IN_A_STAR = 20
UNRATED = 5 * STEPS_IN_A_STAR + 1
STARS = np.append(np.arange(UNRATED) / STEPS_IN_A_STAR, np.nan)
"""What each cell means."""

_LEADING_BITS, _OTHER_BITS = 10, 22
_UNSETTLED = 255


def as_cells(stars: ArrayLike) -> Cells:
    return np.asarray(np.rint(np.asarray(stars) * STEPS_IN_A_STAR), np.uint8)


def cells_of(profiles: Profiles) -> Cells:
    """Members by items, so for one bucket at a time."""
    cells = np.full((profiles.members, profiles.catalogue_size), UNRATED, np.uint8)
    cells[profiles.owners, profiles.items] = as_cells(profiles.stars)
    return cells


def on_scale(cells: ArrayLike, scale: tuple[float, float]) -> Cells:
    """A rating made under another scale may lie outside this one."""
    cells, (lowest, highest) = np.asarray(cells, np.uint8), as_cells(scale)
    return np.where(cells == UNRATED, cells, np.clip(cells, lowest, highest))


def read_cells(data: bytes, count: int, scale: tuple[float, float]) -> Cells:
    """Cells from another member."""
    if len(data) != count:
        raise Untrustworthy(f"it has {len(data)} bytes where {count} are due")
    cells = np.frombuffer(data, np.uint8)
    if (cells != on_scale(cells, scale)).any():
        raise Untrustworthy("it holds a value that is not on the rating scale")
    return cells


def whole_stars(scale: tuple[float, float]) -> Cells:
    return as_cells(np.arange(math.ceil(scale[0]), math.floor(scale[1]) + 1))


@dataclass(frozen=True)
class Perturbation:
    """One kind of noise at one strength.

    `amount` is Gaussian noise's deviation or Laplace noise's scale, in stars; the chance that randomised
    response answers at random; or the share of a member's ratings under which substitution hides a value.
    """

    kind: NoiseKind
    amount: float
    scale: tuple[float, float]
    fills_unrated: bool = True
    """Whether Gaussian and Laplace noise treat an unrated item as rated at the scale's middle."""
    passes: int = 1

    @classmethod
    def sized(cls, kind: NoiseKind, scale: tuple[float, float], epsilon: float, delta: float) -> Self:
        """The least noise under which any two states of a cell, unrated included, are (ε, δ) alike."""
        if kind == "substitution":
            raise BadInput("Substitution cannot be sized to an ε; set its `amount`, such as 0.1.")
        if math.isinf(epsilon):
            return cls(kind, 0, scale, fills_unrated=False)
        span = scale[1] - scale[0]
        if kind == "laplace":
            return cls(kind, span / epsilon, scale)
        if kind == "randomised-response":
            odds, answers = math.exp(-epsilon), len(whole_stars(scale)) + 1
            return cls(kind, answers * odds / (1 + (answers - 1) * odds), scale)
        too_little, enough = 0.0, 1000 * span / min(epsilon, 1)
        while enough - too_little > enough / 1000:
            between = (too_little + enough) / 2
            # The ends of the scale are the easiest pair to tell apart.
            lowest, highest = cls(kind, between, scale).table[as_cells(scale)]
            if np.maximum(lowest - math.exp(min(epsilon, 100)) * highest, 0).sum() > delta:
                too_little = between
            else:
                enough = between
            if enough < 1 / STEPS_IN_A_STAR:
                break
        return cls(kind, enough, scale)

    def raised(self, level: int) -> Self:
        """This noise, `level` times over."""
        return replace(self, passes=level)

    def on_top(self, level: int) -> Self:
        """What raises cells that have had this noise once. Substitution, which twice over changes nothing
        more, widens what it counts as rare."""
        if self.kind == "substitution":
            return replace(self, amount=self.amount * level)
        return self.raised(level - 1)

    @cached_property
    def table(self) -> Floats:
        """Rows are true cells, columns noisy ones. Substitution leaves values that readers take as true."""
        if self.amount == 0 or self.kind == "substitution":
            return np.eye(UNRATED + 1)
        once = self._answers_at_random() if self.kind == "randomised-response" else self._additions()
        return np.linalg.matrix_power(once, self.passes)

    def apply(self, cells: Cells, random_bytes: Callable[[int], bytes]) -> Cells:
        """Fresh noise on members by items. The caller remembers it: a second draw would average it away."""
        draws = np.frombuffer(random_bytes(4 * cells.size), np.uint32).reshape(cells.shape)
        if self.kind == "substitution":
            return np.stack([self._substituted(*member) for member in zip(cells, draws, strict=True)])
        noisy = self._shortcuts.take((cells.astype(np.uint32) << _LEADING_BITS) | (draws >> _OTHER_BITS))
        unsettled = noisy == _UNSETTLED
        noisy[unsettled] = self._drawn(cells[unsettled].astype(np.int64), draws[unsettled])
        return noisy

    def _drawn(self, cells: Ints, draws: Ints) -> Ints:
        # With each row's thresholds in a range of their own, one search serves every true cell.
        found = np.searchsorted(self._thresholds, (cells << 32) | draws, side="right")
        return np.asarray(found - cells * (UNRATED + 1))

    @cached_property
    def _shortcuts(self) -> Cells:
        """The outcome for each true cell and each draw's leading bits, where those settle it."""
        cells, draws = np.arange(UNRATED + 1)[:, np.newaxis], np.arange(0, 2**32, 2**_OTHER_BITS)
        first, last = self._drawn(cells, draws), self._drawn(cells, draws + 2**_OTHER_BITS - 1)
        return np.where(first == last, first, _UNSETTLED).astype(np.uint8).ravel()

    @cached_property
    def _thresholds(self) -> NDArray[np.int64]:
        within_rows = np.rint(np.cumsum(self.table, axis=1) * 2**32).astype(np.int64)
        return (within_rows + (np.arange(UNRATED + 1)[:, np.newaxis] << 32)).ravel()

    def _answers_at_random(self) -> Floats:
        # Few possible answers leave more chance for the true one, so ratings round to whole stars.
        stars, chance = whole_stars(self.scale), min(self.amount, 1)
        answers = np.concatenate((stars, [UNRATED]))
        rounded = np.clip(as_cells(np.floor(STARS[:UNRATED] + 0.5)), stars[0], stars[-1])
        table = np.zeros((UNRATED + 1, UNRATED + 1))
        table[:, answers] = chance / len(answers)
        table[np.arange(UNRATED + 1), np.concatenate((rounded, [UNRATED]))] += 1 - chance
        return table

    def _additions(self) -> Floats:
        """Noise is added, then the sum is rounded to a cell and clipped to the scale."""
        lowest, highest = as_cells(self.scale).tolist()
        edges = (np.arange(-UNRATED, UNRATED) + 0.5) / STEPS_IN_A_STAR / self.amount
        if self.kind == "gaussian":
            tails = np.array([math.erfc(abs(edge) / math.sqrt(2)) for edge in edges]) / 2
        else:
            tails = np.exp(-np.abs(edges)) / 2
        below = np.where(edges < 0, tails, 1 - tails)
        centres = np.append(np.arange(UNRATED), (lowest + highest) // 2)
        at_most = below[np.arange(lowest, highest) - centres[:, np.newaxis] + UNRATED]
        table = np.zeros((UNRATED + 1, UNRATED + 1))
        table[:, lowest : highest + 1] = np.diff(at_most, prepend=0, append=1)
        if not self.fills_unrated:
            table[UNRATED] = np.arange(UNRATED + 1) == UNRATED
        return table

    def _substituted(self, cells: Cells, draws: NDArray[np.uint32]) -> Cells:
        """Values that this member seldom gives become any of the ones that it often gives."""
        counts = np.bincount(cells, minlength=UNRATED + 1)[:UNRATED]
        common = np.flatnonzero((counts >= min(self.amount * counts.sum(), counts.max())) & (counts > 0))
        rare = (cells != UNRATED) & ~np.isin(cells, common)
        noisy = cells.copy()
        noisy[rare] = common[draws[rare] % len(common)]
        return noisy
