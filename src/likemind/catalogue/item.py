"""A film, a book, an album: what it is called and the ids by which others know it."""

import re
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta

from likemind import limits
from likemind.errors import BadInput

KINDS = ("film", "series", "book", "music", "anime", "manga", "game", "other")
DEFAULT_KIND = "film"
# The kind of an item whose source does not tell films from series.
VIDEO = "video"

# Outside ids are written `scheme:value`. One work has at most one id in each of these schemes...
EXCLUSIVE_SCHEMES = frozenset(
    {"imdb", "tmdb", "tmdb-tv", "trakt", "trakt-tv", "letterboxd", "movielens", "yamtrack"}
    | {"mal", "mal-manga", "rym", "bgg"}
)
# ...and one for each edition in these.
SCHEMES = EXCLUSIVE_SCHEMES | {"isbn", "goodreads", "storygraph", "mbid", "msid"}

ItemId = Annotated[str, Meta(min_length=1, max_length=limits.MAX_ID_LENGTH)]
Title = Annotated[str, Meta(max_length=limits.MAX_TITLE_LENGTH)]
Name = Annotated[str, Meta(max_length=limits.MAX_CREATOR_LENGTH)]
Genre = Annotated[str, Meta(max_length=limits.MAX_GENRE_LENGTH)]
OutsideId = Annotated[str, Meta(max_length=limits.MAX_OUTSIDE_ID_LENGTH)]

# A credit that is only IMDb's id for someone. It links their titles, but is no name to show.
NAMELESS = re.compile(r"nm\d+")
# As a share of the votes, and in stars: one step of IMDb's is 0.05.
_DRIFT_OF_VOTES, _DRIFT_OF_MEAN = 0.1, 0.075

_TITLE_PREFIX = "title:"
_IMDB = re.compile(r"(?:(?:https?://)?(?:\w+\.)?imdb\.com/(?:\w+/)?title/)?tt(\d{1,10})(?:[/?].*)?", re.I)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_ISBN = re.compile(r"97[89]\d{10}|\d{9}[\dX]", re.ASCII)
_TITLE_AND_YEAR = re.compile(r"(.*\S)\s*[(\[](\d{4})(?:\s*[-–]\s*(?:\d{4})?)?[)\]]", re.S)


Year = Annotated[int, Meta(ge=-limits.MAX_YEAR, le=limits.MAX_YEAR)]
Genres = Annotated[tuple[Genre, ...], Meta(max_length=limits.MAX_GENRES)]
Titles = Annotated[tuple[Title, ...], Meta(max_length=limits.MAX_OTHER_TITLES)]
Names = Annotated[tuple[Name, ...], Meta(max_length=limits.MAX_CREDITS)]
Votes = Annotated[int, Meta(ge=0, le=limits.MAX_VOTES)]
Mean = Annotated[float, Meta(ge=0, le=5)]


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    id: ItemId
    title: Title = ""
    year: Year | None = None
    genres: Genres = ()
    creator: Name = ""
    kind: Annotated[str, Meta(max_length=limits.MAX_KIND_LENGTH)] = ""
    ids: Annotated[tuple[OutsideId, ...], Meta(max_length=limits.MAX_OUTSIDE_IDS)] = ()
    other_titles: Titles = ()
    # Every author or director. Unlike `creator`, they tell no namesakes apart.
    credits: Names = ()
    series: Title = ""
    # How many have rated it on a public service, and their mean in stars to 5.
    votes: Votes = 0
    mean: Mean | None = None

    @property
    def label(self) -> str:
        """`Toy Story (1995)`, `Emma (1815) by Jane Austen`, or the id of an untitled item."""
        return _label(self.title, self.year, self.creator) or self.id

    @property
    def has_own_id(self) -> bool:
        """Whether an app or a file chose the id, rather than Likemind."""
        return not (self.id in self.ids or f"imdb:{self.id}" in self.ids or self._is_named_by_id())

    @property
    def is_named_twice(self) -> bool:
        """Whether it has a title, and an id that is more than that title typed out."""
        typed = split_year(self.id.removeprefix(_TITLE_PREFIX))
        return (
            bool(self.title) and self.id not in (self.label, self.title) and typed != (self.title, self.year)
        )

    def _is_named_by_id(self) -> bool:
        before, title, after = " ".join(self.id.split()).partition(self.title or "\n")
        return bool(title) and before in ("", _TITLE_PREFIX) and after[:1] in ("", " ", "(", "[")


