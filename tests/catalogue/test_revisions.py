"""Entries are refreshed and corrected in place, and ratings stay with their works."""

import pytest
from msgspec.structs import replace

from likemind import Item, limits
from likemind.catalogue.item import Revision, make_item
from likemind.errors import BadInput, Refused, Untrustworthy
from likemind.protocol.cataloguing import ReviseItems
from likemind.protocol.wire import cid_of, encode
from tests.catalogue.samples import stars_of

FILMS = [
    Item("sku-a", "Alein", 1997, ("Drama",), votes=1000, mean=4.0),
    Item("sku-d", "Dune", 1984),
    Item("7", "Brazil", 1985),
    make_item("sku-e", "Emma", 1996, ids=["imdb:tt0116191"]),
    make_item(title="Emma", year=1996, ids=["imdb:tt0118308"]),
]
DIARY = "Date,Name,Year,Letterboxd URI,Rating\n"


@pytest.fixture
def organiser(club):
    return club.found(seats=False, catalogue=FILMS).organiser


def entries(node):
    return node.catalogue.get(range(len(node.catalogue)))


def diary(write, *films):
    rows = (f"2024-01-01,{title},{year},https://boxd.it/{year},{stars}\n" for title, year, stars in films)
    return write(DIARY + "".join(rows), "ratings.csv")


def post(organiser, revisions, afresh=False):
    with organiser.device.organising() as session:
        blob = encode(revisions)
        session.post(ReviseItems((cid_of(blob),), len(revisions), afresh), [blob])


def test_a_correction_reaches_search_filters_and_matching_on_every_node(club, organiser, write):
    member = club.join({"sku-a": 5})
    importer = club.join()
    importer.import_file(diary(write, ("Alien", 1979, 4)))
    assert importer.status().new_list == 1
    change = organiser.update_catalogue(
        write("id,title,year,genres,director\nsku-a,Alien,1979,Horror,Ridley Scott\n")
    )
    assert (change.added, change.updated, change.catalogue) == ([], 1, len(FILMS))
    for node in member, importer, club.join():
        node.sync()
        catalogue = node.catalogue
        assert entries(node) == entries(organiser) and catalogue.revisions == 1
        assert catalogue.get([0])[0].credits == ("Ridley Scott",) and catalogue.get([0])[0].votes == 1000
        assert catalogue.search("alien 1979") == [0] and catalogue.genres() == ["Horror"]
        assert catalogue.having(5, ["horror"], 1979, 1979).tolist() == [True, False, False, False, False]
    assert (stars_of(member), stars_of(importer)) == ({"Alien (1979)": 5}, {"Alien (1979)": 4})
    assert importer.status().new_list == 0 and member.verify().faults == []


def test_a_rating_follows_a_new_title_but_not_an_entry_that_becomes_its_namesake(club, organiser, write):
    member = club.join()
    member.import_file(diary(write, ("Alein", 1997, 4), ("Dune", 1984, 2), ("Brazil", 1985, 5)))
    member.rate("Heat (1995)", 3, new=True)
    member.import_file(write(DIARY + "2025-01-01,Dune,1984,https://boxd.it/1984,1\n", "ratings.csv"))
    organiser.add_items(
        [Item("sku-a", "The Eighth Passenger", 1997), Item("sku-d", "Dune", 2021), Item("7", "Brazil", 1986)]
    )
    member.sync()
    for dune in 1, 2:
        assert stars_of(member) == {
            **{"The Eighth Passenger (1997)": 4, "Brazil (1986)": 5},
            **{"Dune (1984)": dune, "Heat (1995)": 3},
        }
        assert member.device.library.profile().items.tolist() == [0, 2]
        member.undo()


def test_an_entry_that_a_member_rejected_stays_rejected_under_a_new_title(club, organiser):
    member = club.join()
    member.rate("Alein (1997)", 2, new=True)
    organiser.add_items([Item("sku-a", "Alien", 1997)])
    member.sync()
    assert stars_of(member) == {"Alein (1997)": 2} and member.status().new_list == 1


@pytest.mark.parametrize(
    "item",
    [
        Item("sku-a", "Heat", 1995, votes=5),
        Item("7", "Ran", 1985, votes=5),
        Item("sku-a", "Dune", 1984, votes=5),
    ],
)
def test_an_id_is_not_handed_to_another_work(organiser, item):
    change = organiser.update_catalogue([item])
    assert entries(organiser)[: len(FILMS)] == FILMS and "another work" in change.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "title,year,votes\nEmma,1996,50\n",
        "title,votes\nDune,50\n",
        "title,year,imdb,votes\nDune,1984,tt1,50\nDune,1984,tt2,60\n",
        "id,title,year,votes,mean\nsku-a,Alein,1997,1090,4.05\n",
        "id,title,year,genres,rating\nsku-a,Alien,1979,Horror,5\n",
        "Const,Your Rating,Title,Year,Genres,Directors\ntt0116191,9,Emma.,1997,Comedy,Douglas McGrath\n",
        "sku-a\n",
    ],
    ids=["two entries", "no year", "two rows", "drift", "personal table", "export", "bare id"],
)
def test_nothing_is_published_for(club, organiser, write, content):
    organiser.add_items(write(content))
    assert entries(organiser)[: len(FILMS)] == FILMS and club.state.updates == []


