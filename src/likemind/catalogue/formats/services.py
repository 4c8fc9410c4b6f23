"""Each service's export, as data. Only the columns named here are ever read."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

from likemind.catalogue.formats.cells import parse_number
from likemind.catalogue.item import VIDEO, isbn_id
from likemind.catalogue.scale import Scale
from likemind.catalogue.titles import words

Fields = dict[str, str]

EPISODE = "episode"
_FIVE, _TEN = Scale(0.25, 5), Scale(1, 10)
_THUMBS = {1.0: "1.5", 2.0: "4", 3.0: "5"}
_LOVE_OR_HATE = {1.0: "5", -1.0: "1", 0.0: ""}
# IMDb writes a title's type in the account's language. The first that fits counts.
_IMDB_TYPES = {
    EPISODE: "episod|epizod|folge|aflever|odcinek|avsnitt|afsnit|jakso|capitulo|bolum|"
    "эпизод|एपिसोड|エピソード",
    "series": "seri|dizi|сериал|सीरीज|シリーズ",
    "game": "game|spiel$|jeu|juego|gioco|jogo",
    "film": "movie|film|pelicula|short|court|corto|curta|фильм",
}


@dataclass(frozen=True)
class Format:
    """A record has this format if it has every column in `marks`.

    `fields` gives the columns of each role, of which the first that is filled counts. A role named after a
    scheme is an outside id. An unrated row was seen unless its `status` fits `unseen`.
    """

    service: str
    marks: str
    fields: dict[str, str]
    scale: Scale | None  # None for the community's own
    kind: str = ""
    unseen: str = ""
    zero_is_unrated: bool = True
    plays: bool = False
    adjust: Callable[[Fields], None] | None = None


def _imdb(fields: Fields) -> None:
    written = "".join(words(fields.pop("type")))
    kinds = (kind for kind, pattern in _IMDB_TYPES.items() if re.search(pattern, written))
    fields["kind"] = next(kinds, VIDEO)


def _letterboxd(fields: Fields) -> None:
    fields["letterboxd"] = fields["letterboxd"].rstrip("/").rpartition("/")[2]


def _netflix(fields: Fields) -> None:
    # Negative stars were "not interested" and "not seen".
    if not parse_number(fields["rating"]) > 0:
        thumbs = parse_number(fields["thumbs"])
        fields["rating"] = _THUMBS.get(thumbs, "" if thumbs == 0 else fields["thumbs"])


def _book(fields: Fields) -> None:
    fields["title"] = re.sub(r"\s\([^()#]*#[^()]*\)$", "", fields["title"])
    fields["creator"] = fields["creator"].partition(",")[0]
    if isbn_id(fields.get("storygraph", "")):
        fields["isbn"] = fields.pop("storygraph")


def _rym(fields: Fields) -> None:
    native, localised = (f"{fields[f'first{n}']} {fields[f'last{n}']}".strip() for n in ("", " 2"))
    fields["creator"] = html.unescape(localised or native)
    fields["title"] = html.unescape(fields["title"])


def _listenbrainz(fields: Fields) -> None:
    fields["rating"] = _LOVE_OR_HATE.get(parse_number(fields["rating"]), fields["rating"] and "?")


def _trakt(thing: str, kind: str, scheme_suffix: str) -> Format:
    fields = {
        "title": f"{thing}title",
        "year": f"{thing}year",
        "imdb": f"{thing}idsimdb",
        f"tmdb{scheme_suffix}": f"{thing}idstmdb",
        f"trakt{scheme_suffix}": f"{thing}idstrakt",
        "rating": "rating",
        "time": "ratedat",
        "status": "watchedat lastwatchedat",
    }
    return Format("Trakt", f"{thing}title", fields, _TEN, kind, unseen="^$")


def _mal(kind: str, scheme: str, id: str, title: str) -> Format:
    fields = {scheme: id, "title": f"{title} seriestitle", "rating": "myscore", "status": "mystatus"}
    return Format("MyAnimeList", id, fields, _TEN, kind, unseen="plan|^6$")


_FILM = {"title": "name", "year": "year", "rating": "rating"}
_IMDB = {
    "imdb": "const",
    "title": "title",
    "other_title": "originaltitle",
    "year": "year",
    "genres": "genres",
    "type": "titletype",
    "rating": "yourrating yourated",
    "time": "daterated created",
}
_MOVIELENS = {
    "movielens": "movieid",
    "imdb": "imdbid",
    "tmdb": "tmdbid",
    "title": "title",
    "rating": "rating",
}
_NETFLIX = {
    "member": "profilename",
    "title": "titlename",
    "rating": "starvalue",
    "thumbs": "thumbsvalue",
    "time": "eventutcts",
}
_GOODREADS = {
    "goodreads": "bookid",
    "isbn": "isbn13",
    "isbn 2": "isbn",
    "title": "title",
    "creator": "author",
    "year": "originalpublicationyear yearpublished",
    "rating": "myrating",
    "time": "dateread dateadded",
    "status": "exclusiveshelf bookshelves",
}
_STORYGRAPH = {
    "storygraph": "isbnuid",
    "title": "title",
    "creator": "authors",
    "rating": "starrating",
    "time": "lastdateread dateadded",
    "status": "readstatus",
}
_RYM = {
    "rym": "rymalbum",
    "title": "title",
    "year": "releasedate",
    "rating": "rating",
    "first": "firstname",
    "last": "lastname",
    "first 2": "firstnamelocalized",
    "last 2": "lastnamelocalized",
}
_FEEDBACK = {
    "mbid": "recordingmbid",
    "msid": "recordingmsid",
    "title": "trackmetadatatrackname",
    "creator": "trackmetadataartistname",
    "rating": "score",
    "time": "created",
}
_LISTEN = {"title": "artist trackmetadataartistname"}
_NEVER_SEEN = "^"

MOVIELENS = Format("MovieLens", "movieid imdbid averagerating", _MOVIELENS, _FIVE, VIDEO, _NEVER_SEEN)
# The first that fits a record is its format.
FORMATS = (
    # A diary's or a review's address is the entry's own, not the film's.
    Format("Letterboxd", "letterboxduri watcheddate", _FILM | {"time": "watcheddate date"}, _FIVE, VIDEO),
    Format(
        "Letterboxd",
        "letterboxduri name",
        _FILM | {"letterboxd": "letterboxduri", "time": "date"},
        _FIVE,
        VIDEO,
        adjust=_letterboxd,
    ),
    Format("Letterboxd", "position name year url description", _FILM, _FIVE, VIDEO, _NEVER_SEEN),
    Format("IMDb", "const", _IMDB, _TEN, unseen=_NEVER_SEEN, adjust=_imdb),
    Format("Trakt", "episodenumber", {"rating": "rating"}, _TEN, EPISODE),
    Format("Trakt", "episodetitle", {"rating": "rating"}, _TEN, EPISODE),
    Format("Trakt", "seasonnumber", {"rating": "rating"}, _TEN, EPISODE),
    _trakt("movie", "film", ""),
    _trakt("show", "series", "-tv"),
    MOVIELENS,
    Format("Netflix", "profilename titlename", _NETFLIX, _FIVE, VIDEO, _NEVER_SEEN, adjust=_netflix),
    Format(
        "Goodreads",
        "bookid myrating author",
        _GOODREADS,
        _FIVE,
        "book",
        "to-read|wish|want|tbr",
        adjust=_book,
    ),
    Format("StoryGraph", "isbnuid starrating", _STORYGRAPH, _FIVE, "book", "to-read", adjust=_book),
    Format("RateYourMusic", "rymalbum", _RYM, _TEN, "music", _NEVER_SEEN, adjust=_rym),
    _mal("anime", "mal", "seriesanimedbid", "seriestitle"),
    _mal("manga", "mal-manga", "mangamangadbid", "mangatitle"),
    Format(
        "ListenBrainz", "score recordingmbid", _FEEDBACK, _FIVE, "music", _NEVER_SEEN, adjust=_listenbrainz
    ),
    Format(
        "ListenBrainz", "score recordingmsid", _FEEDBACK, _FIVE, "music", _NEVER_SEEN, adjust=_listenbrainz
    ),
    Format("ListenBrainz", "listenedat", _LISTEN, _FIVE, "music", plays=True),
    Format("Last.fm", "uts artist track", _LISTEN, _FIVE, "music", plays=True),
)
SERVICES = tuple(dict.fromkeys(each.service for each in FORMATS))
SERVICE_COLUMNS = frozenset(
    name for each in FORMATS for names in (each.marks, *each.fields.values()) for name in names.split()
)

# What to read in an archive. Where two files rate one item, the earlier pattern wins.
ARCHIVE_FILES = (
    r"(movielens-)?ratings[^/]*\.(csv|json)|feedback\.jsonl?|(anime|manga)list[^/]*\.xml(\.gz)?",
    r"diary\.csv",
    r"watched\.csv|watched-(movies|shows)[^/]*\.json",
)
ARCHIVE_FOLDERS_TO_IGNORE = frozenset({"deleted", "orphaned", "lists", "likes", "__macosx"})
