"""IMDb's daily files. The titles are real, and every id, vote and mean is made up."""

import gzip

import pytest

from likemind import Item, limits
from likemind.catalogue.formats.lists import read_catalogue
from likemind.errors import BadInput
from tests.catalogue.samples import zipped

HEADERS = {
    "title.basics": "tconst titleType primaryTitle originalTitle isAdult startYear endYear "
    "runtimeMinutes genres",
    "title.ratings": "tconst averageRating numVotes",
    "title.crew": "tconst directors writers",
    "name.basics": "nconst primaryName birthYear deathYear primaryProfession knownForTitles",
}
# Type, title, original title, adult, year, genres, mean, votes, directors.
TITLES = [
    ("movie", "Amélie", "Le fabuleux destin d'Amélie Poulain", 0, 2001, "Comedy,Romance", 8.3, 8000, "nm01"),
    ("movie", "Alien", "Alien", 0, 1979, "Horror,Sci-Fi", 8.5, 9000, "nm02"),
    ("movie", '"Giliap', '"Giliap', 0, "\\N", "\\N", 4.0, 1000, "nm03,nm02"),
    ("tvMovie", "Past Lives", "Past Lives", 0, 2023, "Drama", 7.8, 950, "\\N"),
    ("movie", "Obscure", "Obscure", 0, 1990, "Drama", 6.0, 999, "nm02"),
    ("movie", "Forgotten", "Forgotten", 0, 1950, "Western", 5.0, 7, "nm02"),
    ("tvSeries", "Fargo", "Fargo", 0, 2014, "Crime", 8.8, 5000, "nm02"),
    ("tvEpisode", "Pilot", "Pilot", 0, 2014, "Crime", 9.0, 5000, "nm02"),
    ("movie", "For Adults", "For Adults", 1, 1972, "Adult", 5.2, 7000, "\\N"),
    ("movie", "Unrated", "Unrated", 0, 2031, "Drama", None, 0, "\\N"),
]
KEPT = ["Alien (1979)", "Amélie (2001)", '"Giliap', "Past Lives (2023)"]


def texts(titles=TITLES):
    numbered = [(f"tt{number:07}", *title) for number, title in enumerate(titles, 1)]
    rows = {
        "title.basics": [(*row[:6], "\\N", 90, row[6]) for row in numbered],
        "title.ratings": [(row[0], *row[7:9]) for row in numbered if row[8]],
        "title.crew": [(row[0], row[9], "nm09") for row in numbered],
        "name.basics": [("nm01", "Jean-Pierre Jeunet", *["\\N"] * 4), ("nm02", "Ridley Scott", *["\\N"] * 4)],
    }
    return {
        name: "".join("\t".join(map(str, row)) + "\n" for row in [HEADERS[name].split(), *rows[name]])
        for name in rows
    }


@pytest.fixture
def daily(write):
    def daily(titles=TITLES, without=""):
        files = {name: text for name, text in texts(titles).items() if name != without}
        return [write(gzip.compress(text.encode()), f"imdb/{name}.tsv.gz") for name, text in files.items()]

    return daily


def labels(items):
    return [item.label for item in items]


def test_the_titles_worth_keeping_come_best_known_first_with_their_facts(daily):
    listing = read_catalogue(daily())
    assert labels(listing) == KEPT
    assert listing[1] == Item(
        *("tt0000001", "Amélie", 2001, ("Comedy", "Romance"), "", "film", ("imdb:tt0000001",)),
        *(("Le fabuleux destin d'Amélie Poulain",), ("Jean-Pierre Jeunet",), "", 8000, 4.15),
    )
    assert (listing[2].genres, listing[2].credits, listing[3].credits) == ((), ("nm03", "Ridley Scott"), ())
    assert "kept 4 of the 4 films" in listing.notes[0]
    assert "1 of other kinds, 1 episodes, 1 adult titles, 1 with too few votes" in listing.notes[1]


def test_the_cap_allows_for_a_titles_age_and_the_kind_is_the_communitys(daily):
    assert labels(read_catalogue(daily(), most=2)) == ["Alien (1979)", "Past Lives (2023)"]
    assert labels(read_catalogue(daily(), "series")) == ["Fargo (2014)"]
    with pytest.raises(BadInput, match="kind book"):
        read_catalogue(daily(), "book")