def test_facts_need_no_id_but_a_new_name_does(organiser, write):
    path = write("title,year,imdb,votes,mean,series\nBRAZIL,1985,,70,4.1,\nEmma.,1997,tt0116191,9,,Austen\n")
    assert organiser.update_catalogue(path).updated == 2
    assert entries(organiser)[2:4] == [
        replace(FILMS[2], votes=70, mean=4.1),
        replace(FILMS[3], votes=9, series="Austen"),
    ]
    assert organiser.update_catalogue(path).updated == 0


def test_a_row_that_gives_an_entry_its_id_keeps_the_title_until_the_row_changes(organiser):
    row = Item("emma", "Emma.", 1997, ids=FILMS[4].ids, votes=9)
    for item, label, updated in [
        (row, "Emma (1996)", 1),
        (row, "Emma (1996)", 0),
        (replace(row, title="Jane Austen's Emma"), "Jane Austen's Emma (1997)", 1),
        (row, "Emma. (1997)", 1),
    ]:
        assert organiser.update_catalogue([item]).updated == updated
        assert [(each.id, each.label, each.votes) for each in entries(organiser)[4:]] == [("emma", label, 9)]


def test_years_of_refreshes_leave_little_to_fetch_and_every_node_alike(club):
    films = [Item(f"f{n}", f"Film {n}", 2000, votes=1000) for n in range(12)]
    organiser = club.found(seats=False, catalogue=films).organiser
    regular, rare, height = club.join(), club.join(), club.state.height
    for month in range(1, 31):
        films = [
            replace(film, votes=film.votes * 6 // 5) if (n + month) % 4 == 0 else film
            for n, film in enumerate(films)
        ]
        assert organiser.update_catalogue(films).updated == 3
        assert sum(update.revisions for update in club.state.updates) <= 2 * len(films)
        if month % 2:
            regular.sync()
    assert club.state.height == height + 30
    for node in regular, rare, club.join():
        node.sync()
        assert entries(node) == films and node.catalogue.revisions == 30
    assert len(club.state.live_blobs()) <= 8


def test_many_small_corrections_start_afresh_in_time(club, monkeypatch):
    monkeypatch.setattr(limits, "LIVE_UPDATES", 2)
    organiser = club.found(seats=False).organiser
    for n in range(4):
        organiser.add_items([Item(f"f{n}", series="Saga")])
    assert [item.series for item in club.join().catalogue.get(range(5))] == ["Saga"] * 4 + [""]
    with pytest.raises(Refused, match="afresh"):
        post(organiser, [])


def test_an_organiser_cannot_show_newcomers_another_catalogue(club, organiser):
    member = club.join()
    post(organiser, [Revision(0, title="Early"), Revision(len(FILMS), title="Unborn")])
    member.sync()
    post(organiser, [Revision(1, votes=3), Revision(len(FILMS), title="Unborn")], afresh=True)
    member.sync()
    organiser.add_items([Item("new", "Heat", 1995)])
    member.sync()
    expected = [FILMS[0], replace(FILMS[1], votes=3), *FILMS[2:], Item("new", "Heat", 1995)]
    assert entries(member) == entries(club.join()) == expected and member.catalogue.search("early") == []


def test_a_malformed_revision_is_neither_sent_nor_taken(club, organiser):
    member = club.join()
    with pytest.raises((BadInput, Refused), match="mean"):
        organiser.add_items([replace(FILMS[0], mean=8.4)])
    assert club.state.updates == []
    post(organiser, [Revision(0, mean=8.4)])
    with pytest.raises(Untrustworthy, match="catalogue"):
        member.sync()
    assert entries(member) == FILMS


def test_nothing_of_a_diarys_order_reaches_the_ledger_or_the_catalogue(club, organiser, write):
    member = club.join()
    member.import_file(
        diary(write, ("Zodiac", 2007, 5), ("Heat", 1995, 4), ("Ran", 1985, 3), ("Cats", 2019, 1))
    )
    member.match("Ran", None)
    member.propose()
    club.join().propose(["Up (2009)", Item("b", "Babe", 1995, votes=10**9, mean=5.0)])
    assert [each.item.title for each in organiser.proposals()] == [
        "Cats",
        "Heat",
        "Ran",
        "Zodiac",
        "Babe",
        "Up",
    ]
    admitted = organiser.admit()
    assert [item.title for item in admitted] == ["Babe", "Cats", "Heat", "Ran", "Up", "Zodiac"]
    assert (admitted[0].votes, admitted[0].mean) == (0, None)
