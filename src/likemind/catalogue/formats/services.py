"""Each service's export, as data. Only the columns named here are ever read."""

import html
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from likemind.catalogue.formats.cells import parse_count, parse_number, whole_id
from likemind.catalogue.formats.columns import EPISODE, ROLES, SERIES_SUFFIX
from likemind.catalogue.formats.episodes import is_letterboxd_episode, netflix_show
from likemind.catalogue.item import KINDS, VIDEO, isbn_id
from likemind.catalogue.scale import Scale
from likemind.catalogue.titles import words
from likemind.limits import MAX_ID_LENGTH

Fields = dict[str, str]

NETFLIX = "Netflix"
ALWAYS = "^"
# A trailer, a skipped track or a podcast: a row that says nothing of any item.
NOISE = "noise"

_FIVE, _TEN = Scale(0.25, 5), Scale(1, 10)
_THUMBS = {1.0: "1.5", 2.0: "4", 3.0: "5"}
_LOVE_OR_HATE = {1.0: "5", -1.0: "1", 0.0: ""}
# Spotify itself counts a stream from 30 seconds.
_SHORTEST_PLAY_MS = 30_000
_UNDER_TEN_MINUTES = re.compile(r"0?0:0\d:\d\d")
_DO_NOT_BUY = 5
# IMDb writes a title's type in the account's language. The first that fits counts.
_IMDB_TYPES = {
    EPISODE: "episod|epizod|folge|aflever|odcinek|avsnitt|afsnit|jakso|capitulo|bolum|"
    "эпизод|एपिसोड|エピソード",
    "series": "seri|dizi|сериал|सीरीज|シリーズ",
    "game": "game|spiel$|jeu|juego|gioco|jogo",
    "film": "movie|film|pelicula|short|court|corto|curta|фильм",
}
_YAMTRACK_KINDS = {"movie": "film", "tv": "series", "season": EPISODE, "boardgame": "game", "comic": "book"}


@dataclass(frozen=True)
class Format:
    """A record has this format if it has every column in `marks`, where `a|b` is either.

    Where those are everyday names, it must also have no columns but those in `only`, or none in `unless`.
    `fields` gives the columns of each role, of which the first that is filled counts. A role named after a
    scheme is an outside id. A row is on the watchlist if its `status` fits `wanted`. Otherwise it was seen if
    its `status` fits `seen`, or if it has a date on which it was `finished`.
    """

    service: str
    marks: str
    fields: dict[str, str]
    scale: Scale | None  # None for the community's own
    kind: str = ""
    seen: str = ""
    wanted: str = ""
    only: str = ""
    unless: str = ""
    zero_is_unrated: bool = True
    plays: bool = False
    adjust: Callable[[Fields], None] | None = None

    def fits(self, columns: Collection[str]) -> bool:
        present = set(columns) - {""}
        return (
            all(present.intersection(mark.split("|")) for mark in self.marks.split())
            and present.isdisjoint(self.unless.split())
            and (not self.only or present.issubset(self.only.split()))
        )


def _imdb(fields: Fields) -> None:
    written = "".join(words(fields.pop("type")))
    kinds = (kind for kind, pattern in _IMDB_TYPES.items() if re.search(pattern, written))
    fields["kind"] = next(kinds, VIDEO)


def _letterboxd(fields: Fields) -> None:
    if "letterboxd" in fields:
        fields["letterboxd"] = fields["letterboxd"].rstrip("/").rpartition("/")[2]
    if is_letterboxd_episode(fields["title"]):
        fields["kind"] = EPISODE


def _letterboxd_import(fields: Fields) -> None:
    if (out_of_ten := parse_number(fields["out of ten"])) > 0:
        fields["rating"] = str(out_of_ten / 2)
    else:
        fields["rating"] = fields["rating"] or fields["out of ten"]
    _letterboxd(fields)


def _numbered_episode(fields: Fields) -> None:
    if fields["episode"]:
        fields["kind"] = EPISODE


