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
from likemind.catalogue.formats.columns import EPISODE, item_from
from likemind.catalogue.formats.episodes import binged_shows
from likemind.catalogue.formats.files import as_path
from likemind.catalogue.formats.recognition import PLAIN, Row, rows_in
from likemind.catalogue.formats.services import NETFLIX, NOISE, WATCHED_OR_WANTED, Fields, Format
from likemind.catalogue.item import Item
from likemind.catalogue.matching import combine, group
from likemind.catalogue.scale import DEFAULT_SCALE, TOP_STARS, Scale, plays_to_stars
from likemind.catalogue.titles import words
from likemind.errors import BadInput, Parameter

_PROFILES_SHOWN = 8
_SHARE_OF_SLIPS = 0.05
_RATINGS_THAT_SHOW_A_SCALE = 5


@dataclass
class Export:
    service: str
    entries: list[Mention] = field(default_factory=list)  # one for each work that the member has marked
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
    *,
    watchlist: bool = False,
    scale_is_assumed: bool = False,
) -> Export:
    """`profile` picks one person from a file that holds several.

    `scale` is that of a plain table; if nobody gave it for this file, a table that looks shorter is refused.
    With `watchlist`, rows that are neither rated nor said to be seen are wanted.
    """
    path = as_path(source)
    rows = _of_one_person(path.name, list(rows_in(path, watchlist)), profile)
    export = Export(next((row.format.service for row in rows if row.format), "no rows"))
    _refuse_wrong_scale(path.name, rows, scale, scale_is_assumed, plays)
    _tell_shows_from_films([row.fields for row in rows if row.format and row.format.service == NETFLIX])
    read: list[tuple[Row, Mention]] = []
    counts: Counter[Item] = Counter()
    artists: dict[tuple[str, ...], Item] = {}
    for row in rows:
        try:
            if row.format is None:
                raise BadInput(row.fault)
            if row.format.plays and not plays:
                export.plays += 1
            elif (kind := row.kind) == NOISE:
                continue
            elif kind == EPISODE:
                # In a history of its own, an episode is one more row without a rating.
                notes = export.episodes if row.rank or row.fields.get("rating") else export.unrated
                notes.append(Note(row.where, row.fields.get("title") or "An episode or a season"))
            elif _counts_plays(row.format, plays):
                item = item_of(row.format, row.fields)
                if row.format.service != PLAIN:
                    # Scrobblers spell one artist in several ways.
                    item = artists.setdefault(tuple(words(item.title)), item)
                counts[item] += _plays(row.fields)
            else:
                read.append((row, _entry(row, row.format, scale)))
        except BadInput as error:
            export.rejected.append(Note(row.where, str(error)))
    if export.rejected and len(export.rejected) == len(rows):
        raise BadInput(f"No row of {path.name} could be read; {export.rejected[0]}")
    _keep_latest(path.name, read, export)
    if read and not export.entries:
        _refuse_bare_list(path.name, read[0][0])
    export.entries += [
        Mention(item, float(plays_to_stars(np.array(count, float)))) for item, count in (+counts).items()
    ]
    return export


def item_of(format: Format, fields: Fields) -> Item:
    if format is own_format.OWN_FORMAT:
        return own_format.read_item(fields)
    return item_from(fields, format.kind, movielens="movielens" in fields)


def _counts_plays(format: Format, plays: bool) -> bool:
    return format.plays or (plays and format.service == PLAIN)


def _tell_shows_from_films(rows: list[Fields]) -> None:
    """Netflix's ratings and lists do not say that a title is a series, but its viewing history does."""
    viewed = [fields for fields in rows if "duration" in fields and "kind" not in fields]
    binged = binged_shows((fields["title"], fields["time"].partition(" ")[0]) for fields in viewed)
    for fields in viewed:
        if (show := fields["title"].partition(": ")[0]) in binged and show != fields["title"]:
            fields["kind"], fields["show"] = EPISODE, show
    shows = {fields.get("show") for fields in rows}
    shows -= {fields["title"] for fields in viewed}
    for fields in rows:
        if "kind" not in fields and fields["title"] in shows:
            fields["kind"] = "series"


def _refuse_bare_list(name: str, row: Row) -> None:
    """For a file that names items, and says nothing of them."""
    if row.format is WATCHED_OR_WANTED:
        raise BadInput(
            t"{name} may be Letterboxd's list of films watched or its watchlist, which look alike; name it "
            t"watched.csv, or import it with {Parameter('watchlist')}."
        )
    if row.format and row.format.service == PLAIN and "rating" not in row.fields:
        raise BadInput(
            t"{name} has no column of ratings; call that column 'rating', or import it with "
            t"{Parameter('watchlist')} if it is your watchlist, or with {Parameter('plays')} if each row "
            t"is a play."
        )
    if row.format and row.format.service != PLAIN and not (row.format.seen or row.format.wanted):
        raise BadInput(
            t"{name} holds no ratings; if it is your watchlist, import it with {Parameter('watchlist')}."
        )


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


