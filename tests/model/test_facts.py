"""Picks from what the catalogue knows, with and without a model."""

import numpy as np
import pytest

from likemind import Item, Node
from likemind.errors import BadInput
from likemind.lab.demo.films import made_up_members
from likemind.maths.profiles import Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.building import build_model
from likemind.methods.model.model import Model
from likemind.methods.model.starter import fit_starter
from tests.model.test_choosing import run
from tests.planted import planted

BESTSELLERS = [
    Item(f"b{n}", f"Bestseller {n}", 2000, creator=f"Writer {n}", votes=10**6 + n, mean=4.0)
    for n in range(200)
]
BOOKS = [
    *(Item(f"a{n}", f"Tale {n}", 2000, creator="Jane Austen", votes=900 + n, mean=4.3) for n in range(3)),
    *(Item(f"s{n}", f"Saga {n}", 2000, creator=f"Hand {n}", series="Long Saga", votes=500) for n in range(3)),
    Item("only", "Only Book", 2000, creator="Emily Brontë", votes=100, mean=3.0),
    *BESTSELLERS,
]


@pytest.fixture
def founded(tmp_path):
    with Node.open(tmp_path / "home") as node:

        def found(**charter):
            node.create("Club", **charter)
            return node

        yield found


def test_with_no_starter_and_no_round_votes_lead_and_then_authors_and_series(founded):
    node = founded(kind="book", catalogue=BOOKS)
    assert [(pick.id, pick.source) for pick in node.recommend(2)] == [
        ("b199", "catalogue"),
        ("b198", "catalogue"),
    ]
    assert [pick.stars for pick in node.estimate(["a0", "only"])] == [4.3, 3.0]
    node.rate("a0", 5)
    node.rate("s0", 5)
    picks = {pick.id: (pick.reason, pick.because_ids) for pick in node.recommend(4)}
    assert picks == {
        **dict.fromkeys(["a1", "a2"], ("by Jane Austen", ["a0"])),
        **dict.fromkeys(["s1", "s2"], ("in the series Long Saga", ["s0"])),
    }
    assert "by Jane Austen; you liked Tale 0" in run(node, "recommend")
    node.rate("a0", 1)
    assert not {"a1", "a2"} & {pick.id for pick in node.recommend(100)}


def test_a_rating_outside_the_catalogue_leads_to_its_author(founded):
    node = founded(kind="book", catalogue=BOOKS)
    assert not node.rate(Item("mine", "Poems", creator="EMILY BRONTË"), 5).listed
    [pick] = node.recommend(1)
    assert (pick.id, pick.reason, pick.because_ids) == ("only", "by Emily Brontë", ["mine"])


@pytest.mark.parametrize(
    ("name", "reason"), [("Agnès Varda", "directed by Agnès Varda"), ("nm0889513", "by the same director")]
)
def test_a_director_is_named_unless_only_their_number_is_known(founded, name, reason):
    films = [
        Item(title, title, 1962, kind="film", credits=(name,), votes=50) for title in ("Cléo", "Vagabond")
    ]
    node = founded(catalogue=films + [Item(f"o{n}", votes=5000) for n in range(300)])
    node.rate("Cléo", 5)
    assert [(pick.id, pick.reason) for pick in node.recommend(1)] == [("Vagabond", reason)]


def test_ratings_outside_the_catalogue_draw_picks_to_their_genres_and_years(founded):
    node = founded(starter=made_up_members(400, np.random.default_rng(1)))

    def picks():
        return node.recommend(10)

    before = picks()
    for n in range(10):
        node.rate(Item(f"own{n}", f"Unlisted {n}", 2026), 5)
    assert np.mean([pick.year for pick in picks()]) > np.mean([pick.year for pick in before]) + 5
    for n in range(10):
        node.rate(Item(f"scary{n}", f"Scary {n}", genres=("horror",)), 5)
    assert (
        sum("Horror" in pick.genres for pick in picks())
        >= 6
        > sum("Horror" in pick.genres for pick in before)
    )


def test_a_much_voted_title_that_the_starter_lacks_is_picked_and_an_unheard_of_one_is_not():
    profiles = planted(items=100).profiles
    counts = np.bincount(profiles.items)
    items = [Item(f"m{n}", votes=1000 * int(count)) for n, count in enumerate(counts)]
    items += [Item("hit", votes=2000 * int(counts.max())), Item("unheard")]
    model = build_model(fit_starter(profiles, 1), [], 102, 1, items)
    lists = [top_items(model.scores(Profiles.single([n], [5], 102))[0], 20) for n in range(8)]
    assert all(100 in each and 101 not in each for each in lists)


def test_one_member_and_many_get_the_same_scores_from_a_stored_model():
    data = made_up_members(100, np.random.default_rng(0))
    built = build_model(fit_starter(data.profiles, 1), [], len(data.items), 1, data.items)
    model, profiles = Model.from_bytes(built.to_bytes()), data.profiles.where(data.profiles.owners > 0)
    together = built.scores(profiles)
    for member in range(5):
        assert model.scores(profiles.rows([member]))[0] == pytest.approx(together[member], rel=1e-3, abs=1e-5)


def test_discoveries_are_less_famous_cover_more_and_still_fit(founded, tmp_path):
    world = planted(members=1500, items=1200)
    rows = zip(world.profiles.owners, world.profiles.items, world.profiles.stars, strict=True)
    genres = world.item_groups
    (tmp_path / "s.csv").write_text("user,item,rating\n" + "".join(f"{u},m{i},{s}\n" for u, i, s in rows))
    node, lists = founded(starter=tmp_path / "s.csv"), {False: [], True: []}
    for first in range(0, 80, 4):
        for item in (first, first + 4, first + 8):
            node.rate(f"m{item}", 5)
        for discover, found in lists.items():
            found += [int(pick.id[1:]) for pick in node.recommend(discover=discover)]
        assert node.recommend(discover=True) == node.recommend(discover=True)
        for _ in range(3):
            node.undo()
    assert len(set(lists[True])) > 1.5 * len(set(lists[False])) and np.mean(lists[True]) > np.mean(
        lists[False]
    )
    assert np.mean(genres[lists[True]] == 0) > 0.8
    assert len(run(node, "recommend", "--discover", "-n", "3").splitlines()) >= 4
    with pytest.raises(BadInput, match="variety"):
        node.recommend(discover=True, variety=1)
