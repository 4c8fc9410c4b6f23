"""Each service's files in their real variety: ratings, watchlists, episodes and credits."""

import json

import pytest

from likemind.catalogue.formats import Mention, own_format
from likemind.catalogue.formats.exports import read_export
from likemind.catalogue.formats.lists import read_catalogue
from likemind.catalogue.item import make_item
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput
from tests.catalogue.samples import EXPORTS, MORE, states, zipped
from tests.clubs import raises_on_the_command_line

CASES = json.loads((MORE / "expected.json").read_bytes())
# What these give depends on the catalogue.
MATCHING = ("goodreads_two_titles.csv",)
IMPORTS = [name for name, case in CASES.items() if "skipped" in case and "refused" not in case]

LETTERBOXD = "Date,Name,Year,Letterboxd URI\n2024-01-03,Dune,2021,https://boxd.it/a\n"
IMDB_LIST = (
    "Position,Const,Created,Title,Title Type,IMDb Rating,Year,Your Rating,Date Rated\n"
    "1,tt1160419,2024-01-03,Dune,Movie,8,2021,,\n"
)
TMDB = "TMDb ID,IMDb ID,Type,Name,Release Date,Season Number,Episode Number,Rating,Your Rating,Date Rated\n"
TMDB_LIST = TMDB + "438631,tt1160419,movie,Dune,2021-09-15T00:00:00Z,,,7.8,,2024-01-03T00:00:00Z\n"
TRAKT_LIST = '[{"listed_at": "2024-01-03", "movie": {"title": "Dune", "year": 2021, "ids": {"trakt": 1}}}]'
VIEWING = "Profile Name,Start Time,Duration,Attributes,Title,Supplemental Video Type\n"
ADDED = 1704240000


def items(path, **options):
    return {entry.item.title: entry.item for entry in read_export(path, **options).entries}


@pytest.mark.parametrize("name", [name for name in IMPORTS if name not in MATCHING])
def test_each_sample_gives_its_expected_result(loner, name):
    case = CASES[name]
    scale = "1:10" if "--scale 1:10" in case["command"] else None
    report = loner.import_file(MORE / name, scale=scale, plays="--plays" in case["command"])
    assert (report.ratings, report.skipped, report.rejected) == (case["ratings"], case["skipped"], [])
    assert report.seen == case.get("seen", 1 if name == "bgg_collection.csv" else 0)
    kept = [{"title": each.title, "year": each.year, "stars": each.stars} for each in loner.ratings()]
    assert len(kept) == case["ratings"]
    for check in case["check"]:
        assert any(all(check.get(key, value) == value for key, value in each.items()) for each in kept)


@pytest.mark.parametrize("name", ["tmdb_ratings.csv", "yamtrack.csv", "bgg_collection.csv", "rating10.csv"])
def test_a_service_s_own_scale_stands(name):
    assert (
        states(MORE / name)
        == states(MORE / name, scale=Scale(1, 10))
        == states(MORE / name, scale=Scale(0, 3))
    )


def test_a_short_table_out_of_ten_is_refused_until_its_scale_is_given():
    with raises_on_the_command_line(BadInput, "--scale"):
        states(MORE / "criticker_ten.csv")
    assert list(states(MORE / "criticker_ten.csv", scale=Scale(1, 10)).values()) == [
        4,
        1.5,
        2,
        1,
        4.5,
        2.5,
        0.5,
    ]


@pytest.mark.parametrize("content", [LETTERBOXD, IMDB_LIST, TMDB_LIST, TRAKT_LIST], ids=lambda text: text[:8])
def test_a_list_that_does_not_say_what_it_is_needs_its_name_or_the_option(write, content):
    with pytest.raises(BadInput, match="watchlist"):
        states(write(content, "3f2a.csv"))
    assert states(write(content, "3f2a.csv"), watchlist=True) == {"Dune (2021)": "wanted"}
    export = read_export(write(content, "My WATCHLIST (1).csv"))
    assert [(entry.wanted, entry.seen, entry.time) for entry in export.entries] == [(True, False, ADDED)]
    assert not export.unrated