def _yamtrack(fields: Fields) -> None:
    type, id = "".join(words(fields.pop("type"))), whole_id(fields.pop("number"))
    kind = fields["kind"] = _YAMTRACK_KINDS.get(type, type if type in (*KINDS, EPISODE) else "")
    # Older exports name no source, as each type had only one.
    source = "".join(words(fields["source"])) or ("mal" if kind in ("anime", "manga") else "tmdb")
    if source in ("tmdb", "mal", "bgg"):
        fields["mal-manga" if kind == "manga" else source] = id
    else:
        fields["yamtrack"] = id and f"{source}-{id}"


def _netflix(fields: Fields) -> None:
    # Negative stars were "not interested" and "not seen".
    if not parse_number(fields["rating"]) > 0:
        thumbs = parse_number(fields["thumbs"])
        fields["rating"] = _THUMBS.get(thumbs, "" if thumbs == 0 else fields["thumbs"])


def _viewing(fields: Fields) -> None:
    show = netflix_show(fields["title"][:MAX_ID_LENGTH])
    if fields["extra"] or (show is None and _UNDER_TEN_MINUTES.fullmatch(fields["duration"])):
        fields["kind"] = NOISE
    elif show is not None:
        fields["kind"], fields["show"] = EPISODE, show


def _book(fields: Fields) -> None:
    if found := SERIES_SUFFIX.search(fields["title"][:MAX_ID_LENGTH]):
        fields["title"], fields["series"] = fields["title"][: found.start()], fields.get("series") or found[1]
    authors = re.split(r",(?! ?[JS]r\b)", ",".join((fields["creator"], fields.get("others", ""))))
    fields["creator"], fields["credits"] = authors[0], "|".join(authors)
    if isbn_id(fields.get("storygraph", "")):
        fields["isbn"] = fields.pop("storygraph")


def _librarything(fields: Fields) -> None:
    def first_name_first(name: str) -> str:
        last, _, rest = html.unescape(name).partition(",")
        first, _, suffix = rest.partition(",")
        return f"{first} {last} {suffix.replace(',', '')}"

    credited = zip_longest(fields["others"].split("|"), fields["roles"].split("|"), fillvalue="")
    fields["others"] = ",".join(first_name_first(name) for name, role in credited if role in ("", "Author"))
    fields["creator"] = first_name_first(fields["creator"])
    fields["title"] = html.unescape(fields["title"])
    fields["isbn"] = re.split("[,|]", fields["isbn"].strip("[]"))[0]
    fields["time"] = fields["time"].strip("[]")
    fields["finished"] = fields["finished"].strip("[]")
    _book(fields)


def _bgg(fields: Fields) -> None:
    if parse_number(fields["priority"]) == _DO_NOT_BUY:
        fields["wishlist"] = ""
    if any(parse_number(fields[flag]) == 1 for flag in ("wishlist", "want to play", "want to buy", "want")):
        fields["status"] = "wanted"
    elif parse_count(fields["played"]) > 0:
        fields["status"] = "played"


def _rym(fields: Fields) -> None:
    def unescape(text: str) -> str:
        return html.unescape(re.sub(r"\\u\{([0-9a-f]{1,6})\}", r"&#x\1;", text))

    native, localised = (f"{fields[f'first{n}']} {fields[f'last{n}']}".strip() for n in ("", " 2"))
    fields["creator"] = unescape(localised or native)
    fields["title"] = unescape(fields["title"])


def _listenbrainz(fields: Fields) -> None:
    fields["rating"] = _LOVE_OR_HATE.get(parse_number(fields["rating"]), fields["rating"] and "?")


def _spotify(fields: Fields) -> None:
    is_skip = parse_count(fields["heard"]) < _SHORTEST_PLAY_MS or fields["skipped"].casefold() == "true"
    if is_skip or fields["title"] in ("", "Unknown Artist"):
        fields["kind"] = NOISE