def test_every_way_to_give_the_files_gives_the_same(daily, write):
    paths = daily()
    expected = read_catalogue(paths)
    episodes = write("tconst\tparentTconst\tseasonNumber\tepisodeNumber\n", "imdb/title.episode.tsv")
    apart = [write(text, f"{name}/data.tsv") for name, text in texts().items()]
    saved = [
        write(
            f"\ufeffToday\n\n{text.replace('tconst', 'TCONST')}\n".replace("\n", "\r\n"),
            f"saved/{name} (1).tsv",
        )
        for name, text in texts().items()
    ]
    archive = write(zipped({path.name: path.read_bytes() for path in paths}), "imdb.zip")
    for source in paths[0].parent, paths[0], paths[1], [*paths, episodes], apart, saved[0], archive:
        assert read_catalogue(source) == expected


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("title.basics", lambda text: text.replace("\t", ";").encode(), "as downloaded"),
        ("title.basics", lambda text: text.encode("utf-16"), "as downloaded"),
        ("title.basics", lambda text: text.encode("cp1252"), "as downloaded"),
        ("title.basics", lambda text: gzip.compress(text.encode())[:-20], "download it again"),
        ("title.ratings", lambda text: b"<html>Not found</html>", "title.ratings.tsv.gz is missing"),
        ("title.crew", lambda text: text.encode() + b"x" * (limits.MAX_LINE_LENGTH + 1), "characters"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(daily, write, name, change, cause):
    folder = daily()[0].parent
    write(change(texts()[name]), f"imdb/{name}.tsv.gz")
    with pytest.raises(BadInput, match=cause):
        read_catalogue(folder)


@pytest.mark.parametrize("limit", ["MAX_DAILY_FILE_BYTES", "MAX_DAILY_FILE_ROWS", "MAX_VOTED_TITLES"])
def test_each_limit_holds(daily, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(BadInput, match="right file"):
        read_catalogue(daily())


def test_a_table_joined_from_the_files_is_a_table_of_items(write):
    [item] = read_catalogue(
        write("tconst,primaryTitle,startYear,averageRating,numVotes\ntt7,Cats,2019,2.8,50\n")
    )
    assert (item.id, item.label, item.votes, item.mean) == ("tt0000007", "Cats (2019)", 50, 1.4)


def test_a_later_days_files_refresh_what_is_listed_however_obscure(club, daily, write):
    write("movieId,title,genres\n1,Forgotten (1950),Drama\n2,Alien (1979),Horror\n", "set/movies.csv")
    write("movieId,imdbId,tmdbId\n1,0000006,\n2,0000002,\n", "set/links.csv")
    starter = write("userId,movieId,rating\n1,1,4\n1,2,5\n2,2,4\n", "set/ratings.csv").parent
    told = []
    node = club.found(
        seats=False, starter=starter, catalogue=daily(without="name.basics"), tell=told.append
    ).organiser
    assert "no names" in told[-1]
    assert [(item.id, item.votes, *item.credits) for item in node.catalogue.get([0, 1])] == [
        ("1", 7, "nm02"),
        ("2", 9000, "nm02"),
    ]
    assert node.rate("Alien", 5).credits == node.search("Alien")[0].credits == ()
    assert "Alien" in node.export() and "nm02" not in node.export()
    later = [*TITLES[:3], ("movie", "Past Lives", "Past Lives", 0, 2022, *TITLES[3][5:]), *TITLES[4:9]]
    later.append(("movie", "Released", "Released", 0, 2024, "Drama", 7.0, 100, "nm01"))
    change = node.update_catalogue(daily(later))
    assert (labels(change.added), change.updated, change.catalogue) == (["Released (2024)"], 5, 6)
    assert labels(node.catalogue.get([4])) == ["Past Lives (2022)"]

    daily(later)[-1].unlink()
    assert node.update_catalogue(starter.with_name("imdb")).updated == 0
    assert node.catalogue.get([1])[0].credits == ("Ridley Scott",)


def test_the_commands_say_what_was_kept(terminal, daily):
    first, second, *_ = daily()
    assert "kept 1 of the 4 films" in terminal.run(
        "host", "create", "Club", "--catalogue", first, "--most-titles", 1
    )
    added = terminal.json("host", "catalogue", "add", first, second, "Heat (1995)")
    assert (added["added"], added["updated"], added["catalogue"]) == (4, 0, 5) and added["notes"]
    assert "--most-titles" in terminal.error("host", "catalogue", "add", first, "--most-titles", 0)
