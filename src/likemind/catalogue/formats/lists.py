"""The items in any file from which an organiser may fill the catalogue."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from likemind.catalogue.formats import Listing, imdb, records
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
from likemind.catalogue.formats.tables import Table, read_table
from likemind.catalogue.formats.votes import MOST_TITLES, votes_in, worth, worthiest
from likemind.catalogue.item import DEFAULT_KIND, VIDEO, Item, alphabetical, outside_id
from likemind.catalogue.matching import distinct_works
from likemind.errors import BadInput
from likemind.limits import MAX_EXPORT_BYTES, MAX_YEAR

Source = str | os.PathLike[str]

# Only one person's own table has such a column.
_PERSONAL_DATES = ("watcheddate", "ratedat", "daterated")


def read_catalogue(
    source: Source | list[Source],
    kind: str = DEFAULT_KIND,
    most: int | None = None,
    listed: Collection[str] = (),
    this_year: int = MAX_YEAR,
) -> Listing:
    """From IMDb's daily files, exports, data sets, tables of items or lists of titles. Only items are taken.

    Each gives its `most` voted titles. `listed` are the outside ids that the catalogue has already.
    """
    daily, others = imdb.daily_files(list(map(locate, source if isinstance(source, list) else [source])))
    listing = imdb.read_titles(daily, kind, most or MOST_TITLES, listed, this_year) if daily else Listing()
    for path in others:
        found = _in_bundle(path) if is_bundle(path) else _in_file(path)
        if not found:
            raise BadInput(f"{path.name} names no items; give a table of items, or one title on each line.")
        items = _of_kind(distinct_works(found), kind)
        kept, notes = items, found.notes
        if most is not None and len(items) > most:
            worths = worth([item.votes for item in items], [item.year for item in items], this_year)
            kept = [items[place] for place in worthiest(worths, most)]
            which = "most voted" if any(worths) else "first"
            notes.append(f"{path.name}: kept the {which} {most:,} of {len(items):,} titles.")
        listing.include(Listing(kept, items if found.facts else (), notes))
    return listing


def _of_kind(items: list[Item], kind: str) -> list[Item]:
    # Lists of films hold the odd series.
    kind = VIDEO if kind == "film" else kind
    return [item if item.kind else msgspec.structs.replace(item, kind=kind) for item in items]


def _in_bundle(path: Path) -> Listing:
    files = files_in(path)
    if file := describing_file(files):
        table = read_table(file.name, file.text(MAX_EXPORT_BYTES), HEADER_NAMES)
        return _public(items_in(table, links_in(files)), table)
    if any(file.name.lower() in ("u.data", "ratings.dat") for file in files):
        return _public(read_dataset(path).items)
    return _of_one_person(rows_in(path))


def _in_file(path: Path) -> Listing:
    text = files_in(path)[0].text(MAX_EXPORT_BYTES)
    if not records.is_table(text):
        return _of_one_person(rows_of(path.name, text))
    refuse_rows(path.name, text.count("\n"))
    table = read_table(path.name, text, HEADER_NAMES)
    format = format_of(tuple(table.columns))
    if format and format.service != PLAIN:
        return _of_one_person(rows_of(path.name, text))
    if is_movielens(table):
        return _public(items_in(table, links_in(files_beside(path, (LINKS_FILE,)))), table)
    if format and has_real_header(table, HEADER_NAMES):
        if "member" in format.fields and "title" not in format.fields:
            return _public(read_dataset(path, plays="rating" not in format.fields).items)
        items = items_in(table, {})
        if "id" in format.fields:
            items = list(map(_as_given, items))
        if own := format.fields.get("rating") or next((c for c in table.columns if c in _PERSONAL_DATES), ""):
            note = f"{path.name} may be one person's, since it has a column '{own}', so it revises no entry."
            return Listing(alphabetical(items), notes=[note, *votes_in(table).notes(table)])
        return _public(items, table)
    if is_data_set(table):
        return _public(read_dataset(path).items)
    return _public([item_from(each) for _, each in listed_in(table)])


def _public(items: list[Item], table: Table | None = None) -> Listing:
    return Listing(items, items, votes_in(table).notes(table) if table else ())


def _as_given(item: Item) -> Item:
    """An IMDb id in a column of ids is the app's own, and not one that Likemind made."""
    return msgspec.structs.replace(item, ids=tuple(each for each in item.ids if each != outside_id(item.id)))


def _of_one_person(rows: Iterable[Row]) -> Listing:
    items = []
    for row in rows:
        if row.format and row.rank in RANKS_FOR_A_CATALOGUE and row.kind not in (EPISODE, NOISE):
            with suppress(BadInput):
                items.append(item_of(row.format, row.fields))
    return Listing(alphabetical(items))