def _trakt(thing: str, kind: str) -> Format:
    """`thing` is the object that holds the title in JSON. The CSV export has none, and a type instead."""
    fields = {role: f"{thing}{role}" for role in ("title", "year", "genres")}
    fields |= {scheme: f"{thing}ids{scheme} {scheme}id" for scheme in ("imdb", "tmdb", "trakt")}
    fields |= {
        "type": "type",
        "episode": "episodenumber episodetitle episodeidstrakt seasonnumber seasonidstrakt",
        "rating": "rating",
        "time": "ratedat listedat",
        "finished": "watchedat lastwatchedat",
    }
    ids = "|".join(f"{thing}ids{scheme}" for scheme in ("trakt", "imdb", "tmdb", "slug", ""))
    in_json = f"{thing}title|{thing}year {ids}|ratedat {ids}|type"
    marks = in_json if thing else "title type traktid ratedat|listedat|watchedat"
    return Format("Trakt", marks, fields, _TEN, kind, adjust=_numbered_episode)


def _mal(kind: str, scheme: str, id: str, title: str) -> Format:
    fields = {scheme: id, "title": f"{title} seriestitle", "rating": "myscore", "status": "mystatus"}
    return Format("MyAnimeList", f"{id} myscore|mystatus", fields, _TEN, kind, ALWAYS, "plan|^6$")


