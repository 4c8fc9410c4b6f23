"""What the columns of a plain table may be called, and the item that a row describes."""

import re
from collections.abc import Mapping, Sequence

from likemind.items.cells import is_blank, parse_year, unwrap, whole_id
from likemind.items.item import SCHEMES, Item, imdb_id, isbn_id, make_item, outside_id, split_year
from likemind.items.titles import split_brackets
from likemind.limits.files import MAX_ID_LENGTH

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
