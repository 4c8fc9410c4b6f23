"""What the public catalogue says of each position, in the form that ranking needs. It costs no privacy."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likemind.catalogue.item import Item
from likemind.maths.profiles import Floats, Ints
from likemind.methods.model.traits import maker_of, series_of

_MOST_GENRES = 64
_YEARS_IN_AN_ERA, _MOST_ERAS = 5, 30
# Likes grow a little more slowly than votes, and with the public's mean.
_VOTES, _ACCLAIM = 0.8, 0.4
# Without votes, a catalogue lists its best-known items first.
_FIRST_PLACES = 50
# A round would have shown an item that about this many liked.
_LIKES_THAT_SHOW = 8
_UNHEARD_OF = 0.01
# What a like gives to its maker's other titles, and to its series. Authors are followed most.
_AUTHOR, _DIRECTOR, _SERIES, _SEQUEL = 1.5, 0.2, 1.5, 0.25
_MOST_SEQUELS = 25


@dataclass(frozen=True, eq=False)
class Kin:
    """Titles of one maker, or of one series.

    The first `shared` groups have several titles, and a notable one. Only they count for the best bets.
    """

    shared: int
    names: Ints
    """For each group, its name's checksum."""
    groups: Ints
    """For each position, its group or else one past the last."""
    pulls: Floats
    """For each position, what it gains from a like within its group."""

    @classmethod
    def of(cls, names: Sequence[str], shares: Floats, weights: Floats, notable: NDArray[np.bool_]) -> Self:
        codes = np.array([checksum(name) for name in names], np.int64)
        distinct, which, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        is_shared = (sizes > 1) & (distinct > 0) & (np.bincount(which, notable) > 0)
        order = np.lexsort((~is_shared, distinct == 0))
        groups = order.argsort()[which]
        # A like is shared out within its group, so a little-known author's books gain the most.
        pulls = shares**_VOTES / np.bincount(groups, shares**_VOTES)[groups]
        named = distinct[order][distinct[order] > 0]
        return cls(int(is_shared.sum()), named, groups, (pulls * weights * (codes > 0)).astype(np.float32))

    def find(self, names: Sequence[str]) -> Ints:
        """Each name's group, or else one past the last."""
        groups = {name: group for group, name in enumerate(self.names.tolist())}
        return np.array([groups.get(checksum(name), len(groups)) for name in names], np.intp)


