"""One person's ratings, from any service's export or a plain table."""

import math
import os
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from likemind.catalogue.formats import Mention, Note, own_format
from likemind.catalogue.formats.cells import (
    date_orders,
    is_blank,
    parse_count,
    parse_number,
    parse_rating,
    parse_time,
)
from likemind.catalogue.formats.columns import item_from
from likemind.catalogue.formats.files import as_path
from likemind.catalogue.formats.recognition import PLAIN, Row, rows_in
from likemind.catalogue.formats.services import EPISODE, MOVIELENS, Fields, Format
from likemind.catalogue.item import Item
from likemind.catalogue.matching import combine, group
from likemind.catalogue.scale import DEFAULT_SCALE, Scale, plays_to_stars
from likemind.errors import BadInput, Parameter

_PROFILES_SHOWN = 8


@dataclass
class Export:
    service: str
    entries: list[Mention] = field(default_factory=list)  # one for each work that was rated, seen or hidden
    unrated: list[Note] = field(default_factory=list)
    episodes: list[Note] = field(default_factory=list)
    rejected: list[Note] = field(default_factory=list)
    repeats: list[Note] = field(default_factory=list)
    plays: int = 0  # rows of a listening history that were not turned into ratings


def read_export(
    source: str | os.PathLike[str],
    scale: Scale = DEFAULT_SCALE,
    profile: str | None = None,
    plays: bool = False,
) -> Export:
    """`scale` is that of a plain table. `profile` picks one person from a file that holds several."""
    path = as_path(source)
    rows = _of_one_person(path.name, list(rows_in(path)), profile)
    export = Export(next((row.format.service for row in rows if row.format), "no rows"))
    if not plays:
        _refuse_wrong_scale(path.name, rows, scale)
    read: list[tuple[Row, Mention]] = []
    counts: Counter[Item] = Counter()
    for row in rows:
        try:
            if row.format is None:
                raise BadInput(row.fault)
            if is_episode(row):
                export.episodes.append(Note(row.where, row.fields.get("title") or "An episode or a season"))
            elif row.format.plays and not plays:
                export.plays += 1
            elif row.format.plays or (plays and row.format.service == PLAIN):
                counts[item_of(row.format, row.fields)] += _plays(row.fields)
            else:
                read.append((row, _entry(row.format, row.fields, row.where, scale)))
        except BadInput as error:
            export.rejected.append(Note(row.where, str(error)))
    if export.rejected and len(export.rejected) == len(rows):
        raise BadInput(f"No row of {path.name} could be read; {export.rejected[0]}")
    if rows and not plays and all(map(_lacks_ratings, rows)):
        raise BadInput(f"{path.name} has no column of ratings; call that column 'rating' and try again.")
    _keep_latest(path.name, read, export)
    export.entries += [
        Mention(item, float(plays_to_stars(np.array(count, float)))) for item, count in (+counts).items()
    ]
    return export


def is_episode(row: Row) -> bool:
    return row.format is not None and row.fields.get("kind", row.format.kind) == EPISODE


def item_of(format: Format, fields: Fields) -> Item:
    if format is own_format.OWN_FORMAT:
        return own_format.read_item(fields)
    return item_from(fields, format.kind, movielens=format is MOVIELENS)


def _lacks_ratings(row: Row) -> bool:
    return not row.format or (row.format.service == PLAIN and not row.fields.keys() & {"rating", "plays"})


def _of_one_person(name: str, rows: list[Row], profile: str | None) -> list[Row]:
    people = list(dict.fromkeys(person for row in rows if (person := row.fields.get("member"))))
    if profile is None and len(people) < 2:
        return rows
    alike = [person for person in people if person.casefold() == (profile or "").strip().casefold()]
    if profile in people or len(alike) == 1:
        chosen = profile if profile in people else alike[0]
        return [row for row in rows if not row.format or row.fields.get("member") == chosen]
    if not people:
        raise BadInput(t"{name} does not name its profiles; import it without {Parameter('profile')}.")
    names = ", ".join(f'"{person}"' for person in people[:_PROFILES_SHOWN])
    more = ", …" if len(people) > _PROFILES_SHOWN else ""
    cause = (
        f"holds the ratings of {len(people):,} people" if profile is None else f"has no profile '{profile}'"
    )
    raise BadInput(t"{name} {cause}; choose yours with {Parameter('profile')}: {names}{more}.")


