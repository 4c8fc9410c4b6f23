"""The member's works: how they are stored, and which of them a record or a catalogue's item is."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from likemind import schemas
from likemind.catalogue.index import ItemIndex, as_json
from likemind.catalogue.item import Item
from likemind.catalogue.matching import Fit, Identity, Match, choose, clashing_schemes, combine, id_key
from likemind.database import Database


class Work(msgspec.Struct, omit_defaults=True):
    work: int
    item: Item
    position: int | None = None
    fit: int = 0  # how well it matched the item at `position`
    stars: float | None = None
    rated_at: float | None = None
    seen: bool = False
    hidden: bool = False
    merged_into: int | None = None  # the work that it turned out to be, and whose position it shares
    own_id: str | None = None  # as the member's app or file gave it
    chosen: Item | None = None  # the catalogue's item that the member said it is
    rejected: tuple[Item, ...] = ()  # the catalogue's items that it is not

    @property
    def described(self) -> Item:
        """Its item or, if that is a bare id, what a catalogue said of it."""
        return self.item if self.item.title else self.chosen or self.item

    @property
    def is_marked(self) -> bool:
        return self.stars is not None or self.seen or self.hidden


_Corrections = tuple[Item | None, tuple[Item, ...]]


class Works:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.index = ItemIndex(database, "library")
        database.ensure(schemas.LIBRARY)

    def where(self, condition: str, *parameters: object) -> list[Work]:
        rows = self._database.rows(f"SELECT * FROM works WHERE {condition} ORDER BY work", *parameters)
        items = self.index.get(row[0] for row in rows)
        works = []
        for number, position, fit, stars, time, seen, hidden, merged_into, own_id, corrections in rows:
            work = Work(
                number,
                items[number],
                position,
                fit,
                stars,
                time,
                bool(seen),
                bool(hidden),
                merged_into,
                own_id,
            )
            if corrections:
                work.chosen, work.rejected = msgspec.json.decode(corrections, type=_Corrections)
            works.append(work)
        return works

    def numbered(self, numbers: Iterable[int]) -> dict[int, Work]:
        """By the number asked for, each work or the one that it was merged into."""
        found = self.where("work IN (SELECT value FROM json_each(?))", as_json(list(numbers)))
        works = {work.work: work for work in found}
        if missing := {work.merged_into for work in found if work.merged_into is not None} - works.keys():
            works |= self.numbered(missing)
        return {
            number: work if work.merged_into is None else works[work.merged_into]
            for number, work in works.items()
        }

    def at(self, positions: Iterable[int]) -> list[Work]:
        return self.where("position IN (SELECT value FROM json_each(?))", as_json(list(positions)))

    def save(self, works: Iterable[Work]) -> None:
        """Everything but the items, which `file` saves."""
        rows = (
            (
                *(work.work, work.position, work.fit, work.stars, work.rated_at, work.seen, work.hidden),
                *(work.merged_into, work.own_id),
                as_json([work.chosen, work.rejected]) if work.chosen or work.rejected else None,
            )
            for work in works
        )
        self._database.run_many("INSERT OR REPLACE INTO works VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def file(self, works: Iterable[Work]) -> None:
        self.index.put((work.work, Identity(work.item)) for work in works)

    def redirect(self, merged: Work) -> None:
        """Keep every merged work one step from the work that stands for it."""
        self._database.run(
            "UPDATE works SET merged_into = ? WHERE merged_into = ?", merged.merged_into, merged.work
        )


def identify(works: Works, items: Sequence[Item], matches: Sequence[Match]) -> list[list[Work]]:
    """For each item, the works that it shows to be one, the oldest first. `matches` are the catalogue's."""
    fits = works.index.fits([Identity(item) for item in items])
    placed = defaultdict(list)
    for work in works.at({match.position for match in matches if match.position is not None}):
        placed[work.position].append(work.work)
    held = works.numbered(
        {number for each in fits for _, number in each} | {n for some in placed.values() for n in some}
    )
    candidates: list[dict[int, Fit]] = []
    for item, match, each in zip(items, matches, fits, strict=True):
        neighbours = [] if match.position is None else placed.get(match.position, [])
        through_catalogue = [(Fit(min(match.fit, held[n].fit, Fit.TITLE)), n) for n in neighbours]
        ranked = sorted((fit, held[number].work) for fit, number in each + through_catalogue)
        candidates.append({n: fit for fit, n in ranked if _may_be(item, match, held[n], fit)})

    claims = Counter(claim for fitting in candidates for claim in fitting.items())
    best = dict(sorted(claims))
    # Two rows of one file are two works, so a work's title goes to the closer or to neither.
    unrivalled = {claim for claim in best.items() if claims[claim] == 1}
    return [_same_works(fitting, held, unrivalled) for fitting in candidates]


