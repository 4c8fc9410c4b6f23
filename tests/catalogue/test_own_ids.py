"""An app's ids come back as given, whatever the starter calls its items."""

import pytest

from likemind import Item

STARTER = "user,item,rating,title\n" + "".join(
    f"{user},{id},{3 + (user + id) % 3},{title}\n"
    for user in range(12)
    for id, title in enumerate(["Alien (1979)", "Brazil (1985)", "Casablanca (1942)", "Dune (1984)"], 1)
)


@pytest.fixture
def found(club, write):
    return lambda catalogue=(): club.found(seats=False, starter=write(STARTER), catalogue=catalogue)


def ids(node):
    return {pick.id: pick.title for pick in node.recommend(20)}


@pytest.mark.parametrize("at_founding", [True, False])
def test_an_apps_ids_replace_a_starters_even_where_they_collide(found, at_founding):
    items = [
        Item("SKU-1", "Alien", 1979),
        Item("sku-1", "Alien", 1979),
        Item("3", "Brazil", 1985),
        Item("4", "Home video"),
    ]
    club = found(items if at_founding else ())
    member = club.join({})
    club.organiser.add_items(items)
    member.sync()
    expected = {item.id: item.title for item in items} | {
        "Casablanca (1942)": "Casablanca",
        "Dune (1984)": "Dune",
    }
    assert ids(member) == ids(club.organiser) == ids(club.join({})) == expected
    assert [member.rate(item.id, 4).title for item in items] == [item.title for item in items]
    height = club.state.height
    assert club.organiser.add_items(items) == [] and club.state.height == height
    assert member.verify().faults == []


def test_ratings_follow_their_items_through_a_renaming(found):
    club = found()
    member = club.join({"1": 5})
    member.rate("sku-2", 2, new=True)
    club.organiser.add_items([Item("007", "Alien", 1979), Item("sku-2", "Brazil", 1985)])
    member.sync()
    assert [(each.id, each.title, each.stars) for each in member.ratings()] == [
        ("007", "Alien", 5),
        ("sku-2", "Brazil", 2),
    ]
    assert set(ids(member)) == {"3", "4"}


def test_an_apps_id_is_never_taken_away(found):
    organiser = found([Item("007", "Alien", 1979)]).organiser
    organiser.add_items([Item("8", "Alien", 1979), Item("007", "Brazil", 1985)])
    assert ids(organiser) == {"007": "Alien", "2": "Brazil", "3": "Casablanca", "4": "Dune"}


def test_a_table_of_imdb_ids_renames_and_a_personal_export_does_not(found, write):
    club = found(write("id,title,year\ntt0078748,Alien,1979\n", "items.csv"))
    club.organiser.add_items(write("Const,Your Rating,Title,Year\ntt0088846,9,Brazil,1985\n", "imdb.csv"))
    assert set(ids(club.organiser)) == {"tt0078748", "2", "3", "4"}
    assert len(club.state.renamings) == 1