def test_letterboxd_s_watched_films_and_its_archive(write):
    assert states(write(LETTERBOXD, "watched.csv")) == {"Dune (2021)": "seen"}
    path = EXPORTS / "letterboxd_export.zip"
    found = states(path)
    assert found == states(path, watchlist=True)
    assert found["Dune (2021)"] == "wanted" and list(found.values()).count("seen") == 2
    assert "Dune" not in [item.title for item in read_catalogue(path)]
    again = zipped({"watched.csv": LETTERBOXD, "watchlist.csv": LETTERBOXD, "lists/watchlist.csv": "\0"})
    assert states(write(again)) == {"Dune (2021)": "seen+wanted"}


@pytest.mark.parametrize(
    "content",
    [
        "Book Id,Title,Author,My Rating,Exclusive Shelf\n1,A,,0,to-read\n2,B,,0,read\n3,C,,4,read\n",
        "Title,Authors,ISBN/UID,Read Status,Star Rating\nA,,,to-read,\nB,,,did-not-finish,\nC,,,read,4\n",
        "title,author_text,remote_id,finish_date,rating,shelf\n"
        "A,,x,,,to-read\nB,,y,2024-01-01,,gifts-7\nC,,z,,4.00,read\nD,,w,,,gifts-7\n",
        "Book Id\tTitle\tPrimary Author\tRating\tDate Read\tCollections\n1\tA\t\t\t\tYour library, To read\n"
        "2\tB\t\t\t[2020-01-01]\tYour library\n3\tC\t\t4\t\tYour library\n4\tD\t\t\t\tYour library\n",
        "objectname,objectid,rating,numplays,own,wanttoplay,wishlist,wishlistpriority\n"
        "A,1,N/A,0,0,0,1,2\nB,2,0,3,1,0,0,3\nC,3,8,0,1,0,0,3\nD,4,0,0,0,0,1,5\n",
        "media_id,media_type,title,score,status\n1,movie,A,,Planning\n2,anime,B,,Dropped\n3,tv,C,8.0,Paused\n",
        "<myanimelist>"
        + "".join(
            f"<anime><series_animedb_id>{n}</series_animedb_id><series_title>{title}</series_title>"
            f"<my_score>{score}</my_score><my_status>{status}</my_status></anime>"
            for n, title, score, status in [
                (1, "A", 0, "Plan to Watch"),
                (2, "B", 0, "Dropped"),
                (3, "C", 8, "2"),
            ]
        )
        + "</myanimelist>",
    ],
    ids=["Goodreads", "StoryGraph", "BookWyrm", "LibraryThing", "BoardGameGeek", "Yamtrack", "MyAnimeList"],
)
def test_a_row_s_own_status_decides(write, content):
    assert states(write(content)) == {"A": "wanted", "B": "seen", "C": 4}
    assert states(write(content, "to-read.csv"), watchlist=True)["B"] == "seen"


@pytest.mark.parametrize(
    "content",
    [
        "Profile Name,Title Name,Country,Utc Title Add Date\nAnn,Up,GB,2024-01-03\n",
        "movie_id,imdb_id,tmdb_id,average_rating,title\n68954,1049413,14160,3.9,Up\n",
        'RYM Album, First Name,Last Name,Title,Rating,Ownership\n1,,,"\\u{55}p",0,w\n2,,,Owned,0,o\n',
    ],
    ids=["Netflix", "MovieLens", "RateYourMusic"],
)
def test_a_watchlist_that_says_so(write, content):
    assert states(write(content)) == {"Up": "wanted"}


@pytest.mark.parametrize(
    "content",
    [
        "Heat (1995)\nI, Robot (2004)\n\n1917\n",
        "To watch:\nHeat (1995)\nI, Robot (2004)\n1917\n",
        "- Heat (1995)\n- [ ] I, Robot (2004)\n- 1917\n",
        'Title,Year\nHeat,1995\n"I, Robot",2004\n1917,\n',
    ],
)
def test_a_plain_list_of_titles(write, content):
    with pytest.raises(BadInput, match="watchlist"):
        states(write(content))
    wanted = dict.fromkeys(["Heat (1995)", "I, Robot (2004)", "1917"], "wanted")
    assert states(write(content), watchlist=True) == wanted


