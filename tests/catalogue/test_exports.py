import gzip
import json
import tarfile
import zipfile

import pytest

from likemind.catalogue.formats import recognition
from likemind.catalogue.formats.exports import read_export
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput
from tests.catalogue.samples import EXPORTS, states, zipped
from tests.clubs import raises_on_the_command_line


def read(path, **options):
    return {entry.item.label: entry.stars for entry in read_export(path, **options).entries}


@pytest.mark.parametrize(
    "content",
    [
        'item,rating\nAmélie (2001),4.5\n"I, Robot (2004)",2\n',
        'Amélie (2001),4.5\n"I, Robot (2004)",2',
        "My films\n\nTitle;Year;My Rating\nAmélie;2001;4,5\n;;\nI, Robot;2004;2\n".encode("cp1252"),
        "Amélie\t2001\t★★★★½\r\nI, Robot\t2004\t★★\r\n".encode("utf-16"),
        "Film;Note\nAmélie (2001);4,5\nI, Robot (2004);2\n",
        '[{"title": "Amélie (2001)", "rating": 4.5}, {"title": "I, Robot", "year": 2004, "rating": 2}]',
        gzip.compress('item,rating\nAmélie (2001),4.5\n"I, Robot (2004)",2\n'.encode()),
    ],
    ids=["header", "no header", "cp1252", "utf-16", "French", "json", "gzip"],
)
def test_every_spelling_of_a_plain_table_reads_the_same(write, content):
    assert read(write(content)) == {"Amélie (2001)": 4.5, "I, Robot (2004)": 2}


def test_unlikely_titles_in_utf_8_are_still_utf_8(write):
    text = (EXPORTS / "imdb_ratings_current.csv").read_text("utf-8").replace("The Matrix", "诫憨咖讹" * 3, 1)
    assert "诫憨咖讹" * 3 + " (1999)" in read(write(text))


def test_a_bad_row_is_named_and_never_stops_the_rest(write):
    path = write('item,rating\nA,4\nB,great\n,3\nC,9\n"D,2\nE,4,5\n"F\nG",1\nH,inf\nI,3\n')
    assert read(path) == {"A": 4, '"D': 2, "F G": 1, "I": 3}
    assert [note.where for note in read_export(path).rejected] == [f"line {n}" for n in (3, 4, 5, 7, 10)]


def test_a_table_on_a_longer_scale_is_refused_whole(write):
    path = write("item,rating\nA,9\nB,8\nC,4\n")
    with raises_on_the_command_line(BadInput, "--scale"):
        read(path)
    assert read(path, scale=Scale(1, 10)) == {"A": 4.5, "B": 4, "C": 2}


def test_a_letterboxd_archive_inside_a_folder_or_unpacked(write, tmp_path):
    with zipfile.ZipFile(EXPORTS / "letterboxd_export.zip") as archive:
        files = {f"letterboxd-me/{name}": archive.read(name) for name in archive.namelist()}
        archive.extractall(tmp_path / "unpacked")
    files |= {"__MACOSX/letterboxd-me/._ratings.csv": b"\0", "letterboxd-me/profile.csv": b"\0never read"}
    expected = read(EXPORTS / "letterboxd_export.zip")
    assert read(write(zipped(files), "again.zip")) == read(tmp_path / "unpacked") == expected


def test_dates_that_could_be_read_two_ways_matter_only_between_two_ratings(write):
    header = "Name,Year,Letterboxd URI,Rating,Watched Date\n"
    assert read(write(header + "Up,2009,a,4,01/02/2024\nUp,2009,b,2,01/02/2023\n")) == {"Up (2009)": 4}
    with pytest.raises(BadInput, match="day or month first"):
        read(write(header + "Up,2009,a,4,01/02/2024\nUp,2009,b,2,02/01/2024\n"))


def test_the_oldest_imdb_header_and_a_list_export(write):
    oldest = (
        '"position","const","created","Title","Title type","You rated","IMDb Rating","Year"\n'
        '"1","tt0113277","Sun Aug 26 15:14:50 2012","Heat","Feature Film","7","8.3","1995"\n'
    )
    [entry] = read_export(write(oldest)).entries
    assert (entry.item.id, entry.stars, entry.time) == ("tt0113277", 3.5, 1345994090)
    listed = (
        "Position,Const,Title,Title Type,IMDb Rating,Your Rating\n1,tt01,Up,Movie,8,\n2,tt02,It,Movie,7,6\n"
    )
    assert read(write(listed)) == {"It": 3}


@pytest.mark.parametrize("type", ["tvEpisode", "Fernsehepisode", "Épisode télévisé", "Episodio de serie"])
def test_episodes_are_set_aside_in_any_language(write, type):
    export = read_export(write(f"Const,Your Rating,Title,Title Type\ntt01,9,Pilot,{type}\n"))
    assert not export.entries and len(export.episodes) == 1


