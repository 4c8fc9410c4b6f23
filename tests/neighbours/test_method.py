import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likemind.lab.measure import measure, random_split, simulate
from likemind.maths.profiles import Profiles
from likemind.methods.neighbours.functions import NO_BUCKET, buckets_of, due_functions
from likemind.methods.neighbours.records import Card, decode, encode, pack_items, unpack_items
from likemind.methods.neighbours.settings import NeighboursSettings
from likemind.methods.neighbours.tips import RETIRED, UNDISCLOSED, NearestAliases, attractiveness, deal_tips
from likemind.methods.simulation import Trial
from likemind.methods.spaces import CentredRatings
from tests.planted import planted

SMALL = NeighboursSettings(tables=4, tips=2)


def likes_with(counts):
    owners = np.repeat(np.arange(len(counts)), counts)
    items = [item for count in counts for item in range(count)]
    return Profiles.from_ratings(owners, items, [4 + item % 2 for item in items], len(counts), 40)


def deal(likes, carriers=None, allowance=100, seed=0, renewed=()):
    carriers = np.full(len(likes.items), UNDISCLOSED) if carriers is None else carriers
    return deal_tips(
        likes, carriers, np.full(likes.members, allowance), SMALL, np.random.default_rng(seed), renewed
    )


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=5), st.integers(0, 10))
def test_tips_are_spread_evenly_within_the_allowance_and_then_stay_put(counts, allowance):
    likes = likes_with(counts)
    carriers = deal(likes, allowance=allowance)
    for member, count in enumerate(counts):
        held = np.bincount(carriers[(likes.owners == member) & (carriers >= 0)], minlength=4)
        assert held.sum() == min(count, allowance, 8)
        assert held.max() - held.min() <= 1
    told = carriers >= 0
    assert np.array_equal(deal(likes, carriers, seed=1)[told], carriers[told])


def test_the_best_loved_are_told_first():
    likes = likes_with([16])
    assert set(likes.stars[deal(likes) >= 0]) == {5}


def test_an_alias_under_a_new_function_starts_afresh_only_if_it_can_be_refilled():
    likes = likes_with([12, 9])
    before = deal(likes)
    after = deal(likes, before, renewed=[3])
    rich = likes.owners == 0
    assert set(after[rich & (before == 3)]) == {RETIRED}
    assert before[rich & (after == 3)].tolist() == [UNDISCLOSED, UNDISCLOSED]
    assert np.array_equal(after[~rich], before[~rich])
    assert np.array_equal(deal(likes, before, allowance=1, renewed=[3]), before)


def test_attractiveness_adds_up_the_weights_of_the_nearest_aliases():
    tips = Profiles.from_ratings([0, 0, 1, 2], [0, 1, 1, 2], [1] * 4, 3, 4)
    own = Profiles.from_ratings([0, 1], [0, 3], [5, 5], 2, 4)

    def scores(**settings):
        met = np.array([0, 0, 0, 0, 1]), np.array([1, 0, 1, 1, 2])
        return attractiveness(NearestAliases.among(*met, own, tips, NeighboursSettings(**settings)), tips, 2)

    assert scores().tolist() == [[1, 4, 0, 0], [0, 0, 1, 0]]
    assert scores(neighbours=1).tolist() == [[0, 3, 0, 0], [0, 0, 1, 0]]
    assert np.allclose(scores(neighbours=1, similarity="overlap"), [[0.5**1.3, 0.5**1.3, 0, 0], [0, 0, 0, 0]])


def test_functions_are_replaced_a_few_at_a_time_once_the_catalogue_has_grown():
    def due(items, members=1000):
        issued = max((function.id for function in current.values()), default=0)
        return due_functions(
            current, issued, NeighboursSettings(), members, CentredRatings(items), None, random
        )

    current, random = {}, np.random.default_rng(0)
    current = {function.table: function for function in due(100)}
    assert [(function.id, function.bits) for function in current.values()] == [(n + 1, 5) for n in range(16)]
    assert due(101) == []
    assert [function.bits for function in due(100, members=2000)] == [6] * 4
    for first in (0, 4, 8, 12):
        successors = due(120)
        assert [function.table for function in successors] == list(range(first, first + 4))
        current |= {function.table: function for function in successors}
    assert due(120) == []


def test_a_member_whom_the_space_cannot_place_has_no_bucket():
    space, profiles = CentredRatings(2), Profiles.from_ratings([0, 0, 1], [0, 1, 2], [5, 1, 5], 2, 3)
    function = due_functions({}, 0, NeighboursSettings(), 2, space, None, np.random.default_rng(0))[0]
    assert (buckets_of(profiles, function, space) == NO_BUCKET).tolist() == [False, True]


def test_a_card_names_each_item_once_and_a_malformed_one_is_ignored():
    card = decode(encode(Card(pack_items([1_999_999, 7, 7]))), Card)
    assert unpack_items(card.tips + b"\x01") == [7, 1_999_999]
    for payload in (b"", b"\xc1", encode("text"), encode([bytes(3000)]), b"\x91" * 700):
        assert decode(payload, Card) is None


@pytest.fixture(scope="module")
def split():
    return random_split(planted(members=600).profiles)


def test_planted_tastes_are_found_and_random_buckets_do_not_find_them(split):
    simulation = simulate("neighbours", Trial(split.train))
    by_chance = measure(simulation.controls()["random buckets"], split).ndcg.mean
    assert measure(simulation, split).ndcg.mean > 1.5 * by_chance


def test_the_paper_preset_scores_by_its_equation(split):
    train = split.train
    simulation = simulate("neighbours", Trial(train, preset="paper").with_settings("neighbours", bits=5))
    buckets = np.array([buckets_of(train, each, CentredRatings(120)) for each in simulation.functions])
    agreements = ((buckets[:, :, None] == buckets[:, None]) & (buckets[:, None] != NO_BUCKET)).sum(axis=0)
    np.fill_diagonal(agreements, 0)
    expected = agreements @ train.matrix(1.0 * (train.stars >= 4)).toarray()
    assert np.array_equal(np.maximum(simulation.scores(np.arange(train.members)), 0), expected)
    assert simulation.figures()["neighbours"] == pytest.approx((agreements > 0).sum(axis=1).mean())