def test_films_and_shows_keep_their_own_ranges_of_ids(write):
    tmdb = TMDB + "1396,,movie,Mirror,,,,8,0.5,\n1396,,tv,Breaking Bad,,,,8,9,\n62085,,tv,Pilot,,1,1,8,7,\n"
    yamtrack = (
        "media_id,source,media_type,title,score,status\n1396,tmdb,movie,Mirror,1,Completed\n"
        "1396,tmdb,tv,Breaking Bad,9,Completed\n1396,tmdb,season,Breaking Bad,7,Completed\n"
    )
    plain = "tmdb_id,type,title,rating\n1396,movie,Mirror,1\n1396,tv show,Breaking Bad,4\n1,episode,Pilot,3\n"
    trakt = (
        "rated_at,type,title,trakt_id,tmdb_id,episode_number,rating\n"
        ",movie,Mirror,,1396,,1\n,show,Breaking Bad,,1396,,9\n,episode,Breaking Bad,,1396,1,7\n"
    )
    for content in (tmdb, yamtrack, plain, trakt):
        export = read_export(write(content))
        found = [(entry.item.kind, entry.item.ids) for entry in export.entries]
        assert (
            found == [("film", ("tmdb:1396",)), ("series", ("tmdb-tv:1396",))] and len(export.episodes) == 1
        )


def test_letterboxd_s_import_layout(write):
    path = write(
        "LetterboxdURI,tmdbID,imdbID,Title,Year,Directors,Rating,Rating10,WatchedDate,Review\n"
        ',603,,The Matrix,1999,"Lana Wachowski, Lilly Wachowski",4.5,,,secret\n,,,Heat,1995,,,4,,\n'
        ",,,Up,2009,,,,2024-01-03,\n"
    )
    assert states(path) == {"The Matrix (1999)": 4.5, "Heat (1995)": 2, "Up (2009)": "seen"}
    assert items(path)["The Matrix"].credits == ("Lana Wachowski", "Lilly Wachowski")
    with raises_on_the_command_line(BadInput, "--scale"):
        states(write("Title,Rating,Watched Date\nA,9,\nB,8,\nC,3,\n"))


def test_librarything_s_json_and_its_old_table(write):
    authors = [("Pratchett, Terry", "Author"), ("Gaiman, Neil", "Author"), ("Briggs, Stephen", "Narrator")]
    book = {
        "books_id": "7",
        "title": "Good Omens &amp; More",
        "primaryauthor": "Pratchett, Terry",
        "authors": [{"lf": name, "role": role} for name, role in authors],
        "rating": 4.5,
        "isbn": {"0": "0441172717", "2": "9780441172719"},
        "genre": ["Fantasy", "Fiction"],
        "series": ["Omens"],
        "tags": ["secret"],
        "collections": ["Your library", "secret"],
    }
    [entry] = read_export(write(json.dumps({"7": book}))).entries
    assert entry.stars == 4.5 and entry.item == make_item(
        title="Good Omens & More",
        genres=["Fantasy", "Fiction"],
        creator="Terry Pratchett",
        kind="book",
        ids=["isbn:9780441172719"],
        credits=["Terry Pratchett", "Neil Gaiman"],
        series="Omens",
    )
    old = "'TITLE',\"'AUTHOR (last, first)'\",'DATE','ISBN','PUBLICATION INFO','RATING'\n"
    assert states(write(old + 'Emma,"Austen, Jane",1815,[],,4\n')) == {"Emma (1815) by Jane Austen": 4}
    assert items(MORE / "librarything.tsv")["The Gathering"].creator == "Kelley Armstrong"


