"""Which files of an export to read, and which format each of their records has."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from string.templatelib import Template
from typing import NamedTuple

from likemind.catalogue.formats import records
from likemind.catalogue.formats.cells import parse_number
from likemind.catalogue.formats.columns import KNOWN_NAMES, ROLES, find_roles, kind_of
from likemind.catalogue.formats.files import File, files_in, is_bundle, refuse_rows, refuse_size
from likemind.catalogue.formats.own_format import OWN_FORMAT
from likemind.catalogue.formats.plain_lists import has_real_header, listed_in
from likemind.catalogue.formats.services import (
    ARCHIVE_FILES,
    ARCHIVE_PATHS_TO_IGNORE,
    FORMATS,
    SERVICE_COLUMNS,
    SERVICES,
    SPOTIFY_FILES,
    Fields,
    Format,
)
from likemind.catalogue.formats.tables import Table, read_table
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput, Parameter
from likemind.limits import MAX_EXPORT_BYTES, MAX_HISTORY_BYTES

PLAIN = "plain table"
HEADER_NAMES = KNOWN_NAMES | SERVICE_COLUMNS

_NAMING_ROLES = frozenset({"id", "item", "title", "imdb", "tmdb", "isbn"})
_SCROBBLE_TIME = re.compile(r"\d\d? \w{3} \d{4},? \d\d:\d\d")
_ROWS_TO_JUDGE_BY = 20
# `Score (1-10)`, `Rating out of 100`, `Stars /5`.
_STATES_SCALE = re.compile(r"(my|your)?(rating|score|stars|note)(outof|[01](to)?|05)?(?P<top>5|10|100)")
_WATCHLIST_NAME = re.compile(r"(watch|wish).?list|(?<![a-z])(to.?(read|watch|see|play)|tbr)(?![a-z])", re.I)
_WATCHLIST_HEADING = re.compile(rf"(my |films |movies |books )?({_WATCHLIST_NAME.pattern}):?", re.I)
_WATCHED_NAME = re.compile(r"(?<!un)watched|(?<![a-z])seen", re.I)
_NAME_COLUMNS = "give a table whose first line calls one column 'title' and another 'rating'"


class Row(NamedTuple):
    where: str
    rank: int  # of its file: where two files rate one item, the lower wins
    format: Format | None  # None for a row that cannot be read, whose `fault` says why
    fields: Fields
    fault: str = ""
    on_watchlist: bool | None = None  # as the caller or the file's name says; None if neither does

    @property
    def kind(self) -> str:
        return kind_of(self.fields, self.format.kind) if self.format else ""


def rows_in(path: Path, watchlist: bool = False) -> Iterator[Row]:
    """In an archive of several files, their names alone say which is the watchlist."""
    bundled = is_bundle(path)
    files = _worth_reading(path) if bundled else [(0, files_in(path)[0])]
    size = count = 0
    for rank, file in files:
        text = file.text(MAX_EXPORT_BYTES)
        refuse_size(path.name, size := size + len(text), _size_limit(files))
        if len(files) > 1 and not text.strip():
            continue
        prefix = f"{file.name}, " if bundled else ""
        try:
            for row in rows_of(file.name, text, rank, prefix, watchlist and len(files) == 1):
                refuse_rows(path.name, count := count + 1)
                yield row
        except _Unknown as error:
            # The ratings matter more than a companion file in a new layout.
            if rank == files[0][0]:
                raise
            yield Row(file.name, rank, None, {}, str(error))


def rows_of(name: str, text: str, rank: int = 0, prefix: str = "", watchlist: bool = False) -> Iterator[Row]:
    is_wanted = watchlist or _WATCHLIST_NAME.search(name) is not None
    on_watchlist = True if is_wanted else False if _WATCHED_NAME.search(name) else None
    if records.is_table(text):
        refuse_rows(name, text.count("\n"))
        table = read_table(name, text, HEADER_NAMES)
        columns = _columns(table)
        is_known = format_of(tuple(columns)) is not None
        has_header = bool(table.header) and has_real_header(table, HEADER_NAMES)
        is_list = (table.header and not has_header) if is_known else (not has_header or table.width == 1)
        if is_wanted and is_list:
            for line, fields in listed_in(table):
                if not _WATCHLIST_HEADING.fullmatch(fields.get("item", "")):
                    yield Row(f"{prefix}line {line}", rank, format_of(tuple(fields)), fields, "", True)
            return
        if not is_known:
            first = table.header or next(table.rows(), (0, []))[1]
            cure = t"{_NAME_COLUMNS} (a plain list of titles needs {Parameter('watchlist')} instead)"
            raise _unknown(name, f"it starts with '{', '.join(first)[:120]}'", cure)
        found = records.from_table(table, _numbers_as_ids(table, columns))
    else:
        found = records.from_document(name, text)
    recognised, strange = False, None
    for line, cells, fault in found:
        format = None if fault else format_of(names := tuple(cells))
        if format is None:
            strange = strange or list(cells)
            yield Row(f"{prefix}line {line}", rank, None, {}, fault or "It does not describe a rated item.")
            continue
        recognised = True
        fields = dict.fromkeys(format.fields, "")
        for role, column in _sources(names):
            fields[role] = fields[role] or cells[column]
        if format.adjust:
            format.adjust(fields)
        yield Row(f"{prefix}line {line}", rank, format, fields, "", on_watchlist)
    if strange and not recognised:
        raise _unknown(name, f"it has the fields {', '.join(strange)[:120]}", _NAME_COLUMNS)


@lru_cache(maxsize=256)
def format_of(columns: tuple[str, ...]) -> Format | None:
    for format in (OWN_FORMAT, *FORMATS):
        if format.fits(columns):
            return format
    roles = find_roles(columns)
    if roles.keys().isdisjoint(_NAMING_ROLES):
        maker = next((role for role in ("creator", "director") if role in roles), None)
        if maker is None:
            return None
        roles = {"title" if role == maker else role: n for role, n in roles.items() if role != "credits"}
    fields = {role: columns[column] for role, column in roles.items()}
    scale = None
    if "rating" not in roles and (stated := next(filter(None, map(_STATES_SCALE.fullmatch, columns)), None)):
        fields["rating"], scale = stated[0], Scale(0, int(stated["top"]))
    plays = "plays" in fields and "rating" not in fields
    return Format(PLAIN, "", fields, scale, zero_is_unrated=False, plays=plays)


@lru_cache(maxsize=256)
def _sources(columns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each role of the columns' format with each column that may fill it, the preferred first."""
    format = format_of(columns)
    roles = format.fields.items() if format else ()
    return [(role, name) for role, names in roles for name in names.split() if name in columns]


