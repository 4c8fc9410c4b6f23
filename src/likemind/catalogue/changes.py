"""What a list of items would add to a catalogue, revise in it and rename. Nothing here writes."""

from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.item import Item, Revision, make_item, outside_id, with_facts
from likemind.catalogue.matching import Fit, Match, corrected, distinct_works, is_correction
from likemind.catalogue.titles import words
from likemind.limits import MAX_ID_LENGTH, MAX_OUTSIDE_IDS


def unknown(catalogue: Catalogue, items: Iterable[Item], least: Fit = Fit.TITLE_ALONE) -> list[Item]:
    """The items that no entry fits at `least`, each once and with an id that no other has."""
    works = distinct_works(map(_with_spelt_id, items))
    matches = catalogue.match_all(works, wary=False)
    claims: dict[int, Fit] = {}
    for match in matches:
        if match.position is not None:
            claims[match.position] = max(match.fit, claims.get(match.position, Fit.NONE))
    taken: set[str] = set()
    return [
        _with_free_id(catalogue, item, taken)
        for item, match in zip(works, matches, strict=True)
        if match.fit < least or not _is_listed(item, match, claims)
    ]


def revised_by(
    catalogue: Catalogue, items: Iterable[Item], accepted: Mapping[str, str]
) -> tuple[dict[int, Item], list[Item]]:
    """The entries that these items change, as they would be; and the items that misuse an entry's id.

    Facts go to an entry that just one item certainly is. A new name needs the entry's own id, and a
    label other than that id's in `accepted`.
    """
    works = distinct_works(map(_with_spelt_id, items))
    matches = catalogue.match_all(works, wary=False)
    named, misused = _named_by_id(catalogue, (item for item in works if accepted.get(item.id) != item.label))
    claims = Counter((match.position, match.fit) for match in matches)
    held = catalogue.by_position({*named, *(each.position for each in matches if each.position is not None)})
    aside = {*named.values(), *misused}
    told = {
        match.position: item
        for item, match in sorted(zip(works, matches, strict=True), key=lambda pair: pair[1].fit)
        if match.position is not None
        and item not in aside
        and claims[match.position, match.fit] == 1
        and (match.fit >= Fit.TITLE or item.id == held[match.position].id == item.label)
    }
    revised = {at: with_facts(held[at], item) for at, item in told.items()}
    revised |= {at: with_facts(corrected(held[at], item), item) for at, item in named.items()}
    return {at: revised[at] for at in sorted(revised) if revised[at] != held[at]}, misused


def revisions_to(catalogue: Catalogue, items: Mapping[int, Item], afresh: bool) -> list[Revision]:
    """What makes these entries so: from what they are now, or `afresh` from what was added."""
    originals = catalogue.originals() if afresh else {}
    held = catalogue.by_position({*items, *originals})
    found = (Revision.between(at, originals.get(at, now), items.get(at, now)) for at, now in held.items())
    return sorted((each for each in found if each != Revision(each.position)), key=lambda r: r.position)


def renaming_for(catalogue: Catalogue, items: Iterable[Item], starter_items: int) -> list[tuple[int, str]]:
    """The new ids that let an app have its own, for items that are listed already and for those to come.

    Only a starter's id or one that Likemind made gives way. An app's is for ever.
    """
    own = [_with_spelt_id(item) for item in items if item.has_own_id]
    closest, _ = _named_by_id(catalogue, own)
    settled = {item.id for item in closest.values()}
    rest = [item for item in own if item.id not in settled]
    for item, match in sorted(
        zip(rest, catalogue.match_all(rest, wary=False), strict=True), key=lambda pair: -pair[1].fit
    ):
        if match.position is not None:
            closest.setdefault(match.position, item)
    holders = {item.id: at for item in own if (at := catalogue.holder(item.id)) is not None}
    renamed = catalogue.renamed()
    yielding = {
        position: item
        for position, item in catalogue.by_position({*closest, *holders.values()}).items()
        if not item.has_own_id or (position < starter_items and position not in renamed)
    }
    kept = {id for id, position in holders.items() if position not in yielding}
    given = {item.id: at for at, item in closest.items() if at in yielding and item.id not in kept}
    ids, taken = {position: id for id, position in given.items()}, {item.id for item in own}
    for position in sorted(yielding.keys() - ids.keys()):
        if yielding[position].id in taken:
            ids[position] = _with_free_id(catalogue, yielding[position], taken).id
    return sorted((position, id) for position, id in ids.items() if id != yielding[position].id)


def _named_by_id(catalogue: Catalogue, items: Iterable[Item]) -> tuple[dict[int, Item], list[Item]]:
    """By position, the items that describe the entry with their id; and those that are other works."""
    claims = [(at, i) for i in items if i.is_named_twice and (at := catalogue.holder(i.id)) is not None]
    held = catalogue.by_position(at for at, _ in claims)
    differing = [(at, item) for at, item in claims if corrected(held[at], item).label != held[at].label]
    bare = (make_item(title=i.title, year=i.year, creator=i.creator, ids=i.ids) for _, i in differing)
    misused = {
        item: None
        for (at, item), match in zip(differing, catalogue.match_all(bare, wary=False), strict=True)
        if not is_correction(item, held[at])
        or (match.position != at and match.fit >= Fit.EXACT_TITLE and not _is_titled_as(item, held[at]))
    }
    return {at: item for at, item in reversed(claims) if item not in misused}, list(misused)


def _with_free_id(catalogue: Catalogue, item: Item, taken: set[str]) -> Item:
    def is_free(id: str) -> bool:
        return id not in taken and catalogue.holder(id) is None

    outside = (each.removeprefix("imdb:") for each in item.ids)
    id = next(filter(is_free, (item.id, *outside, item.label)), None)
    number = len(taken)
    while id is None or not is_free(id):
        number += 1
        id = f"{item.label[: MAX_ID_LENGTH - 12]} #{number}"
    taken.add(id)
    return msgspec.structs.replace(item, id=id)


def _with_spelt_id(item: Item) -> Item:
    """An app may know its items by their IMDb ids or ISBNs."""
    spelt = outside_id(item.id)
    if not spelt or spelt in item.ids:
        return item
    return msgspec.structs.replace(item, ids=(spelt, *item.ids)[:MAX_OUTSIDE_IDS])


def _is_titled_as(one: Item, other: Item) -> bool:
    return words(one.title) == words(other.title) and one.year in (None, other.year)


def _is_listed(item: Item, match: Match, claims: dict[int, Fit]) -> bool:
    """Of two distinct works that resemble one entry, only the closer is that entry."""
    if match.position is None:
        return match.fit > Fit.DOUBTFUL and not item.has_own_id
    return match.fit == claims[match.position]