def _refuse_wrong_scale(name: str, rows: list[Row], scale: Scale) -> None:
    """Keeping only the low ratings of a table on a longer scale would turn its taste upside down."""
    plain = [row for row in rows if row.format and row.format.scale is None and not row.format.plays]
    values = [value for row in plain if not math.isnan(value := parse_number(row.fields.get("rating", "")))]
    above = [value for value in values if value > scale.high]
    if len(above) > max(1, len(values) / 2) or len(above) > max(3, len(values) / 5):
        raise BadInput(
            t"{len(above):,} ratings in {name} are above the scale {scale}, up to {max(above):g}; give the "
            t"file's scale with {Parameter('scale')}, as LOW:HIGH."
        )


def _plays(fields: Fields) -> int:
    cell = fields.get("plays", fields.get("rating", "1"))
    count = parse_count(cell or "0")
    if not 0 <= count < 1e12:
        raise BadInput(f"'{cell[:40]}' is not a number of plays.")
    return round(count)


def _entry(format: Format, fields: Fields, where: str, scale: Scale) -> Mention:
    entry = Mention(item_of(format, fields), where=where)
    cell = fields.get("rating", "")
    scale = format.scale or scale
    value = parse_rating(cell, scale.high)
    if not (is_blank(cell) or (value == 0 and format.zero_is_unrated)):
        if math.isnan(value):
            raise BadInput(f"The rating '{cell[:40]}' is not a number.")
        entry.stars = scale.to_stars(value)
    if format is own_format.OWN_FORMAT:
        entry.seen, entry.hidden = own_format.is_set(fields["seen"]), own_format.is_set(fields["hidden"])
    elif entry.stars is None:
        entry.seen = not (format.unseen and re.search(format.unseen, fields.get("status", ""), re.I))
    return entry


def _keep_latest(name: str, read: list[tuple[Row, Mention]], export: Export) -> None:
    """One entry for each work. A blank rating never replaces a score."""
    dates = {row.fields.get("time", "") for row, _ in read}
    readings = [{date: parse_time(date, order) for date in dates} for order in date_orders(dates)]
    works: dict[int, list[tuple[Row, Mention]]] = {}
    for pair, first in zip(read, group([entry.item for _, entry in read]), strict=True):
        works.setdefault(first, []).append(pair)
    for pairs in works.values():
        rated = [(row, entry) for row, entry in pairs if entry.stars is not None]
        choices = [_latest(rated or pairs, times) for times in readings]
        row, kept = choices[0]
        if kept.stars != choices[-1][1].stars:
            raise BadInput(
                f"{name}, {kept.where}: {kept.item.label} is rated twice, and {row.fields['time']} could "
                "be day or month first; write the dates as YYYY-MM-DD."
            )
        time = min(times[row.fields.get("time", "")] for times in readings)
        kept.time = None if math.isnan(time) else time
        for other, entry in pairs:
            kept.item = combine(kept.item, entry.item)
            # The other files of an archive list the same films again, as a matter of course.
            if other.rank == row.rank and entry.stars is None:
                export.unrated.append(Note(entry.where, entry.item.label))
            elif other.rank == row.rank and entry is not kept:
                export.repeats.append(Note(entry.where, entry.item.label))
        kept.seen = kept.seen or (not rated and any(entry.seen for _, entry in pairs))
        if rated or kept.seen or kept.hidden:
            export.entries.append(kept)


def _latest(pairs: list[tuple[Row, Mention]], times: dict[str, float]) -> tuple[Row, Mention]:
    def recency(pair: tuple[Row, Mention]) -> tuple[int, float]:
        time = times[pair[0].fields.get("time", "")]
        return -pair[0].rank, -math.inf if math.isnan(time) else time

    return max(reversed(pairs), key=recency)
