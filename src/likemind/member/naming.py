"""Which title a member or their app means by an id or by some words."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import astuple

from likemind.catalogue.catalogue import CANDIDATES_SHOWN, Catalogue, UnknownItem
from likemind.catalogue.item import Item, make_item, outside_id, parse_item, readings, storable
from likemind.catalogue.matching import Fit, Identity, compare
from likemind.device.library import Library
from likemind.device.works import Work
from likemind.errors import BadInput, Parameter


def text_of(item: str | Item) -> str:
    """An app's ids may be numbers."""
    return storable(item.id if isinstance(item, Item) else str(item).strip())


@dataclass(frozen=True)
class Naming:
    """With `typed` the text is a person's, to whom a number is a title before it is an id."""

    library: Library
    catalogue: Catalogue
    typed: bool

    def title(self, text: str) -> int | Work:
        """A position in the catalogue, or one of the member's works."""
        if work := self._with_id(text):
            return work
        own = [(fit, work) for fit, work in self._titled(text) if work.position is None]
        try:
            position = self.catalogue.resolve(text, typed=self.typed)
        except UnknownItem:
            if work := _only(text, self._titled(text)):
                return work
            raise
        [entry] = self.catalogue.get([position]) if own else [None]
        if entry is None or own[0][0] < (fit := self._fit(text, entry)):
            return position
        if own[0][0] > fit and (work := _only(text, own)):
            return work
        names = f'"{own[0][1].item.id}", {self.catalogue.spell([position], text)}'
        raise BadInput(f"'{text}' fits several items; type one of {names}.")

    def work(self, item: str | Item, new: bool) -> Work:
        """The work to mark, made if need be. With `new`, words never name an item of the catalogue."""
        if isinstance(item, Item):
            return self.library.works_for([make_item(*astuple(item))])[0]
        text = text_of(item)
        if new and len(self.catalogue) and not self._is_an_id(text):
            is_a_title = self.typed or self.catalogue.holder(text) is not None
            return self.library.another(self._described(text, is_a_title))
        try:
            found = self.title(text)
        except UnknownItem as error:
            if not new and len(self.catalogue):
                raise UnknownItem(t"{error} To keep it on your New list, add {Parameter('new')}.") from None
            return self.library.works_for([self._described(text, self.typed)])[0]
        return found if isinstance(found, Work) else self.library.work_at(found)

    def marked(self, text: str) -> Work | None:
        """Among the titles that the member has rated, seen, hidden or wants."""
        if work := self._with_id(text):
            return work
        # Of the catalogue's several items by this name, the member may have rated only one.
        with suppress(BadInput):
            position = self.catalogue.resolve(text, typed=self.typed)
            if (listed := self.library.at([position])) and listed[0].is_marked:
                found = self.title(text)
                return found if isinstance(found, Work) else listed[0]
            if self._fit(text, *self.catalogue.get([position])) >= Fit.TITLE:
                return None
        return _only(text, self._titled(text))

    def record(self, text: str) -> Work | None:
        """As `marked`, but first by the id that the member's own file gave it."""
        work = self.library.with_id(text)
        return work if work and work.is_marked else self.marked(text)

    def _with_id(self, text: str) -> Work | None:
        """The work that lists show under an id which is not the catalogue's."""
        if not (work := self.library.with_id(text)) or (self.typed and text.isdigit()):
            return None
        is_unlisted = work.is_marked and self.library.shown([work])[0].position is None
        return work if work.own_id == text or is_unlisted else None

    def _titled(self, text: str) -> list[tuple[Fit, Work]]:
        found = [(fit, work) for fit, work in self.library.titled(text) if work.is_marked]
        shown = self.library.shown([work for _, work in found])
        return [(fit, work) for (fit, _), work in zip(found, shown, strict=True)]

    def _is_an_id(self, text: str) -> bool:
        if outside_id(text) or ((work := self._with_id(text)) and work.own_id):
            return True
        if (position := self.catalogue.holder(text)) is None:
            return False
        [entry] = self.catalogue.get([position])
        return entry.title in ("", entry.id) or (entry.has_own_id and not text.isdigit())

    def _fit(self, text: str, entry: Item) -> Fit:
        if not (self.typed and text.isdigit()) and self.catalogue.holder(text) is not None:
            return Fit.ID
        return max(compare(Identity(each), Identity(entry)) for each in readings(self._described(text, True)))

    def _described(self, text: str, is_a_title: bool) -> Item:
        is_a_number = text.isdigit() and not outside_id(text)
        return make_item(title=text) if is_a_title and is_a_number else parse_item(text)


def _only(text: str, fits: list[tuple[Fit, Work]]) -> Work | None:
    best = list({work.work: work for fit, work in fits if fit == fits[0][0]}.values())
    if len(best) > 1:
        names = ", ".join(f'"{work.item.id}"' for work in best[:CANDIDATES_SHOWN])
        raise BadInput(f"'{text}' fits several of your items; type one of {names}.")
    return next(iter(best), None)
