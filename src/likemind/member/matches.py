"""Seeing and correcting which item of the catalogue each of the member's own is."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from likemind.catalogue.catalogue import CANDIDATES_SHOWN
from likemind.catalogue.item import Item, parse_item
from likemind.catalogue.matching import Fit
from likemind.device.works import Work
from likemind.errors import BadInput, Step
from likemind.member.naming import text_of
from likemind.member.ratings import OwnItems, Rated

How = Literal["loose", "title", "id", "chosen"]


class Doubt(msgspec.Struct, frozen=True):
    """An item of the member's that may be one of the catalogue's `candidates`. `match` settles it."""

    item: Rated
    candidates: list[Rated]
    likely: bool  # the first candidate has no rival


class Matched(msgspec.Struct, frozen=True):
    """An item as the member gave it, and what it is taken `to` be. A `loose` match is worth a look."""

    item: Rated
    to: Rated
    how: How


class Matches(OwnItems):
    def doubts(self) -> list[Doubt]:
        works = self.device.library.unlisted()
        return [
            Doubt(
                Rated.of(work.described, work),
                self._listed(offer.candidates[:CANDIDATES_SHOWN]),
                offer.is_guess or len(offer.candidates) == 1,
            )
            for work, offer in zip(works, self.device.library.offers(works), strict=True)
            if offer.candidates
        ]

    def matches(self) -> list[Matched]:
        """Every match with the catalogue, the loose ones first."""
        works = [work for work in self.device.library.records() if work.position is not None]
        found = [
            Matched(Rated.of(work.item, work), to, _how(work))
            for work, to in zip(works, self._listed([work.position or 0 for work in works]), strict=True)
        ]
        return sorted(found, key=lambda each: (each.how != "loose", each.item.label.casefold()))

    def match(self, item: str | Item, to: str | None, *, new: bool = False, typed: bool = False) -> Rated:
        """Say which item of the catalogue one of the member's is. `None` means none of those on offer.

        With `new`, `to` is a title that the catalogue lacks.
        """
        library = self.device.library
        with library.change("match"):
            return self._shown(library.shown([self._correct(self._own(item, typed), to, new, typed)]))[0]

    def match_all(self, choices: Mapping[str, str | None]) -> list[Rated]:
        """As `match`, for many items by their ids: all or none, and one step to undo."""
        library = self.device.library
        with library.change("match"):
            works = [self._own(item, typed=False) for item in choices]
            return self._shown(library.shown(list(map(self._correct, works, choices.values(), strict=True))))

    def _own(self, item: str | Item, typed: bool) -> Work:
        if (work := self._naming(typed).record(text_of(item))) is None:
            raise BadInput(t"'{text_of(item)}' is not among your items; {Step('doubts')}.")
        return work

    def _correct(self, work: Work, to: str | None, new: bool = False, typed: bool = False) -> Work:
        if to is None or new:
            return self.device.library.correct(work, None if to is None else parse_item(text_of(to)))
        # Lists show an item under the id that the member's app gave it.
        own = self.device.library.with_id(text_of(to))
        if own and own.own_id == to and own.position is not None:
            return self.device.library.correct(work, own.position)
        return self.device.library.correct(work, self.device.catalogue.resolve(text_of(to), typed=typed))


def _how(work: Work) -> How:
    if work.chosen:
        return "chosen"
    return "id" if work.fit >= Fit.OUTSIDE_ID else "title" if work.fit >= Fit.TITLE else "loose"
