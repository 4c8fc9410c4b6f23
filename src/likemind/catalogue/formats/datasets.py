"""Many members' ratings: a starter, or the input of the lab."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from likemind.catalogue.formats import downloads, ratings_table
from likemind.catalogue.formats.cells import is_blank, is_rounded, parse_count, parse_number
from likemind.catalogue.formats.columns import DESCRIBING_FILES, LINKS_FILE, describe, item_from
from likemind.catalogue.formats.files import File, as_path, files_beside, files_in, is_bundle
from likemind.catalogue.formats.ratings_table import Coded, Columns, RatingsTable
from likemind.catalogue.formats.votes import worth, worthiest
from likemind.catalogue.item import Item, make_item, outside_id, split_year
from likemind.catalogue.scale import DEFAULT_SCALE, Scale, plays_to_stars
from likemind.errors import BadInput, Parameter
from likemind.limits import MAX_DATASET_BYTES
from likemind.maths.profiles import Floats, Ints, Profiles

RATINGS_FILES = ("ratings.csv", "ratings.dat", "u.data", "user_artists.dat", "ratings.tsv", "rating.csv")
LINES_SHOWN = 10
# So few ratings above 5 are likelier to be slips than to show a scale to 10.
_SHARE_OF_SLIPS = 0.02
_RATINGS_THAT_SHOW_A_SCALE = 200
# A mark for "not rated" is frequent, and far more so than the lowest real ratings.
_SHARE_OF_PLACEHOLDERS = 0.1
_PLACEHOLDERS_TO_LOWEST = 3
_TABLES = (".csv", ".tsv", ".dat", ".inter")

# A path, a data set's name, or a pandas or Polars data frame.
Source = str | os.PathLike[str] | Any


class Skipped(msgspec.Struct, frozen=True):
    """How many rows were left out for one reason, and the first few of their lines."""

    count: int = 0
    lines: tuple[int, ...] = ()

    @classmethod
    def of(cls, lines: Ints) -> Skipped:
        return cls(len(lines), tuple(np.sort(lines)[:LINES_SHOWN].tolist()))

    def __str__(self) -> str:
        more = ", …" if self.count > len(self.lines) else ""
        return f"{self.count:,} (line{'s' * (self.count > 1)} {', '.join(map(str, self.lines))}{more})"


@dataclass(frozen=True, eq=False)
class Dataset:
    members: list[str]
    items: list[Item]
    profiles: Profiles
    times: Floats | None  # of each rating in `profiles`; None where the file has none, or all are equal
    scale: Scale
    plays: bool = False
    duplicates: Skipped = Skipped()  # noqa: RUF009 (frozen)
    blanks: Skipped = Skipped()  # noqa: RUF009
    without_id: Skipped = Skipped()  # noqa: RUF009
    unreadable: Skipped = Skipped()  # noqa: RUF009

    placeholder: float | None = None  # the number that stands for no rating, counted among the blanks
    unclear_date: str = ""  # why `times` is None although the file has dates

    def notes(self) -> list[str]:
        """A line for each kind of row that was left out."""
        blanks = "Blank ratings"
        if self.placeholder is not None:
            blanks = f"Not rated, being blank or {self.placeholder:g} (a scale that includes it keeps it)"
        reasons = {
            "Repeated rows, added up"
            if self.plays
            else "Duplicates, of which the latest counts": self.duplicates,
            blanks: self.blanks,
            "Rows without an id": self.without_id,
            "Ratings that are not numbers": self.unreadable,
        }
        notes = [f"{reason}: {skipped}." for reason, skipped in reasons.items() if skipped.count]
        if self.unclear_date:
            notes.append(
                f"Dates are ignored: {self.unclear_date} could be day or month first; use YYYY-MM-DD."
            )
        return notes


def read_dataset(
    source: Source, columns: Columns | None = None, scale: Scale | None = None, plays: bool = False
) -> Dataset:
    """Members and items are those with a rating, in the order of their ids."""
    table, beside = _read(source, columns, plays)
    return _build(table, beside, scale, _placeholder(table, scale), [], [])


def read_test(source: Source, training: Dataset, columns: Columns | None = None) -> Dataset:
    """Ratings on `training`'s scale and in its numbering. New members and items follow its own."""
    table, beside = _read(source, columns, training.plays)
    # The lowest rating of all may happen to be a test rating.
    scale = Scale(min(training.scale.low, 0), training.scale.high)
    dataset = _build(table, beside, scale, training.placeholder, training.members, training.items)
    return replace(dataset, scale=training.scale)


