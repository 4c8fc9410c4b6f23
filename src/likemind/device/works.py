"""The member's works: how they are stored, and which records are one work.

Two records are one work only if they themselves say so, by an id or by a title. The catalogue is the
organiser's, so it never joins two ratings and never lets one decide where another goes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from likemind import schemas
from likemind.catalogue.index import ItemIndex, as_json
from likemind.catalogue.item import Item, make_item
from likemind.catalogue.matching import (
    Fit,
    Identity,
    Match,
    are_distinct,
    choose,
    clashing_schemes,
    combine,
    compare,
)
from likemind.database import Database
from likemind.limits import CHANGES_KEPT


class Work(msgspec.Struct, omit_defaults=True):
    work: int
    item: Item  # as the member's own records describe it
    position: int | None = None
    fit: int = 0  # how well it matched the item at `position`
    stars: float | None = None
    rated_at: float | None = None
    seen: bool = False
    hidden: bool = False
    merged_into: int | None = None  # the work that it turned out to be, and whose position it shares
    own_id: str | None = None  # as the member's app or file gave it
    wanted_at: float | None = None  # when it was put on the watchlist
    chosen: Item | None = None  # the title that the member said it is
    rejected: tuple[Item, ...] = ()  # the catalogue's items that it is not

    @property
    def described(self) -> Item:
        """All that is known of it without a catalogue."""
        if not (self.chosen and self.chosen.title):
            return self.item
        both = combine(self.chosen, self.item)
        return replace(both, id=self.item.id, title=self.chosen.title, year=self.chosen.year or both.year)

    @property
    def is_marked(self) -> bool:
        return self.stars is not None or self.seen or self.hidden or self.wanted_at is not None

    def identities(self) -> list[Identity]:
        """Its own and then, once it is settled, that of the title which the member chose."""
        own = Identity(self.item)
        if not (self.chosen and self.chosen.title) or self.chosen.label == self.item.label:
            return [own]
        seen = as_seen(self.chosen)
        return [own, Identity(replace(seen, id=seen.label, ids=self.item.ids))]


def as_seen(entry: Item) -> Item:
    """What a member sees of an entry. Its outside ids and other titles could stand for any work at all."""
    return Item(entry.id, entry.title, entry.year, creator=entry.creator, kind=entry.kind)


_Corrections = tuple[Item | None, tuple[Item, ...]]


class Works:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.index = ItemIndex(database, "library")
        self._before: dict[int, Work | None] | None = None
        database.ensure(schemas.LIBRARY)

    def where(self, condition: str, *parameters: object) -> list[Work]:
        rows = self._database.rows(
            f"SELECT * FROM works LEFT JOIN watchlist USING (work) WHERE {condition} ORDER BY work",
            *parameters,
        )
        items = self.index.get(row[0] for row in rows)
        works = []
        for number, position, fit, stars, time, seen, hidden, merged_into, own_id, settled, wanted in rows:
            state = position, fit, stars, time, bool(seen), bool(hidden), merged_into, own_id, wanted
            work = Work(number, items[number], *state)
            if settled:
                work.chosen, work.rejected = msgspec.json.decode(settled, type=_Corrections)
            works.append(work)
        return works

    def numbered(self, numbers: Iterable[int]) -> dict[int, Work]:
        """By the number asked for, each work or the one that it was merged into."""
        works = self._stored(numbers)
        if missing := {work.merged_into for work in works.values() if work.merged_into is not None}:
            works |= self._stored(missing - works.keys())
        return {
            number: work if work.merged_into is None else works[work.merged_into]
            for number, work in works.items()
        }

    def at(self, positions: Iterable[int]) -> list[Work]:
        return self.where("position IN (SELECT value FROM json_each(?))", as_json(list(positions)))

    def save(self, works: Iterable[Work]) -> None:
        """Everything but the items, which `file` saves."""
        saved = self._noted(works)
        rows = (
            (
                *(work.work, work.position, work.fit, work.stars, work.rated_at, work.seen, work.hidden),
                *(work.merged_into, work.own_id),
                as_json([work.chosen, work.rejected]) if work.chosen or work.rejected else None,
            )
            for work in saved
        )
        with self._database.transaction():
            self._database.run_many("REPLACE INTO works VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            numbers = as_json([work.work for work in saved])
            self._database.run(
                "DELETE FROM watchlist WHERE work IN (SELECT value FROM json_each(?))", numbers
            )
            wanted = ((work.work, work.wanted_at) for work in saved if work.wanted_at is not None)
            self._database.run_many("INSERT INTO watchlist VALUES (?, ?)", wanted)

    def file(self, works: Iterable[Work]) -> None:
        """Each is found under all its identities, and stored with its own."""
        filed = self._noted(works)
        self.index.put((work.work, each) for work in filed for each in reversed(work.identities()))

    def merge(self, kept: Work, other: Work) -> None:
        """Every merged work stays one step from the work that stands for it."""
        kept.item = combine(kept.item, other.item)
        if other.stars is not None and (kept.stars is None or (other.rated_at or 0) > (kept.rated_at or 0)):
            kept.stars, kept.rated_at = other.stars, other.rated_at
        if kept.position is None or (other.chosen and not kept.chosen):
            kept.position, kept.fit = other.position, other.fit
        kept.seen, kept.hidden = kept.seen or other.seen, kept.hidden or other.hidden
        kept.own_id, kept.chosen = kept.own_id or other.own_id, kept.chosen or other.chosen
        kept.wanted_at, kept.rejected = kept.wanted_at or other.wanted_at, kept.rejected + other.rejected
        other.merged_into = kept.work
        merged = [other, *self.where("merged_into = ?", other.work)]
        self.save(Work(work.work, work.item, merged_into=kept.work) for work in merged)

    @contextmanager
    def change(self, act: str) -> Iterator[None]:
        """One transaction, which `undo` can take back. A nested change is part of the outer one."""
        with self._database.transaction():
            if self._before is not None:
                yield
                return
            before: dict[int, Work | None] = {}
            self._before = before
            try:
                yield
            finally:
                self._before = None
            # A new work keeps its number for ever, since its budget goes by that.
            undone = [
                was
                for number, work in self._stored(before).items()
                if (was := before[number] or _unmarked(work)) != work
            ]
            if undone:
                row = act, msgspec.msgpack.encode(undone)
                latest = self._database.run("INSERT INTO library_changes VALUES (NULL, ?, ?)", *row).lastrowid
                self._database.run("DELETE FROM library_changes WHERE number <= ? - ?", latest, CHANGES_KEPT)

    def undo(self) -> tuple[str, list[Work]] | None:
        """The latest change's act and its works, which are now as they were before it."""
        for number, act, stored in self._database.rows(
            "SELECT * FROM library_changes ORDER BY 1 DESC LIMIT 1"
        ):
            works = msgspec.msgpack.decode(stored, type=list[Work])
            self.file(works)
            self.save(works)
            self._database.run("DELETE FROM library_changes WHERE number = ?", number)
            return act, works
        return None

    def _stored(self, numbers: Iterable[int]) -> dict[int, Work]:
        found = self.where("work IN (SELECT value FROM json_each(?))", as_json(list(numbers)))
        return {work.work: work for work in found}

    def _noted(self, works: Iterable[Work]) -> list[Work]:
        listed = list(works)
        if self._before is not None and (first := {work.work for work in listed} - self._before.keys()):
            self._before |= dict.fromkeys(first) | self._stored(first)
        return listed


