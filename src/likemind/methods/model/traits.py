"""What the public catalogue says about items. It costs no privacy, and steadies what noise has blurred."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from likemind.catalogue.item import Item
from likemind.maths.profiles import Floats, Ints

_MOST_GENRES = 40
_ERAS = 8
_SERIES = re.compile(r"\W*(?:(?:the|an?)\s+)?([^\W\d]+(?:\s+(?!i+\b|the\b|part\b)[^\W\d]+)?)")


def describe(items: Sequence[Item], popularity: Floats) -> Floats:
    """A row of genres and eras for each position. Both are chosen to tell the popular items apart."""
    items, known = items[: len(popularity)], np.flatnonzero(popularity)
    if not len(known):
        return np.zeros((len(popularity), 0), np.float32)
    years = np.full(len(popularity), np.nan)
    years[: len(items)] = [item.year for item in items]
    if np.isnan(years[known]).all():
        # Items that were admitted together tend to be of one time, or from one source.
        years = np.arange(len(popularity), dtype=np.float64)
    genres = np.pad(_genres(items, known[known < len(items)]), ((0, len(popularity) - len(items)), (0, 0)))
    columns = np.hstack([genres, _eras(years, known, popularity)], dtype=np.float32)
    return np.asarray(columns - np.average(columns[known], axis=0, weights=popularity[known]), np.float32)


def maker_of(item: Item) -> str:
    """Later names are often those of translators and illustrators."""
    return item.credits[0] if item.credits else item.creator


def series_of(item: Item) -> str:
    """Where nothing says who made an item or what it is part of, sequels open their titles alike."""
    return item.series or ("" if item.creator else _opening(item))


def _opening(item: Item) -> str:
    return found[1] if item.title != item.id and (found := _SERIES.match(item.title.casefold())) else ""


def kinship(items: Sequence[Item], positions: Ints) -> NDArray[np.bool_]:
    """Which pairs of `positions` share a creator, or open their titles alike as sequels do."""
    chosen = [items[position] if position < len(items) else Item("?") for position in positions]
    series = [item.series.casefold() or _opening(item) for item in chosen]
    return _same(series) | _same([maker_of(item).casefold() for item in chosen])


def _same(names: list[str]) -> NDArray[np.bool_]:
    first: dict[str, int] = {}
    groups = np.array([first.setdefault(name, row) if name else row for row, name in enumerate(names)])
    return np.asarray(groups[:, np.newaxis] == groups)


def _genres(items: Sequence[Item], known: Ints) -> Floats:
    mixes: dict[tuple[str, ...], int] = {}
    mix_of = np.array([mixes.setdefault(item.genres, len(mixes)) for item in items], np.int64)
    common = Counter(genre for position in known.tolist() for genre in items[position].genres)
    places = {genre: place for place, (genre, _) in enumerate(common.most_common(_MOST_GENRES))}
    columns = np.zeros((len(mixes), len(places)), np.float32)
    for row, genres in enumerate(mixes):
        own = [places[genre] for genre in genres if genre in places]
        for place in own:
            columns[row, place] = len(own) ** -0.5
    return columns[mix_of]


def _eras(years: Floats, known: Ints, popularity: Floats) -> Floats:
    """Overlapping bands of years, each with an equal part of the ratings."""
    dated = known[np.isfinite(years[known])]
    distinct, which = np.unique(years[dated], return_inverse=True)
    shares = np.bincount(which, popularity[dated]) / popularity[dated].sum()
    ranks = np.interp(years, distinct, np.cumsum(shares) - shares / 2)
    distances = (ranks[:, np.newaxis] - np.linspace(0, 1, _ERAS)) * (_ERAS - 1)
    return np.asarray(np.nan_to_num(np.exp(-(distances**2))))
