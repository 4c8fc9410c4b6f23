"""The settings and the maths: how mates compare, whom to ask, what they say, and what that adds up to.

`heard` has a row for each item that an asker wants to know about, and a column for each of its mates,
nearest first. It holds their answers, or `UNASKED`, `AWAITED` or `SILENT`.

A member has one answer for an item, for life and for every asker, even after the rating changes. Asking
again therefore neither averages the noise away nor shows when a rating was made. "Not rated" is an answer
like any other, so whether a question is refused never depends on a rating.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from likemind.limits import DAY
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import NO_ITEM, directions, nearest_first, top_lists
from likemind.methods.buckets.perturbation import UNRATED, Cells
from likemind.methods.buckets.scoring import BucketEvidence, BucketScorer, Reader
from likemind.methods.buckets.settings import (
    AS_PUBLISHED,
    MOST_ANSWERS,
    MOST_MATES,
    Amount,
    CellSettings,
    Positive,
    Seconds,
    StarRange,
)
from likemind.methods.spaces import Space, TasteSpace
from likemind.protocol.accounting import discrete_sigma, sigma_of
from likemind.protocol.layout import LARGEST_SIGMA
from likemind.secure_sum.noise import Randomness, discrete_gaussian

NAME = "private-knn"
SCALE = 256
"""A unit vector travels as whole multiples of 1/SCALE."""

Answers = Annotated[int, Meta(ge=0, le=MOST_ANSWERS)]


class PrivateKnnSettings(CellSettings, frozen=True, kw_only=True):
    noise: Literal["randomised-response", "gaussian", "laplace"] = "randomised-response"
    neighbours: Positive = 20
    pull: Amount = 0.1
    noisy_taste: bool = True
    """Whether similarities come from a noised vector. An asker who cheats can read that vector whole."""
    ratings_wanted: Positive = 10
    """Mates are asked about an item, nearest first, until this many have rated it."""
    candidates: Answers = 10
    """How many of the baseline's best items a member asks about, for its list."""
    answers_each: Answers = 25
    answers_in_all: Answers = 100
    exact_answers: Answers = 0
    """How many items a member speaks of before it starts to add noise."""
    patience: Seconds = DAY
    """How long a question waits for one mate before the next is asked as well."""


# The paper calls for limits and for noise after n answers, and gives no numbers.
PAPER = msgspec.convert(
    {
        **AS_PUBLISHED,
        "noisy_taste": False,
        "neighbours": MOST_MATES,
        "ratings_wanted": 1,
        "candidates": 200,
        "answers_each": 1_000,
        "answers_in_all": 5_000,
        "exact_answers": 100,
        "noise": "gaussian",
        "amount": 0.25,
        "fills_unrated": False,
    },
    PrivateKnnSettings,
)


SHARE_OF_THE_BUDGET = 0.5
"""Each frozen vector spends this much of what is left, so all of them together stay within the budget."""

_NOISE_STEPS = 2**14


def asking_vectors(profiles: Profiles, space: Space, scale: StarRange) -> Ints:
    """Exact, since they travel only under the asker's own key."""
    return fixed_point(directions(_vectors(profiles, space, scale)))


def answering_vectors(
    profiles: Profiles, space: Space, scale: StarRange, rho: float, randomness: Randomness
) -> Ints:
    """ρ for one rating, added, removed or changed. The caller freezes them: two could be subtracted."""
    if math.isinf(rho):
        return asking_vectors(profiles, space, scale)
    steps = np.rint(_vectors(profiles, space, scale) * _NOISE_STEPS)
    # Rounding and floating point can move each coordinate by one more step.
    reach = _NOISE_STEPS * 1.001 + math.sqrt(space.dimension)
    if rho <= (reach / LARGEST_SIGMA) ** 2 / 2:
        return np.zeros(steps.shape, np.int64)
    noise = discrete_gaussian(discrete_sigma(reach * sigma_of(rho)), steps.size, randomness)
    return fixed_point(directions(steps + noise.reshape(steps.shape)))


def _vectors(profiles: Profiles, space: Space, scale: StarRange) -> Floats:
    """One rating moves its member's vector by at most 1."""
    if isinstance(space, TasteSpace):
        # Were the longest row to set the noise, it would drown all the others.
        lengths = np.linalg.norm(space.basis.astype(np.float64), axis=1, keepdims=True)
        usual = np.median(lengths[lengths > 0])
        return TasteSpace(space.basis / np.maximum(lengths, usual)).vectors(profiles)
    known = profiles.where(profiles.items < space.dimension)
    vectors = np.zeros((known.members, space.dimension))
    vectors[known.owners, known.items] = (np.clip(known.stars, *scale) - sum(scale) / 2) / (
        scale[1] - scale[0]
    )
    return vectors


