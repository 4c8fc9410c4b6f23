"""A member's score for every position: the filter, and their loyalty to genres, eras, makers and series.

    score = (filter + level × floor) × genres × eras + level × kin

The level is what the filter gives to all items together, so the catalogue's part keeps in proportion to it.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from likemind.catalogue.item import Item
from likemind.maths.profiles import LIKING, Floats, Ints, Profiles
from likemind.methods.model.facts import Facts, Kin
from likemind.methods.model.traits import maker_of, series_of

Unlisted = Sequence[tuple[Item, float]]
"""One member's ratings of titles that the catalogue lacks."""

UNKNOWN = -1.0
"""The score of an item that was listed after the model was built. It is below every other."""

# The items that can score highest get every dimension, in a table that stays in the processor's cache.
HEAD_CELLS, HEAD_DIMENSIONS, TAIL_DIMENSIONS = 48_000, 96, 3
# The part of its popularity that a placed item keeps, whatever the filter says.
_PLACED_FLOOR = 0.08
# Exponents of a genre's or an era's lift: where only the catalogue speaks, and beside the filter.
_LIFT_ALONE, _LIFT, _LIFT_OF_A_FEW, _FEW = 0.5, 0.08, 1.1, 2.5
# The filter knows its own items' eras.
_FEW_UNPLACED = 0.1
_ERAS_ALIKE = 1.5
_USUAL_LIKES, _MORE_LIKES = 1.0, 20
# Ratings count towards picks from 3 stars.
_VOTING = LIKING[0][1:], LIKING[1][1:]


def votes_of(stars: Floats) -> Floats:
    """As `liking`, but a dislike must not draw in more of the same."""
    votes: Floats = np.interp(stars, *_VOTING, left=0).astype(np.float32)
    return votes


class _Kindred:
    """The positions that have kin, and where a like of each position is counted."""

    def __init__(self, kin: Kin, size: int) -> None:
        self.kin, self.size = kin, size
        self.positions = np.flatnonzero(kin.groups < size)
        self.groups, self.pulls = kin.groups[self.positions], kin.pulls[self.positions]
        self.counted_in = np.append(np.minimum(kin.groups, size), np.intp(size))

    def gains(self, counts: Floats, level: Floats | float) -> Floats:
        """For each of `positions`. A second like of one author says far more than the first."""
        counts *= np.sqrt(counts) * level
        gains = counts.take(self.groups, axis=0, mode="wrap")
        gains *= self.pulls if gains.ndim == 1 else self.pulls[:, np.newaxis]
        return gains


