import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from likemind import Item, Node
from likemind.cli import app
from likemind.device.home import Consent
from likemind.errors import BadInput, NotReady
from likemind.methods import registry
from likemind.methods.contract import Opinion
from likemind.methods.neighbours.method import Neighbours
from tests.clubs import Club, raises_on_the_command_line
from tests.planted import planted

GENRES = "Comedy", "Horror", "Drama", "Western"
UNRATED = Item("late", "Latecomer", 2030, ("Horror",))


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    folder, profiles = tmp_path_factory.mktemp("starter"), planted(items=60).profiles
    rows = zip(profiles.owners, profiles.items, profiles.stars, strict=True)
    (folder / "ratings.csv").write_text(
        "userId,movieId,rating\n" + "".join(f"{member},m{item},{stars}\n" for member, item, stars in rows)
    )
    (folder / "movies.csv").write_text(
        "movieId,title,genres\n" + "".join(f"m{n},Film {n} ({1950 + n}),{GENRES[n % 4]}\n" for n in range(60))
    )
    return folder


@pytest.fixture
def node(tmp_path, starter):
    with Node.open(tmp_path / "home") as node:
        node.create("Club", starter=starter, catalogue=[UNRATED])
        yield node


@pytest.fixture
def fan(node):
    for item in ("m1", "m5", "m9"):
        node.rate(item, 5)
    return node


def ids(picks):
    return [pick.id for pick in picks]


def run(node, *arguments):
    return (
        CliRunner()
        .invoke(app, ["--home", str(node.device.home.folder), *arguments], catch_exceptions=False)
        .stdout
    )


def test_a_newcomer_gets_popular_items_and_one_rating_changes_that(node):
    assert {(pick.source, *pick.because) for pick in node.recommend()} == {("popular",)}
    assert "popular" in run(node, "recommend")
    node.rate("m1", 5)
    assert {(pick.source, *pick.genres, *pick.because) for pick in node.recommend(5)} == {
        ("model", "Horror", "Film 1 (1951)")
    }


def test_nothing_rated_or_hidden_is_listed_and_all_else_can_be(fan):
    best = fan.recommend(1)[0].id
    fan.hide(best)
    for picks in (fan.recommend(1000), fan.recommend(1000, variety=0.7), fan.well_known(1000)):
        assert len(set(ids(picks))) == len(picks) == 57
        assert not {best, "m1", "m5", "m9"} & set(ids(picks))
        assert picks[ids(picks).index("late")].source == "catalogue"
    picks = fan.recommend(1000)
    assert [pick.id for pick in picks if pick.genres == ("Horror",)][-1] == "late"
    fan.unhide(best)
    assert ids(fan.recommend(1)) == [best]


def test_filters(fan):
    picks = fan.recommend(20, genres=["comedy", "Drama"], years=(1960, 1969))
    assert set(ids(picks)) == {"m10", "m12", "m14", "m16", "m18"}
    assert ids(fan.recommend(years=(2020, None))) == ["late"]
    assert "Nothing is left" in run(fan, "recommend", "--years", "-1900")
    for years, expected in (("1960s", 10), ("1960", 1), ("1960-1962", 3), ("2008-", 3)):
        assert len(json.loads(run(fan, "recommend", "-n", "50", "--years", years, "--json"))) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-n", "0"], "at least 1"),
        (["--variety", "nan"], "from 0 to 1"),
        (["--genre", "Polka"], "choose from Comedy, Drama"),
        (["--years", "soon"], "span of years"),
        (["--years", "2000-1990"], "backwards"),
        (["--method", "magic"], "no opt-in method"),
    ],
)
def test_bad_requests_name_the_cure(node, arguments, message):
    with pytest.raises(BadInput, match=message):
        run(node, "recommend", *arguments)


