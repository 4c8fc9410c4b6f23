"""The community's ordered list of items. An item's position is its place in every vector, for ever."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind import schemas
from likemind.catalogue.index import Facets, ItemIndex, as_json
from likemind.catalogue.item import Item, Revision, make_item, parse_item, readings
from likemind.catalogue.matching import (
    Fit,
    Identity,
    Match,
    choose,
    id_key,
    is_guess,
)
from likemind.catalogue.titles import spellings, surname, words
from likemind.database import Database
from likemind.errors import BadInput, Step
from likemind.limits import MAX_ID_LENGTH

CANDIDATES_SHOWN = 6
ID_PREFIX = "id:"
_SHORT_LIST = 1000


class UnknownItem(BadInput):
    """The catalogue certainly holds nothing by this name, though it may hold something like it."""


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._index = ItemIndex(database, "catalogue")
        self._facets = Facets(database)
        database.ensure(schemas.CATALOGUE)

    def __len__(self) -> int:
        return self._index.next_number()

    def extend(self, items: Iterable[Item]) -> None:
        """Append every item, so that all nodes agree on positions whatever they think is a duplicate."""
        with self._database.transaction():
            first, listed = len(self), list(items)
            self._index.put(enumerate(map(Identity, listed), first))
            self._facets.extend(first, listed)
            self._database.run_many(
                "INSERT INTO catalogue_words VALUES (?, ?)", enumerate(map(_searchable, listed), first)
            )

    def rename(self, step: int, ids: Iterable[tuple[int, str]]) -> None:
        """Give these positions new ids. Each `step` is taken once, in order, so all nodes agree."""
        with self._database.transaction():
            if step == self.renamings:
                wanted = dict(ids)
                held = self._index.get(wanted)
                self._change({at: msgspec.structs.replace(item, id=wanted[at]) for at, item in held.items()})
                self._database.run("INSERT INTO catalogue_renamed VALUES (?, ?)", step, as_json(list(wanted)))

    @property
    def renamings(self) -> int:
        return int(self._database.value("SELECT count(*) FROM catalogue_renamed"))

    def update(self, step: int, revisions: Iterable[Revision], afresh: bool) -> None:
        """Revise items in place, unless this `step` or a later one was taken.

        `afresh` first undoes every earlier update, so that a node which never saw those agrees with the rest.
        """
        with self._database.transaction():
            if step <= self.updates:
                return
            listed, originals = list(revisions), self.originals()
            held = self._index.get({each.position for each in listed}.union(originals if afresh else ()))
            first = {
                at: msgspec.structs.replace(originals.get(at, now), id=now.id) for at, now in held.items()
            }
            items = dict(first if afresh else held)
            for revision in listed:
                items[revision.position] = revision.applied_to(items[revision.position])
            changed = {at: item for at, item in items.items() if item != held[at]}
            self._change(changed)
            if any(
                (item.genres, item.year) != (held[at].genres, held[at].year) for at, item in changed.items()
            ):
                self._facets.clear()
                self._facets.extend(0, self.get(range(len(self))))
            self._database.run_many(
                "INSERT INTO catalogue_originals VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET is_relabelled = is_relabelled OR excluded.is_relabelled",
                ((at, item.label != held[at].label, as_json(first[at])) for at, item in changed.items()),
            )
            self._database.run("DELETE FROM catalogue_updated")
            self._database.run("INSERT INTO catalogue_updated VALUES (?)", step)

    @property
    def updates(self) -> int:
        return int(self._database.value("SELECT step FROM catalogue_updated") or 0)

    @property
    def revisions(self) -> int:
        """Grows whenever items are renamed or revised."""
        return int(
            self._database.value(
                "SELECT count(*) + coalesce((SELECT step FROM catalogue_updated), 0) FROM catalogue_renamed"
            )
        )

    def relabelled(self) -> list[int]:
        """The positions whose title, year or creator has ever been corrected."""
        rows = self._database.rows("SELECT position FROM catalogue_originals WHERE is_relabelled")
        return [position for (position,) in rows]

    def renamed(self) -> set[int]:
        rows = self._database.rows("SELECT value FROM catalogue_renamed, json_each(positions)")
        return {position for (position,) in rows}

    def originals(self) -> dict[int, Item]:
        """Each revised entry as it was added."""
        rows = self._database.rows("SELECT position, item FROM catalogue_originals")
        return {position: msgspec.json.decode(item, type=Item) for position, item in rows}

    def outside_ids(self) -> set[str]:
        return self._index.outside_ids()

    def get(self, positions: Iterable[int]) -> list[Item]:
        wanted = [int(position) for position in positions]
        items = self._index.get(wanted)
        return [items[position] for position in wanted]

    def by_position(self, positions: Iterable[int]) -> dict[int, Item]:
        return self._index.get(positions)

    def match_all(
        self, items: Iterable[Item], rejected: Sequence[Collection[Item]] = (), *, wary: bool = True
    ) -> list[Match]:
        """`rejected` may hold, for each item, the entries that it is known not to be.

        With `wary`, a title that may well be a namesake's is only offered.
        """
        wanted = list(map(Identity, items))
        fits = self._index.fits(wanted)
        for identity, each in zip(wanted, fits, strict=True):
            if not each and not identity.item.ids and identity.item.id == identity.item.label:
                each += self._fits_when_reread(identity.item)
        lost = [
            (identity, each)
            for identity, each in zip(wanted, fits, strict=True)
            if identity.item.year is not None and all(fit == Fit.DOUBTFUL for fit, _ in each)
        ]
        for (_, each), more in zip(lost, self._index.fits_by_spelling([one for one, _ in lost]), strict=True):
            each[:] = [(fit, at) for at, fit in {at: fit for fit, at in sorted(each + more)}.items()]
        for each, wrong in zip(fits, rejected, strict=False):
            if wrong:
                listed = self._index.get(position for _, position in each)
                each[:] = [(fit, at) for fit, at in each if not any(_bars(w, listed[at], fit) for w in wrong)]
        return [self._choose(identity, each, wary) for identity, each in zip(wanted, fits, strict=True)]

    def holder(self, id: str) -> int | None:
        """The position of the item with exactly this id."""
        return next(iter(self._index.holders(id_key(id))), None)

    def resolve(self, text: str, *, typed: bool = False) -> int:
        """The position of an id, an outside id or a title.

        A program's `300` is the id that it was given. If a person `typed` it, it is the film.
        """
        text = text.strip()
        item = parse_item(text)
        if text.startswith(ID_PREFIX) and (holders := self._index.holders(id_key(item.id[len(ID_PREFIX) :]))):
            return holders[0]
        [fits] = self._index.fits([Identity(item)])
        if holders := self._index.holders(id_key(item.id)):
            # `2001` is how people name `2001: A Space Odyssey`.
            least = Fit.DOUBTFUL if text.isdigit() else Fit.EXACT_TITLE_ALONE
            rivals = sorted({at for fit, at in fits if least <= fit < Fit.OUTSIDE_ID} - set(holders))
            titled = [at for fit, at in fits if at in rivals and fit >= Fit.EXACT_TITLE_ALONE]
            if typed and text.isdigit() and len(titled) == 1:
                return titled[0]
            if not (typed and rivals):
                return holders[0]
            raise BadInput(
                f"'{item.id}' fits several items; type one of {self.spell(holders + rivals, text)}."
            )
        matches = [self._choose(Identity(item), fits), choose(self._fits_when_reread(item))]
        for match in matches:
            if match.position is not None:
                return match.position
        best = max(matches, key=lambda match: match.fit)
        if best.fit > Fit.DOUBTFUL:
            raise BadInput(f"'{item.id}' fits several items; type one of {self.spell(best.candidates)}.")
        if len(best.candidates) == 1 and _is_short_for(item, *self.get(best.candidates)):
            return best.candidates[0]
        near = list(dict.fromkeys([*best.candidates, *self.search(item.title or item.id, CANDIDATES_SHOWN)]))
        by_creator = [at for at, each in zip(near, self.get(near), strict=True) if _names_both(item, each)]
        if len(by_creator) == 1:
            return by_creator[0]
        if best.candidates:
            raise UnknownItem(f"'{item.id}' fits no item exactly; the nearest: {self.spell(near)}.")
        cure = f"the nearest: {self.spell(near)}" if near else t"{Step('search')} with a word of its title"
        raise UnknownItem(t"'{item.id}' is not in the catalogue; {cure}.")

    def spell(self, positions: Sequence[int], unclear: str = "") -> str:
        """The first few items, each in quotes as it can be typed back."""
        shown = positions[:CANDIDATES_SHOWN]
        items = self.get(shown)
        matches = self.match_all(
            readings(parse_item(item.label))[-1 if item.creator else 0] for item in items
        )
        names = [
            f'"{item.label}"'
            if match.position == position and unclear not in (item.id, item.label)
            else f'"{ID_PREFIX}{item.id}" for {item.label}'
            for position, item, match in zip(shown, items, matches, strict=True)
        ]
        more = len(positions) - len(shown)
        return ", ".join(names) + (f" and {more} more" if more else "")

    def search(self, text: str, n: int = 10) -> list[int]:
        """Positions of the items with this title or id, then with these words, or else spelt nearly so."""
        if not text.strip() or n < 1:
            return []
        item = parse_item(text[:MAX_ID_LENGTH])
        namesakes = [make_item(title=each.title) for each in readings(item) if each.title]
        fits = self._index.fits(list(map(Identity, [*readings(item), *namesakes])))
        ranked = sorted((pair for each in fits for pair in each), key=lambda pair: (-pair[0], pair[1]))
        found = [position for _, position in ranked]
        # To a person, a number is a title before it is an id.
        numbered = self._index.holders(id_key(item.id)) if item.id.isdigit() else []
        sought = words(item.label)
        rows = self._database.rows(
            f"""
            SELECT position FROM catalogue_words WHERE {" AND ".join(["instr(words, ?)"] * len(sought)) or 0}
            ORDER BY instr(words, ?) = 0, length(words), position LIMIT ?
            """,
            *(f" {word}" for word in sought),
            f" {' '.join(sought)} ",
            min(n, len(self)),
        )
        found += (worded := [position for (position,) in rows])
        found = list(dict.fromkeys(found or self._spelt_nearly(item, n)))
        return sorted(found, key=lambda position: position in numbered and position not in worded)[:n]

    def having(
        self,
        size: int,
        genres: Iterable[str] = (),
        first_year: int | None = None,
        last_year: int | None = None,
    ) -> NDArray[np.bool_]:
        """Which of the first `size` items have any of `genres` (if given), within the years given."""
        return self._facets.having(size, genres, first_year, last_year)

    def genres(self) -> list[str]:
        """Every genre in use, in alphabetical order."""
        return self._facets.genres()

    def _change(self, items: Mapping[int, Item]) -> None:
        searchable = [(_searchable(items[at]), at) for at in self._index.change(items)]
        self._database.run_many("UPDATE catalogue_words SET words = ? WHERE position = ?", searchable)

    def _choose(self, wanted: Identity, fits: list[tuple[Fit, int]], wary: bool = False) -> Match:
        match = choose(fits)
        if match.position is None and match.fit > Fit.DOUBTFUL:
            tied = self._index.get(position for fit, position in fits if fit == match.fit)
            closeness = {position: _closeness(wanted.item, item) for position, item in tied.items()}
            closest = [position for position in tied if closeness[position] == max(closeness.values())]
            if len(closest) == 1:
                match = Match(closest[0], match.candidates, match.fit)
        is_by_title_alone = wary and match.position is not None and match.fit < Fit.PART_OF_TITLE
        # Someone who types `up` in a club with a short list means the one on it.
        is_typed = not wanted.item.kind and is_by_title_alone and len(self) < _SHORT_LIST
        if (
            is_by_title_alone
            and not is_typed
            and is_guess(wanted, Identity(*self.get([match.position or 0])))
        ):
            return Match(
                None, tuple(dict.fromkeys((match.position or 0, *match.candidates))), match.fit, True
            )
        return match

    def _fits_when_reread(self, typed: Item) -> list[tuple[Fit, int]]:
        """The year or the creator must agree as well, or `Stand by Me` would be `The Stand`."""
        others = readings(typed)[1:]
        fits = self._index.fits(list(map(Identity, others))) if others else []
        return [(fit if fit >= Fit.PART_OF_TITLE else Fit.DOUBTFUL, at) for each in fits for fit, at in each]

    def _spelt_nearly(self, item: Item, n: int) -> list[int]:
        import difflib

        name = min(spellings(item).names, key=len, default="")
        titles = self._index.titles_starting(name[:1]) if name else {}
        return [titles[title] for title in difflib.get_close_matches(name, titles, n, cutoff=0.75)]


def _bars(rejected: Item, listed: Item, fit: Fit) -> bool:
    """Whether this is the entry that a member said their work is not. It may have been changed since."""
    if rejected.ids != listed.ids or rejected.label == listed.label:
        return rejected.ids == listed.ids
    # The wrong year may have been their reason.
    if rejected.year != listed.year and fit >= Fit.EXACT_TITLE:
        return False
    return (
        rejected.id == listed.id if rejected.title == listed.title else rejected.title in listed.other_titles
    )


def _closeness(wanted: Item, listed: Item) -> tuple[bool, bool]:
    """Among entries that fit equally: the book of the very year, or the artist of the very spelling."""
    is_dated = wanted.year is not None
    return is_dated and wanted.year == listed.year, listed.year is None and wanted.title == listed.title


def _is_short_for(typed: Item, listed: Item) -> bool:
    """`fury road` and `terminator 2` each name one film, whereas `mad max` may be an unlisted one."""
    short, whole = words(typed.title), words(listed.title)
    if typed.year is not None or not 1 < len(short) < len(whole):
        return False
    is_subtitle = len(short) < len(whole) - 1 and whole[-len(short) :] == short
    return is_subtitle or (short[-1].isdigit() and len(short[-1]) == 1 and whole[: len(short)] == short)


def _names_both(typed: Item, listed: Item) -> bool:
    """`dune frank herbert`, or `Left Hand of Darkness - Le Guin`."""
    said, title, creator = (
        set(words(text)) - {"the"} for text in (typed.title, listed.title, listed.creator)
    )
    return (
        typed.year in (None, listed.year)
        and title < said <= title | creator
        and surname(listed.creator) in said
    )


def _searchable(item: Item) -> str:
    text = " ".join([item.title or item.id, *item.other_titles, str(item.year or ""), item.creator])
    return f" {' '.join(words(text))} "
