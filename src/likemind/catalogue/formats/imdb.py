"""IMDb's daily files of titles, votes, directors and names, which are far too long to hold.

They are UTF-8 with tabs between cells, no quoting, and \\N for none. Each row starts with its id.
"""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from likemind import limits
from likemind.catalogue.formats import Listing
from likemind.catalogue.formats.cells import parse_number, parse_year
from likemind.catalogue.formats.files import File, files_in, is_bundle
from likemind.catalogue.formats.tables import column_name
from likemind.catalogue.formats.votes import HEAD_STARTS, in_stars, worth, worthiest
from likemind.catalogue.item import Item, imdb_id, make_item
from likemind.errors import BadInput

FEWEST_VOTES = 1_000

BASICS, RATINGS, CREW, NAMES = "title.basics", "title.ratings", "title.crew", "name.basics"
# The first columns of each file. The last three files are never read, but may be given with the rest.
_HEADERS = {
    BASICS: "tconst titletype primarytitle originaltitle isadult startyear endyear runtimeminutes genres",
    RATINGS: "tconst averagerating numvotes",
    CREW: "tconst directors writers",
    NAMES: "nconst primaryname",
    "title.akas": "titleid ordering",
    "title.episode": "tconst parenttconst",
    "title.principals": "tconst ordering",
}
_FILE_NAME = re.compile("|".join(name.replace(".", "[._-]") for name in _HEADERS), re.I)
_KINDS = {
    "movie": "film",
    "tvmovie": "film",
    "tvseries": "series",
    "tvminiseries": "series",
    "videogame": "game",
}
_SUITING = {"film": ["film"], "series": ["series"], "game": ["game"], "other": ["film", "series"]}
_IN_WORDS = {"film": "films", "series": "series", "game": "games"}
_NONE = b"\\N"
_HEADER_BYTES = 16_384
# What is kept of a row is bounded too. A long series lists thousands of writers.
_ROW_BYTES = 2_000

DailyFiles = dict[str, File]


class _Title(NamedTuple):
    id: bytes
    kind: str
    title: bytes
    original: bytes
    year: int | None
    genres: bytes


def daily_files(paths: Sequence[Path]) -> tuple[DailyFiles, list[Path]]:
    """Those among the paths or beside them, by IMDb's name for each, and the other paths."""
    given: list[File] = []
    beside: dict[Path, list[File]] = {}
    others = []
    for path in paths:
        if is_bundle(path):
            files = [file for file in files_in(path) if _FILE_NAME.search(str(file.path)) and _role(file)]
        # A pipe can be read only once.
        elif files := [file for file in files_in(path) if path.is_file() and _role(file)]:
            near = (each for each in path.parent.iterdir() if _FILE_NAME.search(each.name) and each.is_file())
            beside[path.parent] = [file for each in sorted(near) for file in files_in(each)]
        given += files
        if not files:
            others.append(path)
    found = _by_role(given, ())
    found |= _by_role([file for files in beside.values() for file in files], found)
    if found and (missing := [name for name in (BASICS, RATINGS) if name not in found]):
        raise BadInput(
            f"IMDb's {missing[0]}.tsv.gz is missing; give it too, or put it beside {given[0].name}. "
            "Titles come from title.basics, and title.ratings shows which are worth keeping."
        )
    return found, others


def read_titles(files: DailyFiles, kind: str, most: int, listed: Collection[str], this_year: int) -> Listing:
    """The titles worth adding, the best known first, and the facts of those whose ids are `listed`."""
    if kind not in _SUITING:
        raise BadInput(
            f"IMDb's files do not suit a community of the kind {kind}; give a table of items instead."
        )
    held = {id.removeprefix("imdb:").encode() for id in listed if id.startswith("imdb:")}
    ratings = _ratings(files[RATINGS], held)
    suitable, known, dropped = _titles(files[BASICS], ratings, _SUITING[kind], held)
    worths = worth([ratings[each.id][0] for each in suitable], [each.year for each in suitable], this_year)
    enough = sum(each >= FEWEST_VOTES for each in worths)
    kept = [suitable[place] for place in worthiest(worths, min(most, enough))]
    kept.sort(key=lambda title: -ratings[title.id][0])
    titles = {title.id: title for title in (*kept, *known)}
    directors = _directors(files, titles)
    items = {
        id: _item(files[BASICS], title, ratings[id], directors.get(id, ())) for id, title in titles.items()
    }
    what = " and ".join(_IN_WORDS[each] for each in _SUITING[kind])
    bars = "".join(
        f", {FEWEST_VOTES // n:,} if from the last {age + 1} years"
        for age, n in reversed(HEAD_STARTS.items())
    )
    notes = [
        f"IMDb: kept {len(kept):,} of the {enough:,} {what} that have enough votes ({FEWEST_VOTES:,}{bars})"
        + (", those with most votes for their age." if enough > most else "."),
        f"Left out of the titles with {_fewest():,} votes or more: "
        + ", ".join(
            f"{n:,} {why}" for why, n in [*dropped.items(), ("with too few votes", len(suitable) - enough)]
        )
        + ".",
    ]
    if CREW not in files:
        notes.append(f"There is no {CREW}.tsv.gz, so directors are left out.")
    elif NAMES not in files:
        notes.append(f"There is no {NAMES}.tsv.gz, so directors link their titles but have no names.")
    return Listing((items[title.id] for title in kept), items.values(), notes)


def _fewest() -> int:
    return FEWEST_VOTES // max(HEAD_STARTS.values())


