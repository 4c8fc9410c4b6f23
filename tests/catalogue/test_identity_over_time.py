"""What a member means by a title, what they settle, and what they can take back."""

import pytest

from likemind.catalogue.item import Item, make_item
from likemind.errors import BadInput, NotReady
from tests.catalogue.samples import EXPORTS, FILMS, member, stars_of
from tests.clubs import Terminal

LETTERBOXD = "Date,Name,Year,Letterboxd URI,Rating\n"
MORE = [
    make_item(id, title, year, kind="video")
    for id, title, year in [
        ("1917", "Armageddon", 1998),
        ("2256", "Parasite", 1982),
        ("261", "Little Women", 1994),
        ("7061", "Little Women", 1933),
        ("293", "Léon: The Professional", 1994),
        ("356", "Forrest Gump", 1994),
        ("2054", "Dr. Dolittle", 1998),
        ("39", "Clueless", 1995),
    ]
]


@pytest.fixture
def fan(tmp_path):
    with member(tmp_path / "fan", FILMS + MORE + [Item(f"other{n}x") for n in range(1000)]) as node:
        yield node


@pytest.mark.parametrize("date", ["2020-01-01", "2026-01-01"])
def test_a_settled_title_takes_that_films_year(fan, write, date):
    fan.import_file(EXPORTS / "netflix_Ratings.csv")
    fan.match("Dune", "Dune (1984)")
    assert fan.import_file(write(LETTERBOXD + f"{date},Dune,2021,https://boxd.it/a,2\n")).added == 1
    assert {label: stars_of(fan)[label] for label in ("Dune (1984)", "Dune (2021)")} == {
        "Dune (1984)": 5,
        "Dune (2021)": 2,
    }
    assert fan.import_file(write(LETTERBOXD + "2026-01-01,Dune,1984,https://boxd.it/b,3\n")).changed == 1
    assert fan.import_file(EXPORTS / "netflix_Ratings.csv").added == 0 and stars_of(fan)["Dune (1984)"] == 3


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize(
    ("text", "listed"), [("1917", "Armageddon"), ("Parasite", "Parasite"), ("Seven (1995)", "Seven")]
)
def test_another_title_is_always_another(fan, text, listed, typed):
    entry = fan.rate(listed, 1)
    fan.rate(text, 4, new=True, typed=typed)
    rated = fan.rate(text, 5, new=True, typed=typed)
    fan.catalogue.extend([Item("6", "Heat", 1995)])
    assert fan.ratings() == [rated, entry] and (rated.label, rated.listed) == (text, False)
    assert fan.rate(entry.id, 2).listed and not fan.rate(rated.id, 3).listed and fan.doubts() == []


def test_an_exact_id_stays_one_with_new(fan):
    fan.catalogue.extend([Item("sku-1", "Heat", 1995), Item("77")])
    assert all(fan.rate(id, 4, new=True).listed for id in ("sku-1", "77", "tt0133093"))


def test_a_typed_number_is_a_title_first(fan):
    assert fan.rate("300", 4, typed=True).label == "300 (2007)"
    assert fan.rate("300", 4).label == fan.rate("id:300", 4, typed=True).label == "Quiz Show (1994)"
    assert fan.rate("2571", 4, typed=True).label == "The Matrix (1999)"
    fan.rate("1917", 5, new=True, typed=True)
    assert fan.rate("1917", 3, typed=True).label == fan.unrate("1917", typed=True).label == "1917"


def test_search_finds_titles_namesakes_and_the_members_own(fan):
    def found(text):
        return [each.label for each in fan.search(text)]

    fan.rate("Past Lives (2023)", 5, new=True)
    fan.rate("Tár (2022)", 5, new=True)
    assert found("300") == ["300 (2007)", "Quiz Show (1994)"]
    assert sorted(found("Little Women (2019)")) == ["Little Women (1933)", "Little Women (1994)"]
    assert found("dune 2000") == ["Dune (2000)", "Dune (1984)"]
    assert found("Past Lives 2023") == ["Past Lives (2023)"] and found("tar") == ["Tár (2022)"]
    assert found("leon") == ["Léon: The Professional (1994)"]


