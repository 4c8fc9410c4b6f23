"""Public votes: their columns in a table of items, and the titles that they show to be worth keeping."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from likemind.catalogue.formats.cells import parse_count, parse_number, parse_rating
from likemind.catalogue.formats.tables import Table
from likemind.catalogue.scale import TOP_STARS

_VOTES = (
    *("votes", "numvotes", "votecount", "votescount", "numberofvotes", "noofvotes", "imdbvotes"),
    *("ratingscount", "ratingcount", "numratings", "numberofratings", "usersrated", "scoredby"),
)
# A column that is only called `rating` may be one person's, so it is never taken.
_MEAN = re.compile(
    r"((?P<service>imdb|tmdb)(rating|score)|(?P<tmdb>voteaverage)|(mean|average|avg)(rating|score|vote|stars)?"
    r"|(rating|score)(mean|average|avg))(outof|[01](to)?)?(?P<top>5|10|100)?"
)
_TOPS = (5, 10, 100)
_SHARE_OF_SLIPS = 0.02

MOST_TITLES = 20_000
"""As many as a phone takes in quickly. They have about 99% of a large data set's ratings."""
# Votes take years to gather, so those of a title up to this many years old count so many times.
HEAD_STARTS = {1: 10, 4: 4}

_SHORT_COUNT = re.compile(r"([\d.,]{1,6}) ?([km])", re.I)


class VoteColumns(NamedTuple):
    """The columns that hold them, and the top of the scale on which the means are."""

    votes: int | None = None
    mean: int | None = None
    top: int = _TOPS[0]

    def of(self, cells: Sequence[str]) -> tuple[int, float | None]:
        """A row's votes, and its mean in stars. Services write 0 for a title that nobody has rated."""
        votes = 0 if self.votes is None else _count(cells[self.votes])
        mean = math.nan if self.mean is None else parse_rating(cells[self.mean], self.top)
        return votes, in_stars(mean, self.top)

    def notes(self, table: Table) -> list[str]:
        if self.mean is None:
            return []
        return [f"{table.name}: '{table.header[self.mean]}' was read as a mean on a scale to {self.top}."]


def votes_in(table: Table) -> VoteColumns:
    columns = table.columns
    votes = next((columns.index(name) for name in _VOTES if name in columns), None)
    named = next(filter(None, map(_MEAN.fullmatch, columns)), None)
    if named is None:
        return VoteColumns(votes)
    mean = columns.index(named[0])
    if named["top"]:
        return VoteColumns(votes, mean, int(named["top"]))
    # These services count to 10, although a list of bad films would not show it.
    is_to_ten = named["service"] or named["tmdb"] or {"averagerating", "numvotes"} <= set(columns)
    values = [value for _, cells in table.rows() if (value := parse_number(cells[mean])) > 0]
    for top in _TOPS[bool(is_to_ten) :]:
        if sum(value > top for value in values) <= _SHARE_OF_SLIPS * len(values):
            return VoteColumns(votes, mean, top)
    return VoteColumns(votes)


def worth(votes: Sequence[int], years: Sequence[int | None], this_year: int) -> list[int]:
    """Each title's votes, with a head start for those that were recent when the votes were counted."""
    latest = max((year for year in years if year is not None and year <= this_year), default=this_year)
    factors = {
        latest - age: n for oldest, n in reversed(HEAD_STARTS.items()) for age in range(-1, oldest + 1)
    }
    return [count * factors.get(year or 0, 1) for count, year in zip(votes, years, strict=True)]


def worthiest(worths: Sequence[int], most: int) -> list[int]:
    """The places of the `most` highest, in the order given."""
    return sorted(sorted(range(len(worths)), key=lambda place: -worths[place])[:most])


def in_stars(mean: float, top: int) -> float | None:
    return round(mean * TOP_STARS / top, 2) if 0 < mean <= top else None


def _count(cell: str) -> int:
    """`2,900,000` or `2.9M`."""
    if short := _SHORT_COUNT.fullmatch(cell):
        count = parse_number(short[1]) * (1e3 if short[2] in "kK" else 1e6)
    else:
        count = parse_count(cell)
    return round(count) if count > 0 else 0