def best_known(dataset: Dataset, most: int, this_year: int) -> Dataset:
    """With only the `most` items that are most rated for their age."""
    profiles = dataset.profiles
    if len(dataset.items) <= most:
        return dataset
    counts = np.bincount(profiles.items, minlength=len(dataset.items)).tolist()
    kept = worthiest(worth(counts, [item.year for item in dataset.items], this_year), most)
    places = np.full(len(counts), -1, np.int32)
    places[kept] = np.arange(most)
    is_kept = places[profiles.items] >= 0
    left = profiles.where(is_kept)
    return replace(
        dataset,
        items=[dataset.items[place] for place in kept],
        profiles=Profiles(left.starts, places[left.items], left.stars, most),
        times=None if dataset.times is None else dataset.times[is_kept],
    )


def locate(source: str | os.PathLike[str]) -> Path:
    path = as_path(source)
    return downloads.download(str(source)) if str(source) in downloads.NAMED and not path.exists() else path


def _read(source: Source, columns: Columns | None, plays: bool) -> tuple[RatingsTable, list[File]]:
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "columns"):
            raise BadInput(
                f"Ratings cannot be read from a {type(source).__name__}; give a path or a data frame."
            )
        return ratings_table.from_frame(source, columns, plays), []
    path = locate(source)
    if not path.exists():
        names = ", ".join(downloads.NAMED)
        raise BadInput(f"There is no file at {path}; give a ratings file, a folder, a zip or one of {names}.")
    files = files_in(path)
    file = _ratings_file(path, files)
    companions = (*DESCRIBING_FILES, LINKS_FILE, f"{path.stem}.item")
    beside = files if is_bundle(path) else files_beside(path, companions)
    return ratings_table.from_text(file.name, file.text(MAX_DATASET_BYTES), columns, plays), beside


def _ratings_file(path: Path, files: list[File]) -> File:
    named = [file for file in files if file.name.lower().removesuffix(".gz") in RATINGS_FILES]
    others = [file for file in files if file.name.lower() not in (*DESCRIBING_FILES, LINKS_FILE)]
    tables = [file for file in others if file.path.suffix.lower() in _TABLES]
    hinted = [file for file in others if "rating" in file.name.lower()]
    for found in named[:1], tables, hinted, files:
        if len(found) == 1:
            return found[0]
    raise BadInput(f"{path} holds none of {', '.join(RATINGS_FILES)}; give the ratings file itself.")


def _placeholder(table: RatingsTable, given: Scale | None) -> float | None:
    """The 0 or -1 with which a table marks an item as only read or watched."""
    if table.holds_plays:
        return None
    values = np.array([parse_number(cell) for cell in table.ratings.cells])
    lows = np.unique(values[values <= 0])
    if len(lows) != 1 or lows[0] not in (0, -1) or not (values > 2).any() or (given and given.low <= lows[0]):
        return None
    counts = np.bincount(table.ratings.codes, minlength=len(values))
    marked, lowest = int(counts[values <= 0].sum()), int(counts[(values > 0) & (values <= 1)].sum())
    least = _SHARE_OF_PLACEHOLDERS * max(len(table.lines), _RATINGS_THAT_SHOW_A_SCALE)
    return float(lows[0]) if marked > max(least, _PLACEHOLDERS_TO_LOWEST * lowest) else None


def _build(
    table: RatingsTable,
    beside: list[File],
    scale: Scale | None,
    placeholder: float | None,
    members: list[str],
    items: list[Item],
) -> Dataset:
    parse = parse_count if table.holds_plays else parse_number
    values = np.array([parse(cell) for cell in table.ratings.cells])
    is_empty = np.array([is_blank(cell) for cell in table.ratings.cells]) | (
        values <= 0 if table.holds_plays else values == placeholder
    )
    has_ids = _is_filled(table.members) & _is_filled(table.items)
    blank = is_empty[table.ratings.codes]
    unreadable = np.isnan(values)[table.ratings.codes] & ~blank
    kept = has_ids & ~blank & ~unreadable
    if not kept.any():
        raise BadInput(
            t"{table.name} holds no ratings; check the file, or name its columns with {Parameter('columns')}."
        )
    nameless = ~has_ids & (_is_filled(table.members) | _is_filled(table.items) | ~blank)

    for column in (table.members, table.items):
        _refuse_rounded_ids(table, column)
    members, owners = _number(table.members, kept, members)
    ids, positions = _number(table.items, kept, [item.id for item in items])
    rows, is_last = _in_order(table, kept, owners.astype(np.int64) * len(ids) + positions)
    latest = rows[is_last]
    if table.holds_plays:
        firsts = np.flatnonzero(np.concatenate([[True], is_last[:-1]]))
        stars = plays_to_stars(np.add.reduceat(values[table.ratings.codes[rows]], firsts))
        scale = DEFAULT_SCALE
    else:
        scale = _checked_scale(table, values, kept, scale)
        stars = scale.stretch(values)[table.ratings.codes[latest]]
    starts = np.concatenate([[0], np.cumsum(np.bincount(owners[latest], minlength=len(members)))])
    times = None if table.times is None else table.times[latest]
    described = describe(beside, ids)
    return Dataset(
        members,
        items + [described.get(id) or _item(table, id) for id in ids[len(items) :]],
        Profiles(starts, positions[latest], stars, len(ids)),
        times if times is not None and times.min() < times.max() else None,
        scale,
        table.holds_plays,
        Skipped.of(table.lines[rows[~is_last]]),
        Skipped.of(table.lines[has_ids & blank]),
        Skipped.of(table.lines[nameless]),
        Skipped.of(table.lines[has_ids & unreadable]),
        placeholder,
        table.unclear_date,
    )