def _same_works(fits: dict[int, Fit], held: dict[int, Work], unrivalled: set[tuple[int, Fit]]) -> list[Work]:
    same = [held[number] for number, fit in fits.items() if fit >= Fit.OUTSIDE_ID]
    number, _, fit = choose(
        (fit, number)
        for number, fit in fits.items()
        if fit < Fit.OUTSIDE_ID and all(_can_merge(held[number], work) for work in same)
    )
    if number is not None and (number, fit) in unrivalled and (fit >= Fit.PART_OF_TITLE or not same):
        same.append(held[number])
    same.sort(key=lambda work: work.work)
    return [work for at, work in enumerate(same) if all(_can_merge(work, other) for other in same[:at])]


def merge(works: Works, kept: Work, other: Work) -> None:
    kept.item = combine(kept.item, other.item)
    if other.stars is not None and (kept.stars is None or (other.rated_at or 0) > (kept.rated_at or 0)):
        kept.stars, kept.rated_at = other.stars, other.rated_at
    if kept.position is None:
        kept.position, kept.fit = other.position, other.fit
    kept.seen, kept.hidden = kept.seen or other.seen, kept.hidden or other.hidden
    kept.own_id, kept.chosen = kept.own_id or other.own_id, kept.chosen or other.chosen
    kept.rejected += other.rejected
    other.merged_into = kept.work
    other.position = other.stars = other.rated_at = other.own_id = other.chosen = None
    other.seen = other.hidden = False
    works.redirect(other)


def with_free_id(works: Works, item: Item, taken: set[str]) -> Item:
    """Two films can share a title and a year. The second is then known by its service's id."""
    if item.ids and not item.has_own_id and (item.id in taken or works.index.holders(id_key(item.id))):
        item = msgspec.structs.replace(item, id=item.ids[0])
    taken.add(item.id)
    return item


def place(works: Works, unsettled: Sequence[Work], matches: Sequence[Match]) -> None:
    """Give these works the positions that they match. A work moves only to an item that fits it better."""
    claims: defaultdict[int, list[tuple[Fit, Work]]] = defaultdict(list)
    for work, match in zip(unsettled, matches, strict=True):
        if match.position is not None and match.fit > work.fit:
            claims[match.position].append((match.fit, work))
    asked = {work.work: work for work in unsettled}
    holders = defaultdict(list)
    for work in works.at(claims):
        holders[work.position].append((Fit(work.fit), asked.get(work.work, work)))
    changed = []
    for position, claimants in claims.items():
        contest = claimants + holders[position]
        for fit, work in claimants:
            # Two works that a service lists apart are not one item: the closer has it, or neither.
            rivals = [(other, rival) for other, rival in contest if _are_rivals(rival, work)]
            if fit < Fit.OUTSIDE_ID and any(other >= fit for other, _ in rivals):
                # It gives up a worse match too, so that a rival never decides who fills another position.
                if work.position not in (None, position):
                    work.position, work.fit = None, 0
                    changed.append(work)
                continue
            for other, rival in rivals:
                if other < Fit.OUTSIDE_ID and rival.position == position:
                    rival.position, rival.fit = None, 0
                    changed.append(rival)
            work.position, work.fit = position, int(fit)
            changed.append(work)
    works.save(changed)


def _are_rivals(one: Work, other: Work) -> bool:
    return one.work != other.work and bool(clashing_schemes(one.item, other.item))


def _may_be(item: Item, match: Match, work: Work, fit: Fit) -> bool:
    if item in work.rejected:
        return False
    if None not in (match.position, work.position) and match.position != work.position:
        # A corrected work is still the one that its service's record means.
        return bool(work.rejected or work.chosen) and fit >= Fit.OUTSIDE_ID
    if fit >= Fit.OUTSIDE_ID:
        return True
    # The catalogue knows of several items with this title, though the member has rated only one.
    is_unclear = match.position is None and match.fit > Fit.DOUBTFUL and fit < Fit.PART_OF_TITLE
    is_another_of_an_app = item.has_own_id and work.own_id not in (None, item.id)
    return not (is_unclear or is_another_of_an_app or clashing_schemes(item, work.item))


def _can_merge(one: Work, other: Work) -> bool:
    apart = None not in (one.position, other.position) and one.position != other.position
    return not (apart or clashing_schemes(one.item, other.item))
