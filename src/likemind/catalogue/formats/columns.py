"""What the columns of a plain table may be called, and the items that its rows describe."""

import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from likemind.catalogue.formats.cells import is_blank, parse_year, unwrap, whole_id
from likemind.catalogue.formats.files import File
from likemind.catalogue.formats.tables import Table, read_table
from likemind.catalogue.item import SCHEMES, VIDEO, Item, imdb_id, isbn_id, make_item, outside_id, split_year
from likemind.catalogue.titles import split_brackets
from likemind.errors import BadInput
from likemind.limits import MAX_EXPORT_BYTES, MAX_ID_LENGTH

_THINGS = "item movie film book artist anime product game song track album show series work business joke"

# For each role, its names, the likeliest first.
ROLES: dict[str, list[str]] = {
    "member": [
        person + suffix
        for person in ("user", "member", "customer", "reviewer", "profile", "person", "reader", "rater")
        for suffix in ("id", "", "name")
    ]
    + ["uid"],
    "id": [f"{thing}id" for thing in _THINGS.split()] + ["id", "iid", "sku", "asin"],
    # An id or a title, as a person would type it.
    "item": [thing for thing in _THINGS.split() if thing != "artist"],
    "title": ["title", *(thing + word for thing in _THINGS.split() for word in ("title", "name")), "name"],
    "rating": [
        *("myrating", "yourrating", "userrating", "rating", "stars", "starrating", "score", "myscore"),
        *("bookrating", "ratings", "overall", "rate", "grade", "vote", "value"),
    ],
    "plays": ["plays", "playcount", "weight", "listens", "listencount", "count", "views"],
    "time": ["timestamp", "ratedat", "daterated", "time", "date", "datetime", "createdat", "unixreviewtime"],
    "year": [
        "year",
        "releaseyear",
        "originalpublicationyear",
        "yearofpublication",
        "releasedate",
        "released",
    ],
    "genres": ["genres", "genre", "categories", "category"],
    "creator": ["creator", "author", "authors", "bookauthor", "artist", "director", "directors"],
    "kind": ["kind"],
    "other_title": ["originaltitle"],
    "imdb": ["imdbid", "imdb", "tconst"],
    "tmdb": ["tmdbid", "tmdb"],
    "isbn": ["isbn13", "isbn", "isbn10"],
}
KNOWN_NAMES = frozenset(name for names in ROLES.values() for name in names)
_NO_GENRE = ("(no genres listed)", "unknown")


def find_roles(columns: Sequence[str]) -> dict[str, int]:
    """The column that plays each role."""
    return {
        role: columns.index(found)
        for role, names in ROLES.items()
        if (found := next((name for name in names if name in columns), None))
    }


def item_from(fields: Mapping[str, str], kind: str = "", movielens: bool = False) -> Item:
    """`fields` holds a row's cells by role. MovieLens puts other titles in brackets and articles last."""
    title, year = (
        " ".join(fields.get("title", "")[:MAX_ID_LENGTH].split()),
        parse_year(fields.get("year", "")),
    )
    id, typed = whole_id(fields.get("id", "")), fields.get("item", "")
    ids = outside_ids(fields)
    if spelt := outside_id(id or typed):
        ids.append(spelt)
        id = id or (typed if typed.isdigit() else "")
    elif typed and title:
        id = id or typed
    elif typed:
        title = typed
        id = id or ("" if year or fields.get("creator") else typed)
    stem, year_in_title = split_year(title)
    if year is None or year_in_title == year:
        title, year = stem, year_in_title
    others = [fields.get("other_title", "")]
    if movielens:
        title, others = split_brackets(title)
    genres = [each for each in re.split(r"[|,;]", fields.get("genres", "")) if each not in _NO_GENRE]
    kind = fields.get("kind", "").casefold() or kind
    return make_item(id, title, year, genres, fields.get("creator", ""), kind, ids, others)


def outside_ids(fields: Mapping[str, str]) -> list[str]:
    """From the roles that are named after a scheme. A second column of one scheme is `scheme 2`."""
    ids = []
    for role, cell in fields.items():
        scheme = role.partition(" ")[0]
        if scheme in SCHEMES and not is_blank(value := unwrap(cell)):
            if scheme == "imdb":
                ids.append(outside_id(value) or imdb_id(value))
            elif scheme == "isbn":
                ids.append(isbn_id(value))
            elif value != "0":
                ids.append(f"{scheme}:{value.removesuffix('.0')}")
    return ids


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
