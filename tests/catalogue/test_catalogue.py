import re
from contextlib import nullcontext

import pytest

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.changes import unknown
from likemind.catalogue.formats.lists import read_catalogue
from likemind.catalogue.item import Item, make_item
from likemind.database import Database
from likemind.errors import BadInput
from tests.catalogue.samples import EXPORTS, FILMS, PERSONAL


@pytest.fixture
def catalogue():
    catalogue = Catalogue(Database(None))
    catalogue.extend(FILMS)
    return catalogue


def ids(catalogue, positions):
    return [item.id for item in catalogue.get(positions)]


@pytest.mark.parametrize(
    ("text", "id"),
    [
        *((text, "2571") for text in ("2571", "tt0133093", "the matrix", "Matrix", "Matrix, The (1999)")),
        ("AMÉLIE", "4973"),
        ("se7en", "47"),
        ("dune 1984", "2021"),
        ("empire strikes back", "1196"),
        ("star wars (1977)", "260"),
        ("300", "300"),
        ("300 (2007)", "51662"),
    ],
)
def test_resolves_what_people_type(catalogue, text, id):
    assert ids(catalogue, [catalogue.resolve(text)]) == [id]


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("dune", {"2021", "62834"}),
        ("emma", {"838", "26958"}),
        ("star wars", {"260", "1196"}),
        ("matirx", {"2571"}),
    ],
)
def test_candidates_can_be_typed_back(catalogue, text, offered):
    with pytest.raises(BadInput) as raised:
        catalogue.resolve(text, typed=True)
    names = re.findall(r'"([^"]+)"', str(raised.value))
    assert set(ids(catalogue, [catalogue.resolve(name, typed=True) for name in names])) == offered


@pytest.mark.parametrize(
    ("text", "id"),
    [
        ("terminator 2", "t2"),
        ("twelve angry men", "men"),
        ("dune messiah frank herbert", "messiah"),
        ("Left Hand of Darkness - Le Guin", "hand"),
        ("0441172717", "book"),
        ("2001", None),
        ("Amelie by Night", None),
        ("oceans 11", None),
        ("frank herbert", None),
    ],
)
def test_short_names_are_taken_only_where_they_are_clear(catalogue, text, id):
    catalogue.extend(
        [
            Item("t2", "Terminator 2: Judgment Day", 1991),
            Item("men", "12 Angry Men", 1957),
            Item("book", "Dune", 1965, creator="Frank Herbert", ids=("isbn:9780441172719",)),
            Item("messiah", "Dune Messiah", 1969, creator="Frank Herbert"),
            Item("hand", "The Left Hand of Darkness", creator="Ursula K. Le Guin"),
            *(Item("2001", "Lethal Weapon 2", 1989), Item("924", "2001: A Space Odyssey", 1968)),
            *(Item("old", "Ocean's 11", 1960), Item("remake", "Ocean's Eleven", 2001)),
        ]
    )
    with nullcontext() if id else pytest.raises(BadInput):
        assert ids(catalogue, [catalogue.resolve(text, typed=True)]) == [id]


def test_a_books_sequel_is_not_the_book_but_its_long_title_is(catalogue):
    def book(title, creator):
        return make_item(title=title, creator=creator, kind="book")

    catalogue.extend([book("Thrawn", "Zahn"), book("Sapiens", "Harari"), book("Demons", "Dostoevsky")])
    sequel, respelt = book("Thrawn: Alliances", "Zahn"), book("Demons", "Dostoyevsky")
    assert unknown(catalogue, [sequel, book("Sapiens: A Brief History", "Harari")]) == [sequel]
    assert [(m.position, len(m.candidates)) for m in catalogue.match_all([sequel, respelt])] == [
        (None, 1)
    ] * 2


def test_search_and_filters(catalogue):
    def having(*wanted):
        return catalogue.having(len(catalogue), *wanted).nonzero()[0]

    assert ids(catalogue, catalogue.search("empire str")) == ["1196"]
    assert catalogue.search("%") == catalogue.search("' OR 1 --") == catalogue.search(" ") == []
    assert ids(catalogue, having(["sci fi"], 1980, 1990)) == ["1196", "2021"]
    assert ids(catalogue, having(["Thriller", "Romance"])) == ["47", "26958"]
    catalogue.extend([make_item("undated", genres=["THRILLER"]), make_item("new", year=2020)])
    assert ids(catalogue, having(["thriller"])) == ["47", "undated"]
    assert ids(catalogue, having([], 2007)) == ["51662", "new"]
    assert catalogue.genres() == ["Action", "Animation", "Comedy", "Drama", "Romance", "Sci-Fi", "Thriller"]


