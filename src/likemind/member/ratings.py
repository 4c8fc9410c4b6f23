"""What a member does with their own ratings. None of it touches the network."""

import os
from collections.abc import Sequence
from typing import Self

import msgspec
from msgspec.structs import replace

from likemind.catalogue.formats import Mention, Note
from likemind.catalogue.item import Item, named
from likemind.catalogue.matching import Fit, combine
from likemind.catalogue.scale import Scale
from likemind.catalogue.titles import words
from likemind.device.device import Calls
from likemind.device.imports import Outcome
from likemind.device.works import Work
from likemind.errors import BadInput, NotReady, Step
from likemind.member.naming import Naming, text_of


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
    wanted: bool = False  # on the watchlist
    genres: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    series: str = ""

    @classmethod
    def of(cls, item: Item, work: Work | None) -> Self:
        work = work or Work(0, item, position=0)
        return cls(
            *(item.id, item.title, item.year, work.stars, item.creator, item.label),
            *(work.position is not None, work.seen, work.hidden, work.wanted_at is not None),
            item.genres or work.item.genres,
            named(item.credits) or named(work.item.credits),
            item.series or work.item.series,
        )


class Undone(msgspec.Struct, frozen=True):
    """The call that was taken back, and its items as they are now."""

    act: str
    items: list[Rated]


class ImportReport(msgspec.Struct, frozen=True):
    service: str
    ratings: int  # works rated in the file: added + changed + unchanged + outdated
    added: int
    changed: int
    unchanged: int
    matched: int  # ratings of items in the catalogue
    seen: int
    wanted: int  # of the file's items, those that are on the watchlist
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


class OwnItems(Calls):
    """How the member's works are named and shown."""

    def _naming(self, typed: bool) -> Naming:
        return Naming(self.device.library, self.device.catalogue, typed)

    def _listed(self, positions: Sequence[int]) -> list[Rated]:
        works = {work.position: work for work in self.device.library.at(positions)}
        items = self.device.catalogue.get(positions)
        return [Rated.of(item, works.get(at)) for item, at in zip(items, positions, strict=True)]

    def _shown(self, works: Sequence[Work]) -> list[Rated]:
        return list(map(Rated.of, self._items(works), works, strict=True))

    def _items(self, works: Sequence[Work]) -> list[Item]:
        """Each work as the catalogue describes it, but under the id that the member's own app gave it."""
        size = len(self.device.catalogue)
        positions = [work.position for work in works if work.position is not None and work.position < size]
        listed: dict[int | None, Item] = dict(
            zip(positions, self.device.catalogue.get(positions), strict=True)
        )
        items = []
        for work in works:
            item = listed.get(work.position) or work.described
            if not item.title:
                item = replace(work.described, id=item.id)
            items.append(replace(item, id=work.own_id) if work.own_id else item)
        return items