class Scorer:
    """Arrays have a column for each member or, for one member, no second axis, which is quicker.

    Tables by position have a last entry that stands for all later positions.
    """

    def __init__(
        self,
        facts: Facts,
        rows: Ints,
        vectors: Floats,
        voices: Floats,
        gains: Floats,
        likes: float,
        is_deep: bool,
    ) -> None:
        """The arguments are the model's, with `voices` by position. A member has `likes` likes on average.

        A deep scorer is slower, and gives every item all its dimensions.
        """
        vectors = vectors if is_deep else vectors[:, :HEAD_DIMENSIONS]
        self._facts, self._size, dimensions = facts, len(rows), vectors.shape[1]
        placed, genres = np.flatnonzero(rows >= 0), facts.mixes[facts.mix_of]
        vectors, gains = vectors[rows[placed]], gains[rows[placed], np.newaxis]

        # What a like of each position adds up to: a taste, then genres, then 1.
        self._likes = np.zeros((self._size + 1, dimensions + genres.shape[1] + 1), np.float32)
        self._likes[placed, :dimensions] = vectors * voices[placed, np.newaxis]
        self._likes[:-1, dimensions:-1], self._likes[:, -1] = genres, 1
        self._genres = slice(dimensions, -1)

        floor = facts.shares * np.where(rows >= 0, _PLACED_FLOOR, 1).astype(np.float32)
        reach = gains[:, 0] * np.sqrt(np.vecdot(vectors, vectors))
        first = np.sort(np.argsort(-reach)[: None if is_deep else HEAD_CELLS // max(dimensions, 1)])
        self._head, leading = placed[first], min(TAIL_DIMENSIONS, dimensions) * (len(first) < len(placed))
        # One product gives the head's scores, the leading dimensions for the rest, and the level.
        level = (gains.T @ vectors)[0]
        head = vectors[first] * gains[first] + floor[self._head, np.newaxis] * level
        self._filter = np.vstack([head, np.eye(leading, dimensions), level], dtype=np.float32)
        self._tail = np.zeros((leading + 1, self._size), np.float32).T
        self._tail[placed, :-1], self._tail[:, -1] = vectors[:, :leading] * gains, floor
        self._alone = facts.shares * np.float32(max(likes, 1))

        self._genre_shares = facts.shares @ genres
        self._mixes = np.asfortranarray(facts.mixes / np.sqrt(facts.mixes.sum(axis=1, keepdims=True).clip(1)))
        self._eras = np.append(facts.era_of, np.intp(0))
        # A like counts for the eras beside its own too. Titles without a year are near none.
        eras = np.arange(facts.era_of.max() + 1, dtype=np.float32)
        self._nearness = np.exp(-np.abs(eras - eras[:, np.newaxis]) / _ERAS_ALIKE) * np.outer(
            eras > 0, eras > 0
        )
        dated = np.bincount(facts.era_of, facts.shares) * (eras > 0)
        self._era_shares = (self._nearness @ dated / max(dated.sum(), 1e-9)).astype(np.float32)
        self._unplaced = float(facts.shares[rows < 0].sum()) if dimensions else 1.0
        shared = [_Kindred(kin, kin.shared) for kin in (facts.makers, facts.series) if kin.shared]
        self._kindred = self._every_kindred if is_deep else shared

    def scores(self, profiles: Profiles, unlisted: Unlisted = ()) -> Floats:
        scores, kin = self._parts(profiles, unlisted)
        for kindred, gains in kin:
            if scores.ndim == 1:
                np.add.at(scores, kindred.positions, gains)
            else:
                scores[kindred.positions] += gains
        by_member = scores[np.newaxis] if scores.ndim == 1 else np.ascontiguousarray(scores.T)
        if (later := profiles.catalogue_size - self._size) > 0:
            return np.pad(by_member, [(0, 0), (0, later)], constant_values=UNKNOWN)
        return by_member[:, :later] if later else by_member

    def kin(self, profile: Profiles, unlisted: Unlisted) -> Iterator[tuple[Kin, Floats]]:
        """What makers, and then series, add to one member's score for each position."""
        for kindred, gains in self._parts(profile, unlisted)[1]:
            yield kindred.kin, np.bincount(kindred.positions, gains, self._size)

    def _parts(self, profiles: Profiles, unlisted: Unlisted) -> tuple[Floats, list[tuple[_Kindred, Floats]]]:
        items, votes = profiles.items.astype(np.intp), votes_of(profiles.stars)
        sums = _weighted_rows(profiles, items, votes, self._likes)
        scores, level = self._filtered(sums)
        likes, genres, alone = sums[-1], sums[self._genres], self._unplaced
        if unlisted:
            # What the filter cannot see counts in full.
            outside, theirs = [item for item, _ in unlisted], votes_of(np.array([s for _, s in unlisted]))
            alone = 1 - (1 - alone) * likes / (likes + theirs.sum()) if theirs.any() else alone
            likes, genres = likes + theirs.sum(), genres + theirs @ self._facts.genres_of(outside)
        if len(genres):
            lifts = _lifts(genres, likes, self._genre_shares)
            lifts *= _LIFT + _LIFT_OF_A_FEW * _FEW / (_FEW + likes) + alone * (_LIFT_ALONE - _LIFT)
            scores *= np.exp(self._mixes.dot(lifts)).take(self._facts.mix_of, axis=0, mode="wrap")
        if (eras := len(self._era_shares)) > 1 and (unlisted or alone > _FEW_UNPLACED):
            counts = _tallies(profiles, votes, self._eras.take(items, mode="clip"), eras)
            if unlisted:
                counts += np.bincount(np.minimum(self._facts.eras_of(outside), eras - 1), theirs, eras)
            lifts = _lifts(self._nearness @ counts, counts[1:].sum(axis=0), self._era_shares)
            scores *= np.exp(lifts * (alone * _LIFT_ALONE)).take(self._facts.era_of, axis=0, mode="wrap")
        kin, level = [], level / (likes + _MORE_LIKES)
        for kindred in self._every_kindred if unlisted else self._kindred:
            counts = _tallies(profiles, votes, kindred.counted_in.take(items, mode="clip"), kindred.size + 1)
            if unlisted:
                name_of = maker_of if kindred.kin is self._facts.makers else series_of
                counts += np.bincount(kindred.kin.find(list(map(name_of, outside))), theirs, len(counts))
            kin.append((kindred, kindred.gains(counts, level)))
        return scores, kin

    def _filtered(self, sums: Floats) -> tuple[Floats, Floats | float]:
        """A member of whose likes the filter knows none gets what is popular."""
        product, head = self._filter.dot(sums[: self._genres.start]), len(self._head)
        scores, level = self._tail.dot(product[head:]), product[-1]
        scores[self._head] = product[:head]
        if scores.ndim == 1:
            return (scores, level) if level > 0 else (self._alone.copy(), float(self._alone.sum()))
        scores[:, level <= 0], level[level <= 0] = self._alone[:, np.newaxis], self._alone.sum()
        return scores, level

    @cached_property
    def _every_kindred(self) -> list[_Kindred]:
        """A title that has no kin in the catalogue may have some among a member's own."""
        return [_Kindred(kin, len(kin.names)) for kin in (self._facts.makers, self._facts.series)]


def _weighted_rows(profiles: Profiles, items: Ints, votes: Floats, table: Floats) -> Floats:
    if profiles.members > 1:
        return profiles.times(votes, table, np.minimum(items, len(table) - 1)).T
    sums: Floats = votes.dot(table.take(items, axis=0, mode="clip"))
    return sums


def _tallies(profiles: Profiles, votes: Floats, groups: Ints, size: int) -> Floats:
    if profiles.members == 1:
        return np.bincount(groups, votes, size).astype(np.float32)
    cells = groups * profiles.members + profiles.owners
    return np.bincount(cells, votes, size * profiles.members).astype(np.float32).reshape(size, -1)


def _lifts(counts: Floats, likes: Floats, shares: Floats) -> Floats:
    """The logarithm of how much more a member likes each than as many likes by anybody would."""
    expected = shares * likes if counts.ndim == 1 else np.outer(shares, likes)
    lifts: Floats = np.log((counts + _USUAL_LIKES) / (expected + _USUAL_LIKES))
    return lifts