@dataclass(frozen=True, eq=False)
class Facts:
    shares: Floats
    """For each position, the share of all likes that it is expected to get."""
    genres: Ints
    """Their names' checksums."""
    mixes: Floats
    """For each combination of genres that occurs, which they are."""
    mix_of: Ints
    last_era: int
    era_of: Ints
    """For each position, how many eras it lies before the last, plus one, or 0 without a year."""
    makers: Kin
    series: Kin

    @classmethod
    def of(cls, items: Sequence[Item], popularity: Floats, members: int, counted: int) -> Self:
        """`members` have had their ratings of the first `counted` positions summed."""
        size = len(popularity)
        items = [*items[:size], *[Item("?")] * (size - len(items))]
        shares = _shares(items, popularity, members, counted)
        combinations: dict[tuple[str, ...], int] = {}
        mix_of = np.array(
            [combinations.setdefault(item.genres, len(combinations)) for item in items], np.intp
        )
        weights: dict[int, float] = {}
        for mix, share in zip(combinations, np.bincount(mix_of, shares).tolist(), strict=True):
            for genre in map(checksum, mix):
                weights[genre] = weights.get(genre, 0) + share
        genres = np.array(sorted(weights, key=lambda genre: -weights[genre])[:_MOST_GENRES], np.int64)
        last_era = max((item.year // _YEARS_IN_AN_ERA for item in items if item.year is not None), default=0)
        by_maker = np.array([_AUTHOR if item.creator else _DIRECTOR for item in items])
        by_series = np.array([_SERIES if item.series else _SEQUEL for item in items])
        return cls(
            shares.astype(np.float32),
            genres,
            _which(list(combinations), genres),
            mix_of,
            last_era,
            _eras(items, last_era),
            Kin.of(list(map(maker_of, items)), shares, by_maker, np.ones(size, bool)),
            Kin.of(_series(items), shares, by_series, (by_series == _SERIES) | (shares * size >= 1)),
        )

    def genres_of(self, items: Sequence[Item]) -> Floats:
        return _which([item.genres for item in items], self.genres)

    def eras_of(self, items: Sequence[Item]) -> Ints:
        return _eras(items, self.last_era)


def checksum(name: str) -> int:
    """0 for no name. Case, spaces and full stops differ between services."""
    letters = name.casefold().replace(" ", "").replace(".", "").replace("-", "")
    return zlib.crc32(letters.encode()) + 1 if letters else 0


def _series(items: Sequence[Item]) -> list[str]:
    """Titles that open alike count as a series only if they are few."""
    names = list(map(series_of, items))
    sizes = Counter(names)
    pairs = zip(items, names, strict=True)
    return [name if item.series or sizes[name] <= _MOST_SEQUELS else "" for item, name in pairs]


def _which(mixes: Sequence[tuple[str, ...]], genres: Ints) -> Floats:
    columns = {genre: column for column, genre in enumerate(genres.tolist())}
    which = np.zeros((len(mixes), len(genres)), np.float32)
    for row, mix in enumerate(mixes):
        for genre in columns.keys() & map(checksum, mix):
            which[row, columns[genre]] = 1
    return which


def _eras(items: Sequence[Item], last: int) -> Ints:
    years = np.array([item.year for item in items], float)
    eras = 1 + np.clip(last - years // _YEARS_IN_AN_ERA, 0, _MOST_ERAS - 2)
    return np.asarray(np.nan_to_num(eras), np.intp)


def _shares(items: Sequence[Item], popularity: Floats, members: int, counted: int) -> Floats:
    """The model's popularity where it has any. Elsewhere public votes stand in, on the same scale."""
    votes = np.array([item.votes for item in items], float)
    means = np.array([item.mean for item in items], float)
    placed, order = popularity > 0, _FIRST_PLACES / (_FIRST_PLACES + np.arange(len(items)))
    if votes.any():
        acclaim = np.nan_to_num(means - np.nanmean(means)) if np.isfinite(means).any() else 0
        unknown = np.quantile(votes[votes > 0], 0.1) * order
        fame = np.where(votes > 0, votes, unknown) ** _VOTES * np.exp(_ACCLAIM * acclaim)
    else:
        fame = order
    if (both := placed & (votes > 0)).any():
        fame = fame * popularity[both].sum() / fame[both].sum()
    elif placed.any():
        fame = fame / fame.max() * (np.quantile(popularity[placed], 0.9) if votes.any() else 1)
    if placed.any():
        fame[votes == 0] = _UNHEARD_OF * popularity[placed].min() * order[votes == 0]
        fame[:counted] = np.minimum(fame[:counted], _LIKES_THAT_SHOW / max(members, 1))
    shares = np.where(placed, popularity, fame)
    return np.asarray(shares / shares.sum())


def with_public_means(
    items: Sequence[Item], popularity: Floats, average: float, means: Floats
) -> tuple[float, Floats]:
    """The mean of all ratings and each item's, with the public's mean for an item that is not placed."""
    public = np.full(len(means), np.nan)
    public[: len(items)] = [item.mean for item in items[: len(means)]]
    known, placed = np.isfinite(public), popularity > 0
    if (both := known & placed).any():
        public += np.average(means[both] - public[both], weights=popularity[both])
    elif known.any() and not placed.any():
        average = float(public[known].mean())
        means = np.full(len(means), average)
    return average, np.where(known & ~placed, public, means)
