"""The items in any file from which an organiser may fill the catalogue."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from likemind.catalogue.formats import records
from likemind.catalogue.formats.columns import (
    EPISODE,
    LINKS_FILE,
    describing_file,
    is_movielens,
    item_from,
    items_in,
    links_in,
)
from likemind.catalogue.formats.datasets import locate, read_dataset
from likemind.catalogue.formats.exports import item_of
from likemind.catalogue.formats.files import files_beside, files_in, is_bundle, refuse_rows
from likemind.catalogue.formats.plain_lists import has_real_header, is_data_set, listed_in
from likemind.catalogue.formats.recognition import HEADER_NAMES, PLAIN, Row, format_of, rows_in, rows_of
from likemind.catalogue.formats.services import NOISE, RANKS_FOR_A_CATALOGUE
from likemind.catalogue.formats.tables import read_table
from likemind.catalogue.item import DEFAULT_KIND, VIDEO, Item, outside_id
from likemind.catalogue.matching import distinct_works
from likemind.errors import BadInput
from likemind.limits import MAX_EXPORT_BYTES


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
    if file := describing_file(files):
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
    if format and has_real_header(table, HEADER_NAMES):
        if "member" in format.fields and "title" not in format.fields:
            return read_dataset(path, plays="rating" not in format.fields).items
        items = items_in(table, {})
        if "id" in format.fields:
            items = list(map(_as_given, items))
        return _sorted(items) if "rating" in format.fields else items
    return (
        read_dataset(path).items if is_data_set(table) else [item_from(each) for _, each in listed_in(table)]
    )


def _as_given(item: Item) -> Item:
    """An IMDb id in a column of ids is the app's own, and not one that Likemind made."""
    return msgspec.structs.replace(item, ids=tuple(each for each in item.ids if each != outside_id(item.id)))


def _of_one_person(rows: Iterable[Row]) -> list[Item]:
    items = []
    for row in rows:
        if row.format and row.rank in RANKS_FOR_A_CATALOGUE and row.kind not in (EPISODE, NOISE):
            with suppress(BadInput):
                items.append(item_of(row.format, row.fields))
    return _sorted(items)


def _sorted(items: list[Item]) -> list[Item]:
    """The order of someone's own file would tell the community what they rated highest or last."""
    return sorted(items, key=lambda item: (item.label.casefold(), item.id))