def test_a_title_that_fits_the_members_own_too_is_not_taken_for_the_catalogues(fan):
    fan.rate("Parasite (2019)", 5, new=True)
    with pytest.raises(BadInput, match=r'"Parasite \(2019\)", "Parasite \(1982\)"'):
        fan.rate("Parasite", 4, typed=True)
    assert fan.rate("parasite 2019", 4).year == 2019 and fan.rate("parasite 1982", 1).year == 1982
    fan.unrate("Parasite (1982)")
    assert fan.unrate("parasite").year == 2019


@pytest.mark.parametrize(
    ("table", "matched", "offered"),
    [
        ("title,rating\nForrest Gump,4", "Forrest Gump (1994)", None),
        ("title,rating\nParasite,4", None, "Parasite (1982)"),
        ("title,year,rating\nParasite,1983,4", None, "Parasite (1982)"),
        ("title,year,rating\nDoctor Dolittle,1998,4", "Dr. Dolittle (1998)", None),
        ("title,year,rating\nForest Gump,1994,4", "Forrest Gump (1994)", None),
        ("title,year,rating\nThe Professional,1994,4", None, "Léon: The Professional (1994)"),
        ("title,year,rating\nToy Story 2,1995,4", None, None),
    ],
)
def test_a_guess_is_offered_and_not_assumed(fan, write, table, matched, offered):
    fan.import_file(write(table))
    assert [each.to.label for each in fan.matches()] == [matched] * bool(matched)
    assert [each.candidates[0].label for each in fan.doubts()] == [offered] * bool(offered)


def test_a_series_is_not_taken_for_a_film(fan):
    for title, year in (("Forrest Gump", 1995), ("Forrest Gump", None), ("Clueless", 1996)):
        assert not fan.rate(make_item(title=title, year=year, kind="series"), 4).listed


def test_matches_are_corrected_in_bulk_and_undone_in_one_step(fan, write):
    fan.import_file(write("title,rating\nForrest Gump,1\nParasite,2\nSeven,3\nLittle Women,4\n"))
    before = fan.ratings()
    assert [(each.item.label, each.how) for each in fan.matches()] == [("Forrest Gump", "loose")]
    with pytest.raises(BadInput):
        fan.match_all({"Seven": "47", "Parasite": "no such film"})
    fan.match_all({"Forrest Gump": None, "Seven": "47", "Little Women": "261"})
    assert stars_of(fan) == {"Little Women (1994)": 4, "Seven (1995)": 3, "Parasite": 2, "Forrest Gump": 1}
    assert fan.undo().act == "match" and fan.ratings() == before


def test_a_title_can_be_said_to_be_one_that_the_catalogue_lacks(fan, write):
    fan.import_file(write("title,rating\nParasite,5\n"))
    assert fan.match("Parasite", "Parasite (2019)", new=True).label == "Parasite (2019)"
    fan.catalogue.extend([Item("new", "Parasite", 2019)])
    assert [(each.id, each.stars) for each in fan.ratings()] == [("new", 5)]


def test_a_match_that_covers_a_rating_loses_neither(fan, write):
    fan.import_file(write("title,year,rating,date\nDune,1984,5,2020-01-01\nDune,,1,2021-01-01\n"))
    fan.match("Dune", "Dune (1984)")
    assert stars_of(fan) == {"Dune (1984)": 1}
    fan.match("Dune", "Dune (2000)")
    assert stars_of(fan) == {"Dune (1984)": 5, "Dune (2000)": 1}


def test_each_change_is_undone_with_its_date(fan, write):
    with pytest.raises(NotReady, match="nothing to undo"):
        fan.undo()
    path = write(
        LETTERBOXD + "2025-01-01,Seven,1995,https://boxd.it/a,2\n2025-01-01,Heat,1995,https://boxd.it/b,2\n"
    )
    fan.import_file(write(LETTERBOXD + "2024-01-01,Seven,1995,https://boxd.it/a,5\n", "old.csv"))
    exports = []
    for change in (lambda: fan.import_file(path), lambda: fan.rate("47", 1), lambda: fan.unrate("47")):
        exports.append(fan.export())
        change()
    for other in ({"item": "1"}, {"act": "import"}):
        with pytest.raises(NotReady, match="Something else"):
            fan.undo(**other)
    for export in reversed(exports):
        assert "47" in [each.id for each in fan.undo().items] and fan.export() == export
    report = fan.import_file(path)
    assert (report.added, report.changed) == (1, 1)


