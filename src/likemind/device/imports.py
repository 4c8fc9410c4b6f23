"""What an imported entry does to a member's work, and how that is counted."""

from collections.abc import Sequence
from enum import Enum, auto

from likemind.catalogue.formats import Mention
from likemind.device.works import Work, latest_last


class Outcome(Enum):
    """What an import did with one entry's rating."""

    ADDED = auto()
    CHANGED = auto()
    UNCHANGED = auto()
    OUTDATED = auto()
    REPEATED = auto()  # another entry of the file is the same title


def apply(entry: Mention, work: Work, imported_before: float | None, now: float) -> None:
    time = now if entry.time is None else min(max(entry.time, 0), now)
    if entry.seen and not work.seen:
        work.seen, work.wanted_at = True, None
    work.hidden = work.hidden or entry.hidden
    if entry.stars is not None and entry.stars == work.stars:
        if entry.stars != imported_before:
            work.rated_at = max(time, work.rated_at or 0)
    elif entry.stars is not None:
        is_older = entry.stars == imported_before or time < min(work.rated_at or 0, now)
        if work.stars is None or not is_older:
            work.stars, work.rated_at, work.wanted_at = entry.stars, time, None
    # An old watchlist must not bring back what has been rated or seen since.
    if entry.wanted and work.wanted_at is None and entry.stars == work.stars and entry.seen >= work.seen:
        work.wanted_at = time


def outcomes(
    entries: Sequence[Mention], works: Sequence[Work], groups: list[list[Work]], before: dict[int, Work]
) -> list[tuple[Work, Outcome]]:
    """From each title's rating as it was shown before, and as it is shown now."""
    counted: dict[int, int] = {}
    for at, (entry, group) in enumerate(zip(entries, groups, strict=True)):
        if entry.stars is not None and (entry.stars == group[-1].stars or group[-1].work not in counted):
            counted[group[-1].work] = at
    results = []
    for at, (entry, work, group) in enumerate(zip(entries, works, groups, strict=True)):
        was = max((before.get(each.work, each) for each in group), key=latest_last).stars
        if entry.stars is not None and counted[group[-1].work] != at:
            outcome = Outcome.REPEATED
        elif entry.stars is not None and entry.stars != group[-1].stars:
            outcome = Outcome.OUTDATED
        elif entry.stars in (None, was):
            outcome = Outcome.UNCHANGED
        else:
            outcome = Outcome.ADDED if was is None else Outcome.CHANGED
        results.append((next(each for each in group if each.work == work.work), outcome))
    return results