UNASKED, AWAITED = 253, 254


def candidates(profiles: Profiles, settings: PrivateKnnSettings, scorer: BucketScorer) -> tuple[Ints, Ints]:
    """Owners and items to ask about for a list: the baseline's best, or else the catalogue's first."""
    scores = (
        scorer.model.scores(profiles) if scorer.has_baseline else np.zeros((profiles.members, scorer.items))
    )
    lists = top_lists(scores, settings.candidates, profiles)
    owners, places = np.nonzero(lists != NO_ITEM)
    return owners, lists[owners, places]


def ranked_mates(products: Ints, neighbours: int) -> tuple[Ints, Floats]:
    """For each asker, the columns of its nearest mates and their weights."""
    mates = nearest_first(products.astype(np.float64))[:, :neighbours]
    # A distant mate's rating is still better than none.
    return mates, np.clip(np.take_along_axis(products, mates, axis=1) / SCALE**2, 0.01, 1)


def next_questions(heard: Cells, settings: PrivateKnnSettings) -> tuple[Ints, Ints]:
    """Rows and columns: those not yet asked among the nearest mates who have, or may have, a rating."""
    unasked = heard == UNASKED
    hopeful = (unasked | (heard < UNRATED) | (heard == AWAITED)).cumsum(axis=1, dtype=np.int16)
    rows, columns = np.nonzero(unasked & (hopeful <= min(settings.ratings_wanted, heard.shape[1])))
    return rows, columns


def gather(
    heard: Cells, owners: Ints, items: Ints, weights: Floats, reader: Reader, scorer: BucketScorer
) -> BucketEvidence:
    """`owners` and `items` name the rows of `heard`; `weights` is askers by mates."""
    rated, shifted = reader.read(np.minimum(heard, UNRATED), items[:, np.newaxis])
    counted = weights[owners] * (heard <= UNRATED)
    raters, residuals, mates = np.zeros((3, len(weights), scorer.items), np.float32)
    raters[owners, items] = (counted * rated).sum(axis=1)
    residuals[owners, items] = (counted * shifted).sum(axis=1)
    mates[owners, items] = counted.sum(axis=1)
    return BucketEvidence(raters, scorer.centred(raters, residuals), mates)


SILENT = 255
"""In the place of a cell: nothing has been said."""


@dataclass(eq=False)
class Answerers:
    """The memory and the limits of some members, each a row. A node stores it before it sends an answer."""

    cells: Cells
    noisy: Cells
    said: Cells
    spoken: Ints
    """How many items each has spoken of, in any community."""
    settings: PrivateKnnSettings
    answered: Counter[tuple[int, int]] = field(default_factory=Counter)
    """By member and asker."""

    def answer(self, members: Ints, askers: Ints, items: Ints) -> Cells:
        """Questions are taken in order. Those beyond a limit get `SILENT`."""
        pairs, pair_of = np.unique(members.astype(np.int64) << 32 | askers, return_inverse=True)
        keys = [divmod(pair, 1 << 32) for pair in pairs.tolist()]
        before = np.array([self.answered[key] for key in keys], np.int64)
        allowed = before[pair_of] + _turns(pair_of) < self.settings.answers_each
        self._decide(members[allowed], items[allowed])
        answers = np.where(allowed, self.said[members, items], SILENT).astype(np.uint8)
        given = np.bincount(pair_of[answers != SILENT], minlength=len(keys))
        self.answered.update(dict(zip(keys, given.tolist(), strict=True)))
        return answers

    def _decide(self, members: Ints, items: Ints) -> None:
        new = np.flatnonzero(self.said[members, items] == SILENT)
        _, firsts = np.unique(members[new] * self.said.shape[1] + items[new], return_index=True)
        new = new[np.sort(firsts)]
        turns = self.spoken[members[new]] + _turns(members[new])
        within = turns < self.settings.answers_in_all
        members, items, turns = members[new[within]], items[new[within]], turns[within]
        exact, noisy = self.cells[members, items], self.noisy[members, items]
        self.said[members, items] = np.where(turns < self.settings.exact_answers, exact, noisy)
        self.spoken += np.bincount(members, minlength=len(self.spoken))


def _turns(groups: Ints) -> Ints:
    """For each element, how many of its group came before it."""
    order = np.argsort(groups, kind="stable")
    turns = np.empty(len(groups), np.int64)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns


def fixed_point(directions: Floats) -> Ints:
    return np.rint(directions * SCALE).astype(np.int64)