def _ratings(file: File, held: Container[bytes]) -> dict[bytes, tuple[int, bytes]]:
    """The votes and the mean of each title that could be wanted."""
    found, fewest = {}, _fewest()
    for lines in _lines(file):
        for line in lines:
            id, _, rest = line.partition(b"\t")
            mean, _, votes = rest.partition(b"\t")
            votes = votes.strip()
            if votes.isdigit() and len(line) < 100 and (int(votes) >= fewest or id in held):
                found[id] = int(votes), mean
        if len(found) > limits.MAX_VOTED_TITLES:
            raise BadInput(
                f"{file.name} has over {limits.MAX_VOTED_TITLES:,} titles with {fewest} votes; check that it "
                "is the right file."
            )
    return found


def _titles(
    file: File, rated: Container[bytes], kinds: Collection[str], held: Container[bytes]
) -> tuple[list[_Title], list[_Title], Counter[str]]:
    """Those of these kinds, those that are `held`, and why the rest were left out."""
    suitable, known, dropped = {}, {}, Counter[str]()
    for id, type, name, original, adult, year, _, _, genres in _rows(file, rated, 9):
        kind = _KINDS.get(type.decode("latin-1").lower(), "")
        is_adult = adult == b"1" or b"Adult" in genres.split(b",")
        if id in held or (kind in kinds and not is_adult):
            title = _Title(id, kind, name, original, parse_year(year.decode("latin-1")), genres)
        if id in held:
            known[id] = title
        if type.lower() == b"tvepisode":
            dropped["episodes"] += 1
        elif kind not in kinds or is_adult:
            dropped["adult titles" if is_adult else "of other kinds"] += 1
        else:
            suitable[id] = title
    return list(suitable.values()), list(known.values()), dropped


def _directors(files: DailyFiles, titles: Container[bytes]) -> dict[bytes, list[str]]:
    """By name, or by id where there is none."""
    if CREW not in files:
        return {}
    crews = {id: cell.split(b",")[: limits.MAX_CREDITS] for id, cell in _rows(files[CREW], titles, 2) if cell}
    people = {person: person.decode("latin-1") for crew in crews.values() for person in crew}
    if NAMES in files:
        people |= {id: _text(files[NAMES], name) for id, name in _rows(files[NAMES], people, 2) if name}
    return {id: [people[person] for person in crew] for id, crew in crews.items()}


def _item(file: File, title: _Title, rating: tuple[int, bytes], directors: Sequence[str]) -> Item:
    return make_item(
        title=_text(file, title.title),
        year=title.year,
        genres=_text(file, title.genres).split(","),
        kind=title.kind,
        ids=[imdb_id(_text(file, title.id))],
        other_titles=[_text(file, title.original)],
        credits=directors,
        votes=rating[0],
        mean=in_stars(parse_number(rating[1].decode("latin-1")), 10),
    )


def _text(file: File, cell: bytes) -> str:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        raise _saved_again(file) from None


def _rows(file: File, wanted: Container[bytes], width: int) -> Iterator[list[bytes]]:
    """The first cells of each row whose id is wanted. Only these rows are split."""
    for lines in _lines(file):
        for line in [line for line in lines if line[: line.find(b"\t")] in wanted]:
            cells = line[:_ROW_BYTES].rstrip(b"\r").split(b"\t")[:width]
            yield [b"" if cell == _NONE else cell for cell in cells] + [b""] * (width - len(cells))


def _lines(file: File) -> Iterator[list[bytes]]:
    rest, count = b"", 0
    for piece in file.pieces(limits.MAX_DAILY_FILE_BYTES):
        lines = (rest + piece).split(b"\n")
        rest, count = lines.pop(), count + len(lines)
        if len(rest) > limits.MAX_LINE_LENGTH or count > limits.MAX_DAILY_FILE_ROWS:
            raise BadInput(
                f"{file.name} has over {limits.MAX_DAILY_FILE_ROWS:,} rows, or one of over "
                f"{limits.MAX_LINE_LENGTH:,} characters; check that it is the right file."
            )
        yield lines
    yield [rest]


def _by_role(files: Sequence[File], settled: Container[str]) -> DailyFiles:
    found: DailyFiles = {}
    for file in files:
        if (role := _role(file)) in (BASICS, RATINGS, CREW, NAMES) and role not in settled:
            # A packed file may lie beside what was unpacked from it.
            first = found.setdefault(role, file)
            if str(first.path).removesuffix(".gz") != str(file.path).removesuffix(".gz"):
                raise BadInput(
                    f"Both {first.path} and {file.path} are IMDb's {role}; give only the one to use."
                )
    return found


def _role(file: File) -> str:
    """Which of the daily files this is, by its header."""
    with closing(file.pieces(limits.MAX_DAILY_FILE_BYTES)) as pieces:
        start = next(pieces, b"")[:_HEADER_BYTES]
    for line in (
        start.replace(b"\0", b"").decode("ascii", "ignore").splitlines()[: limits.MAX_LINES_ABOVE_HEADER]
    ):
        header = " ".join(filter(None, map(column_name, re.split("[\t,;|]", line))))
        for role, columns in _HEADERS.items():
            # A table that someone has joined from these files has more columns.
            if header == columns or (
                role not in (BASICS, RATINGS, CREW) and header.startswith(f"{columns} ")
            ):
                if "\t" in line and b"\0" not in start and '"' not in line:
                    return role
                if role == BASICS or _FILE_NAME.search(file.name):
                    raise _saved_again(file)
    return ""


def _saved_again(file: File) -> BadInput:
    return BadInput(
        f"{file.name} is no longer UTF-8 with plain tabs, as IMDb wrote it; give the file as downloaded."
    )
