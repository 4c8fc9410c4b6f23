"""When two records are the same work. An unlinked item is better than a wrong link.

Equal ids merge, and different IMDb ids never do. Titles merge only when one candidate fits best.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from likemind.catalogue.item import EXCLUSIVE_SCHEMES, VIDEO, Item, make_item
from likemind.catalogue.titles import Spellings, is_one_word, letters_apart, spellings, surname, words
from likemind.limits import MAX_NAMESAKES, MAX_OTHER_TITLES

_ON_SCREEN = frozenset({"film", "series", "anime", VIDEO})
_IN_PRINT = frozenset({"book", "manga"})
# A title of this many characters or fewer has many namesakes.
_SHORT_TITLE = 9
# The share of letters in which two spellings of a title may differ, to be taken as one or to be offered.
_A_SLIP, _NEARLY_ALIKE = 1 / 8, 1 / 4


class Fit(IntEnum):
    """How well two records agree, from worst to best."""

    NONE = 0
    DOUBTFUL = 1
    TITLE_ALONE = 2
    EXACT_TITLE_ALONE = 3
    PART_OF_TITLE = 4  # or nearly its spelling
    A_YEAR_APART = 5
    TITLE = 6
    EXACT_TITLE = 7
    OUTSIDE_ID = 8
    ID = 9


class Match(NamedTuple):
    """The `position` if it is certain, and the `candidates` that a person may choose from, best first."""

    position: int | None
    candidates: tuple[int, ...] = ()
    fit: Fit = Fit.NONE
    is_guess: bool = False  # the first candidate fits best, but may be a namesake


class Identity:
    """An item with its folded forms, each worked out once."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.creator = surname(item.creator) if item.creator else ""

    @cached_property
    def titles(self) -> Spellings:
        return spellings(self.item)

    def id_keys(self) -> list[str]:
        return [id_key(self.item.id), *(f"@{each}" for each in self.item.ids)]

    def title_keys(self) -> list[str]:
        """Every title under which the item is filed, followed by what tells it from its namesakes."""
        names = self.titles.names | self.titles.bracketed | self.titles.parts
        detail = self.creator or self.item.year or ""
        return [f"~{name} {detail}" for name in names]


def id_key(id: str) -> str:
    return f"={id}"


def choose(fits: Iterable[tuple[Fit, int]]) -> Match:
    """From each candidate's fit and position."""
    ranked = sorted((pair for pair in fits if pair[0]), key=lambda pair: (-pair[0], pair[1]))
    if not ranked:
        return Match(None)
    best, position = ranked[0]
    unrivalled = len(ranked) == 1 or ranked[1][0] < best or best >= Fit.OUTSIDE_ID
    is_certain = best > Fit.DOUBTFUL and unrivalled
    return Match(position if is_certain else None, tuple(position for _, position in ranked), best)


def compare(wanted: Identity, held: Identity) -> Fit:
    one, other = wanted.item, held.item
    shared = set(one.ids).intersection(other.ids)
    clashing = clashing_schemes(one, other)
    if one.id == other.id and not clashing and _id_is_telling(wanted, held):
        return Fit.ID
    if shared and "imdb" not in clashing:
        return Fit.OUTSIDE_ID
    if clashing or not _kinds_agree(one.kind, other.kind) or _are_two_of_an_app(one, other):
        return Fit.NONE
    fit, kinds = _compare_titles(wanted, held), {one.kind, other.kind}
    is_remake = fit < Fit.PART_OF_TITLE and _may_be_live_action(one, other)
    # A list of films may hold a few series, but a series is often named after a film.
    is_spin_off = kinds == {"film", "series"} or (kinds == {VIDEO, "series"} and fit < Fit.EXACT_TITLE)
    return min(fit, Fit.DOUBTFUL) if is_remake or is_spin_off else fit


def compare_spelling(wanted: Identity, held: Identity) -> Fit:
    """For a title that fits nothing: `Yôjinbô` is the `Yojimbo` of the same year."""
    one, other = wanted.titles, held.titles
    apart = min(letters_apart(name, each) for name in one.names for each in other.names | other.bracketed)
    if apart > _NEARLY_ALIKE:
        return Fit.NONE
    fit = compare(Identity(replace(wanted.item, title=held.item.title)), held)
    is_slip = apart <= _A_SLIP and _are_long(wanted, held)
    return min(fit, Fit.PART_OF_TITLE if is_slip else Fit.DOUBTFUL)