def test_extending_joins_the_callers_transaction():
    database = Database(None)
    catalogue = Catalogue(database)
    with pytest.raises(KeyError), database.transaction():
        catalogue.extend(FILMS)
        raise KeyError
    assert len(catalogue) == 0 and catalogue.search("dune") == []


def test_unknown_items_are_distinct_and_keep_or_gain_a_free_id(catalogue):
    assert unknown(catalogue, FILMS) == []
    fresh = unknown(
        catalogue,
        [
            make_item(title="Matrix, The", year=1999),
            *(Item("246", "Chasing Amy", 1997), Item("268", "Chasing Amy", 1997)),
            *(make_item(title="Heat", year=1995), make_item(title="heat", year=1995)),
            Item("1", "Jumanji", 1995),
            *(make_item(title="Swan Song", year=2021, ids=[f"letterboxd:{id}"]) for id in "ab"),
        ],
    )
    expected = ["246", "268", "Heat (1995)", "Jumanji (1995)", "Swan Song (2021)", "letterboxd:b"]
    assert [item.id for item in fresh] == expected
    catalogue.extend(fresh)
    assert unknown(catalogue, fresh) == []


def test_an_item_is_found_among_a_crowd_of_namesakes(catalogue):
    catalogue.extend(make_item(title="Greatest Hits", creator=f"Band{n}", kind="music") for n in range(300))
    assert catalogue.get([catalogue.resolve("greatest hits by band99")])[0].creator == "Band99"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id,title,year\n007,Heat,1995\nb,"I, Robot",\n', {"007": "Heat (1995)", "b": "I, Robot"}),
        ("007\n7\nSKU-1\nsku-1\nab\nAB\n", {id: id for id in ("007", "7", "SKU-1", "sku-1", "ab", "AB")}),
        ("id\nsku-1\nSKU_1\n", {"sku-1": "sku-1", "SKU_1": "SKU_1"}),
        ("10\n20\n", {"10": "10", "20": "20"}),
        ("1::Matrix, The (1999)::Action\n", {"1": "The Matrix (1999)"}),
        ("a1\tHeat\t1995\na2\tUp\t2009\n", {"a1": "Heat (1995)", "a2": "Up (2009)"}),
        ("user,item,rating\nann,x,4\nbob,y,2\nbob,x,1\n", {"x": "x", "y": "y"}),
    ],
)
def test_tables_of_items_keep_their_own_ids(write, content, expected):
    assert {item.id: item.label for item in read_catalogue(write(content))} == expected


@pytest.mark.parametrize(
    "content",
    [
        "I, Robot (2004)\nGood Night, and Good Luck\n\n300\nHeat\n",
        '"I, Robot (2004)",\r\n"Good Night, and Good Luck",\r\n300,\r\nHeat,\r\n',
        "Our films\n1. I, Robot (2004)\n2. Good Night, and Good Luck\n3. 300\n4. Heat\n",
        "Title\nI, Robot (2004)\nGood Night, and Good Luck\n300\nHeat\n",
        '"I, Robot (2004)",4.5\n"Good Night, and Good Luck",3\n300,2\nHeat,5\n',
    ],
)
def test_a_list_of_titles(write, content):
    labels = {item.label for item in read_catalogue(write(content))}
    assert labels == {"I, Robot (2004)", "Good Night, and Good Luck", "300", "Heat"}


@pytest.mark.parametrize("name", PERSONAL)
def test_an_export_gives_items_in_an_order_that_tells_nothing(name):
    labels = [item.label.casefold() for item in read_catalogue(EXPORTS / name)]
    assert labels and labels == sorted(labels)


def test_nothing_of_the_owner_gets_into_an_item(write):
    text = (EXPORTS / "goodreads_library_export.csv").read_text("utf-8")
    changed = text.replace(",5,4.01", ",1,4.01").replace("2023/", "2019/").replace("Slow start", "Loved it")
    assert read_catalogue(write(changed)) == read_catalogue(EXPORTS / "goodreads_library_export.csv")


@pytest.mark.parametrize("line", ["Emma by Jane Austen", "Emma (1815) by Jane Austen", "Emma - Jane Austen"])
def test_a_book_listed_with_its_author_in_the_title_is_matched(write, line):
    catalogue = Catalogue(Database(None))
    catalogue.extend(read_catalogue(write(f"{line}\nBeloved\n"), "book"))
    books = [make_item(title="Emma", year=1815, creator=name) for name in ("Jane Austen", "Kaoru Mori")]
    assert [match.position for match in catalogue.match_all(books)] == [0, None]
