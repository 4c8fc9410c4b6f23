"""Likemind's own export: a CSV file that spreadsheets open safely and that `import` reads back exactly."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from urllib.parse import unquote

from likemind.catalogue.formats import Mention
from likemind.catalogue.formats.cells import defuse, parse_year
from likemind.catalogue.formats.services import Fields, Format
from likemind.catalogue.item import Item, make_item, named
from likemind.catalogue.scale import TOP_STARS, Scale

_HEADER = (
    "id,title,year,stars,creator,kind,genres,ids,other_titles,rated_at,seen,hidden,watchlist,credits,series"
)
_ROLES = {"stars": "rating", "rated_at": "time"}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")

OWN_FORMAT = Format(
    "Likemind",
    "id stars seen hidden",
    {_ROLES.get(column, column): column.replace("_", "") for column in _HEADER.split(",")},
    Scale(0, TOP_STARS),
    zero_is_unrated=False,
)


def write(entries: Iterable[Mention]) -> str:
    text = io.StringIO()
    text.write(f"{_HEADER}\n")
    # Quoting all text keeps a spreadsheet that splits on semicolons from finding a formula after one.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for entry in entries:
        item = entry.item
        lists = map(_join, (item.genres, item.ids, item.other_titles))
        time = "" if entry.time is None else datetime.fromtimestamp(entry.time, UTC).isoformat()
        flags = ("yes" if flag else "" for flag in (entry.seen, entry.hidden, entry.wanted))
        row = [item.id, item.title, item.year, entry.stars, item.creator, item.kind, *lists, time, *flags]
        row += _join(named(item.credits)), item.series
        writer.writerow(defuse(_CONTROLS.sub(" ", cell)) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def read_item(fields: Fields) -> Item:
    cells = {role: cell.removeprefix("'") for role, cell in fields.items()}
    lists = ("genres", "ids", "other_titles", "credits")
    genres, ids, others, credits = (map(unquote, cells[role].split("|")) for role in lists)
    id, title, creator, kind, series = (cells[role] for role in ("id", "title", "creator", "kind", "series"))
    return make_item(
        id, title, parse_year(cells["year"]), genres, creator, kind, ids, others, credits, series
    )


def is_set(cell: str) -> bool:
    return cell.casefold() in ("yes", "true", "1")


def _join(texts: Iterable[str]) -> str:
    return "|".join(text.replace("%", "%25").replace("|", "%7C") for text in texts)