def test_a_shortlist_keeps_its_order_for_programs_and_is_ranked_for_people(fan):
    for item in ("m0", "m8", "m12"):
        fan.rate(item, 1)
    other, own, again = fan.estimate(["m4", "Film 13", "m4"])
    assert other == again and own.id == "m13"
    assert own.stars > other.stars and own.score > other.score
    assert "Film 13" in run(fan, "estimate", "m4", "m13").splitlines()[1]


def test_an_apps_own_ids_come_back(node):
    node.rate(Item("sku-1", "Film 1", 1951), 5)
    node.match("sku-1", "m1")
    assert node.recommend(1)[0].because_ids == ["sku-1"]
    assert ids(node.estimate(["sku-1"])) == ["sku-1"]


def test_similar_items_come_from_the_model_or_else_from_genres(fan):
    for item, genre, source in (("m2", "Drama", "model"), ("late", "Horror", "genres")):
        picks = fan.similar(item, 6)
        assert {(*pick.genres, pick.source) for pick in picks} == {(genre, source)}
        assert len(picks) == 6 and not {item, "m1"} & set(ids(picks))
    assert "Film" in run(fan, "similar", "m2")


def test_well_known_titles_span_the_tastes(node):
    assert len({pick.genres for pick in node.well_known(4)}) == 4


def test_the_map_puts_the_member_among_their_kind(fan):
    found = fan.taste_map()
    nearest = min(found.points, key=lambda point: np.hypot(point.x - found.you[0], point.y - found.you[1]))
    assert nearest.genres == ("Horror",)
    assert {point.id for point in found.points if point.stars} == {"m1", "m5", "m9"}


class Tipster(Neighbours):
    """Knows of three items, one of which the fan has rated."""

    def tips(self, profile):
        return [self.device.catalogue.resolve(item) for item in ("m1", "m50", "m54")]

    def opinion(self, profile, asked=None):
        scores = np.full(profile.catalogue_size, -np.inf)
        scores[self.tips(profile)] = 3, 2, 1
        return Opinion(scores, np.where(scores > 0, 1.25, np.nan))


def test_another_method_is_mixed_in_or_asked_alone_and_the_model_fills_its_gaps(fan, monkeypatch):
    alone = fan.recommend()
    monkeypatch.setitem(registry.METHODS, "tipster", registry.Listing(f"{__name__}:Tipster"))
    fan.device.home.change(sharing={"tipster": Consent({}, {})})
    mixed = fan.recommend()
    assert [(place, pick.id) for place, pick in enumerate(mixed) if pick.source == "tipster"] == [
        (3, "m50"),
        (7, "m54"),
    ]
    assert len(mixed) == 10 and fan.recommend(method="model") == alone
    assert ids(fan.recommend(3, method="tipster")) == ["m50", "m54", alone[0].id]
    theirs, ours = fan.estimate(["m50", alone[0].id], method="tipster")
    assert (theirs.source, theirs.stars) == ("tipster", 1.25) and ours == alone[0]


def test_without_a_model_the_catalogues_order_serves(tmp_path):
    with closing(Club(tmp_path)) as club:
        node = club.found(seats=False).organiser
        node.rate("f1", 5)
        for picks in (
            node.recommend(2),
            node.recommend(2, variety=1),
            node.well_known(2),
            node.similar("f1", 2),
        ):
            assert [(pick.id, pick.source, pick.stars) for pick in picks] == [
                ("f0", "catalogue", None),
                ("f2", "catalogue", None),
            ]
        assert node.taste_map().points == [] and node.taste_map().you is None


def test_a_node_says_what_must_happen_before_it_can_recommend(tmp_path):
    with Node.open(tmp_path) as node:
        with raises_on_the_command_line(NotReady, "likemind join"):
            node.recommend()
        node.create("Club")
        with pytest.raises(NotReady, match="catalogue is empty"):
            node.recommend()


def test_recommending_does_not_import_scipy(fan):
    script = (
        "import sys, likemind; likemind.Node.open(sys.argv[1]).recommend(); print('scipy' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, fan.device.home.folder], capture_output=True, text=True
    )
    assert done.stdout == "False\n", done.stderr