def test_a_trakt_archive_keeps_films_and_shows_apart(write):
    def thing(title, number):
        return {"title": title, "year": None, "ids": {"trakt": number, "tmdb": number, "imdb": None}}

    files = {
        "ratings/ratings-movies-1.json": [{"rating": 8, "movie": thing("Up", 1)}],
        "ratings/ratings-movies-2.json": [],
        "ratings/ratings-shows.json": [{"rating": 4, "show": thing("Lost", 1)}],
        "ratings/ratings-episodes.json": [{"rating": 9, "show": thing("Lost", 1), "episode": {"number": 1}}],
        "ratings/ratings-seasons.json": [{"rating": 9, "show": thing("Lost", 1), "season": {"number": 1}}],
        "watched/watched-movies.json": [{"last_watched_at": "2024-01-01", "movie": thing("It", 2)}],
        "lists/watchlist.json": [{"movie": thing("Heat", 3)}],
    }
    path = write(zipped({name: json.dumps(content) for name, content in files.items()}), "trakt.zip")
    assert read(path) == {"Up": 4, "Lost": 2, "It": None, "Heat": None}
    assert states(path) == {"Up": 4, "Lost": 2, "It": "seen", "Heat": "wanted"}


def test_netflix_profiles_are_never_merged(write):
    path = write((EXPORTS / "netflix_Ratings.csv").read_text("utf-8") + "Kids,Up,thumb,0,2,TV,,\n")
    with raises_on_the_command_line(BadInput, '--profile`: "Profile A", "Kids"'):
        read(path)
    assert read(path, profile="kids") == {"Up": 4}
    own = read(path, profile="Profile A")
    assert own["Bright"] < 2.5 < own["Seven"] < own["Dune"]


def test_anime_and_manga_ids_are_separate(write):
    text = (
        "<myanimelist><anime><series_animedb_id>1</series_animedb_id><series_title>A</series_title>"
        "<my_score>8</my_score></anime><manga><manga_mangadb_id>1</manga_mangadb_id>"
        "<manga_title>B</manga_title><my_score>4</my_score></manga></myanimelist>"
    )
    assert read(write(gzip.compress(text.encode()), "list.xml.gz")) == {"A": 4, "B": 2}


def test_plays_become_ratings_only_when_asked(write):
    headerless = write("Björk,Homogenic,Jóga,01 Mar 2024 12:00\n")
    assert read(headerless) == {} and read(headerless, plays=True) == {"Björk": 4}
    played = read(EXPORTS / "lastfm_scrobbles.csv", plays=True)
    assert played["Björk"] > played["Miles Davis"] > played["The Cure"]


def test_a_broken_json_line_is_one_bad_row(write):
    lines = (EXPORTS / "listenbrainz_feedback.jsonl").read_text("utf-8").splitlines()
    export = read_export(write("\n".join([*lines[:2], '{"score": 1, "recor', *lines[2:]])))
    assert len(export.entries) == 5 and [note.where for note in export.rejected] == ["line 3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("colour,size\nred,big\n", "starts with 'colour, size'.*Letterboxd"),
        ('[{"colour": "red"}]', "has the fields colour.*Trakt"),
        ("title,year\nUp,2009\n", "no column of ratings"),
        ('[{"rating": 4, "movie": {"title": "Up"', "not valid JSON"),
        pytest.param('[{"a":' + "[" * 100_000, "not valid JSON", id="deep"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a text file"),
        (zipped({"a.png": "", "b.png": ""}), "holds a.png, b.png"),
        (zipped({"xl/workbook.xml": "", "[Content_Types].xml": ""}), "save it as CSV"),
        (zipped({"ratings.csv": "item,rating\nA,4\n"})[:-30], "download it again"),
        ("", "empty"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_unusable_file_says_what_was_seen(write, content, message):
    with pytest.raises(BadInput, match=message):
        read(write(content))


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        lambda data: zipped({"ratings.csv": data}),
        lambda data: zipped({f"ratings-{n}.csv": data[:1000] for n in range(9)}),
    ],
)
def test_size_is_limited_after_unpacking(write, monkeypatch, pack):
    monkeypatch.setattr(recognition, "MAX_EXPORT_BYTES", 5000)
    with pytest.raises(BadInput, match="larger than the limit"):
        read(write(pack(b"item,rating\n" + b"A,4\n" * 2000)))


def test_a_first_row_is_not_taken_for_a_header(write):
    assert read(write("Time,4\nUp,3\n")) == {"Time": 4, "Up": 3}


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp1251", "Брат,Сталкер"),
        ("koi8_r", "Брат,Сталкер"),
        ("cp1250", "Człowiek z żelaza,Krótki film o miłości"),
        ("cp1250", "Příběh kmotra,Ostře sledované vlaky"),
        ("cp1253", "Κυνόδοντας"),
        ("cp1254", "Kış Uykusu,Eşkıya"),
        ("shift_jis", "七人の侍,千と千尋の神隠し"),
        ("gbk", "霸王别姬,活着"),
        ("big5", "霸王別姬,臥虎藏龍"),
        ("euc_kr", "기생충,올드보이"),
        ("mac_roman", "Amélie,Léon"),
        ("cp850", "Amélie,Léon"),
    ],
)
def test_another_encoding_is_refused_and_reads_once_saved_as_utf_8(write, encoding, titles):
    text = "Title,Rating\nHeat,3\n" + "".join(f"{title},4\n" for title in titles.split(","))
    with pytest.raises(BadInput, match=r"encoding.*save it as .*UTF-8"):
        read(write(text.encode(encoding)))
    assert list(read(write(text))) == ["Heat", *titles.split(",")]