def _unmarked(work: Work) -> Work:
    return replace(work, stars=None, rated_at=None, seen=False, hidden=False, wanted_at=None)


def identify(works: Works, items: Sequence[Item], matches: Sequence[Match]) -> list[list[Work]]:
    """For each record, the works that it shows to be one, the oldest first. `matches` are the catalogue's."""
    records = list(map(Identity, items))
    near = works.index.near(records)
    held = works.numbered(set().union(*near))
    identities = {work.work: work.identities() for work in held.values()}
    candidates = [
        {
            work.work: fit
            for work in map(held.__getitem__, numbers)
            if (fit := _fit(record, match, work, identities[work.work]))
        }
        for record, match, numbers in zip(records, matches, near, strict=True)
    ]
    claims = Counter(claim for fitting in candidates for claim in fitting.items())
    best = dict(sorted(claims))
    # Two rows of one file are two works, so a work's title goes to the closer or to neither.
    unrivalled = {claim for claim in best.items() if claims[claim] == 1}
    return [_same_works(fitting, held, unrivalled) for fitting in candidates]


def _fit(record: Identity, match: Match, work: Work, identities: list[Identity]) -> Fit:
    """`NONE` unless it is safe to let the record replace the work's rating."""
    item, (own, *settled) = record.item, (compare(record, each) for each in identities)
    if own == Fit.ID and work.chosen:
        # An id that the organiser chose counts only where the record gives it, and while it names that item.
        names_it = (item.has_own_id or item.title in ("", item.id)) and match.position == work.position
        if not (names_it or item.id == work.own_id):
            own = compare(record, Identity(make_item(title=work.item.title or "?", year=work.item.year)))
    if own >= Fit.OUTSIDE_ID:
        return Fit.NONE if item in work.rejected else own
    fit = min(max([own, *settled]), Fit.EXACT_TITLE)
    is_elsewhere = None not in (match.position, work.position) and match.position != work.position
    if (
        (item.has_own_id and work.own_id not in (None, item.id))
        or (work.chosen and (is_elsewhere or are_distinct(item, work.chosen)))
        or any(compare(record, Identity(entry)) >= fit for entry in work.rejected)
    ):
        return Fit.NONE
    is_same_undated = own == Fit.EXACT_TITLE_ALONE and item.year == work.item.year
    if fit >= Fit.TITLE or (is_same_undated and (work.chosen or work.position in (None, match.position))):
        return fit
    # Where the catalogue has either, they stay two works, which can be told apart again.
    is_unlisted = match.position is None and work.position is None
    return fit if fit >= Fit.PART_OF_TITLE and is_unlisted else Fit.NONE


