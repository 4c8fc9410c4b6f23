"""The member, item, rating and time columns of a table or a data frame, as arrays."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

import numpy as np

from likemind.catalogue.formats.cells import date_orders, parse_number, parse_time, whole_id
from likemind.catalogue.formats.columns import KNOWN_NAMES, find_roles
from likemind.catalogue.formats.tables import SEPARATORS, SPACES, Block, Table, column_name, read_table
from likemind.errors import BadInput, Parameter
from likemind.maths.profiles import Floats, Ints

Columns = str | Sequence[str | int] | Mapping[str, str | int]

_ORDER = ("member", "item", "rating", "time")
_DESCRIBING = ("title", "year", "genres", "creator", "credits", "director", "series", "imdb", "tmdb", "isbn")
_SYNONYMS = {"user": "member", "timestamp": "time", "plays": "rating", "stars": "rating"}
_HOW_TO_NAME = (
    t"name them with {Parameter('columns')} as USER,ITEM,RATING[,TIME], by name or by number from 1"
)
_RESHAPE = t"or, if a row holds several items, reshape the table to one rating a row"
_FRAME_ROWS = 200_000
_ROWS_TO_JUDGE_BY = 50
_JESTER_UNRATED = 99


@dataclass(frozen=True)
class Coded:
    """A column as its distinct cells and, for each row, the number of its cell."""

    cells: list[str]
    codes: Ints


@dataclass(frozen=True)
class RatingsTable:
    name: str
    lines: Ints
    members: Coded
    items: Coded
    ratings: Coded
    times: Floats | None
    holds_plays: bool
    holds_titles: bool
    descriptions: dict[str, dict[str, str]]  # for each item, the title and the like from one of its rows
    unclear_date: str  # one that could be day first or month first, where nothing tells which


def from_text(name: str, text: str, columns: Columns | None, plays: bool) -> RatingsTable:
    asked = _asked(columns)
    known = KNOWN_NAMES | {column_name(column) for column in asked.values() if not column.isdigit()}
    table = read_table(name, text, known, (*SEPARATORS, SPACES))
    if not (table.header or asked) and (unfolded := _unfolded(table)):
        header, blocks = unfolded
        return _gather(name, header, len(header), blocks, asked, plays)
    line, first = next(table.rows(), (0, []))
    if (
        not table.header
        and first
        and all(math.isnan(parse_number(cell)) for cell in first)
        and table.width > 2
    ):
        table = replace(table, header=first, first_line=line + 1)
    return _gather(name, table.header, table.width, table.blocks(), asked, plays)


def _unfolded(table: Table) -> tuple[list[str], Iterator[Block]] | None:
    """A table with a row for each member, which starts with the number of their items, as one item a row.

    The rest of a row is either those items, or a cell for every item as in Jester.
    """

    def listed(cells: list[str]) -> list[tuple[str, ...]]:
        return [(cell,) for cell in cells if cell]

    def rated(cells: list[str]) -> list[tuple[str, ...]]:
        numbered = enumerate(cells, 1)
        return [(str(n), cell) for n, cell in numbered if cell and parse_number(cell) != _JESTER_UNRATED]

    def blocks(entries: Callable[[list[str]], list[tuple[str, ...]]]) -> Iterator[Block]:
        for member, (line, cells) in enumerate(table.rows(), 1):
            if len(some := entries(cells[1:])) != parse_number(cells[0]):
                raise BadInput(
                    f"{table.name}, line {line} counts {cells[0][:20]} items but holds {len(some)}; "
                    "correct it, or reshape the table to one rating a row."
                )
            if some:
                yield [line] * len(some), [[str(member)] * len(some), *zip(*some, strict=True)]

    rows = [cells for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)]
    # The first rows of user, item and rating may all be those of user 2.
    if max(map(len, rows)) > len(_ORDER) or len({cells[0] for cells in rows}) > 1:
        for header, entries in (_ORDER[:2], listed), (_ORDER[:3], rated):
            if all(len(entries(cells[1:])) == parse_number(cells[0]) for cells in rows):
                return list(header), blocks(entries)
    return None


def from_frame(frame: Any, columns: Columns | None, plays: bool) -> RatingsTable:
    """A pandas or Polars data frame. Its first row counts as line 1."""
    header = [str(label) for label in frame.columns]
    named = [] if all(label.isdigit() for label in header) else header

    def blocks() -> Iterator[Block]:
        for start in range(0, len(frame), _FRAME_ROWS):
            part = frame[start : start + _FRAME_ROWS]
            cells = [list(map(_as_cell, part[label].to_list())) for label in frame.columns]
            yield range(start + 1, start + 1 + len(part)), cells

    return _gather("The data frame", named, len(header), blocks(), _asked(columns), plays)


def _as_cell(value: object) -> str:
    # One missing id turns a pandas column of whole numbers into floats.
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)


def _asked(columns: Columns | None) -> dict[str, str]:
    if isinstance(columns, str):
        columns = columns.split(",")
        if all("=" in column for column in columns):
            columns = dict(column.split("=", 1) for column in columns)
    pairs = columns.items() if isinstance(columns, Mapping) else zip(_ORDER, columns or (), strict=False)
    asked = {_SYNONYMS.get(role.strip(), role.strip()): str(column).strip() for role, column in pairs}
    if not asked.keys() <= set(_ORDER) or len(asked) < len(columns or ()):
        raise BadInput(t"The columns can be a user, an item, a rating and a time; {_HOW_TO_NAME}.")
    return asked


def _choose(name: str, header: list[str], width: int, asked: dict[str, str], plays: bool) -> dict[str, int]:
    names = [column_name(cell) for cell in header]
    seen = f"the columns {', '.join(header)[:200]}" if header else f"{width} columns and no header"
    if header:
        found = find_roles(names)
        options = {
            "member": ["member"],
            "item": ["id", "item", "imdb", "isbn", "title", "creator"],
            "rating": ["plays", "rating"] if plays else ["rating", "plays"],
            "time": ["time"],
        }
        chosen = {
            role: found[have[0]] for role in _ORDER if (have := [o for o in options[role] if o in found])
        }
    else:
        chosen = dict(zip(_ORDER, range(width), strict=False)) if width <= len(_ORDER) and not asked else {}
    for role, column in asked.items():
        if column_name(column) in names:
            chosen[role] = names.index(column_name(column))
        elif column.isdecimal() and 1 <= int(column) <= width:
            chosen[role] = int(column) - 1
        else:
            raise BadInput(t"{name} has no column '{column}', only {seen}; {_HOW_TO_NAME}.")
    # A header that leaves no column for ratings is that of a log of plays.
    needed = _ORDER[:2] if plays or (header and len(chosen) == sum(map(bool, header))) else _ORDER[:3]
    if missing := [role.replace("member", "user") for role in needed if role not in chosen]:
        other = t"or use {Parameter('plays')} if each row is a play" if missing == ["rating"] else _RESHAPE
        raise BadInput(
            t"{name} has {seen}, and it is unclear which is the {missing[0]}; {_HOW_TO_NAME}, {other}."
        )
    if len({chosen[role] for role in needed}) < len(needed):
        raise BadInput(t"One column of {name} is given two meanings; {_HOW_TO_NAME}.")
    return chosen


class _Coder:
    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes: list[Ints] = []

    def add(self, cells: Sequence[str]) -> None:
        self._codes.append(np.fromiter(map(self._numbers.__getitem__, cells), np.int32, len(cells)))

    def finish(self, tidy: Callable[[str], str] = str) -> Coded:
        codes, self._codes = np.concatenate(self._codes), []
        return Coded([tidy(cell.strip()) for cell in self._numbers], codes)


def _gather(
    name: str, header: list[str], width: int, blocks: Iterable[Block], asked: dict[str, str], plays: bool
) -> RatingsTable:
    chosen = _choose(name, header, width, asked, plays)
    coders = {role: _Coder() for role in _ORDER[:3]}
    found = find_roles([column_name(cell) for cell in header])
    describing = [role for role in _DESCRIBING if found.get(role, chosen["item"]) != chosen["item"]]
    describing = describing if "title" in describing or "imdb" in describing else []
    described: dict[str, tuple[str, ...]] = {}
    lines: list[Ints] = []
    times: list[Floats | Sequence[str]] = []
    for numbers, columns in blocks:
        by_row = zip(*(columns[found[role]] for role in describing), strict=True)
        described.update(zip(columns[chosen["item"]], by_row, strict=False))
        is_range = isinstance(numbers, range)
        lines.append(
            np.arange(numbers[0], numbers[-1] + 1, dtype=np.int32) if is_range else np.array(numbers)
        )
        for role, coder in coders.items():
            # A log without counts has one play a row.
            coder.add(columns[chosen[role]] if role in chosen else ["1"] * len(numbers))
        if "time" in chosen:
            times.append(_numbers_or_text(columns[chosen["time"]]))
    if not lines:
        raise BadInput(f"{name} has no rows; check that it is the right file.")
    seconds, unclear_date = _seconds(times)
    return RatingsTable(
        name,
        np.concatenate(lines),
        coders["member"].finish(whole_id),
        coders["item"].finish(whole_id),
        coders["rating"].finish(),
        seconds,
        plays or "rating" not in chosen or found.get("plays") == chosen["rating"],
        found.get("title") == chosen["item"],
        {
            whole_id(id.strip()): dict(zip(describing, map(str.strip, cells), strict=True))
            for id, cells in described.items()
        },
        unclear_date,
    )


def _numbers_or_text(cells: Sequence[str]) -> Floats | Sequence[str]:
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return cells


def _seconds(blocks: list[Floats | Sequence[str]]) -> tuple[Floats | None, str]:
    if not blocks:
        return None, ""
    dates = {cell for block in blocks if not isinstance(block, np.ndarray) for cell in block}
    orders = date_orders(dates)
    parsed = {cell: parse_time(cell, orders[0]) for cell in dates}
    if len(orders) > 1 and (unclear := [c for c in dates if abs(parse_time(c, orders[1]) - parsed[c]) > 0]):
        return None, min(unclear)
    seconds = [b if isinstance(b, np.ndarray) else np.array([parsed[cell] for cell in b]) for b in blocks]
    return np.nan_to_num(np.concatenate(seconds), copy=False), ""