def test_spotify_s_archive_counts_neither_skips_nor_podcasts(write):
    def stream(artist, ms, skipped=None):
        return {"ts": "", "ms_played": ms, "master_metadata_album_artist_name": artist, "skipped": skipped}

    files = {
        "Spotify/Streaming_History_Audio_2023_0.json": [stream("Low", 200_000)] * 99
        + [stream("Blur", 29_000)],
        "Spotify/Streaming_History_Audio_2024_1.json": [stream("Low", 31_000), stream("Pulp", 50_000, True)],
        "Spotify/Streaming_History_Audio_2024_2.json": [stream(None, 900_000)],
        "Spotify/Userdata.json": {"email": "never read"},
    }
    path = write(zipped({name: json.dumps(content) for name, content in files.items()}))
    assert states(path, plays=True) == {"Low": 4.5} and not read_export(path, plays=True).rejected
    assert states(path) == {} and [item.title for item in read_catalogue(path)] == ["Low"]


@pytest.mark.parametrize(
    "title",
    [
        "Dark: Staffel 1: Geheimnisse",
        "Narcos: Mexico: Season 2: AFO",
        "Unorthodox: Limited Series: Part 4",
        "La Palma: Miniserie: Despegue",
        "Lupin\xa0: Partie 1\xa0: Chapitre 2",
        "Stranger Things: Stranger Things 2: Chapter One: MADMAX",
        "Atiye: 1. Sezon: 2. Bölüm",
        "全裸監督: シーズン1: 裏の世界",
        "Beef: Figures of Light (Episode 10)",
        " : Episode 7",
    ],
)
def test_netflix_s_episodes_in_any_language(write, title):
    films = [
        "Star Wars: Episode VIII: The Last Jedi",
        "John Wick: Chapter 3: Parabellum",
        "Kill Bill: Vol. 1",
    ]
    rows = "".join(f'"{each}",1/13/24\n' for each in [title, *films])
    assert states(write("Title,Date\n" + rows)) == dict.fromkeys(films, "seen")


def test_a_binge_tells_a_show_from_a_run_of_sequels(write):
    sequels = [f"Resident Evil: {name}" for name in ("Apocalypse", "Extinction", "Afterlife", "Retribution")]
    rows = [f"{title},2024-01-0{day}\n" for day, title in enumerate(sequels, 1)]
    rows += [f"Beef: {name},2024-02-0{n // 2 + 1}\n" for n, name in enumerate("WXYZ")]
    assert list(states(write("Title,Date\n" + "".join(rows)))) == sequels


def test_netflix_s_archive(write):
    files = {
        "Ratings.csv": "Profile Name,Title Name,Star Value,Thumbs Value\nAnn,Fargo,,2\nAnn,Heat,,1\n",
        "MyList.csv": "Profile Name,Title Name,Utc Title Add Date\nAnn,Roma,2024-01-03\nBob,Cars,\n",
        "ViewingActivity.csv": VIEWING
        + "Ann,,00:50:00,,Fargo: Season 1: Eating the Blame (Episode 4),\nAnn,,01:50:00,,Up,\n"
        + "Ann,,00:12:00,,Trailer: It,TRAILER\nAnn,,00:00:40,,Alien,\nBob,,01:30:00,,Shrek,\n",
    }
    path = write(zipped({f"CONTENT_INTERACTION/{name}": text for name, text in files.items()}))
    assert states(path, profile="Ann") == {"Fargo": 4, "Heat": 1.5, "Up": "seen", "Roma": "wanted"}
    assert [items(path, profile="Ann")[title].kind for title in ("Fargo", "Heat")] == ["series", "video"]
    assert [item.title for item in read_catalogue(path)] == ["Fargo", "Heat"]
    assert items(MORE / "trakt_show_no_imdb.json")["Clueless"].kind == "series"
    export = read_export(write(zipped(files | {"MyList.csv": "No data found"})), profile="Ann")
    assert len(export.entries) == 3 and [note.where for note in export.rejected] == ["MyList.csv"]


def test_episodes_that_letterboxd_lists_as_films(write):
    episodes = ["Black Mirror: San Junipero", "Love, Death & Robots: Jibaro", "Lost S01E02", "Dark: Season 2"]
    films = [
        *("Black Mirror: Bandersnatch", "Open Season 2", "Star Wars: Episode I – The Phantom Menace"),
        *(
            "Halloween III: Season of the Witch",
            "Twin Peaks: Fire Walk with Me",
            "Episode 50",
            "Black Mirror",
        ),
    ]
    rows = "".join(f'"{title}",,x{n},4\n' for n, title in enumerate(episodes + films))
    export = read_export(write("Name,Year,Letterboxd URI,Rating\n" + rows))
    assert [note.text for note in export.episodes] == episodes
    assert [entry.item.title for entry in export.entries] == films


