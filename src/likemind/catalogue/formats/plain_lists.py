"""A list of items without a header, as people type one."""

import re
from collections.abc import Iterator
from itertools import islice

from likemind.catalogue.formats.services import Fields
from likemind.catalogue.formats.tables import Table
from likemind.catalogue.item import outside_id
from likemind.limits import MAX_ID_LENGTH

_BULLET = re.compile(r"([-*•]|\d+[.)])\s+(\[[ xX]\]\s+)?")
_ROWS_TO_JUDGE_BY = 200
# What all of a table's rows look like, and what its columns then are.
_SHAPES = (
    (r"[^\t]+\t([12]\d{3})?(\t[\d.,]{0,4})?", ("title", "year")),
    (r"[^\t]+\t(\d{1,3}([.,]\d+)?)?", ("item",)),
    (r"\S*\d\S*\t[^\t]+\t([12]\d{3})?(\t.*)?", ("id", "title", "year", "genres")),
    (r"\S*\d\S*\t[^\t]+(\t.*)?", ("id", "title", "genres")),
)


def has_real_header(table: Table, names: frozenset[str]) -> bool:
    """`Show, The` is a title although `show` can name a column."""
    known = [name for name in table.columns if name in names]
    rows = [cells for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)]
    return len(known) * 2 > table.width or sum(any(cells[1:]) for cells in rows) * 2 > len(rows)


def is_data_set(table: Table) -> bool:
    return _all_look_like(table, r"\S+\t\S+\t[\d.,]{1,3}(\t\d+)?") and not _all_look_like(
        table, _SHAPES[0][0]
    )


def listed_in(table: Table) -> Iterator[tuple[int, Fields]]:
    """Each item's line, and its cells by role."""
    for shape, roles in _SHAPES:
        if _all_look_like(table, shape):
            yield from ((n, dict(zip(roles, cells, strict=False))) for n, cells in table.rows() if cells[0])
            return
    titles = enumerate(map(_title, table.text.split("\n")), 1)
    lines = {number: line for number, line in titles if line and not line.startswith("# ")}
    if sum(bool(_BULLET.match(line)) for line in lines.values()) > max(1, len(lines) / 2):
        lines = {n: line[bullet.end() :] for n, line in lines.items() if (bullet := _BULLET.match(line))}
    with_digits = sum(any(map(str.isdigit, line)) for line in lines.values())
    are_ids = _all_look_like(table, r"\S+") and with_digits > len(lines) / 2
    for number, line in lines.items():
        role = "item" if outside_id(line) else "id" if are_ids else "title" if line.isdigit() else "item"
        yield number, {role: line}


def _all_look_like(table: Table, shape: str) -> bool:
    rows = ["\t".join(cells).rstrip("\t") for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)]
    return sum(bool(re.fullmatch(shape, row[:MAX_ID_LENGTH])) for row in rows) > 0.8 * len(rows)


def _title(line: str) -> str:
    """A spreadsheet quotes a title that holds a comma, and may add empty cells."""
    title = " ".join(line.split()).rstrip(",; ")
    return title[1:-1].replace('""', '"').strip() if title[:1] == title[-1:] == '"' else title