_FILM = {"title": "name", "year": "year", "rating": "rating"}
_LISTED_FILM = _FILM | {"letterboxd": "letterboxduri", "time": "date"}
# A diary's or a review's address is the entry's own, not the film's.
_DIARY = _FILM | {"time": "watcheddate date", "finished": "watcheddate"}
# Its address, in whichever form a converter chose, need not be the one that Letterboxd's export gives.
_LETTERBOXD_IMPORT = {
    "imdb": "imdbid",
    "tmdb": "tmdbid",
    "title": "title name",
    "year": "year",
    "director": "directors",
    "credits": "directors",
    "rating": "rating",
    "out of ten": "rating10",
    "time": "watcheddate",
    "finished": "watcheddate",
}
_IMPORT_COLUMNS = " ".join((*_LETTERBOXD_IMPORT.values(), "rewatch tags review liked"))
_IMDB = {
    "imdb": "const",
    "title": "title",
    "other_title": "originaltitle",
    "year": "year",
    "genres": "genres",
    "credits": "directors",
    "type": "titletype",
    "rating": "yourrating yourated",
    "time": "daterated created",
}
_TMDB = {
    "tmdb": "tmdbid",
    "imdb": "imdbid",
    "type": "type",
    "title": "name",
    "year": "releasedate",
    "episode": "episodenumber seasonnumber",
    "rating": "yourrating",
    "time": "daterated",
}
_YAMTRACK = {
    "number": "mediaid",
    "source": "source",
    "type": "mediatype",
    "title": "title",
    "rating": "score",
    "time": "enddate progressedat createdat",
    "status": "status",
}
_MOVIELENS = {
    "movielens": "movieid",
    "imdb": "imdbid",
    "tmdb": "tmdbid",
    "title": "title",
    "rating": "rating",
}
_MOVIELENS_WISHLIST = "movieid imdbid tmdbid averagerating title"
_NETFLIX = {
    "member": "profilename",
    "title": "titlename",
    "rating": "starvalue",
    "thumbs": "thumbsvalue",
    "time": "eventutcts utctitleadddate",
}
_VIEWING = {
    "member": "profilename",
    "title": "title",
    "time": "date starttime starttimeutc",
    "duration": "duration durationhmmss",
    "extra": "supplementalvideotype",
}
_GOODREADS = {
    "goodreads": "bookid",
    "isbn": "isbn13",
    "isbn 2": "isbn",
    "title": "title",
    "creator": "author",
    "others": "additionalauthors",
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
_BOOKWYRM = {
    "goodreads": "goodreadskey",
    "isbn": "isbn13",
    "isbn 2": "isbn10",
    "title": "title",
    "creator": "authortext",
    "rating": "rating",
    "time": "finishdate reviewpublished shelfdate",
    "status": "shelf",
    "finished": "finishdate stoppeddate",
}
_BOOKWYRM_READ = "^(read|reading|stopped-reading)$"
_LIBRARYTHING = {
    "isbn": "isbn originalisbn isbns isbn0 isbn2",
    "title": "title",
    "other_title": "originaltitle",
    "creator": "primaryauthor authorlastfirst",
    "others": "authorslf secondaryauthor",
    "roles": "authorsrole secondaryauthorroles",
    "year": "date",
    "genres": "genre",
    "series": "series",
    "rating": "rating stars",
    "time": "dateread dateended entrydate dateentered",
    "status": "collections",
    "finished": "dateread dateended",
}
_BGG = {
    "bgg": "objectid",
    "title": "objectname",
    "other_title": "originalname",
    "year": "yearpublished",
    "rating": "rating",
    "played": "numplays",
    "priority": "wishlistpriority",
    "wishlist": "wishlist",
    "want": "want",
    "want to play": "wanttoplay",
    "want to buy": "wanttobuy",
}
_RYM = {
    "rym": "rymalbum",
    "title": "title",
    "year": "releasedate",
    "rating": "rating",
    "status": "ownership",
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
_LISTEN = {"title": "artist artistname trackmetadataartistname"}
_SCROBBLE = _LISTEN | {"member": "user username userid"}
_STREAM = {"title": "artistname mastermetadataalbumartistname", "heard": "msplayed", "skipped": "skipped"}
_SCROBBLE_MARKS = "artist|artistname track|trackname|song uts|utctime|playedat|" + "|".join(ROLES["time"])
_NOT_A_SCROBBLE = " ".join(ROLES["rating"] + ROLES["plays"] + ["trackid", "songid", "itemid"])


_films = partial(Format, scale=_FIVE, kind=VIDEO)
_books = partial(Format, scale=_FIVE, kind="book", adjust=_book)
_music = partial(Format, scale=_FIVE, kind="music")
_boxd = partial(_films, "Letterboxd", adjust=_letterboxd)
_boxd_import = partial(_films, "Letterboxd", fields=_LETTERBOXD_IMPORT, adjust=_letterboxd_import)

# Letterboxd's watched.csv and watchlist.csv, which only their names tell apart.
WATCHED_OR_WANTED = _boxd("letterboxduri name", _LISTED_FILM)
# The first that fits a record is its format.
FORMATS = (
    _boxd_import("rating10 imdbid|tmdbid|letterboxduri|watcheddate|directors|rating", unless="author type"),
    _boxd_import("letterboxduri title|imdbid|tmdbid", unless="name"),
    _boxd("letterboxduri name watcheddate", _DIARY, seen=ALWAYS),
    _boxd("letterboxduri name rating", _LISTED_FILM, seen=ALWAYS),
    WATCHED_OR_WANTED,
    _boxd("position name year url description", _FILM),
    # A person's own spreadsheet may have these columns too, so they say nothing of its scale.
    _boxd_import("watcheddate title|imdbid|tmdbid", scale=None, only=_IMPORT_COLUMNS),
    Format("IMDb", "const yourrating|yourated|titletype|imdbrating", _IMDB, _TEN, adjust=_imdb),
    _films("TMDb", "tmdbid type name yourrating", _TMDB, scale=Scale(0.5, 10), adjust=_numbered_episode),
    _trakt("movie", "film"),
    _trakt("show", "series"),
    _trakt("", VIDEO),
    Format("Trakt", "episodeidstrakt|seasonidstrakt type", {"rating": "rating"}, _TEN, EPISODE),
    Format(
        "Yamtrack",
        "mediaid mediatype title score status",
        _YAMTRACK,
        Scale(0, 10),
        seen=ALWAYS,
        wanted="plan",
        adjust=_yamtrack,
    ),
    _films("MovieLens", "movieid imdbid averagerating rating", _MOVIELENS),
    _films("MovieLens", _MOVIELENS_WISHLIST, _MOVIELENS, wanted=ALWAYS, only=_MOVIELENS_WISHLIST),
    _films(NETFLIX, "titlename starvalue|thumbsvalue", _NETFLIX, adjust=_netflix),
    _films(NETFLIX, "titlename utctitleadddate", _NETFLIX, wanted=ALWAYS),
    _films(NETFLIX, "profilename title starttime|starttimeutc", _VIEWING, seen=ALWAYS, adjust=_viewing),
    # Any log of what someone read or saw may look like this, so it gives its items no kind.
    Format(NETFLIX, "title date", _VIEWING, _FIVE, seen=ALWAYS, only="title date", adjust=_viewing),
    _books("Goodreads", "bookid myrating author", _GOODREADS, seen=ALWAYS, wanted="to-read|wish|want|tbr"),
    _books("StoryGraph", "isbnuid starrating", _STORYGRAPH, seen=ALWAYS, wanted="to-read"),
    _books("BookWyrm", "title authortext remoteid", _BOOKWYRM, seen=_BOOKWYRM_READ, wanted="^to-read$"),
    _books(
        "LibraryThing",
        "title primaryauthor|authorlastfirst|booksid collections|entrydate|dateentered|publicationinfo",
        _LIBRARYTHING,
        seen="read but unowned|currently reading",
        wanted=r"wishlist|\bto read\b",
        adjust=_librarything,
    ),
    Format("BoardGameGeek", "objectname objectid", _BGG, _TEN, "game", "played", "wanted", adjust=_bgg),
    _music("RateYourMusic", "rymalbum title", _RYM, scale=_TEN, wanted="^w(ishlist)?$", adjust=_rym),
    _mal("anime", "mal", "seriesanimedbid", "seriestitle"),
    _mal("manga", "mal-manga", "mangamangadbid", "mangatitle"),
    _music("ListenBrainz", "score recordingmbid|recordingmsid", _FEEDBACK, adjust=_listenbrainz),
    _music("ListenBrainz", "listenedat trackmetadataartistname", _LISTEN, plays=True),
    _music("Spotify", "msplayed endtime|ts", _STREAM, plays=True, adjust=_spotify),
    _music("Last.fm", _SCROBBLE_MARKS, _SCROBBLE, unless=_NOT_A_SCROBBLE, plays=True),
)
SERVICES = tuple(dict.fromkeys(each.service for each in FORMATS))
SERVICE_COLUMNS = frozenset(
    name
    for each in FORMATS
    for names in (each.marks, *each.fields.values())
    for name in re.split("[ |]", names)
)

# What to read in an archive. Where two files rate one item, the earlier pattern wins.
SPOTIFY_FILES = r"streaminghistory(_music_)?\d+\.json|streaming_history_audio[^/]*\.json|endsong[^/]*\.json"
ARCHIVE_FILES = (
    r"(movielens-)?ratings[^/]*\.(csv|json)|feedback\.jsonl?|(anime|manga)list[^/]*\.xml(\.gz)?|"
    + SPOTIFY_FILES,
    r"diary\.csv",
    r"watched\.csv|watched-(movies|shows)[^/]*\.json",
    r"viewingactivity\.csv",
    r"watchlist\.csv|(lists-)?watchlist[^/]*\.json|mylist\.csv|movielens-wishlist\.csv",
)
# A catalogue takes nothing from the later ones: a household's viewing, and what is only planned.
RANKS_FOR_A_CATALOGUE = range(3)
# Letterboxd's own lists are CSV files in `lists`, where Trakt keeps its watchlist.
ARCHIVE_PATHS_TO_IGNORE = re.compile(
    r"(^|/)((deleted|orphaned|likes|__macosx)/|lists/(?!watchlist[^/]*\.json))"
)
