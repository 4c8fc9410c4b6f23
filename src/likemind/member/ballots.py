"""What a ballot says of each title, how a device fills one in, and how totals become a ranking."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from likemind.catalogue.scale import TOP_STARS
from likemind.device.works import Work
from likemind.maths.profiles import Floats
from likemind.member.ranker import Ranker
from likemind.protocol.polls import subject

STEPS_IN_A_STAR = 10
HATED = 2.0
MISERY = 2.0
"""The stars that a voter's mark loses, in the ranking, if they would hate the title."""
# A title that nothing is known of gets the member's mean, taken with these to steady it.
_USUAL = np.full(5, 3.5)


class Mark(Struct, frozen=True):
    """`stars` are on a scale to 5. `hates` is "not for me"."""

    stars: float
    seen: bool
    hates: bool

    @property
    def cells(self) -> tuple[int, int, int]:
        return round(self.stars * STEPS_IN_A_STAR), int(self.seen), int(self.hates)

    @classmethod
    def of(cls, tenths: int, seen: int, hates: int) -> Mark:
        return cls(tenths / STEPS_IN_A_STAR, bool(seen), bool(hates))


class Change(Struct, frozen=True, forbid_unknown_fields=True):
    """What is left out stays as it was, except that new stars also say whether the voter would hate it."""

    stars: float | None = None
    seen: bool | None = None
    hates: bool | None = None

    def applied_to(self, mark: Mark) -> Mark:
        stars, hates = (mark.stars, mark.hates) if self.stars is None else (self.stars, self.stars <= HATED)
        return Mark(
            stars, mark.seen if self.seen is None else self.seen, hates if self.hates is None else self.hates
        )


def filled_in(ranker: Ranker, titles: Sequence[int | str]) -> list[Mark]:
    """The member's rating, or else their predicted stars, or else their mean."""
    positions = np.array([title for title in titles if isinstance(title, int)], np.int64)
    works: dict[int | str | None, Work] = {w.position: w for w in ranker.library.at(positions.tolist())}
    works |= {subject(work.described.label): work for work in ranker.library.unlisted()}
    guesses: dict[int | str, float] = {}
    if ranker.model.knows_stars:
        predicted = ranker.model.stars(ranker.profile, np.zeros_like(positions), positions)
        guesses |= zip(positions.tolist(), predicted.tolist(), strict=True)
    usual = float(np.append(ranker.profile.stars, _USUAL).mean())
    marks = []
    for title in map(subject, titles):
        work = works.get(title)
        rated = work.stars if work else None
        stars = round(guesses.get(title, usual) if rated is None else rated, 1)
        seen, hidden = (work.seen, work.hidden) if work else (False, False)
        marks.append(Mark(stars, seen or rated is not None, hidden or stars <= HATED))
    return marks


def fit_for_the_group[T: (float, Floats)](stars: T, hating: T) -> T:
    """From the mean stars, and the share of voters who would hate each title."""
    return stars - MISERY * hating


def are_possible(totals: np.ndarray, voters: int) -> bool:
    return bool((totals <= voters * np.array(Mark(TOP_STARS, True, True).cells)).all())