def test_utf_8_with_a_stray_byte_is_not_garbled(write):
    with pytest.raises(BadInput, match="line 2 would read"):
        read(write("Title,Rating\nAmélie,4\n".encode() + b"Cort\xe2azar,3\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-32"])
@pytest.mark.parametrize(
    "title",
    [
        "8½",
        "WALL·E",
        "Ocean’s Eleven",
        "Coração",
        "Hääyö",
        "¡Átame!",
        "Où es-tu",
        "Þrestir",
        "Æon Flux",
        "Alien³",
    ],
)
def test_western_titles_are_not_taken_for_another_encoding(write, encoding, title):
    assert read(write(f"Title,Rating\n{title},4\n".encode(encoding))) == {title: 4}


def test_numbers_with_exponents(write):
    path = write("title,year,tmdb,rating\nHeat,1.9950E+03,9.49E+02,4.5E+00\nUp,2.009e+03,1.4E+04,3.5e0\n")
    assert read(path) == {"Heat (1995)": 4.5, "Up (2009)": 3.5}
    assert [entry.item.ids for entry in read_export(path).entries] == [("tmdb:949",), ()]
    assert read(write("artist,plays\nLow,1.000E+02\n"), plays=True) == {"Low": 4.5}
    rounded = read_export(write("id,rating\n9.78044E+12,4\n7,3\n"))
    assert len(rounded.entries) == 1 and "rounded" in rounded.rejected[0].text


@pytest.mark.parametrize("heading", ["Rating10", "Score (1-10)", "My rating, out of 10", "Rating /10"])
def test_a_heading_may_state_the_scale(write, heading):
    assert read(write(f"Title;{heading}\nA;4\nB;2\n")) == {"A": 2, "B": 1}


@pytest.mark.parametrize(
    ("ratings", "assumed", "right", "stars"),
    [("12345", "1:10", "1:5", [1, 2, 3, 4, 5]), ("10110", "0.5:5", "0:1", [5, 0, 5, 5, 0])],
)
def test_a_shorter_scale_is_not_assumed_away(write, ratings, assumed, right, stars):
    path = write("title,rating\n" + "".join(f"{'ABCDE'[n]},{each}\n" for n, each in enumerate(ratings)))
    with raises_on_the_command_line(BadInput, "--scale"):
        read(path, scale=Scale.parse(assumed), scale_is_assumed=True)
    assert list(read(path, scale=Scale.parse(right)).values()) == stars


@pytest.mark.parametrize("column", ["Movie Title", "Show Title"])
def test_one_column_of_a_service_does_not_make_its_export(write, column):
    assert read(write(f"{column},Episode Number,Const,Rating\nUp,,x,4\n")) == {"Up": 4}


def test_a_service_s_columns_on_another_scale_are_refused(write):
    with raises_on_the_command_line(BadInput, "columns called 'title' and 'rating'.*--scale"):
        read(write("Book Id,Title,Author,My Rating\n1,A,B,8\n2,C,D,9\n3,E,F,4\n"))


def test_the_advice_for_an_unknown_layout_works(write):
    rows = "Heat;1995;4;Rex\nUp;2009;3;Rex\n"
    with pytest.raises(BadInput, match="calls one column 'title' and another 'rating'"):
        read(write("Werk;Jahr;Wertung;Kino\n" + rows))
    with pytest.raises(BadInput, match="call that column 'rating'"):
        read(write("title;Jahr;Wertung;Kino\n" + rows))
    assert read(write("title;Jahr;rating;Kino\n" + rows)) == {"Heat": 4, "Up": 3}
    with pytest.raises(BadInput, match="just the file in it"):
        read(write(zipped({"mine.csv": "title,rating\nUp,3\n", "notes.txt": "x"})))
    assert read(write("title,rating\nUp,3\n", "mine.csv")) == {"Up": 3}


def test_a_tar_archive_is_named(write):
    with tarfile.open(path := write(b"", "account.tar.gz"), "w:gz") as archive:
        archive.add(EXPORTS / "storygraph.csv", "archive.json")
    with pytest.raises(BadInput, match=r"tar archive.*CSV export"):
        read(path)