class Ratings(OwnItems):
    """An item is an id, a title or an `Item`. With `typed`, a number is a title before it is an id.

    With `new`, a title is another than any in the catalogue, and waits on the New list.
    """

    def rate(self, item: str | Item, rating: float, *, new: bool = False, typed: bool = False) -> Rated:
        """`rating` is on the community's scale. It takes the item off the watchlist."""
        stars = self.device.scale.to_stars(rating)
        return self._mark("rate", item, new, typed, stars=stars, rated_at=self.device.clock(), wanted_at=None)

    def unrate(self, item: str | Item, *, typed: bool = False) -> Rated:
        with self.device.library.change("unrate"):
            work = self._marked(item, typed)
            if work is None or work.stars is None:
                raise BadInput(t"You have not rated '{text_of(item)}'; {Step('ratings')}.")
            return self._set(work, stars=None, rated_at=None)

    def hide(self, item: str | Item, *, new: bool = False, typed: bool = False) -> Rated:
        """Never recommend this item. It is not a rating, and is never shared."""
        return self._mark("hide", item, new, typed, hidden=True, wanted_at=None)

    def unhide(self, item: str | Item, *, typed: bool = False) -> Rated:
        """Let an item that was hidden or seen be recommended again."""
        with self.device.library.change("unhide"):
            work = self._marked(item, typed)
            if work is None or not (work.hidden or work.seen):
                raise BadInput(t"'{text_of(item)}' is not hidden; {Step('hidden')}.")
            return self._set(work, hidden=False, seen=False)

    def want(self, item: str | Item, *, new: bool = False, typed: bool = False) -> Rated:
        """Put an item on the watchlist, which is never shared."""
        return self._mark("want", item, new, typed, wanted_at=self.device.clock(), hidden=False)

    def unwant(self, item: str | Item, *, typed: bool = False) -> Rated:
        """Take an item off the watchlist."""
        with self.device.library.change("unwant"):
            work = self._marked(item, typed)
            if work is None or work.wanted_at is None:
                raise BadInput(t"'{text_of(item)}' is not on your watchlist; {Step('watchlist')}.")
            return self._set(work, wanted_at=None)

    def undo(self, item: str | None = None, act: str | None = None) -> Undone:
        """Take back the latest change. It must have touched the id `item`, and been `act`, if given."""
        library = self.device.library
        with self.home.database.transaction():
            if (undone := library.undo()) is None:
                raise NotReady("There is nothing to undo.")
            latest, works = undone
            items = self._shown(list({work.work: work for work in library.shown(works)}.values()))
            if act not in (None, latest) or item not in (None, *(each.id for each in items)):
                raise NotReady(
                    "Something else has changed since, so that cannot be undone; change it by hand."
                )
            return Undone(latest, items)

    def ratings(self) -> list[Rated]:
        """The best first."""
        rated = self._shown([work for work in self.device.library.marked() if work.stars is not None])
        return sorted(rated, key=lambda each: (-(each.stars or 0), each.label.casefold(), each.id))

    def hidden(self) -> list[Rated]:
        """What is kept out of recommendations as hidden, or as seen but not rated."""
        works = self.device.library.marked()
        return self._shown([work for work in works if work.hidden or (work.seen and work.stars is None)])

    def watchlist(self) -> list[Rated]:
        """What the member wants to see, read or hear, the latest first. `recommend` can rank it."""
        return self._shown(self.device.library.wanted())

    def search(self, text: str, n: int = 10) -> list[Rated]:
        """The catalogue's items, and the member's own that it lacks."""
        sought = [f" {word}" for word in words(text)]
        outside = [
            Rated.of(item, work)
            for work in self.device.library.unlisted()
            for item in [work.described]
            for said in [f" {' '.join(words(item.label))}"]
            if sought and (all(word in said for word in sought) or text.strip() == item.id)
        ]
        found = self._listed(self.device.catalogue.search(text, n))
        exact = [each for each in outside if words(text) in (words(each.title), words(each.label))]
        return list(dict.fromkeys([*exact, *found, *outside]))[: max(n, 0)]

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        scale: Scale | str | None = None,
        profile: str | None = None,
        plays: bool = False,
        watchlist: bool = False,
    ) -> ImportReport:
        """A service's export, Likemind's own, or a plain table on `scale` (by default the community's).

        With `watchlist`, its rows without a rating are what the member wants to see.
        """
        from likemind.catalogue.formats.exports import read_export

        given = Scale.parse(scale) if isinstance(scale, str) else scale
        export = read_export(
            path, given or self.device.scale, profile, plays, watchlist=watchlist, scale_is_assumed=not given
        )
        library = self.device.library
        results = list(zip(export.entries, library.record(export.entries, self.device.clock()), strict=True))
        notes: dict[Outcome, list[Note]] = {outcome: [] for outcome in Outcome}
        rated = []
        for entry, (work, outcome) in results:
            if entry.stars is not None:
                notes[outcome].append(_note(entry))
                rated += [(entry, work)] * (outcome is not Outcome.REPEATED)
        outside = [(entry, work) for entry, work in rated if work.position is None]
        loose = [(entry, work) for entry, work in rated if work.position is not None and work.fit < Fit.TITLE]
        offers = list(zip(outside, library.offers([work for _, work in outside]), strict=True))
        return ImportReport(
            service=export.service,
            ratings=len(rated),
            added=len(notes[Outcome.ADDED]),
            changed=len(notes[Outcome.CHANGED]),
            unchanged=len(notes[Outcome.UNCHANGED]),
            matched=len(rated) - len(outside),
            seen=sum(entry.seen and entry.stars is None for entry in export.entries),
            wanted=len(
                {work.work for entry, (work, _) in results if entry.wanted and work.wanted_at is not None}
            ),
            skipped=len(export.unrated) + export.plays,
            plays=export.plays,
            outdated=notes[Outcome.OUTDATED],
            unrated=export.unrated,
            repeats=export.repeats + notes[Outcome.REPEATED],
            episodes=export.episodes,
            rejected=export.rejected,
            loose=[
                Note(entry.where, f"{entry.item.label} is taken to be {item.label}")
                for (entry, _), item in zip(loose, self._items([work for _, work in loose]), strict=True)
            ],
            doubtful=[_note(entry) for (entry, _), offer in offers if offer.candidates],
            unmatched=[_note(entry) for (entry, _), offer in offers if not offer.candidates],
        )

    def export(self) -> str:
        """Everything rated, seen, hidden or wanted, as CSV that `import_file` reads back."""
        from likemind.catalogue.formats.own_format import write

        works = self.device.library.marked()
        return write(
            Mention(
                combine(item, work.item, keep_id=True),
                work.stars,
                work.wanted_at if work.stars is None else work.rated_at,
                work.seen,
                work.hidden,
                wanted=work.wanted_at is not None,
            )
            for item, work in zip(self._items(works), works, strict=True)
        )

    def _mark(self, act: str, item: str | Item, new: bool, typed: bool, **changes: object) -> Rated:
        with self.device.library.change(act):
            return self._set(self._naming(typed).work(item, new), **changes)

    def _marked(self, item: str | Item, typed: bool) -> Work | None:
        work = self._naming(typed).marked(text_of(item))
        return work and self.device.library.shown([work])[0]

    def _set(self, work: Work, **changes: object) -> Rated:
        return self._shown([self.device.library.mark(work, **changes)])[0]


def _note(entry: Mention) -> Note:
    return Note(entry.where, entry.item.label)