def is_guess(wanted: Identity, held: Identity) -> bool:
    """Whether a title without a year may well mean a namesake that the catalogue lacks."""
    if wanted.item.year is not None or held.item.year is None:
        return False
    return wanted.titles.exact.isdisjoint(held.titles.exact) or is_one_word(wanted.item.title)


def is_correction(told: Item, held: Item) -> bool:
    """Whether a record with an entry's id describes that work anew, and not another under a reused id."""
    if clashing_schemes(told, held):
        return False
    if not held.title or _is_code(held) or not set(told.ids).isdisjoint(held.ids):
        return True
    apart, has_same_year = _titles_apart(told, held), told.year is not None and told.year == held.year
    # Every data set has an item number 1, so a number needs more to go on.
    if held.id.isdigit():
        return not apart or (apart <= _NEARLY_ALIKE and (has_same_year or None in (told.year, held.year)))
    has_same_creator = bool(told.creator) and surname(told.creator) == surname(held.creator)
    return apart <= _NEARLY_ALIKE or has_same_year or has_same_creator


def corrected(held: Item, told: Item) -> Item:
    """The earlier title stays as another, since members' records may still use it."""
    titles = (title for title in (held.title, *held.other_titles) if title not in ("", told.title))
    return replace(
        held,
        title=told.title,
        year=held.year if told.year is None else told.year,
        creator=told.creator or held.creator,
        other_titles=held.other_titles if held.title == told.title else tuple(titles)[:MAX_OTHER_TITLES],
    )


def _titles_apart(one: Item, other: Item) -> float:
    ours, theirs = spellings(one), spellings(other)
    if ours.names & (theirs.bracketed | theirs.parts) or theirs.names & (ours.bracketed | ours.parts):
        return 0
    return min((letters_apart(*pair) for pair in product(ours.names, theirs.names)), default=1)


def are_distinct(one: Item, other: Item) -> bool:
    """Whether two records cannot be of one work, whatever their titles."""
    creators = {surname(item.creator) for item in (one, other) if item.creator}
    gap = 0 if one.year is None or other.year is None else abs(one.year - other.year)
    return bool(clashing_schemes(one, other)) or len(creators) > 1 or (gap > 1 and not creators)


def clashing_schemes(one: Item, other: Item) -> set[str]:
    """The services that list the two as different works."""
    if not (one.ids and other.ids):
        return set()
    both = _schemes(one.ids) & _schemes(other.ids) & EXCLUSIVE_SCHEMES
    return both - _schemes(set(one.ids).intersection(other.ids))


def _schemes(ids: Iterable[str]) -> set[str]:
    return {each.partition(":")[0] for each in ids}


def _id_is_telling(wanted: Identity, held: Identity) -> bool:
    """An id made from a title says no more than the title, and every data set has an item number 1."""
    one, other = wanted.item, held.item
    if not (one.title and other.title):
        return True
    if one.title == one.id and one.year is None and other.has_own_id:
        return True
    if not (one.has_own_id or other.has_own_id):
        return one == other or (one.title == other.title == one.id and _is_code(one))
    return not one.id.isdigit() or other.title == other.id or _compare_titles(wanted, held) > Fit.NONE


def _are_two_of_an_app(one: Item, other: Item) -> bool:
    """Numbers may come from two data sets that list one film. Other ids were made to tell items apart."""
    if one.has_own_id and other.has_own_id:
        return not (one.id.isdigit() or other.id.isdigit())
    return _is_code(one) and _is_code(other)


def _is_code(item: Item) -> bool:
    """Typed text such as `a-11`, which is not `A1-1` although both fold to the same title."""
    return item.id == item.title and " " not in item.id and any(map(str.isdigit, item.id))


def _kinds_agree(one: str, other: str) -> bool:
    kinds = {one, other} - {"", "other"}
    return len(kinds) < 2 or kinds <= _ON_SCREEN or kinds <= _IN_PRINT


def _may_be_live_action(one: Item, other: Item) -> bool:
    """MyAnimeList gives no years, and its `Monster` is not the film of that name."""
    rest = [item for item in (one, other) if item.kind != "anime"]
    return len(rest) == 1 and bool(rest[0].kind) and "Animation" not in rest[0].genres


