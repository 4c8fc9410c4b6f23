"""Which rows of one file speak of the same work."""

from collections.abc import Iterable, Sequence

from likemind.items.item import Item, make_item
from likemind.items.matching import Fit, Identity, compare
from likemind.items.titles import words
from likemind.limits.files import MAX_NAMESAKES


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
    )


def _is_same(one: Item, other: Item) -> bool:
    return one == other or compare(Identity(one), Identity(other)) > Fit.DOUBTFUL