class Revision(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """New values for the item at a position. What changes most often is first, since the rest is not sent."""

    position: Annotated[int, Meta(ge=0, lt=limits.CATALOGUE_ITEMS)]
    votes: Votes | None = None
    mean: Mean | None = None
    credits: Names | None = None
    genres: Genres | None = None
    series: Title | None = None
    year: Year | None = None
    title: Title | None = None
    other_titles: Titles | None = None
    creator: Name | None = None

    @classmethod
    def between(cls, position: int, old: Item, new: Item) -> Revision:
        names = [name for name in cls.__struct_fields__[1:] if getattr(old, name) != getattr(new, name)]
        return cls(position, **{name: getattr(new, name) for name in names})

    def applied_to(self, item: Item) -> Item:
        values = {name: getattr(self, name) for name in self.__struct_fields__[1:]}
        return msgspec.structs.replace(item, **{k: v for k, v in values.items() if v is not None})


def with_facts(held: Item, told: Item) -> Item:
    """`held` with the facts that `told` gives. What it leaves blank stays, as do votes that drifted."""
    is_nameless = any(map(NAMELESS.fullmatch, told.credits)) and not all(
        map(NAMELESS.fullmatch, held.credits)
    )
    described = msgspec.structs.replace(
        held,
        genres=told.genres if told.genres and set(told.genres) != set(held.genres) else held.genres,
        credits=held.credits if is_nameless else told.credits or held.credits,
        series=told.series or held.series,
    )
    votes, mean = told.votes or held.votes, held.mean if told.mean is None else told.mean
    has_moved = abs(votes - held.votes) > _DRIFT_OF_VOTES * held.votes or (
        mean is not None and (held.mean is None or abs(mean - held.mean) > _DRIFT_OF_MEAN)
    )
    return msgspec.structs.replace(described, votes=votes, mean=mean) if has_moved else described


def named(credits: Iterable[str]) -> tuple[str, ...]:
    """Those that can be shown to people."""
    return tuple(credit for credit in credits if not NAMELESS.fullmatch(credit))


def alphabetical(items: Iterable[Item]) -> list[Item]:
    """The order of someone's own list would tell the community what they rated highest or last."""
    return sorted(items, key=lambda item: (item.label.casefold(), item.ids, item.id))


def make_item(
    id: str = "",
    title: str = "",
    year: int | None = None,
    genres: Iterable[str] = (),
    creator: str = "",
    kind: str = "",
    ids: Iterable[str] = (),
    other_titles: Iterable[str] = (),
    credits: Iterable[str] = (),
    series: str = "",
    votes: int = 0,
    mean: float | None = None,
) -> Item:
    """An item within the limits. Without an `id` it gets its IMDb id, its label or another outside id."""
    title = _tidy(title, limits.MAX_TITLE_LENGTH)
    creator = _tidy(creator, limits.MAX_CREATOR_LENGTH)
    outside = _tidy_all(ids, limits.MAX_OUTSIDE_ID_LENGTH, limits.MAX_OUTSIDE_IDS)
    id = (
        storable(id)
        or next((each.removeprefix("imdb:") for each in outside if each.startswith("imdb:")), "")
        or _id_from_label(_label(title, year, creator))
        or next(iter(outside), "")
    )
    if not id:
        raise BadInput("An item has neither an id nor a title; give it one of them.")
    if year is not None and not (isinstance(year, int) and abs(year) <= limits.MAX_YEAR):
        raise BadInput(f"{year!r} is not a year; give a whole number such as 1999.")
    if len(id) > limits.MAX_ID_LENGTH:
        raise BadInput(f"The id '{id[:30]}…' is too long; use at most {limits.MAX_ID_LENGTH} characters.")
    others = [other for other in other_titles if other and other != title]
    return Item(
        id,
        title,
        year,
        _tidy_all(genres, limits.MAX_GENRE_LENGTH, limits.MAX_GENRES),
        creator,
        kind[: limits.MAX_KIND_LENGTH],
        outside,
        _tidy_all(others, limits.MAX_TITLE_LENGTH, limits.MAX_OTHER_TITLES),
        _tidy_all(credits, limits.MAX_CREATOR_LENGTH, limits.MAX_CREDITS),
        _tidy(series, limits.MAX_TITLE_LENGTH),
        min(max(votes, 0), limits.MAX_VOTES),
        mean if mean is not None and 0 <= mean <= 5 else None,
    )


def parse_item(text: str) -> Item:
    """What a person typed. It may be an id or a title, so unless it is an outside id it is kept as both."""
    text = text.strip()
    if outside := outside_id(text):
        return make_item(text if text.isdigit() else "", ids=[outside])
    return make_item(text, *split_year(text.removeprefix(_TITLE_PREFIX)))


def readings(typed: Item) -> list[Item]:
    """What typed text may mean, the most literal first: `dune 1984`, `Emma by Jane Austen`, an old ISBN."""
    found = [typed]
    title, _, last_word = typed.title.rpartition(" ")
    if title and typed.year is None and len(last_word) == 4 and last_word.isdecimal():
        found.append(make_item(typed.id, title.rstrip(","), int(last_word)))
    title, _, creator = typed.title.rpartition(" by ")
    if title:
        title, year = split_year(title)
        found.append(make_item(typed.id, title, year or typed.year, creator=creator))
    if len(typed.id) >= 10 and (isbn := isbn_id(typed.id)):
        found.append(make_item(ids=[isbn]))
    return found


def outside_id(text: str) -> str:
    """The outside id that `text` spells (an IMDb id or address, an ISBN, `tmdb:603`), or ''."""
    if imdb := _IMDB.fullmatch(text):
        return imdb_id(imdb[1])
    scheme, _, value = text.partition(":")
    if scheme in SCHEMES and value and " " not in value:
        return isbn_id(value) if scheme == "isbn" else text
    return isbn_id(text) if text.startswith(("978", "979")) else ""


def imdb_id(text: str) -> str:
    """Spreadsheets and MovieLens drop the `tt` and the leading zeros."""
    number = text.lower().removeprefix("tt").removesuffix(".0")
    return f"imdb:tt{int(number):07}" if number.isdecimal() and len(number) < 12 and int(number) else ""


def isbn_id(text: str) -> str:
    """Both lengths of one ISBN give the same id. A wrong check digit gives ''."""
    digits = text.replace("-", "").replace(" ", "").upper().rjust(10, "0")
    if not _ISBN.fullmatch(digits) or not digits.strip("0"):
        return ""
    short = len(digits) == 10
    if short and sum((10 - i) * (10 if d == "X" else int(d)) for i, d in enumerate(digits)) % 11:
        return ""
    body = "978" + digits[:9] if short else digits[:12]
    isbn = body + str(-sum(int(d) * (3 if i % 2 else 1) for i, d in enumerate(body)) % 10)
    return f"isbn:{isbn}" if short or isbn == digits else ""


def storable(text: str) -> str:
    """A terminal or a JSON file can hand over half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def split_year(text: str) -> tuple[str, int | None]:
    """`Toy Story (1995)` has a year; `Blade Runner 2049` has none."""
    found = _TITLE_AND_YEAR.fullmatch(text[: limits.MAX_ID_LENGTH].strip())
    return (found[1], int(found[2])) if found else (text, None)


def _label(title: str, year: int | None, creator: str) -> str:
    if not title:
        return ""
    return title + (f" ({year})" if year is not None else "") + (f" by {creator}" if creator else "")


def _id_from_label(label: str) -> str:
    """The film `300` must not be taken for item number 300."""
    return _TITLE_PREFIX + label if label.isdigit() else label


def _tidy(text: str, length: int) -> str:
    if not text.isprintable():
        text = _CONTROLS.sub(" ", text)
    return " ".join(text.split())[:length].rstrip()


def _tidy_all(texts: Iterable[str], length: int, count: int) -> tuple[str, ...]:
    if not texts:
        return ()
    return tuple({tidied: None for text in texts if (tidied := _tidy(text, length))})[:count]