def _compare_titles(wanted: Identity, held: Identity) -> Fit:
    years = wanted.item.year, held.item.year
    gap = None if years[0] is None or years[1] is None else abs(years[0] - years[1])
    # A book's year is often its edition's, whereas a band may give two albums one name.
    in_print = not _IN_PRINT.isdisjoint((wanted.item.kind, held.item.kind))
    if (gap or 0) > 2 and not (in_print or wanted.creator):
        return Fit.NONE
    one, other = wanted.titles, held.titles
    same_creator = bool(wanted.creator) and wanted.creator == held.creator
    exact = not one.exact.isdisjoint(other.exact)
    if wanted.creator and held.creator and not same_creator:
        # Dostoevsky, or Dostoyevsky.
        return Fit.DOUBTFUL if exact and wanted.creator[:4] == held.creator[:4] else Fit.NONE
    named = one.names & (other.names | other.bracketed) | one.bracketed & other.names
    parts = one.names & other.parts | one.parts & other.names
    if not (named or parts):
        if gap != 0 or same_creator or not one.parts & other.parts:
            return Fit.NONE
        # `Ice Age: The Meltdown` is `Ice Age 2: The Meltdown`.
        pairs = product(one.halves, other.halves)
        is_same = any(
            rest == its_rest and (head in its or its in head) for (head, rest), (its, its_rest) in pairs
        )
        return Fit.PART_OF_TITLE if is_same else Fit.DOUBTFUL

    if same_creator and gap != 0 and not named and (one.names & other.series or one.series & other.names):
        return Fit.DOUBTFUL
    if gap == 0 or (same_creator and (gap is None or in_print)):
        if named:
            return Fit.EXACT_TITLE if exact else Fit.TITLE
        # `The Mysterious Island` is not `Journey 2: The Mysterious Island`.
        is_telling = same_creator or parts - one.short_subtitles - other.short_subtitles
        return Fit.PART_OF_TITLE if is_telling else Fit.DOUBTFUL
    if gap is None:
        if exact:
            return Fit.EXACT_TITLE_ALONE
        # `The Batman` is not `Batman`, nor `The Office (US)` `The Office (UK)`.
        differs = (one.has_article and not other.has_article) or (one.bracketed and other.bracketed)
        return Fit.TITLE_ALONE if named and not differs else Fit.DOUBTFUL
    if gap == 1 and named and one.has_article == other.has_article and _are_long(wanted, held):
        return Fit.A_YEAR_APART
    return Fit.DOUBTFUL if gap == 1 or (named and (gap == 2 or in_print)) else Fit.NONE


def _are_long(wanted: Identity, held: Identity) -> bool:
    return min(len(wanted.item.title), len(held.item.title)) > _SHORT_TITLE


def group(items: Sequence[Item]) -> list[int]:
    """For each item, the index of the first that is the same work.

    A service spells one work one way, so within a file only an id or the very same title and year count.
    """
    firsts: list[int] = []
    filed: dict[object, list[int]] = {}
    for index, item in enumerate(items):
        keys: list[object] = [item.id] if item.has_own_id else [*item.ids]
        if item.id == item.title and " " not in item.id:
            keys.append(item.id)  # it may be an app's id, and `aB` is not `Ab`
        elif item.title and not item.has_own_id:
            keys.append((*words(f"{item.title} by {item.creator}"), item.year))
        earlier = (other for key in keys for other in filed.get(key, ())[-MAX_NAMESAKES:])
        first = next((firsts[other] for other in earlier if _is_same(item, items[firsts[other]])), index)
        firsts.append(first)
        for key in keys:
            if first == index or key not in filed:
                filed.setdefault(key, []).append(index)
    return firsts


def distinct_works(items: Iterable[Item]) -> list[Item]:
    listed = list(items)
    works: dict[int, Item] = {}
    for item, first in zip(listed, group(listed), strict=True):
        works[first] = combine(works[first], item) if first in works else item
    return list(works.values())


def combine(held: Item, more: Item, keep_id: bool = False) -> Item:
    """One work with all that two records say of it. Where they differ, `held` stands."""
    if held == more:
        return held
    # What a person typed in a hurry gives way to a service's record.
    is_hasty = not (held.ids or held.has_own_id or keep_id)
    named = more if more.title and (not held.title or (more.ids and is_hasty)) else held
    ids = (*held.ids, *more.ids)
    own_ids = [item.id for item in (held, more) if item.has_own_id or keep_id]
    return make_item(
        next(iter(own_ids), "" if any(each.startswith("imdb:") for each in ids) else named.id),
        named.title,
        next((item.year for item in (named, held, more) if item.year is not None), None),
        held.genres or more.genres,
        held.creator or more.creator,
        held.kind or more.kind,
        ids,
        (*held.other_titles, held.title, more.title, *more.other_titles),
        held.credits or more.credits,
        held.series or more.series,
        held.votes or more.votes,
        held.mean if held.votes else more.mean or held.mean,
    )


def _is_same(one: Item, other: Item) -> bool:
    return one == other or compare(Identity(one), Identity(other)) > Fit.DOUBTFUL
