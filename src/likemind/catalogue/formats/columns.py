"""What the columns of a plain table may be called, and the items that its rows describe."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from likemind.catalogue.formats.cells import is_blank, is_rounded, parse_count, parse_year, unwrap, whole_id
from likemind.catalogue.formats.files import File
from likemind.catalogue.formats.tables import Table, read_table
from likemind.catalogue.formats.votes import votes_in
from likemind.catalogue.item import SCHEMES, VIDEO, Item, imdb_id, isbn_id, make_item, outside_id, split_year
from likemind.catalogue.titles import split_brackets, words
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
    "title": [
        "title",
        *(thing + word for thing in _THINGS.split() for word in ("title", "name")),
        "primarytitle",
        "name",
    ],
    "rating": [
        *("myrating", "yourrating", "userrating", "rating", "stars", "starrating", "score", "myscore"),
        *("bookrating", "ratings", "overall", "rate", "grade", "vote", "value"),
    ],
    "plays": ["plays", "playcount", "weight", "listens", "listencount", "count", "views"],
    "time": [
        *("timestamp", "ratedat", "daterated", "time", "date", "datetime", "createdat", "unixreviewtime"),
        *("watcheddate", "dateadded"),
    ],
    "year": [
        "year",
        "releaseyear",
        "originalpublicationyear",
        "yearofpublication",
        "releasedate",
        "released",
        "startyear",
    ],
    "genres": ["genres", "genre", "categories", "category", "class"],
    "creator": ["creator", "author", "authors", "bookauthor", "artist", "artistname"],
    "director": ["director", "directors"],
    "credits": ["credits", "authors", "directors", "director"],
    "series": ["series", "seriesname", "seriestitle"],
    "type": ["type", "mediatype"],
    "kind": ["kind"],
    "other_title": ["originaltitle"],
    "imdb": ["imdbid", "imdb", "tconst"],
    "tmdb": ["tmdbid", "tmdb"],
    "goodreads": ["goodreadsbookid"],
    "isbn": ["isbn13", "isbn", "isbn10"],
}
KNOWN_NAMES = frozenset(name for names in ROLES.values() for name in names)
EPISODE = "episode"
SERIES_SUFFIX = re.compile(r"\s\(([^()#]+?)(?:,? ?#|,? Book (?=\d))[^()]*\)$")
# A number as a spreadsheet may respell it: in groups of three, or in full-width digits.
_SPELT_NUMBER = re.compile(r"\d{1,3}([,.\s]\d{3}){1,3}|[\uff10-\uff19]{1,12}")
_NO_GENRE = ("(no genres listed)", "unknown")
_SCREEN_TYPES = (
    dict.fromkeys(("movie", "film"), "film")
    | dict.fromkeys(("tv", "show", "tvshow", "series", "tvseries"), "series")
    | dict.fromkeys(("season", "tvseason", "episode", "tvepisode"), EPISODE)
)
_BETWEEN_NAMES = re.compile(r",(?! ?(?:[JS]r|Ph\.?D|M\.?D|I{2,3})\b)")


def find_roles(columns: Sequence[str]) -> dict[str, int]:
    """The column that plays each role."""
    roles = {
        role: columns.index(found)
        for role, names in ROLES.items()
        if (found := next((name for name in names if name in columns), None))
    }
    # Beside a title, such a column names what the item is part of.
    if {"item", "title"} <= roles.keys() and columns[roles["item"]] in ("series", "album", "show"):
        del roles["item"]
    if "series" in roles and roles["series"] == roles.get("title") and "item" in roles:
        del roles["title"]
    if roles.get("series") in (roles.get("item"), roles.get("title")):
        roles.pop("series", None)
    # Only among films and series is the meaning of a type known.
    if roles.keys().isdisjoint(("imdb", "tmdb")):
        roles.pop("type", None)
    return roles


def kind_of(fields: Mapping[str, str], usual: str) -> str:
    typed = _SCREEN_TYPES.get("".join(words(fields["type"]))) if "type" in fields else ""
    return fields.get("kind", "").casefold() or typed or usual


def item_from(
    fields: Mapping[str, str],
    kind: str = "",
    movielens: bool = False,
    votes: tuple[int, float | None] = (0, None),
) -> Item:
    """`fields` holds a row's cells by role. MovieLens puts other titles in brackets and articles last."""
    title, year = (
        " ".join(fields.get("title", "")[:MAX_ID_LENGTH].split()),
        parse_year(fields.get("year", "")),
    )
    id, typed = whole_id(fields.get("id", "")), fields.get("item", "")
    if is_rounded(id or typed):
        raise BadInput(f"A spreadsheet has rounded the id {id or typed}; format that column as text.")
    kind, ids = kind_of(fields, kind), outside_ids(fields)
    if kind == "series":
        # These services number films and series apart.
        ids = [re.sub("^(tmdb|trakt):", r"\1-tv:", each) for each in ids]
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
    listed = fields.get("genres")
    genres = [each for each in re.split(r"[|,;]", listed) if each not in _NO_GENRE] if listed else []
    creator = fields.get("creator", "")
    credits = _names(fields["credits"], True) if fields.get("credits") else _names(creator, False)
    if not (creator or year or ids or fields.get("id")):
        # Nothing else tells this film from its namesakes.
        creator = fields.get("director", "")
    return make_item(
        id, title, year, genres, creator, kind, ids, others, credits, _series(fields, title), *votes
    )