def _refuse_rounded_ids(table: RatingsTable, column: Coded) -> None:
    for code, cell in enumerate(column.cells):
        if is_rounded(cell):
            raise BadInput(
                f"{table.name}, line {table.lines[(column.codes == code).argmax()]}: a spreadsheet has "
                f"rounded the id {cell}; format that column as text and save the file again."
            )


def _is_filled(column: Coded) -> np.typing.NDArray[np.bool_]:
    return np.array([cell not in ("", "-") for cell in column.cells])[column.codes]


def _number(column: Coded, kept: np.typing.NDArray[np.bool_], known: Sequence[str]) -> tuple[list[str], Ints]:
    """The ids in order, and each row's place among them."""
    is_used = np.zeros(len(column.cells), bool)
    is_used[column.codes[kept]] = True
    fresh = {column.cells[code] for code in np.flatnonzero(is_used).tolist()}.difference(known)
    ids = [*known, *sorted(fresh, key=lambda id: (len(id) if id.isdigit() else float("inf"), id))]
    places = {id: place for place, id in enumerate(ids)}
    return ids, np.array([places.get(cell, 0) for cell in column.cells], np.int32)[column.codes]


def _in_order(
    table: RatingsTable, kept: np.typing.NDArray[np.bool_], pairs: Ints
) -> tuple[Ints, np.typing.NDArray[np.bool_]]:
    """The kept rows by member, item and time, and which of them is the last for its member and item."""
    pairs[~kept] = -1
    rows = np.argsort(pairs, kind="stable").astype(np.int32)[np.count_nonzero(~kept) :]
    pairs = pairs[rows]
    is_last = np.append(pairs[1:] != pairs[:-1], True)
    repeated = np.flatnonzero(~is_last | ~np.roll(is_last, 1))
    if table.times is not None:
        rows[repeated] = rows[repeated][np.lexsort((table.times[rows[repeated]], pairs[repeated]))]
    elif table.unclear_date and len(repeated):
        raise BadInput(
            f"{table.name} rates an item twice (line {table.lines[rows[repeated[0]]]}), and dates such as "
            f"{table.unclear_date} could be day or month first; write them as YYYY-MM-DD."
        )
    return rows, is_last


def _checked_scale(
    table: RatingsTable, values: Floats, kept: np.typing.NDArray[np.bool_], given: Scale | None
) -> Scale:
    counts = np.bincount(table.ratings.codes[kept], minlength=len(values))
    scale = given or _usual_scale(values[counts > 0], counts[counts > 0])
    is_off = ((values < scale.low) | (values > scale.high))[table.ratings.codes] & kept
    if is_off.any():
        row = int(is_off.argmax())
        raise BadInput(
            t"{table.name}, line {table.lines[row]}: the rating {values[table.ratings.codes[row]]:g} is "
            t"off the scale {scale}; correct it, give {Parameter('scale')} as LOW:HIGH, or use "
            t"{Parameter('plays')} for counts."
        )
    return scale


def _usual_scale(values: Floats, counts: Ints) -> Scale:
    def is_common(chosen: np.typing.NDArray[np.bool_]) -> bool:
        return bool(counts[chosen].sum() > _SHARE_OF_SLIPS * counts.sum())

    high = 10 if is_common(values > 5) else 5 if values.max() > 1 else 1
    # A lone negative value among ratings, such as -1, stands for none.
    if (high == 1 and values.min() < 0) or len(values[values < 0]) > 1:
        high = min(high, math.ceil(np.abs(values).max()))
        return Scale(-high, high)
    # Among many ratings the top mark is used: FilmTrust's is 4, and some surveys' 7.
    is_short = values.max() <= 7 if high == 10 else high == 5 and values.max() <= 4 and len(values) > 2
    if is_short and counts.sum() >= _RATINGS_THAT_SHOW_A_SCALE:
        high = math.ceil(values.max())
    return Scale(0 if values.min() < 0.5 or high == 1 else 1 if (values % 1 == 0).all() else 0.5, high)


def _item(table: RatingsTable, id: str) -> Item:
    if id in table.descriptions:
        return item_from(table.descriptions[id] | {"id": id})
    title, year = split_year(id)
    return make_item(id, title if table.holds_titles or year else "", year, ids=[outside_id(id)])
