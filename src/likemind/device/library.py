"""The member's own ratings, with what they have seen, hidden or want, matched to the catalogue.

A work's position follows from its own records, the member's word on it and the catalogue: from no other work.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.formats import Mention
from likemind.catalogue.index import as_json
from likemind.catalogue.item import Item, alphabetical, parse_item, readings
from likemind.catalogue.matching import Fit, Identity, Match, are_distinct, combine, compare, id_key
from likemind.database import Database
from likemind.device import works as stored
from likemind.device.imports import Outcome, apply, outcomes
from likemind.device.works import Work, Works, as_seen, latest_last, shown_together, standing
from likemind.errors import StorageFailed
from likemind.limits import MAX_ID_LENGTH
from likemind.maths.profiles import Ints, Profiles

_EXCLUDED = "(stars IS NOT NULL OR seen OR hidden)"
_MARKED = f"({_EXCLUDED} OR wanted_at IS NOT NULL)"
_SHARED = "SELECT position FROM works WHERE position NOT NULL GROUP BY position HAVING count(*) > 1"
_UNSETTLED = f"merged_into IS NULL AND fit < {Fit.EXACT_TITLE:d}"
IMPORT = "import"


class Payer(NamedTuple):
    """One item as a budget sees it. It has a `label` if the member chose it from a catalogue."""

    position: int
    stars: float | None
    works: list[int]
    label: str


class Library:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._database = database
        self._catalogue = catalogue
        self._works = Works(database)

    def change(self, act: str) -> AbstractContextManager[None]:
        """One transaction, which `undo` can take back."""
        return self._works.change(act)

    def undo(self) -> tuple[str, list[Work]] | None:
        """Take back the latest change, if there is one. Returns its act, and its works as they are now."""
        with self._database.transaction():
            if not (undone := self._works.undo()):
                return None
            act, works = undone
            if act == IMPORT:
                self._forget_imports(works)
            works = [work for work in works if work.merged_into is None]
            self._review(works)
            self._place([work for work in works if work.fit < Fit.EXACT_TITLE], {})
            return act, works

    def rematch(self, community: str | bytes | None) -> None:
        """Bring positions up to date after the catalogue changed, or became another community's."""
        name = community.hex() if isinstance(community, bytes) else community
        changes = len(self._catalogue) + self._catalogue.revisions
        if (matched := self._matched()) == (name, changes):
            return
        try:
            self._rematch(name, changes)
        except StorageFailed:
            # On a full disk, picks go on from the positions that still hold.
            if not matched or matched[0] != name or matched[1] > changes:
                raise

    def _rematch(self, name: str | None, changes: int) -> None:
        with self._database.transaction():
            before = self._matched()
            if (
                not before
                or before[0] != name
                or before[1] > len(self._catalogue) + self._catalogue.revisions
            ):
                self._database.run("UPDATE works SET position = NULL, fit = 0")
                self._database.run("DELETE FROM library_changes")  # which hold the old positions
            self._review(self._works.at(self._catalogue.relabelled()))
            self._place(self._works.where(_UNSETTLED), {})
            self._database.run("REPLACE INTO library_matched VALUES (0, ?, ?)", name, changes)

    def forget_positions(self) -> None:
        self._database.run("DELETE FROM library_matched")

    def profile_and_excluded(self) -> tuple[Profiles, Ints]:
        """The ratings, and the positions that are rated, seen or hidden, all at one moment."""
        size = len(self._catalogue)
        marked = self._database.rows(
            f"SELECT position, stars FROM works WHERE position < ? AND {_EXCLUDED}", size
        )
        stars_at = dict(marked)
        if shared := [position for (position,) in self._database.rows(_SHARED) if position in stars_at]:
            for position in shared:
                del stars_at[position]
            stars_at |= {
                w.position: w.stars for w in self.at(shared) if w.stars is not None or w.seen or w.hidden
            }
        positions = np.fromiter(stars_at, np.int64, len(stars_at))
        stars = np.array(list(stars_at.values()), np.float64)
        is_rated = ~np.isnan(stars)
        return Profiles.single(positions[is_rated], stars[is_rated], size), positions

    def profile(self) -> Profiles:
        return self.profile_and_excluded()[0]

    def excluded(self) -> list[int]:
        return list(self.profile_and_excluded()[1].tolist())

    def payers(self) -> list[Payer]:
        """Every placed item in order of position, even where two meet."""
        merged = defaultdict(list)
        for number, root in self._database.rows("SELECT work, merged_into FROM works WHERE merged_into >= 0"):
            merged[root].append(number)
        placed = stored.by_position(self._works.where("position < ?", len(self._catalogue)))
        return [
            Payer(
                position,
                max(group, key=latest_last).stars,
                [number for work in group for number in (work.work, *merged[work.work])],
                next((work.chosen.label for work in group if work.chosen), ""),
            )
            for position in sorted(key for key in placed if key is not None)
            for group in stored.paid_together(placed[position])
        ]

    def new_list(self) -> list[Item]:
        """The rated items that the catalogue lacks, in an order that tells nothing of the member."""
        return alphabetical(work.described for work in self.unlisted() if work.stars is not None)

    def rated_outside(self) -> list[tuple[Item, float]]:
        """Each rated item that has no position, with its stars."""
        if not self._database.value(
            "SELECT 1 FROM works WHERE position IS NULL AND stars IS NOT NULL LIMIT 1"
        ):
            return []
        return [(w.described, w.stars) for w in self._works.where("position IS NULL") if w.stars is not None]

    def marked(self) -> list[Work]:
        """What is rated, seen, hidden or wanted, as one work for each title."""
        return list(map(standing, self._marked_groups(_MARKED)))

    def records(self) -> list[Work]:
        """The same, with every work of a title."""
        return [work for group in self._marked_groups(_MARKED) for work in group]

    def unlisted(self) -> list[Work]:
        """What is marked, and not shown as an item of the catalogue."""
        groups = self._marked_groups(f"position IS NULL AND {_MARKED}")
        return [group[0] for group in groups if group[0].position is None]

    def wanted(self) -> list[Work]:
        """The watchlist, the latest first."""
        wanted = self._works.where("wanted_at IS NOT NULL")
        works = {work.work: work for work in self.shown(wanted)}.values()
        return sorted(works, key=lambda work: (-(work.wanted_at or 0), work.work))

    def at(self, positions: Iterable[int]) -> list[Work]:
        groups = shown_together(self._works.at(positions))
        return [standing(group) for group in groups if group[0].position is not None]

    def shown(self, works: Sequence[Work]) -> list[Work]:
        """For each work, its title as the member sees it."""
        return list(map(standing, self._groups(works)))

    def own_ids(self, positions: Iterable[int]) -> dict[int, str]:
        """The ids that the member's app gave to any of these items."""
        query = "SELECT position FROM json_each(?) CROSS JOIN works ON position = value WHERE own_id NOT NULL"
        if not (rows := self._database.rows(query, as_json(list(positions)))):
            return {}
        groups = shown_together(self._works.at({position for (position,) in rows}))
        return {
            w.position: w.own_id for group in groups for w in group if w.own_id and w.position is not None
        }

    def with_id(self, id: str) -> Work | None:
        """The work that the member's own records know by this id."""
        held = self._works.numbered(self._works.index.holders(id_key(id))).values()
        named = sorted((work for work in held if work.item.id == id), key=lambda work: not work.is_marked)
        return next(iter(self._works.where("own_id = ?", id) or named), None)

    def titled(self, text: str) -> list[tuple[Fit, Work]]:
        """The member's works that typed text may mean, the best first."""
        typed = list(map(Identity, readings(parse_item(text))))
        held = self._works.numbered(set().union(*self._works.index.near(typed)))
        fits = [
            (max(compare(each, identity) for each in typed for identity in work.identities()[-1:]), work)
            for work in {work.work: work for work in held.values()}.values()
        ]
        return sorted((pair for pair in fits if pair[0] > Fit.DOUBTFUL), key=lambda pair: -pair[0])

    def work_at(self, position: int) -> Work:
        """The work for an item of the catalogue, made if need be. Naming the item settles it."""
        [entry] = self._catalogue.get([position])
        if works := self.at([position]):
            [group] = self._groups(works)
        else:
            group = [Work(self._works.index.next_number(), as_seen(entry))]
        if any(work.chosen is None for work in group):
            self._settle(group, entry, position)
        return standing(group)

    def another(self, item: Item) -> Work:
        """A work that is none of the catalogue's items. The same title and year again mean the same work."""
        for _, work in self.titled(item.id):
            same = work.described
            if (same.title.casefold(), same.year) == (item.title.casefold(), item.year):
                if work.position is None:
                    return self._reject(work)
                # It was typed before the catalogue gained it.
                if Fit.TITLE <= work.fit < Fit.ID and work.item == item:
                    return work
        return self._reject(
            Work(self._works.index.next_number(), self._with_free_id(item, set(), listed=False))
        )

    def works_for(self, items: Sequence[Item]) -> list[Work]:
        """The work for each of these distinct items, made if need be."""
        matches = self._catalogue.match_all(items)
        works = self._find_or_make(items, matches)
        for item, work in zip(items, works, strict=True):
            work.own_id = work.own_id or (item.id if item.has_own_id else None)
        distinct = list({work.work: work for work in works}.values())
        self._place(
            [work for work in distinct if work.fit < Fit.EXACT_TITLE], dict(zip(items, matches, strict=True))
        )
        self._works.save(distinct)
        return works

    def mark(self, work: Work, **changes: object) -> Work:
        """Set `stars` and `rated_at`, `seen`, `hidden` or `wanted_at`, for every work of the title."""
        [group] = self._groups([work])
        changed = [replace(each, **changes) for each in self._works.numbered(w.work for w in group).values()]
        self._works.save(changed)
        if changes.get("stars", 0) is None:
            self._forget_imports(changed)
        return self.shown(changed[:1])[0]

    def record(self, entries: Sequence[Mention], now: float) -> list[tuple[Work, Outcome]]:
        """Import one file's entries, all or none. The later rating of a title stands."""
        keys = [hashlib.sha256(as_json(entry.item).encode()).digest()[:16] for entry in entries]
        with self.change(IMPORT):
            rows = self._database.rows("SELECT * FROM library_imported")
            imported = {key: (number, stars) for key, number, stars in rows}
            fresh = {key: entry.item for key, entry in zip(keys, entries, strict=True) if key not in imported}
            for key, work in zip(fresh, self.works_for(list(fresh.values())), strict=True):
                imported[key] = work.work, None
            numbered = self._works.numbered({imported[key][0] for key in keys})
            works = [numbered[imported[key][0]] for key in keys]
            before = {work.work: replace(work) for work in works}
            for key, entry, work in zip(keys, entries, works, strict=True):
                apply(entry, work, imported[key][1], now)
            self._works.save(work for work in works if work != before[work.work])
            self._database.run_many(
                "REPLACE INTO library_imported VALUES (?, ?, ?)",
                ((key, imported[key][0], entry.stars) for key, entry in zip(keys, entries, strict=True)),
            )
            return outcomes(entries, works, self._groups(works), before)

    def offers(self, works: Sequence[Work]) -> list[Match]:
        """For each work, the positions that it may be."""
        return self._match(works, {})

    def correct(self, work: Work, to: int | Item | None) -> Work:
        """The member says that a work is this position, this unlisted title, or none of those on offer."""
        [work] = self._works.numbered([work.work]).values()
        if isinstance(to, int):
            self._settle([work], self._catalogue.get([to])[0], to)
        else:
            if work.position is not None:
                work.rejected += tuple(self._catalogue.get([work.position]))
            work.chosen, work.item = to, self._with_free_id(work.item, set(), listed=False, work=work.work)
            self._reject(work)
        return work

    def dump(self) -> list[Work]:
        return self._works.where("1")

    def _marked_groups(self, condition: str) -> list[list[Work]]:
        """With all who share a position, since even an unmarked work may show that another is a namesake."""
        groups = shown_together(self._works.where(f"({condition}) OR position IN ({_SHARED})"))
        return [marked for group in groups if (marked := [work for work in group if work.is_marked])]

    def _groups(self, works: Sequence[Work]) -> list[list[Work]]:
        """For each work, all those of its title."""
        placed = {work.position for work in works if work.position is not None}
        query = "SELECT value FROM json_each(?) WHERE (SELECT count(*) FROM works WHERE position = value) > 1"
        shared = self._works.at(position for (position,) in self._database.rows(query, as_json(list(placed))))
        groups = {work.work: group for group in shown_together(shared) for work in group}
        return [groups.get(work.work, [work]) for work in works]

    def _settle(self, works: Sequence[Work], entry: Item, position: int) -> None:
        for work in works:
            work.chosen, work.position, work.fit = entry, position, int(Fit.ID)
            work.rejected = tuple(item for item in work.rejected if not _is_same_entry(item, entry))
        self._works.file(works)
        self._works.save(works)

    def _reject(self, work: Work) -> Work:
        work.position, work.fit = None, 0
        work.rejected += tuple(self._catalogue.get(self.offers([work])[0].candidates))
        self._works.file([work])
        self._works.save([work])
        return work

    def _place(self, works: Sequence[Work], known: Mapping[Item, Match]) -> None:
        """A work moves only to an item that fits it better."""
        moved = []
        for work, match in zip(works, self._match(works, known), strict=True):
            if match.position is not None and match.fit > work.fit:
                work.position, work.fit = match.position, int(match.fit)
                moved.append(work)
        self._works.save(moved)
        # A bare id means something else in another community, so remember what it meant in this one.
        for work in moved:
            if work.fit == Fit.ID and work.own_id and work.position is not None:
                [entry] = self._catalogue.get([work.position])
                if work.own_id == entry.id:
                    work.own_id = None
                    self._settle([work], entry, work.position)

    def _review(self, works: Sequence[Work]) -> None:
        """A work leaves a corrected entry that its record no longer resembles, unless the member chose it."""
        relabelled = set(self._catalogue.relabelled())
        works = [work for work in works if work.position in relabelled and not work.chosen]
        for work, match in zip(works, self._match(works, {}), strict=True):
            if match.position is not None:
                work.position, work.fit = match.position, int(match.fit)
            elif work.position in match.candidates:
                work.fit = min(work.fit, int(match.fit))
            else:
                work.position, work.fit = None, 0
        self._works.save(works)

    def _match(self, works: Sequence[Work], known: Mapping[Item, Match]) -> list[Match]:
        asked = [work for work in works if work.chosen or work.rejected or work.item not in known]
        records = [work.chosen or _as_given(work.item) for work in asked]
        found = self._catalogue.match_all(records, [work.rejected for work in asked])
        matches = {work.work: match for work, match in zip(asked, found, strict=True)}
        return [matches.get(work.work) or known[work.item] for work in works]

    def _matched(self) -> tuple[str | None, int] | None:
        return next(iter(self._database.rows("SELECT community, changes FROM library_matched")), None)

    def _forget_imports(self, works: Iterable[Work]) -> None:
        """So that importing a file again brings its ratings back."""
        numbers = as_json([work.work for work in works])
        self._database.run(
            "UPDATE library_imported SET stars = NULL WHERE work IN (SELECT value FROM json_each(?))", numbers
        )

    def _with_free_id(self, item: Item, taken: set[str], listed: bool, work: int | None = None) -> Item:
        """Namesakes need ids of their own, and a work outside the catalogue must not hide an item's."""

        def is_free(id: str) -> bool:
            others = set(self._works.index.holders(id_key(id))) - {work}
            return not (id in taken or others or (not listed and self._catalogue.holder(id) is not None))

        if (work is not None or not item.has_own_id) and not is_free(item.id):
            name = item.label[: MAX_ID_LENGTH - 12]
            spare = (f"{name} #{number}" for number in range(2, 10**9))
            item = replace(item, id=next(filter(is_free, item.ids[:1]), None) or next(filter(is_free, spare)))
        taken.add(item.id)
        return item

    def _find_or_make(self, items: Sequence[Item], matches: Sequence[Match]) -> list[Work]:
        first = self._works.index.next_number()
        found: list[Work] = []
        touched: dict[int, Work] = {}
        taken: set[str] = set()
        for item, match, same in zip(
            items, matches, stored.identify(self._works, items, matches), strict=True
        ):
            same = [work for work in same if work.merged_into is None] or same[:1]
            if not same:
                same = [Work(first, self._with_free_id(item, taken, listed=match.position is not None))]
                first += 1
            else:
                while same[0].merged_into is not None:
                    same[0] = touched[same[0].merged_into]
                work = same[0]
                for other in same[1:]:
                    self._works.merge(work, other)
                described, work.item = work.item, combine(work.item, item)
                if not work.chosen and match.position != work.position and work.item.ids != described.ids:
                    work.position, work.fit = None, 0  # its new id may show it to be another item
            touched |= {work.work: work for work in same}
            found.append(same[0])
        # A later item may have shown that an earlier one's work is another.
        for at, work in enumerate(found):
            while work.merged_into is not None:
                found[at] = work = touched[work.merged_into]
        self._works.file(touched.values())
        return found


def _as_given(item: Item) -> Item:
    """Without the number that tells it from the member's namesakes."""
    return replace(item, id=item.label) if item.id.startswith(f"{item.label} #") else item


def _is_same_entry(one: Item, other: Item) -> bool:
    return one.label == other.label and not are_distinct(one, other)
