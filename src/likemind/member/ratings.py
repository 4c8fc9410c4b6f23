"""What a member does with their own ratings. None of it touches the network."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import msgspec

from likemind.catalogue.catalogue import CANDIDATES_SHOWN, UnknownItem
from likemind.catalogue.formats import Mention, Note
from likemind.catalogue.item import Item, make_item, parse_item, storable
from likemind.catalogue.matching import Fit, combine
from likemind.catalogue.scale import Scale
from likemind.device.device import Calls
from likemind.device.library import Outcome
from likemind.device.works import Work
from likemind.errors import BadInput, Parameter, Step


class Rated(msgspec.Struct, frozen=True):
    """An item, and what the member made of it. Stars are on a scale to 5."""

    id: str
    title: str
    year: int | None
    stars: float | None
    creator: str
    label: str
    listed: bool  # in the catalogue
    seen: bool = False
    hidden: bool = False

    @classmethod
    def of(cls, item: Item, work: Work | None) -> Self:
        if work is None:
            return cls(item.id, item.title, item.year, None, item.creator, item.label, listed=True)
        state = work.position is not None, work.seen, work.hidden
        return cls(item.id, item.title, item.year, work.stars, item.creator, item.label, *state)


class Doubt(msgspec.Struct, frozen=True):
    """An item of the member's that may be one of the catalogue's `candidates`. `match` settles it."""

    item: Rated
    candidates: list[Rated]


class ImportReport(msgspec.Struct, frozen=True):
    service: str
    ratings: int  # works rated in the file: added + changed + unchanged + outdated
    added: int
    changed: int
    unchanged: int
    matched: int  # ratings of items in the catalogue
    seen: int
    skipped: int  # rows without a rating, plays among them
    plays: int
    outdated: list[Note]  # the member's later rating stands
    unrated: list[Note]
    repeats: list[Note]
    episodes: list[Note]
    rejected: list[Note]
    loose: list[Note]  # matched, but by less than the whole title and the very year
    doubtful: list[Note]
    unmatched: list[Note]


class Ratings(Calls):
    """An item is an id, a title or an `Item`. With `typed`, text that is both id and title is refused."""

    def rate(self, item: str | Item, rating: float, *, new: bool = False, typed: bool = False) -> Rated:
        """`rating` is on the community's scale. With `new`, an unknown item waits on the New list."""
        stars = self.device.scale.to_stars(rating)
        with self.device.library.transaction():
            return self._mark(self._work_for(item, new, typed), stars=stars, rated_at=self.device.clock())

    def unrate(self, item: str | Item, *, typed: bool = False) -> Rated:
        with self.device.library.transaction():
            work = self._own_work(item, typed)
            if work is None or work.stars is None:
                raise BadInput(t"You have not rated '{_text(item)}'; {Step('ratings')}.")
            rated = self._mark(work, stars=None, rated_at=None)
        self.home.database.erase_deleted()
        return rated

    def hide(self, item: str | Item, *, new: bool = False, typed: bool = False) -> Rated:
        """Never recommend this item. It is not a rating, and is never shared."""
        with self.device.library.transaction():
            return self._mark(self._work_for(item, new, typed), hidden=True)

    def unhide(self, item: str | Item, *, typed: bool = False) -> Rated:
        """Let an item that was hidden or seen be recommended again."""
        with self.device.library.transaction():
            work = self._own_work(item, typed)
            if work is None or not (work.hidden or work.seen):
                raise BadInput(t"'{_text(item)}' is not hidden; {Step('hidden')}.")
            return self._mark(work, hidden=False, seen=False)

    def ratings(self) -> list[Rated]:
        """The best first."""
        rated = self._shown([work for work in self.device.library.marked() if work.stars is not None])
        return sorted(rated, key=lambda each: (-(each.stars or 0), each.label.casefold(), each.id))

    def hidden(self) -> list[Rated]:
        """What is kept out of recommendations as hidden, or as seen but not rated."""
        works = self.device.library.marked()
        return self._shown([work for work in works if work.hidden or (work.seen and work.stars is None)])

    def search(self, text: str, n: int = 10) -> list[Rated]:
        """The catalogue's items, then the member's own that it lacks."""
        positions = self.device.catalogue.search(text, n)
        sought = text.strip().casefold()
        outside = [
            Rated.of(work.item, work)
            for work in self.device.library.unlisted()
            if sought and (sought in work.item.label.casefold() or sought == work.item.id.casefold())
        ]
        return (self._listed(positions) + outside)[: max(n, 0)]

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        scale: Scale | str | None = None,
        profile: str | None = None,
        plays: bool = False,
    ) -> ImportReport:
        """A service's export, Likemind's own, or a plain table on `scale` (by default the community's)."""
        from likemind.catalogue.formats.exports import read_export

        given = Scale.parse(scale) if isinstance(scale, str) else scale
        export = read_export(path, given or self.device.scale, profile, plays)
        results = self.device.library.record(export.entries, self.device.clock())
        rated = [(entry, *result) for entry, result in zip(export.entries, results, strict=True)]
        rated = [each for each in rated if each[0].stars is not None]
        outcomes = [outcome for _, _, outcome in rated]
        outside = [(_note(entry), work) for entry, work, _ in rated if work.position is None]
        loose = [(entry, work) for entry, work, _ in rated if Fit.NONE < work.fit < Fit.TITLE]
        candidates = self.device.library.candidates([work for _, work in outside])
        notes = [(note, bool(some)) for (note, _), some in zip(outside, candidates, strict=True)]
        return ImportReport(
            service=export.service,
            ratings=len(rated),
            added=outcomes.count(Outcome.ADDED),
            changed=outcomes.count(Outcome.CHANGED),
            unchanged=outcomes.count(Outcome.UNCHANGED),
            matched=len(rated) - len(outside),
            seen=sum(entry.seen and entry.stars is None for entry in export.entries),
            skipped=len(export.unrated) + export.plays,
            plays=export.plays,
            outdated=[_note(entry) for entry, _, outcome in rated if outcome is Outcome.OUTDATED],
            unrated=export.unrated,
            repeats=export.repeats,
            episodes=export.episodes,
            rejected=export.rejected,
            loose=[
                Note(entry.where, f"{entry.item.label} is taken to be {item.label}")
                for (entry, _), item in zip(loose, self._items([work for _, work in loose]), strict=True)
            ],
            doubtful=[note for note, is_doubtful in notes if is_doubtful],
            unmatched=[note for note, is_doubtful in notes if not is_doubtful],
        )

    def export(self) -> str:
        """Everything rated, seen or hidden, as CSV that `import_file` reads back."""
        from likemind.catalogue.formats.own_format import write

        works = self.device.library.marked()
        return write(
            Mention(combine(item, work.item, keep_id=True), work.stars, work.rated_at, work.seen, work.hidden)
            for item, work in zip(self._items(works), works, strict=True)
        )

    def doubts(self) -> list[Doubt]:
        works = self.device.library.unlisted()
        return [
            Doubt(Rated.of(work.item, work), self._listed(positions[:CANDIDATES_SHOWN]))
            for work, positions in zip(works, self.device.library.candidates(works), strict=True)
            if positions
        ]

    def match(self, item: str | Item, to: str | None, *, typed: bool = False) -> Rated:
        """Say which item of the catalogue one of the member's is. `None` means none of those on offer."""
        with self.device.library.transaction():
            work = self.device.library.named(_text(item)) or self._own_work(item, typed)
            if work is None:
                raise BadInput(t"'{_text(item)}' is not among your items; {Step('doubts')}.")
            position = None if to is None else self.device.catalogue.resolve(to, typed=typed)
            return self._shown([self.device.library.correct(work, position)])[0]

    def _work_for(self, item: str | Item, new: bool, typed: bool) -> Work:
        if isinstance(item, Item):
            return self.device.library.works_for([make_item(*msgspec.structs.astuple(item))])[0]
        text = _text(item)
        if not typed and (work := self.device.library.with_own_id(text)):
            return work
        try:
            return self.device.library.work_at(self.device.catalogue.resolve(text, typed=typed))
        except BadInput as error:
            is_unknown = isinstance(error, UnknownItem)
            if is_unknown and (work := self.device.library.named(text)):
                return work
            if new or not len(self.device.catalogue):
                return self.device.library.works_for([parse_item(text)])[0]
            if is_unknown:
                raise UnknownItem(t"{error} To keep it on your New list, add {Parameter('new')}.") from None
            raise

    def _own_work(self, item: str | Item, typed: bool) -> Work | None:
        text = _text(item)
        if not typed and (work := self.device.library.with_own_id(text)):
            return work
        try:
            listed = self.device.library.at([self.device.catalogue.resolve(text, typed=typed)])
        except UnknownItem:
            listed = []
        except BadInput:
            # Of the catalogue's several items by this name, the member may have rated only one.
            with suppress(BadInput):
                return self.device.library.named(text)
            raise
        return listed[0] if listed and listed[0].is_marked else self.device.library.named(text)

    def _mark(self, work: Work, **changes: object) -> Rated:
        return self._shown([self.device.library.mark(work, **changes)])[0]

    def _listed(self, positions: Sequence[int]) -> list[Rated]:
        works = {work.position: work for work in self.device.library.at(positions)}
        items = self.device.catalogue.get(positions)
        return [Rated.of(item, works.get(at)) for item, at in zip(items, positions, strict=True)]

    def _shown(self, works: Sequence[Work]) -> list[Rated]:
        return list(map(Rated.of, self._items(works), works, strict=False))

    def _items(self, works: Sequence[Work]) -> list[Item]:
        """Each work as the catalogue describes it, but under the id that the member's own app gave it."""
        size = len(self.device.catalogue)
        positions = [work.position for work in works if work.position is not None and work.position < size]
        listed: dict[int | None, Item] = dict(
            zip(positions, self.device.catalogue.get(positions), strict=True)
        )
        items = []
        for work in works:
            item = listed.get(work.position, work.item)
            if not item.title:
                item = msgspec.structs.replace(work.described, id=item.id)
            items.append(msgspec.structs.replace(item, id=work.own_id) if work.own_id else item)
        return items


def _text(item: str | Item) -> str:
    return storable(item.id if isinstance(item, Item) else str(item).strip())


def _note(entry: Mention) -> Note:
    return Note(entry.where, entry.item.label)