def test_credits_series_and_genres_are_kept_and_private_words_are_not(write):
    goodreads = (
        "Book Id,Title,Author,Additional Authors,My Rating,Bookshelves,My Review\n"
        '1,"Mort (Discworld, #4; Death, #1)",Terry Pratchett,"A. Other, Jr., B. Third",4,secret,secret\n'
    )
    mort = items(write(goodreads))["Mort"]
    assert (mort.creator, mort.series) == ("Terry Pratchett", "Discworld") and "secret" not in repr(mort)
    assert mort.credits == ("Terry Pratchett", "A. Other, Jr.", "B. Third")
    imdb = 'Const,Your Rating,Title,Genres,Directors\ntt01,8,Fargo,"Crime, Drama","Joel Coen, Ethan Coen"\n'
    fargo = items(write(imdb))["Fargo"]
    assert (fargo.creator, fargo.credits, fargo.genres) == (
        "",
        ("Joel Coen", "Ethan Coen"),
        ("Crime", "Drama"),
    )


def test_a_catalogue_s_credits_and_series(write):
    books = (
        'title,author,series\nThe Hobbit,"Tolkien, J.R.R.",Middle-earth #0\nThe Two Towers,,Middle-earth #2\n'
        '"Dune (Dune, #1)","Frank Herbert, Brian Herbert",\n'
    )
    assert [(item.credits, item.series) for item in read_catalogue(write(books), "book")] == [
        (("Tolkien, J.R.R.",), "Middle-earth"),
        ((), "Middle-earth"),
        (("Frank Herbert", "Brian Herbert"), "Dune"),
    ]
    films = "title,year,director\nHeat,1995,Michael Mann\nDune,,David Lynch\nDune,,Denis Villeneuve\n"
    assert [(item.label, *item.credits) for item in read_catalogue(write(films))] == [
        ("Heat (1995)", "Michael Mann"),
        ("Dune by David Lynch", "David Lynch"),
        ("Dune by Denis Villeneuve", "Denis Villeneuve"),
    ]


def test_likemind_s_own_export_and_its_earlier_layout(write):
    item = make_item("b1", "Dune", 1965, credits=["=Frank Herbert", "A|B"], series="-Dune")
    [entry] = read_export(write(own_format.write([Mention(item, time=ADDED, wanted=True)]))).entries
    assert entry == Mention(item, time=ADDED, wanted=True, where="line 2")
    earlier = "id,title,year,stars,creator,kind,genres,ids,other_titles,rated_at,seen,hidden\n"
    assert states(write(earlier + "a,Up,2009,4,,,,,,,,\nb,It,,,,,,,,,yes,\n")) == {
        "Up (2009)": 4,
        "It": "seen",
    }


def test_an_artist_s_spellings_add_up(write):
    rows = "".join(f"1,{artist},Jóga\n" for artist in ["Björk", "BJÖRK", "Bjo\u0308rk", "Bjork"] * 25)
    assert states(write("uts,artist,track\n" + rows), plays=True) == {"Björk": 4.5}


def test_cells_that_a_spreadsheet_has_respelt(write):
    path = write('tmdbID,Title,Rating10\n"14,160",Up,7E+00\n６０３,The Matrix,n/a\n1,Heat,8\n')
    found = [(entry.item.ids, entry.stars) for entry in read_export(path, watchlist=True).entries]
    assert found == [(("tmdb:14160",), 3.5), (("tmdb:603",), None), (("tmdb:1",), 4)]


def test_a_trakt_entry_without_ids_is_still_out_of_ten(write):
    entry = {"rated_at": "2024-01-03", "rating": 4, "type": "movie", "movie": {"title": "Up"}}
    assert states(write(json.dumps([entry]))) == {"Up": 2}
