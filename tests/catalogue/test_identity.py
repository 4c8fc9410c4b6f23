import math

import msgspec
import pytest

from likemind.catalogue.item import Item, isbn_id, make_item, parse_item
from likemind.catalogue.matching import Fit, Identity, compare
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput


def film(title, year=None, *ids, kind="film", **more):
    return make_item(title=title, year=year, ids=ids, kind=kind, **more)


def book(title, author, year=None):
    return make_item(title=title, year=year, creator=author, kind="book")


SAME = [
    (film("Amélie", 2001), film("AMELIE", 2001)),
    (film("The Matrix", 1999), film("Matrix, The", 1999)),
    (film("WALL·E", 2008), film("Wall-E", 2008)),
    (film("Se7en", 1995), film("Seven (a.k.a. Se7en)", 1995)),
    (film("L'Avventura", 1960), film("Avventura, L' (Adventure, The)", 1960)),
    (film("Ex Machina", 2014), film("Ex Machina", 2015)),
    (film("Dr Strangelove"), film("Dr. Strangelove or: How I Learned to Stop Worrying", 1964)),
    (film("Romeo + Juliet", 1996), film("Romeo and Juliet", 1996)),
    (film("The Godfather: Part II", 1974), film("Godfather 2", 1974)),
    (film("Star Wars", 1977), film("Star Wars: Episode IV - A New Hope", 1977)),
    (film("Life of Brian", 1979), film("Monty Python's Life of Brian", 1979)),
    (film("Sieben", 1995, "imdb:tt0114369"), film("Se7en", None, "imdb:tt0114369")),
    (
        book("The Hobbit", "Tolkien, J. R. R.", 2012),
        book("The Hobbit, or There and Back", "JRR Tolkien", 1937),
    ),
]
APART = [
    (film("Dune", 1984), film("Dune", 2021)),
    (film("Emma", 1996, "imdb:tt0116191"), film("Emma", 1996, "imdb:tt0118308")),
    (film("A", 1996, "imdb:tt0000001", "tmdb:1"), film("A", 1996, "imdb:tt0000002", "tmdb:1")),
    (film("Swan Song", 2021, "letterboxd:a"), film("Swan Song", 2021, "letterboxd:b")),
    (film("Dune"), book("Dune", "Frank Herbert")),
    (film("Fargo", 1996), film("Fargo", 1996, kind="series")),
    (film("Monster", kind="anime"), film("Monster", 2003)),
    (film("The Batman"), film("Batman", 1989)),
    (film("The Frozen", 2012), film("Frozen", 2013)),
    (film("Nine", 2009), film("9", 2009)),
    (film("Alien"), film("Alien: Covenant", 2017)),
    (film("Dune", 2021), film("Dune: Behind the Scenes", 2021)),
    (film("The Office (US)"), film("The Office (UK)")),
    (film("千と千尋の神隠し", 2001), film("もののけ姫", 2001)),
    (film("+", 2011), film("÷", 2011)),
    (book("Poems", "Emily Dickinson"), book("Poems", "John Keats")),
    (book("Mistborn: The Final Empire", "Sanderson"), book("Mistborn: Secret History", "Sanderson")),
    (book("Learning C", "Ames"), book("Learning C++", "Ames")),
    (Item("2", "GoldenEye", 1995), Item("2", "Jumanji", 1995)),
    (Item("sku-1", "Poems"), Item("sku-2", "Poems")),
    (parse_item("a-11"), parse_item("A1-1")),
    (film("300"), Item("300", "Quiz Show", 1994)),
]


@pytest.mark.parametrize(("one", "other"), SAME, ids=lambda item: item.label)
def test_one_work_in_two_spellings_matches(one, other):
    assert compare(Identity(one), Identity(other)) > Fit.DOUBTFUL
    assert compare(Identity(other), Identity(one)) > Fit.DOUBTFUL


@pytest.mark.parametrize(("one", "other"), APART, ids=lambda item: item.label)
def test_two_works_are_never_assumed_to_be_one(one, other):
    assert compare(Identity(one), Identity(other)) <= Fit.DOUBTFUL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Toy Story (1995)", Item("Toy Story (1995)", "Toy Story", 1995)),
        ("Blade Runner 2049", Item("Blade Runner 2049", "Blade Runner 2049")),
        ("https://www.imdb.com/title/tt0133093/?ref_=x", Item("tt0133093", ids=("imdb:tt0133093",))),
        (" SKU/007 ", Item("SKU/007", "SKU/007")),
    ],
)
def test_typed_text(text, expected):
    assert parse_item(text) == expected


def test_both_lengths_of_an_isbn_agree_and_a_mistyped_one_is_dropped():
    assert isbn_id("054792822X") == isbn_id("978-0-547-92822-7") == "isbn:9780547928227"
    assert isbn_id("441172717") == "isbn:9780441172719"
    assert isbn_id("9780547928228") == isbn_id("B00SAMPLE1") == ""


def test_a_made_item_is_within_the_limits_that_a_peer_enforces():
    item = make_item("", "t" * 999, 1999, map(str, range(99)), "c" * 999, "k" * 99, ["x:" + "1" * 999])
    assert msgspec.json.decode(msgspec.json.encode(item), type=Item) == item
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(msgspec.json.encode(Item("a", "t" * 999)), type=Item)


@pytest.mark.parametrize(("scale", "value", "stars"), [("1:10", 7, 3.5), ("0:10", 0, 0), ("-10:10", 0, 2.5)])
def test_ratings_become_stars_and_back(scale, value, stars):
    assert Scale.parse(scale).to_stars(value) == stars
    assert Scale.parse(scale).from_stars(stars) == value


@pytest.mark.parametrize("value", [0, 5.5, math.nan, math.inf])
def test_a_rating_off_the_scale_is_refused(value):
    with pytest.raises(BadInput, match=r"from 0\.5 to 5"):
        Scale().to_stars(value)


@pytest.mark.parametrize("text", ["5", "5:1", "a:b", "1:inf", "nan:5"])
def test_a_bad_scale_is_refused(text):
    with pytest.raises(BadInput, match="1:10"):
        Scale.parse(text)