def test_the_book_of_the_very_year_beats_its_adaptation(loner):
    loner.catalogue.extend(
        make_item(id, title, year, creator="Neil Gaiman", kind="book", other_titles=["Coraline"])
        for id, title, year in [("graphic", "Coraline (Graphic Novel)", 2008), ("novel", "Coraline", 2002)]
    )
    assert (
        loner.rate(make_item(title="Coraline", year=2002, creator="Neil Gaiman", kind="book"), 4).id
        == "novel"
    )


def test_two_rows_of_one_book_count_once(loner, write):
    book = make_item("1", "The Golden Compass", 1995, creator="Pullman", other_titles=["Northern Lights"])
    loner.catalogue.extend([book])
    rows = "The Golden Compass,Pullman,3,2011-01-01\nNorthern Lights,Pullman,5,2020-01-01\n"
    for added in (1, 0):
        report = loner.import_file(write("title,author,rating,date\n" + rows))
        assert (report.ratings, report.added, report.unchanged) == (1, added, 1 - added)
        assert [note.where for note in report.repeats] == ["line 2"] and stars_of(loner) == {book.label: 5}


def test_a_title_that_is_none_of_its_namesakes_can_be_proposed_and_admitted(club, write):
    club.found(seats=False, catalogue=FILMS)
    node = club.join()
    node.import_file(write("title,rating\nDune,5\n"))
    assert node.propose().listed_already == 1
    node.match("Dune", None)
    assert [item.label for item in node.propose().proposed] == ["Dune"]
    assert [item.label for item in club.organiser.admit()] == ["Dune"]
    node.sync()
    assert [(each.label, each.listed) for each in node.ratings()] == [("Dune", True)]


def test_an_apps_id_goes_to_the_starters_item_of_the_very_spelling(club, write):
    names = ["Britney Spears⊼", "Britney Spears", "Low"]
    rows = "".join(f"{user},{id},4,{name}\n" for user in range(9) for id, name in enumerate(names, 288))
    starter = write("user,item,rating,title\n" + rows)
    club.found(seats=False, starter=starter, catalogue=[Item("ar-289", "Britney Spears")])
    assert {pick.id for pick in club.organiser.recommend()} == {"288", "ar-289", "290"}


def test_matches_and_the_watchlist_on_the_command_line(tmp_path, write):
    terminal = Terminal(tmp_path)
    films = write(
        "title,year\nParasite,1982\nJaws,1975\nJaws 3-D,1983\nDune,1984\nDune,2021\nFight Club,1999\n",
        "films.csv",
    )
    terminal.run("home", "create", "Club", "--catalogue", films)
    terminal.run(
        "home",
        "import",
        write("title,rating,kind\nParasite,5,film\nJaws,4,film\nDune,3,film\nFight Club,2,film\n"),
    )
    assert "loose" in terminal.run("home", "match", "--all")
    assert "one offer" in terminal.error("home", "match", "--accept", "Dune")
    terminal.run("home", "match", "Parasite", "--none")
    assert "Jaws is now Jaws (1975)" in terminal.run("home", "match", "--accept")
    assert "Still in doubt: 0" in terminal.run("home", "match", "--none")
    terminal.run("home", "undo")
    assert [doubt["item"]["id"] for doubt in terminal.json("home", "match")] == ["Dune"]
    terminal.run("home", "want", "dune 2021")
    assert [pick["label"] for pick in terminal.json("home", "recommend", "--watchlist")] == ["Dune (2021)"]


def test_a_typed_word_means_the_title_on_a_short_list(loner, write):
    loner.catalogue.extend(FILMS)
    assert loner.import_file(write("item,rating\nseven,4\n")).matched == 1
