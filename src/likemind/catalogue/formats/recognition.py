"""Which files of an export to read, and which format each of their records has."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from likemind.catalogue.formats import records
from likemind.catalogue.formats.cells import parse_number
from likemind.catalogue.formats.columns import KNOWN_NAMES, ROLES, find_roles
from likemind.catalogue.formats.files import File, files_in, is_bundle, refuse_rows, refuse_size
from likemind.catalogue.formats.own_format import OWN_FORMAT
from likemind.catalogue.formats.services import (
    ARCHIVE_FILES,
    ARCHIVE_FOLDERS_TO_IGNORE,
    FORMATS,
    SERVICE_COLUMNS,
    SERVICES,
    Fields,
    Format,
)
from likemind.catalogue.formats.tables import Table, read_table
from likemind.errors import BadInput
from likemind.limits import MAX_EXPORT_BYTES

PLAIN = "plain table"
HEADER_NAMES = KNOWN_NAMES | SERVICE_COLUMNS

_NAMING_ROLES = frozenset({"id", "item", "title", "imdb", "tmdb", "isbn"})
_SCROBBLE_TIME = re.compile(r"\d\d? \w{3} \d{4},? \d\d:\d\d")
_ROWS_TO_JUDGE_BY = 20


class Row(NamedTuple):
    where: str
    rank: int  # of its file: where two files rate one item, the lower wins
    format: Format | None  # None for a row that cannot be read, whose `fault` says why
    fields: Fields
    fault: str = ""


def rows_in(path: Path) -> Iterator[Row]:
    bundled = is_bundle(path)
    files = _worth_reading(path) if bundled else [(0, files_in(path)[0])]
    size = count = 0
    for rank, file in files:
        text = file.text(MAX_EXPORT_BYTES)
        refuse_size(path.name, size := size + len(text), MAX_EXPORT_BYTES)
        if len(files) > 1 and not text.strip():
            continue
        for row in rows_of(file.name, text, rank, f"{file.name}, " if bundled else ""):
            refuse_rows(path.name, count := count + 1)
            yield row


def rows_of(name: str, text: str, rank: int = 0, prefix: str = "") -> Iterator[Row]:
    if records.is_table(text):
        refuse_rows(name, text.count("\n"))
        table = read_table(name, text, HEADER_NAMES)
        columns = _columns(table)
        if not format_of(tuple(columns)):
            first = table.header or next(table.rows(), (0, []))[1]
            raise _unknown(name, f"it starts with '{', '.join(first)[:120]}'")
        found = records.from_table(table, _numbers_as_ids(table, columns))
    else:
        found = records.from_document(name, text)
    # Letterboxd's list of films to watch has the same columns as its list of films watched.
    is_wish_list = "watchlist" in name.lower()
    recognised, strange = False, None
    for line, cells, fault in found:
        format = None if fault else format_of(tuple(cells))
        if format is None:
            strange = strange or list(cells)
            yield Row(f"{prefix}line {line}", rank, None, {}, fault or "It does not describe a rated item.")
            continue
        recognised = True
        fields = {
            role: next(filter(None, map(cells.get, names.split())), "")
            for role, names in format.fields.items()
        }
        if format.adjust:
            format.adjust(fields)
        yield Row(
            f"{prefix}line {line}", rank, replace(format, unseen="^") if is_wish_list else format, fields
        )
    if strange and not recognised:
        raise _unknown(name, f"it has the fields {', '.join(strange)[:120]}")


@lru_cache(maxsize=256)
def format_of(columns: tuple[str, ...]) -> Format | None:
    for format in (OWN_FORMAT, *FORMATS):
        if set(format.marks.split()).issubset(columns):
            return format
    roles = find_roles(columns)
    if roles.keys().isdisjoint(_NAMING_ROLES):
        if "creator" not in roles:
            return None
        roles["title"] = roles.pop("creator")
    fields = {role: columns[column] for role, column in roles.items()}
    plays = "plays" in roles and "rating" not in roles
    return Format(PLAIN, "", fields, None, unseen="^", zero_is_unrated=False, plays=plays)


def _columns(table: Table) -> Sequence[str]:
    """The header's names or, without one, the names that the cells suggest."""
    if table.header:
        names = table.columns
        has_one_role = len(names) == 2 and list(find_roles(names).values()) == [0]
        return [names[0], ROLES["rating"][0]] if has_one_role and names[1] not in HEADER_NAMES else names
    rows = [cells for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)]

    def is_mostly(column: int, pattern: str | re.Pattern[str]) -> bool:
        return sum(bool(re.fullmatch(pattern, cells[column])) for cells in rows) > len(rows) / 2

    if table.width == 4 and is_mostly(3, _SCROBBLE_TIME):
        return ["artist", "album", "track", "uts"]
    if table.width == 2 and is_mostly(1, r"[12]\d{3}"):
        return ["title", "year"]
    if table.width in (2, 3) and sum(
        not math.isnan(parse_number(c[table.width - 1])) for c in rows
    ) * 2 >= len(rows):
        if table.width == 2:
            return ["item", "rating"]
        if is_mostly(1, r"[12]\d{3}") and not is_mostly(0, r"\d+"):
            return ["title", "year", "rating"]
    return []


def _numbers_as_ids(table: Table, columns: Sequence[str]) -> Sequence[str]:
    """Among numbers `300` is an id. Among titles it may be either."""
    roles = find_roles(columns)
    if "item" not in roles or "id" in roles or "year" in roles:
        return columns
    cells = [cells[roles["item"]] for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)]
    if sum(cell.removesuffix(".0").isdigit() for cell in cells) < max(2, 0.8 * len(cells)):
        return columns
    return ["id" if column == roles["item"] else name for column, name in enumerate(columns)]


def _worth_reading(path: Path) -> list[tuple[int, File]]:
    files = [
        file
        for file in files_in(path)
        if ARCHIVE_FOLDERS_TO_IGNORE.isdisjoint(folder.lower() for folder in file.path.parts[:-1])
    ]
    ranked = [
        (rank, file)
        for rank, pattern in enumerate(ARCHIVE_FILES)
        for file in files
        if re.fullmatch(pattern, file.name.lower())
    ]
    if not ranked and len(files) != 1:
        raise _unknown(path.name, f"it holds {', '.join(file.name for file in files)[:120] or 'no files'}")
    refuse_size(path.name, sum(file.size for _, file in ranked), MAX_EXPORT_BYTES)
    return ranked or [(0, files[0])]


def _unknown(name: str, seen: str) -> BadInput:
    return BadInput(
        f"{name} is in no known format: {seen}; give a table with the columns item and rating, or an export "
        f"from {', '.join(SERVICES)} or Likemind."
    )