def _names(cell: str, is_list: bool) -> list[str]:
    """`Tolkien, J.R.R.` is one name, unless the column is known to list several."""
    if not cell or "|" in cell or ";" in cell:
        return re.split("[|;]", cell) if cell else []
    parts = _BETWEEN_NAMES.split(cell)
    are_whole = [" " in part.strip() for part in parts]
    return parts if all(are_whole) or (is_list and (len(parts) > 2 or are_whole[0])) else [cell]


def _series(fields: Mapping[str, str], title: str) -> str:
    """Without the item's number in it."""
    if named := fields.get("series"):
        return "" if is_blank(named) else re.split(r",? ?#|\|", named)[0]
    return found[1] if title.endswith(")") and (found := SERIES_SUFFIX.search(title)) else ""


def outside_ids(fields: Mapping[str, str]) -> list[str]:
    """From the roles that are named after a scheme. A second column of one scheme is `scheme 2`."""
    ids = []
    for role, cell in fields.items():
        scheme = role.partition(" ")[0]
        if not (cell and scheme in SCHEMES):
            continue
        if not is_blank(value := whole_id(unwrap(cell))) and not is_rounded(value):
            if scheme == "imdb":
                ids.append(outside_id(value) or imdb_id(value))
            elif scheme == "isbn":
                ids.append(isbn_id(value))
            elif value != "0":
                number = round(parse_count(value)) if _SPELT_NUMBER.fullmatch(value) else value
                ids.append(f"{scheme}:{number}")
    return ids


DESCRIBING_FILES = ("movies.csv", "movies.dat", "u.item", "artists.dat", "items.csv", "books.csv")
LINKS_FILE = "links.csv"

_ML_100K_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|Horror|"
    "Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_ML_100K_WIDTH = 24
_ML_100K_FIRST_GENRE = 5


def describing_file(files: Sequence[File]) -> File | None:
    """The table of items among a data set's files. RecBole's ends in `.item`."""
    by_name = {file.name.lower(): file for file in reversed(files)}
    recbole = (file for file in files if file.path.suffix == ".item")
    return next((by_name[name] for name in DESCRIBING_FILES if name in by_name), next(recbole, None))


def describe(files: Sequence[File], rated: Collection[str]) -> dict[str, Item]:
    """What the files that came with some ratings say of each id."""
    file = describing_file(files)
    items = items_in(_keyed(_table(file), set(rated)), links_in(files)) if file else []
    return {item.id: item for item in items}


def _keyed(table: Table, rated: set[str]) -> Table:
    """Of several columns of ids, keeps the one that has most of the rated ids."""
    keys = [table.columns.index(name) for name in ROLES["id"] if name in table.columns]
    if len(keys) < 2:
        return table

    def fit(column: int) -> tuple[int, bool]:
        ids = [whole_id(cells[column]) for _, cells in table.rows()]
        # By convention `book_id` refers to the books' `id`, unless that merely counts rows from 0.
        return len(rated.intersection(ids)), table.columns[column] == "id" and ids[:1] != ["0"]

    keys.remove(max(keys, key=fit))
    return replace(table, header=["" if n in keys else cell for n, cell in enumerate(table.header)])


def links_in(files: Sequence[File]) -> dict[str | None, dict[str, str]]:
    """The outside ids of each id."""
    tables = [_table(file) for file in files if file.name.lower() == LINKS_FILE][:1]
    return {fields.get("id"): fields for table in tables for _, fields, _ in _fields(table)}


def is_movielens(table: Table) -> bool:
    """By its header, or else by a first row of an id and a title with its year."""
    if table.header:
        return table.columns[:3] == ["movieid", "title", "genres"]
    rows = [cells for (_, cells), _ in zip(table.rows(), range(5), strict=False)]
    return table.width > 2 and any(cells[0].isdigit() and split_year(cells[1])[1] for cells in rows)


def items_in(table: Table, links: dict[str | None, dict[str, str]]) -> list[Item]:
    movielens = is_movielens(table)
    kind = VIDEO if movielens else "music" if table.name.lower() == "artists.dat" else ""
    items, votes = [], votes_in(table)
    for line, fields, cells in _fields(table):
        try:
            items.append(
                item_from(links.get(fields.get("id"), {}) | fields, kind, movielens, votes.of(cells))
            )
        except BadInput as error:
            if any(fields.get(role) for role in ("id", "item", "title")):
                raise BadInput(f"{table.name}, line {line}: {error}") from error
    # MovieTweetings numbers its films as IMDb does, zeros included.
    if movielens and all(len(item.id) >= 7 for item in items) and any(item.id[0] == "0" for item in items):
        return [msgspec.structs.replace(item, ids=(imdb_id(item.id),)) for item in items]
    return items


def _table(file: File) -> Table:
    return read_table(file.name, file.text(MAX_EXPORT_BYTES), KNOWN_NAMES)


def _fields(table: Table) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    roles = find_roles(table.columns) if table.header else {"id": 0, "title": 1, "genres": 2}
    has_flags = not table.header and table.width == _ML_100K_WIDTH
    has_spaced_genres = bool(table.header) and table.header[roles.get("genres", 0)].endswith(":token_seq")
    for line, cells in table.rows():
        fields = {role: cells[column] for role, column in roles.items() if column < len(cells)}
        if has_flags:
            flags = zip(_ML_100K_GENRES.split("|"), cells[_ML_100K_FIRST_GENRE:], strict=False)
            fields["genres"] = "|".join(genre for genre, flag in flags if flag == "1")
        elif has_spaced_genres and not re.search("[|,;]", fields.get("genres", ",")):
            fields["genres"] = fields["genres"].replace(" ", "|")
        yield line, fields, cells