def _refuse_wrong_scale(name: str, rows: list[Row], scale: Scale, is_assumed: bool, plays: bool) -> None:
    """Keeping only the low ratings of a table on a longer scale would turn its taste upside down."""
    format = next((row.format for row in rows if row.format), None)
    if format is None or _counts_plays(format, plays):
        return
    cells = Counter(row.fields.get("rating", "") for row in rows)
    numbers = np.repeat([parse_number(cell) for cell in cells], list(cells.values()))
    values, top = numbers[~np.isnan(numbers)], (format.scale or scale).high
    above = values[values > top]
    # One stray number is a slip, and so is 45 for 4.5. Two such as 8 and 9 are another scale.
    if (
        len(above) > max(1, len(values) / 2)
        or len(above) > max(3, len(values) / 5)
        or np.count_nonzero(above <= 2 * top) > max(1, _SHARE_OF_SLIPS * len(values))
    ):
        cure = t"give the file's scale with {Parameter('scale')}, as LOW:HIGH"
        if format.scale:
            cure = t"copy the titles and ratings to columns called 'title' and 'rating', and {cure}"
        raise BadInput(
            t"{len(above):,} ratings in {name} are above the scale {format.scale or scale}, up to "
            t"{above.max():g}; correct them, or {cure}."
        )
    if is_assumed and not format.scale and len(values) >= _RATINGS_THAT_SHOW_A_SCALE:
        is_shorter = values.max() <= TOP_STARS < top or values.max() <= top / 10
        is_thumbs = values.max() == 1 < top and values.min() < scale.low
        if is_shorter or is_thumbs:
            raise BadInput(
                t"No rating in {name} is above {values.max():g}, although the scale is {scale}; give the "
                t"file's scale with {Parameter('scale')}, as LOW:HIGH."
            )


def _plays(fields: Fields) -> int:
    cell = fields.get("plays", fields.get("rating", "1"))
    count = parse_count(cell or "0")
    if not 0 <= count < 1e12:
        raise BadInput(f"'{cell[:40]}' is not a number of plays.")
    return round(count)


def _entry(row: Row, format: Format, scale: Scale) -> Mention:
    fields = row.fields
    entry = Mention(item_of(format, fields), where=row.where)
    cell = fields.get("rating", "")
    scale = format.scale or scale
    value = parse_rating(cell, scale.high)
    if not (is_blank(cell) or (value == 0 and format.zero_is_unrated)):
        if math.isnan(value):
            raise BadInput(f"The rating '{cell[:40]}' is not a number.")
        entry.stars = scale.to_stars(value)
    if format is own_format.OWN_FORMAT:
        flags = (own_format.is_set(fields[role]) for role in ("seen", "hidden", "watchlist"))
        entry.seen, entry.hidden, entry.wanted = flags
    elif _has_status(row, format.wanted):
        entry.wanted = True
    elif entry.stars is None:
        is_seen = _has_status(row, format.seen) or (format is WATCHED_OR_WANTED and row.on_watchlist is False)
        # What the row itself says outweighs what its file is called.
        says_seen = bool(fields.get("finished") or (is_seen and fields.get("status")))
        entry.wanted = bool(row.on_watchlist) and not says_seen
        entry.seen = says_seen or (is_seen and not entry.wanted)
    return entry


def _has_status(row: Row, pattern: str) -> bool:
    return bool(pattern and re.search(pattern, row.fields.get("status", ""), re.I))


def _keep_latest(name: str, read: list[tuple[Row, Mention]], export: Export) -> None:
    """One entry for each work. A blank rating never replaces a score."""
    dates = {row.fields.get("time", "") for row, _ in read}
    readings = [{date: parse_time(date, order) for date in dates} for order in date_orders(dates)]
    works: dict[int, list[tuple[Row, Mention]]] = {}
    for pair, first in zip(read, group([entry.item for _, entry in read]), strict=True):
        works.setdefault(first, []).append(pair)
    for pairs in works.values():
        rated = [(row, entry) for row, entry in pairs if entry.stars is not None]
        wanted = [pair for pair in pairs if pair[1].wanted]
        choices = [_latest(rated or wanted or pairs, times) for times in readings]
        row, kept = choices[0]
        if kept.stars != choices[-1][1].stars:
            raise BadInput(
                f"{name}, {kept.where}: {kept.item.label} is rated twice, and {row.fields['time']} could "
                "be day or month first; write the dates as YYYY-MM-DD."
            )
        time = min(times[row.fields.get("time", "")] for times in readings)
        kept.time = None if math.isnan(time) else time
        rank = (rated or pairs)[0][0].rank  # files are read in the order of their ranks
        for other, entry in pairs:
            kept.item = combine(kept.item, entry.item)
            # The other files of an archive list the same films again, as a matter of course.
            if other.rank != rank:
                continue
            if entry.stars is not None and entry is not kept:
                export.repeats.append(Note(entry.where, entry.item.label))
            # A file that is nothing but a watchlist lacks no ratings.
            elif entry.stars is None and (other.fields.get("status") or not entry.wanted):
                export.unrated.append(Note(entry.where, entry.item.label))
        kept.wanted = bool(wanted)
        kept.seen = kept.seen or (not rated and any(entry.seen for _, entry in pairs))
        if rated or kept.seen or kept.hidden or kept.wanted:
            export.entries.append(kept)


def _latest(pairs: list[tuple[Row, Mention]], times: dict[str, float]) -> tuple[Row, Mention]:
    def recency(pair: tuple[Row, Mention]) -> tuple[int, float]:
        time = times[pair[0].fields.get("time", "")]
        return -pair[0].rank, -math.inf if math.isnan(time) else time

    return pairs[0] if len(pairs) == 1 else max(reversed(pairs), key=recency)
