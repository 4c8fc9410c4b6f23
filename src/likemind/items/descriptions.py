"""Tables that describe items and hold no ratings, such as those that come with a data set."""

from collections.abc import Iterator, Sequence

import msgspec

from likemind.errors import BadInput
from likemind.items.columns import KNOWN_NAMES, find_roles, item_from
from likemind.items.files import File
from likemind.items.item import VIDEO, Item, imdb_id, split_year
from likemind.items.tables import Table, read_table
from likemind.limits.files import MAX_EXPORT_BYTES

DESCRIBING_FILES = ("movies.csv", "movies.dat", "u.item", "artists.dat", "items.csv", "books.csv")
LINKS_FILE = "links.csv"

_ML_100K_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|Horror|"
    "Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_ML_100K_WIDTH = 24
_ML_100K_FIRST_GENRE = 5


def describe(files: Sequence[File]) -> dict[str, Item]:
    """What the files that came with some ratings say of each id."""
    by_name = {file.name.lower(): file for file in reversed(files)}
    file = next((by_name[name] for name in DESCRIBING_FILES if name in by_name), None)
    return {item.id: item for item in items_in(_table(file), links_in(files))} if file else {}


def links_in(files: Sequence[File]) -> dict[str | None, dict[str, str]]:
    """The outside ids of each id."""
    tables = [_table(file) for file in files if file.name.lower() == LINKS_FILE][:1]
    return {fields.get("id"): fields for table in tables for _, fields in _fields(table)}


def is_movielens(table: Table) -> bool:
    """By its header, or else by a first row of an id and a title with its year."""
    if table.header:
        return table.columns[:3] == ["movieid", "title", "genres"]
    rows = [cells for (_, cells), _ in zip(table.rows(), range(5), strict=False)]
    return table.width > 2 and any(cells[0].isdigit() and split_year(cells[1])[1] for cells in rows)


def items_in(table: Table, links: dict[str | None, dict[str, str]]) -> list[Item]:
    movielens = is_movielens(table)
    kind = VIDEO if movielens else "music" if table.name.lower() == "artists.dat" else ""
    items = []
    for line, fields in _fields(table):
        try:
            items.append(item_from(links.get(fields.get("id"), {}) | fields, kind, movielens))
        except BadInput as error:
            if any(fields.get(role) for role in ("id", "item", "title")):
                raise BadInput(f"{table.name}, line {line}: {error}") from error
    # MovieTweetings numbers its films as IMDb does, zeros included.
    if movielens and all(len(item.id) >= 7 for item in items) and any(item.id[0] == "0" for item in items):
        return [msgspec.structs.replace(item, ids=(imdb_id(item.id),)) for item in items]
    return items


def _table(file: File) -> Table:
    return read_table(file.name, file.text(MAX_EXPORT_BYTES), KNOWN_NAMES)


def _fields(table: Table) -> Iterator[tuple[int, dict[str, str]]]:
    roles = find_roles(table.columns) if table.header else {"id": 0, "title": 1, "genres": 2}
    has_flags = not table.header and table.width == _ML_100K_WIDTH
    for line, cells in table.rows():
        fields = {role: cells[column] for role, column in roles.items() if column < len(cells)}
        if has_flags:
            flags = zip(_ML_100K_GENRES.split("|"), cells[_ML_100K_FIRST_GENRE:], strict=False)
            fields["genres"] = "|".join(genre for genre, flag in flags if flag == "1")
        yield line, fields