def _columns(table: Table) -> Sequence[str]:
    """The header's names or, without one, the names that the cells suggest."""
    if table.header:
        names = table.columns
        has_one_role = len(names) == 2 and list(find_roles(names).values()) == [0]
        is_named = names[-1] in HEADER_NAMES or _STATES_SCALE.fullmatch(names[-1])
        return [names[0], ROLES["rating"][0]] if has_one_role and not is_named else names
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
    files = [file for file in files_in(path) if not ARCHIVE_PATHS_TO_IGNORE.search(str(file.path).lower())]
    ranked = [
        (rank, file)
        for rank, pattern in enumerate(ARCHIVE_FILES)
        for file in files
        if re.fullmatch(pattern, file.name.lower())
    ]
    if not ranked and len(files) != 1:
        held = ", ".join(file.name for file in files)[:120] or "no files"
        raise _unknown(path.name, f"it holds {held}", "give just the file in it that has your ratings")
    refuse_size(path.name, sum(file.size for _, file in ranked), _size_limit(ranked))
    return ranked or [(0, files[0])]


def _size_limit(files: list[tuple[int, File]]) -> int:
    """Spotify spends most of a kilobyte on each play, and a history cannot be imported in parts."""
    is_spotify = bool(files) and re.fullmatch(SPOTIFY_FILES, files[0][1].name.lower())
    return MAX_HISTORY_BYTES if is_spotify else MAX_EXPORT_BYTES


class _Unknown(BadInput):
    """A file in no known format."""


def _unknown(name: str, seen: str, cure: str | Template) -> BadInput:
    return _Unknown(
        t"{name} is in no known format: {seen}; {cure}, or give an export from {', '.join(SERVICES)} or "
        t"Likemind."
    )