def _same_works(fits: dict[int, Fit], held: dict[int, Work], unrivalled: set[tuple[int, Fit]]) -> list[Work]:
    same = [held[number] for number, fit in fits.items() if fit >= Fit.OUTSIDE_ID]
    number, _, fit, _ = choose(
        (fit, number)
        for number, fit in fits.items()
        if fit < Fit.OUTSIDE_ID and all(_can_merge(held[number], work) for work in same)
    )
    if number is not None and (number, fit) in unrivalled and (fit >= Fit.PART_OF_TITLE or not same):
        same.append(held[number])
    same.sort(key=lambda work: work.work)
    return [work for at, work in enumerate(same) if all(_can_merge(work, other) for other in same[:at])]


def _can_merge(one: Work, other: Work) -> bool:
    apart = None not in (one.position, other.position) and one.position != other.position
    return not (apart or clashing_schemes(one.item, other.item))


def latest_last(work: Work) -> tuple[bool, float, int]:
    return work.stars is not None, work.rated_at or 0, work.work


def by_position(works: Iterable[Work]) -> dict[int | None, list[Work]]:
    found = defaultdict(list)
    for work in works:
        found[work.position].append(work)
    return found


def shown_together(works: Iterable[Work]) -> list[list[Work]]:
    """The works of each title that the member sees, the one that stands last.

    Namesakes may fit one entry, but only the closer is shown as it. The other comes without its position.
    """
    groups = []
    for position, here in by_position(works).items():
        if position is None or len(here) == 1:
            groups += [[work] for work in here]
            continue
        losers = [work for work in here if not work.chosen and any(_outranks(rival, work) for rival in here)]
        groups += [[replace(work, position=None)] for work in losers]
        groups.append(sorted((work for work in here if work not in losers), key=latest_last))
    return sorted(filter(None, groups), key=lambda group: group[-1].work)


def _outranks(rival: Work, work: Work) -> bool:
    if not rival.is_marked:  # removing a rating must not put a namesake's in its place
        return rival.fit > work.fit and are_distinct(rival.described, work.item)
    are_two_of_an_app = None not in (rival.own_id, work.own_id) and rival.own_id != work.own_id
    return rival.fit >= work.fit and (are_two_of_an_app or are_distinct(rival.described, work.item))


def standing(group: Sequence[Work]) -> Work:
    """One title's works as one. The later rating stands."""
    if len(group) == 1:
        return group[0]
    seen, hidden = any(work.seen for work in group), any(work.hidden for work in group)
    wanted_at = max((work.wanted_at for work in group if work.wanted_at is not None), default=None)
    return replace(group[-1], seen=seen, hidden=hidden, wanted_at=wanted_at)


def paid_together(here: Sequence[Work]) -> list[list[Work]]:
    """Works at one position are one item if their own titles agree, as one with a year and one without do."""
    groups: list[list[Work]] = []
    identities = {work.work: work.identities() for work in here} if len(here) > 1 else {}

    def agree(one: Work, other: Work) -> bool:
        pairs = ((a, b) for a in identities[one.work] for b in identities[other.work])
        return any(compare(*pair) > Fit.DOUBTFUL for pair in pairs)

    for work in here:
        if group := next((group for group in groups if all(agree(work, other) for other in group)), None):
            group.append(work)
        else:
            groups.append([work])
    return groups
