"""The member's own ratings, with what they have seen or hidden, matched to the catalogue."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import Enum, auto

import msgspec
import numpy as np

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.formats import Mention
from likemind.catalogue.index import as_json
from likemind.catalogue.item import Item, parse_item, readings
from likemind.catalogue.matching import Fit, Identity, Match, choose, combine, id_key
from likemind.database import Database
from likemind.device.works import Work, Works, identify, merge, place, with_free_id
from likemind.errors import BadInput
from likemind.maths.profiles import Ints, Profiles

_MARKED = "(stars IS NOT NULL OR seen OR hidden)"
_LATEST_LAST = "ORDER BY stars IS NOT NULL, rated_at, work"
_UNSETTLED = f"merged_into IS NULL AND fit < {Fit.EXACT_TITLE:d}"


class Outcome(Enum):
    """What an import did with one entry's rating."""

    ADDED = auto()
    CHANGED = auto()
    UNCHANGED = auto()
    OUTDATED = auto()


class Library:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._database = database
        self._catalogue = catalogue
        self._works = Works(database)

    def transaction(self) -> AbstractContextManager[None]:
        """Having a library first keeps the making of its tables out of a change that may be undone."""
        return self._database.transaction()

    def rematch(self, community: str | bytes | None) -> None:
        """Bring positions up to date after the catalogue changed, or became another community's."""
        name = community.hex() if isinstance(community, bytes) else community
        changes = len(self._catalogue) + self._catalogue.renamings
        if self._matched() == (name, changes):
            return
        with self._database.transaction():
            before = self._matched()
            if (
                not before
                or before[0] != name
                or before[1] > len(self._catalogue) + self._catalogue.renamings
            ):
                self._database.run("UPDATE works SET position = NULL, fit = 0")
            self._place(self._works.where(_UNSETTLED), {})
            self._database.run("REPLACE INTO library_matched VALUES (0, ?, ?)", name, changes)

    def profile_and_excluded(self) -> tuple[Profiles, Ints]:
        """The ratings, and the positions that are rated, seen or hidden, at one moment.

        One rating fills one coordinate: where two works share a position, the later counts.
        """
        size = len(self._catalogue)
        marked = self._database.rows(
            f"SELECT position, stars FROM works WHERE position < ? AND {_MARKED} {_LATEST_LAST}", size
        )
        standing = dict(marked)
        positions = np.fromiter(standing, np.int64, len(standing))
        stars = np.array(list(standing.values()), np.float64)
        is_rated = ~np.isnan(stars)
        return Profiles.single(positions[is_rated], stars[is_rated], size), positions

    def profile(self) -> Profiles:
        return self.profile_and_excluded()[0]

    def excluded(self) -> list[int]:
        return list(self.profile_and_excluded()[1].tolist())

    def works_by_position(self) -> dict[int, list[int]]:
        """Every work at each position, with those that are unrated or were merged into another."""
        pairs = self._database.rows(
            "SELECT standing.position, each.work FROM works AS each JOIN works AS standing "
            "ON standing.work = coalesce(each.merged_into, each.work) WHERE standing.position IS NOT NULL"
        )
        found: dict[int, list[int]] = {}
        for position, number in pairs:
            found.setdefault(position, []).append(number)
        return found

    def new_list(self) -> list[Item]:
        """The rated items that the catalogue lacks."""
        return [work.described for work in self.unlisted() if work.stars is not None]

    def marked(self) -> list[Work]:
        """What is rated, seen or hidden, as one work for each position."""
        return _one_for_each_position(self._works.where(_MARKED))

    def unlisted(self) -> list[Work]:
        """What is rated, seen or hidden, and not in the catalogue."""
        return self._works.where(f"position IS NULL AND {_MARKED}")

    def at(self, positions: Iterable[int]) -> list[Work]:
        return _one_for_each_position(self._works.at(positions))

    def own_ids(self, positions: Iterable[int]) -> dict[int, str]:
        """The ids that the member's app gave to any of these items."""
        rows = self._database.rows(
            f"SELECT position, own_id FROM json_each(?) CROSS JOIN works ON position = value {_LATEST_LAST}",
            as_json(list(positions)),
        )
        return {position: id for position, id in dict(rows).items() if id}

    def with_own_id(self, id: str) -> Work | None:
        """The work that `ratings` shows under an id that is not the catalogue's."""
        held = self._works.numbered(self._works.index.holders(id_key(id))).values()
        unlisted = [work for work in held if work.position is None and work.is_marked and work.item.id == id]
        return next(iter(self._works.where("own_id = ?", id) or unlisted), None)

    def named(self, text: str) -> Work | None:
        """The member's work with this id or title."""
        for fits in self._works.index.fits([Identity(item) for item in readings(parse_item(text))]):
            held = self._works.numbered(number for _, number in fits)
            best = {held[number].work: fit for fit, number in sorted(fits)}
            marked = {number: fit for number, fit in best.items() if held[number].is_marked}
            exact = [number for number in marked if held[number].item.id == text and not text.isdigit()]
            match = choose((fit, number) for number, fit in (marked or best).items())
            if (number := exact[0] if exact else match.position) is not None:
                return held[number]
            if match.fit > Fit.DOUBTFUL:
                names = ", ".join(f'"{held[number].item.id}"' for number in match.candidates[:6])
                raise BadInput(f"'{text}' fits several of your items; type one of {names}.")
        return None

    def work_at(self, position: int) -> Work:
        """The work for an item of the catalogue, made if need be."""
        if not (works := self.at([position])):
            [item] = self._catalogue.get([position])
            works = self._find_or_make([item], [Match(position, fit=Fit.ID)])
            works[0].position, works[0].fit = position, int(Fit.ID)
            works[0].chosen = None if works[0].item == item else item
            self._works.save(works)
        return works[0]

    def works_for(self, items: Sequence[Item]) -> list[Work]:
        """The work for each of these distinct items, made if need be."""
        matches = self._catalogue.match_all(items)
        works = self._find_or_make(items, matches)
        for item, work in zip(items, works, strict=True):
            work.own_id = work.own_id or (item.id if item.has_own_id else None)
        distinct = list({work.work: work for work in works}.values())
        self._works.save(distinct)
        unsettled = [work for work in distinct if work.fit < Fit.EXACT_TITLE]
        self._place(unsettled, dict(zip(items, matches, strict=True)))
        return works

    def mark(self, work: Work, **changes: object) -> Work:
        """Set `stars` and `rated_at`, `seen` or `hidden`, also for any other work at the same position."""
        others = [] if work.position is None else self._works.at([work.position])
        changed = [msgspec.structs.replace(each, **changes) for each in others or [work]]
        self._works.save(changed)
        if changes.get("stars", 0) is None:
            forgotten = [(each.work,) for each in changed]
            self._database.run_many("UPDATE library_imported SET stars = NULL WHERE work = ?", forgotten)
        return _one_for_each_position(changed)[0]

    def record(self, entries: Sequence[Mention], now: float) -> list[tuple[Work, Outcome]]:
        """Import one file's entries, all or none. The later rating of a work stands."""
        keys = [hashlib.sha256(as_json(entry.item).encode()).digest()[:16] for entry in entries]
        with self._database.transaction():
            rows = self._database.rows("SELECT * FROM library_imported")
            imported = {key: (number, stars) for key, number, stars in rows}
            fresh = {key: entry.item for key, entry in zip(keys, entries, strict=True) if key not in imported}
            for key, work in zip(fresh, self.works_for(list(fresh.values())), strict=True):
                imported[key] = work.work, None
            works = self._works.numbered({imported[key][0] for key in keys})
            results = [
                (work, _apply(entry, work, imported[key][1], now))
                for key, entry in zip(keys, entries, strict=True)
                for work in [works[imported[key][0]]]
            ]
            self._works.save(work for work, _ in results)
            self._database.run_many(
                "REPLACE INTO library_imported VALUES (?, ?, ?)",
                ((key, imported[key][0], entry.stars) for key, entry in zip(keys, entries, strict=True)),
            )
        return results

    def candidates(self, works: Sequence[Work]) -> list[tuple[int, ...]]:
        """For each work outside the catalogue, the positions that it may be."""
        return [
            each.candidates if each.position is None else (each.position,) for each in self._match(works, {})
        ]

    def correct(self, work: Work, position: int | None) -> Work:
        """The member says which item of the catalogue this work is, or that it is none on offer."""
        if work.position is not None:
            work.rejected += tuple(self._catalogue.get([work.position]))
        elif position is None:
            work.rejected += tuple(self._catalogue.get(self.candidates([work])[0]))
        work.chosen = None if position is None else self._catalogue.get([position])[0]
        work.position, work.fit = position, int(Fit.NONE if position is None else Fit.ID)
        work.rejected = tuple(item for item in work.rejected if item != work.chosen)
        self._works.save([work])
        return work

    def dump(self) -> list[Work]:
        return self._works.where("1")

    def _place(self, works: Sequence[Work], known: Mapping[Item, Match]) -> None:
        place(self._works, works, self._match(works, known))
        # A bare id means something else in another community, so remember what it meant in this one.
        by_id = [work for work in works if work.fit == Fit.ID and work.own_id and work.position is not None]
        for work, item in zip(by_id, self._catalogue.get(w.position or 0 for w in by_id), strict=True):
            if work.own_id == item.id:
                work.own_id, work.chosen = None, item
        self._works.save(by_id)

    def _match(self, works: Sequence[Work], known: Mapping[Item, Match]) -> list[Match]:
        asked = [work for work in works if work.chosen or work.rejected or work.item not in known]
        found = self._catalogue.match_all([w.chosen or w.item for w in asked], [w.rejected for w in asked])
        matches = {work.work: match for work, match in zip(asked, found, strict=True)}
        return [matches.get(work.work) or known[work.item] for work in works]

    def _matched(self) -> tuple[str | None, int] | None:
        return next(iter(self._database.rows("SELECT community, changes FROM library_matched")), None)

    def _find_or_make(self, items: Sequence[Item], matches: Sequence[Match]) -> list[Work]:
        first = self._works.index.next_number()
        found: list[Work] = []
        touched: dict[int, Work] = {}
        taken: set[str] = set()
        for item, same in zip(items, identify(self._works, items, matches), strict=True):
            same = [work for work in same if work.merged_into is None] or same[:1]
            if not same:
                same, first = [Work(first, with_free_id(self._works, item, taken))], first + 1
            else:
                while same[0].merged_into is not None:
                    same[0] = touched[same[0].merged_into]
                for other in same[1:]:
                    merge(self._works, same[0], other)
                same[0].item = combine(same[0].item, item)
            touched |= {work.work: work for work in same}
            found.append(same[0])
        # A later item may have shown that an earlier one's work is another.
        for at, work in enumerate(found):
            while work.merged_into is not None:
                found[at] = work = touched[work.merged_into]
        self._works.save(work for work in touched.values() if work.merged_into is not None)
        self._works.file(touched.values())
        return found


def _apply(entry: Mention, work: Work, imported_before: float | None, now: float) -> Outcome:
    work.seen, work.hidden = work.seen or entry.seen, work.hidden or entry.hidden
    if entry.stars is None:
        return Outcome.UNCHANGED
    time = now if entry.time is None else min(max(entry.time, 0), now)
    if entry.stars == work.stars:
        if entry.stars != imported_before:
            work.rated_at = max(time, work.rated_at or 0)
        return Outcome.UNCHANGED
    if work.stars is not None and (entry.stars == imported_before or time < min(work.rated_at or 0, now)):
        return Outcome.OUTDATED
    outcome = Outcome.ADDED if work.stars is None else Outcome.CHANGED
    work.stars, work.rated_at = entry.stars, time
    return outcome


def _one_for_each_position(works: list[Work]) -> list[Work]:
    standing: dict[int, Work] = {}
    for work in sorted(works, key=lambda work: (work.stars is not None, work.rated_at or 0, work.work)):
        key = -1 - work.work if work.position is None else work.position
        if other := standing.get(key):
            work.seen, work.hidden = work.seen or other.seen, work.hidden or other.hidden
        standing[key] = work
    return sorted(standing.values(), key=lambda work: work.work)
