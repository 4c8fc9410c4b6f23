"""The items in any file from which an organiser may fill the catalogue."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from likemind.catalogue.formats import records
from likemind.catalogue.formats.columns import (
    DESCRIBING_FILES,
    LINKS_FILE,
    is_movielens,
    item_from,
    items_in,
    links_in,
)
from likemind.catalogue.formats.datasets import locate, read_dataset
from likemind.catalogue.formats.exports import is_episode, item_of
from likemind.catalogue.formats.files import files_beside, files_in, is_bundle, refuse_rows
from likemind.catalogue.formats.recognition import HEADER_NAMES, PLAIN, Row, format_of, rows_in, rows_of
from likemind.catalogue.formats.tables import Table, read_table
from likemind.catalogue.item import DEFAULT_KIND, VIDEO, Item, make_item, outside_id, parse_item
from likemind.catalogue.matching import distinct_works
from likemind.errors import BadInput
from likemind.limits import MAX_EXPORT_BYTES, MAX_ID_LENGTH

_BULLET = re.compile(r"([-*•]|\d+[.)])\s+")
_ROWS_TO_JUDGE_BY = 200
# For a table without a header: what all of its rows look like, and what its columns then are.
_SHAPES = (
    (r"[^\t]+\t([12]\d{3})?(\t[\d.,]{0,4})?", ("title", "year")),
    (r"[^\t]+\t(\d{1,3}([.,]\d+)?)?", ("item",)),
    (r"\S*\d\S*\t[^\t]+\t([12]\d{3})?(\t.*)?", ("id", "title", "year", "genres")),
    (r"\S*\d\S*\t[^\t]+(\t.*)?", ("id", "title", "genres")),
)


def read_catalogue(source: str | os.PathLike[str], kind: str = DEFAULT_KIND) -> list[Item]:
    """From an export, a data set, a table of items or a list of titles. Nothing but the items is taken."""
    path = locate(source)
    items = distinct_works(_in_bundle(path) if is_bundle(path) else _in_file(path))
    if not items:
        raise BadInput(f"{path.name} names no items; give a table of items, or one title on each line.")
    # Lists of films hold the odd series.
    kind = VIDEO if kind == "film" else kind
    return [item if item.kind else msgspec.structs.replace(item, kind=kind) for item in items]


def _in_bundle(path: Path) -> list[Item]:
    files = files_in(path)
    if file := next((file for file in files if file.name.lower() in DESCRIBING_FILES), None):
        return items_in(read_table(file.name, file.text(MAX_EXPORT_BYTES), HEADER_NAMES), links_in(files))
    if any(file.name.lower() in ("u.data", "ratings.dat") for file in files):
        return read_dataset(path).items
    return _of_one_person(rows_in(path))


def _in_file(path: Path) -> list[Item]:
    text = files_in(path)[0].text(MAX_EXPORT_BYTES)
    if not records.is_table(text):
        return _of_one_person(rows_of(path.name, text))
    refuse_rows(path.name, text.count("\n"))
    table = read_table(path.name, text, HEADER_NAMES)
    format = format_of(tuple(table.columns))
    if format and format.service != PLAIN:
        return _of_one_person(rows_of(path.name, text))
    if is_movielens(table):
        return items_in(table, links_in(files_beside(path, (LINKS_FILE,))))
    if format and _has_real_header(table):
        if "member" in format.fields and "title" not in format.fields:
            return read_dataset(path, plays="rating" not in format.fields).items
        items = items_in(table, {})
        if "id" in format.fields:
            items = list(map(_as_given, items))
        return _sorted(items) if "rating" in format.fields else items
    return _without_header(path, table)


def _as_given(item: Item) -> Item:
    """An IMDb id in a column of ids is the app's own, and not one that Likemind made."""
    return msgspec.structs.replace(item, ids=tuple(each for each in item.ids if each != outside_id(item.id)))


def _has_real_header(table: Table) -> bool:
    """`Show, The` is a title although `show` can name a column."""
    known = [name for name in table.columns if name in HEADER_NAMES]
    rows = [cells for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)]
    return len(known) * 2 > table.width or sum(any(cells[1:]) for cells in rows) * 2 > len(rows)


def _without_header(path: Path, table: Table) -> list[Item]:
    rows = [
        "\t".join(cells).rstrip("\t")[:MAX_ID_LENGTH] for _, cells in islice(table.rows(), _ROWS_TO_JUDGE_BY)
    ]

    def all_look_like(shape: str) -> bool:
        return sum(bool(re.fullmatch(shape, row)) for row in rows) > 0.8 * len(rows)

    if all_look_like(r"\S+\t\S+\t[\d.,]{1,3}(\t\d+)?") and not all_look_like(_SHAPES[0][0]):
        return read_dataset(path).items
    for shape, roles in _SHAPES:
        if all_look_like(shape):
            named = (dict(zip(roles, cells, strict=False)) for _, cells in table.rows() if cells[0])
            return [item_from(fields) for fields in named]
    lines = [line for line in map(_title, table.text.split("\n")) if line and not line.startswith("# ")]
    if sum(bool(_BULLET.match(line)) for line in lines) > max(1, len(lines) / 2):
        lines = [line[bullet.end() :] for line in lines if (bullet := _BULLET.match(line))]
    if all_look_like(r"\S+") and sum(any(map(str.isdigit, line)) for line in lines) > len(lines) / 2:
        return [parse_item(line) if outside_id(line) else make_item(line) for line in lines]
    return [make_item(title=line) if line.isdigit() else parse_item(line) for line in lines]


def _title(line: str) -> str:
    """A spreadsheet quotes a title that holds a comma, and may add empty cells."""
    title = " ".join(line.split()).rstrip(",; ")
    return title[1:-1].replace('""', '"').strip() if title[:1] == title[-1:] == '"' else title


def _of_one_person(rows: Iterable[Row]) -> list[Item]:
    items = []
    for row in rows:
        if row.format and not is_episode(row):
            with suppress(BadInput):
                items.append(item_of(row.format, row.fields))
    return _sorted(items)


def _sorted(items: list[Item]) -> list[Item]:
    """The order of someone's own file would tell the community what they rated highest or last."""
    return sorted(items, key=lambda item: (item.label.casefold(), item.id))
