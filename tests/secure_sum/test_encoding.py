import math
from dataclasses import replace
from itertools import combinations, pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likemind.maths.profiles import Profiles
from likemind.methods.bucket_average import averaging
from likemind.methods.model.model import Model
from likemind.methods.model.planning import contribute, pair_weights, plan_round
from likemind.methods.model.simulation import seeded_noise
from likemind.protocol.accounting import Privacy, epsilon_of
from likemind.protocol.layout import Block, Layout
from likemind.secure_sum import encoding
from likemind.secure_sum.encoding import Release, encode, is_plausible, pair_matrix
from tests.planted import planted

SIZE = 14
RATING, MEMBER = Privacy(), Privacy(unit="member")


def usual_layout(items=SIZE, head=range(10), fraction=0.9):
    blocks = [Block("counts", 0.05), Block("sums", 0.25), Block("pairs", 0.7, tuple(head))]
    return Layout.scaled(blocks, fraction, items, 10_000, RATING, 3)


@st.composite
def layouts(draw, unit="rating"):
    """Whatever a host could get past the check, coarse scales included."""
    kinds = draw(st.lists(st.sampled_from(["pairs", "counts", "sums"]), min_size=1, unique=True))
    has_tastes = unit == "rating" and "pairs" in kinds and draw(st.booleans())
    kinds += ["tastes"] * has_tastes
    parts = [draw(st.floats(0.01, 1)) for _ in kinds]
    head = tuple(draw(st.permutations(range(SIZE - 2)))[draw(st.integers(0, SIZE - 3)) :])
    cells = len(head) * draw(st.integers(1, 3))
    basis = draw(st.binary(min_size=cells, max_size=cells))
    blocks = [
        Block(kind, part / max(1, sum(parts)), head * (kind == "pairs"), basis * (kind == "tastes"))
        for kind, part in zip(kinds, parts, strict=True)
    ]
    fraction = draw(st.floats(0.01, 1))
    layout = Layout(
        tuple(blocks),
        fraction,
        SIZE - 2,
        100,
        draw(st.sampled_from([19, 300, 10**6])),
        upkeep=draw(st.none() | st.floats(0, fraction)),
        older=0 if has_tastes else draw(st.integers(0, SIZE - 2)),
        format=draw(st.sampled_from([1, 2])),
    )
    layout.check(RATING, 3)
    return layout


# A value for each kind of block, some out of bounds, and the part of the budget that is spent.
values = st.one_of(st.sampled_from([1.0, 0.0, -1.0, 3.0, math.nan]), st.floats(-1, 1))
spending = st.one_of(st.sampled_from([0.0, 1.0, 0.9999, 1 - 1e-16, math.inf]), st.floats(0, 1))
# Works often meet at one item.
items = st.one_of(st.integers(0, 1), st.integers(0, SIZE - 1))
members = st.lists(st.tuples(items, values, values, values, spending), min_size=1, max_size=16).map(
    lambda ratings: sorted(ratings, key=lambda rating: rating[0])
)


@pytest.fixture(scope="class", params=[encoding.CAP, 1.2])
def caps(request):
    """Generated members are too small to reach the real cap."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoding, "CAP", request.param)
        yield


def encoded(ratings, layout, privacy, spent=None):
    table = np.array([rating[1:] for rating in ratings]).reshape(-1, 4)
    profile = Profiles.single([rating[0] for rating in ratings], np.zeros(len(ratings)), SIZE)
    by_kind = dict(zip(("counts", "sums", "pairs"), table.T, strict=False), tastes=table[:, 2])
    return encode(profile, by_kind, privacy.rho * (table[:, 3] if spent is None else spent), layout, privacy)


def price(one, other, layout, privacy):
    """The ρ of telling two vectors apart, under the noise that a coalition with one seat does not know."""
    difference = (one.vector - other.vector).astype(np.int32).astype(np.float64)
    return difference @ difference / (2 * 2 * layout.trustee_sigma(privacy, 3) ** 2)


@pytest.mark.usefixtures("caps")
@settings(max_examples=250)
@given(layouts(), members)
def test_no_rating_moves_the_vector_by_more_than_it_pays(layout, ratings):
    whole = encoded(ratings, layout, RATING)
    for place, rating in enumerate(ratings):
        without = encoded(ratings[:place] + ratings[place + 1 :], layout, RATING)
        assert price(whole, without, layout, RATING) <= whole.costs[place]
        assert whole.costs[place] <= max(0, 1 - rating[4]) * RATING.rho
        # The others' records must not betray it to a later round.
        assert (np.delete(whole.costs, place) == without.costs).all()


@pytest.mark.usefixtures("caps")
@settings(max_examples=250)
@given(layouts(), members, st.data())
def test_no_change_of_stars_moves_the_vector_by_more_than_the_rating_pays(layout, ratings, data):
    place = data.draw(st.integers(0, len(ratings) - 1))
    (item, *_, spent), before, after = ratings[place], ratings[:place], ratings[place + 1 :]
    # The extremes are far apart in `sums`, and a value of 0 there leaves the most to `pairs`.
    choices = [(1, -1, 0), (1, 0, 1), (1, 1, 1), ratings[place][1:4]]
    worlds = [encoded([*before, (item, *each, spent), *after], layout, RATING) for each in choices]
    for one, other in combinations(worlds, 2):
        assert price(one, other, layout, RATING) <= one.costs[place]
        assert (one.costs == other.costs).all()


@settings(max_examples=200)
@given(layouts("member"), members, members, spending)
def test_no_member_moves_the_vector_by_more_than_they_pay(layout, ratings, others, spent):
    opposite = [(item, count, -stars, pair, 0) for item, count, stars, pair, _ in ratings]
    present, absent, *changed = (
        encoded(each, layout, MEMBER, np.array([spent])) for each in (ratings, [], others, opposite)
    )
    assert all(price(present, each, layout, MEMBER) <= present.costs[0] for each in changed)
    assert not absent.vector.any()
    assert price(present, absent, layout, MEMBER) <= present.costs[0] <= max(0, 1 - spent) * MEMBER.rho
    assert present.costs == absent.costs


@settings(max_examples=200)
@given(st.data(), members, st.sampled_from([RATING, MEMBER]))
def test_no_cell_holds_more_than_one_fresh_rating_could_put_there(data, ratings, privacy):
    layout = data.draw(layouts(privacy.unit))
    vector = encoded(ratings, layout, privacy, np.zeros(1) if privacy == MEMBER else None).vector
    release = Release(layout, privacy, 3, 1, SIZE, vector.view(np.int32))
    assert all(np.abs(release.cells(block)).max() <= layout.most_in(block) for block in layout.blocks)


def test_works_that_meet_at_an_item_add_up_and_each_pays_its_own():
    def sent(stars, spent):
        profile = Profiles(np.array([0, len(stars)]), np.full(len(stars), 3), np.array(stars, float), SIZE)
        made = contribute(profile, np.array(spent) * RATING.rho, layout, RATING, 1)
        return made.vector.view(np.int32)[[3, SIZE + 3]] / layout.scale, made.costs / RATING.rho

    layout = Layout.scaled([Block("counts", 0.81), Block("sums", 0.16)], 1.0, SIZE, 100, RATING, 3)
    cells, costs = sent([5, 2], [0.75, 0.96])
    assert cells == pytest.approx([0.9 * (0.5 + 0.2), 0.4 * (0.5 - 0.2)], abs=1e-4)
    assert costs == pytest.approx([0.97 * 0.25, 0.97 * 0.04])
    assert sent([5] * 9, [0] * 9)[0] == pytest.approx([0.9, 0.4], abs=1e-4)


def test_members_whose_ratings_of_one_item_lie_side_by_side_are_not_merged():
    profiles, layout = Profiles.from_ratings([0, 1], [3, 3], [5, 5], 2, SIZE), usual_layout()
    one = contribute(profiles.rows([0]), np.zeros(1), layout, RATING, 1).vector
    assert (contribute(profiles, np.zeros(2), layout, RATING, 1).vector == 2 * one).all()


@pytest.mark.parametrize("scale", [18, 60, 200, 10**6])
def test_equal_ratings_whose_pairs_all_round_at_once_stay_within_their_price(scale):
    def sent(count, privacy):
        spent = np.zeros(count if privacy == RATING else 1)
        return contribute(Profiles.single(range(count), [5] * count, 80), spent, layout, privacy, 1)

    for size in range(1, 80):
        layout = Layout((Block("pairs", 1.0, tuple(range(size))),), 1.0, 80, 100, scale)
        for privacy, fewer in ((RATING, size - 1), (MEMBER, 0)):
            present = sent(size, privacy)
            assert price(present, sent(fewer, privacy), layout, privacy) <= present.costs[-1]


@pytest.mark.parametrize("fraction", [0.01, 1])
@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize("kinds", ["counts", "sums", "pairs", "counts sums pairs", "pairs tastes"])
def test_no_layout_gets_more_than_the_cap_out_of_a_member(kinds, format, fraction):
    share, head = 1 / len(kinds.split()), tuple(range(600))
    blocks = [Block(k, share, head * (k == "pairs"), b"\2" * 600 * (k == "tastes")) for k in kinds.split()]
    layout = Layout(tuple(blocks), fraction, 600, 100, 10**7, format=format)
    few, many = (
        contribute(Profiles.single(range(count), [5] * count, 600), np.zeros(count), layout, RATING, 1)
        for count in (20, 600)
    )
    nobody = replace(many, vector=0 * many.vector)
    assert 0.99 < price(many, nobody, layout, RATING) / (100 * fraction * RATING.concentrated_rho) <= 1
    assert (many.costs[:20] == few.costs).all()


def test_a_long_diary_of_older_titles_leaves_the_new_ones_their_weight():
    def counts(older):
        layout = Layout.scaled([Block("counts", 1.0)], 1.0, 600, 100, RATING, 3, older=older)
        made = contribute(Profiles.single(range(600), [5] * 600, 600), np.zeros(600), layout, RATING, 1)
        return made.vector / layout.scale

    assert counts(0)[-1] < 0.4 and counts(590)[590:] == pytest.approx(1, abs=1e-3)
    assert np.sum(counts(590) ** 2) <= np.sum(counts(0) ** 2)


@pytest.mark.parametrize("length", [0, 8, 64, 127])
@pytest.mark.parametrize("others", [1, 5, 30])
def test_a_rating_that_turns_a_members_taste_stays_within_its_price(length, others):
    """The others' vectors are just long enough for p to be as long as x, and the last stands across them."""
    size, along = others + 1, round(64 / others**0.5)
    basis = np.array([[along, 0]] * others + [[0, length]], np.int8).tobytes()
    blocks = [Block("pairs", 1e-6, tuple(range(size))), Block("tastes", 0.99, basis=basis)]
    layout = Layout.scaled(blocks, 1.0, size, 100, RATING, 3)
    spent = np.append(np.zeros(others), 0.99 * RATING.rho)
    absent, present = (
        contribute(Profiles.single(range(count), [5] * count, size), spent[:count], layout, RATING, 1)
        for count in (others, size)
    )
    assert 0.8 < price(present, absent, layout, RATING) / present.costs[-1] <= 1


def test_a_rating_spends_up_to_the_fraction_and_then_the_upkeep_of_what_is_left():
    layout = Layout.scaled([Block("counts", 1.0)], 0.4, SIZE, 100, RATING, 3, upkeep=0.25)
    spent = np.array([0, 0.1, 0.4, 0.8, 1]) * RATING.rho
    costs = contribute(Profiles.single(range(5), [5] * 5, SIZE), spent, layout, RATING, 1).costs
    assert costs / RATING.rho == pytest.approx([0.4, 0.3, 0.15, 0.05, 0], abs=1e-6)


@pytest.mark.parametrize("scale", [200, 1000, 10**6])
def test_equal_ratings_that_all_round_at_once_under_the_cap_stay_within_their_price(scale):
    layout = Layout((Block("counts", 1.0),), 1.0, 300, 100, scale)
    sent = [
        contribute(Profiles.single(range(count), [5] * count, 300), np.zeros(count), layout, RATING, 1)
        for count in range(90, 300)
    ]
    assert sent[-1].vector[0] < sent[0].vector[0]
    assert all(price(more, fewer, layout, RATING) <= more.costs[-1] for fewer, more in pairwise(sent))


@pytest.mark.parametrize("stars", [4, 5])
def test_a_like_among_many_uses_nearly_all_that_it_pays_for(stars):
    layout, others = usual_layout(200, range(200)), Profiles.single(range(1, 100), [5] * 99, 200)
    both = Profiles.single(range(100), [stars] + [5] * 99, 200)
    present, absent = (
        contribute(each, np.zeros(len(each.items)), layout, RATING, 1) for each in (both, others)
    )
    assert 0.9 < price(present, absent, layout, RATING) / present.costs[0] <= 1


def planned(name):
    """Each default plan, and those of format 1 whose `sums` had too large a share."""
    size, census = 200, Model.empty().census
    counted = msgspec.structs.replace(census, rates=np.ones(size, np.float32).tobytes(), blur=0)
    return {
        "club": plan_round(Model.empty(), size, 30, RATING, 3),
        "pairs": plan_round(replace(Model.empty(), census=counted), size, 900, RATING, 3),
        "bucket": averaging.plan_round(averaging.BucketAverageSettings(), size, 100, RATING, 3),
        "filled": averaging.plan_round(averaging.PAPER, size, 100, RATING, 3),
        "old club": Layout.scaled([Block("counts", 0.7), Block("sums", 0.3)], 0.9, size, 100, RATING, 3),
        "old filled": Layout.scaled([Block("sums", 1.0)], 0.8, size, 100, RATING, 3),
    }[name]


@pytest.mark.parametrize("name", ["club", "pairs", "bucket", "filled", "old club", "old filled"])
def test_loved_against_hated_takes_nearly_all_of_the_charge_and_no_more(name):
    layout = planned(name)
    loved, hated = (
        contribute(Profiles.single(range(40), [stars] + [5] * 39, 200), np.zeros(40), layout, RATING, 1)
        for stars in (5, 1)
    )
    assert 0.9 < price(loved, hated, layout, RATING) / loved.costs[0] <= 1
    assert loved.costs[0] == pytest.approx(layout.fraction * RATING.rho)
    assert (layout.price(True) > 1 + 1e-12) == name.startswith("old")


def test_a_rating_pays_only_for_its_blocks_whatever_its_stars():
    profile = Profiles.single([0, 1, 12, 13, 20], [1, 5, 1, 5, 5], 30)
    costs = contribute(profile, np.zeros(5), usual_layout(), RATING, 1).costs
    assert costs / RATING.rho == pytest.approx([0.9, 0.9, *[0.9 * 0.25 * 1.5**2] * 2, 0])


@pytest.mark.parametrize("privacy", [RATING, MEMBER])
def test_fifty_rounds_leave_every_rating_within_epsilon(privacy):
    random, stars = np.random.default_rng(0), np.full(SIZE, 5.0)
    spent, absent_spent = (np.zeros(1 if privacy == MEMBER else size) for size in (SIZE, SIZE - 1))
    others = range(1, SIZE) if privacy == RATING else range(0)
    revealed = 0.0
    for _ in range(50):
        layout = usual_layout(head=random.permutation(SIZE)[:10].tolist(), fraction=random.uniform(0.05, 0.9))
        stars[random.integers(SIZE)] = random.integers(1, 6)
        present = contribute(Profiles.single(range(SIZE), stars, SIZE), spent, layout, privacy, 1)
        absent = contribute(Profiles.single(others, stars[others], SIZE), absent_spent, layout, privacy, 1)
        spent, absent_spent = spent + present.costs, absent_spent + absent.costs
        revealed += price(present, absent, layout, privacy)
    assert 0.3 * privacy.rho < revealed <= spent[0]
    assert 3.99 < epsilon_of(spent.max(), privacy.delta) <= privacy.epsilon + 1e-12


@pytest.mark.parametrize("privacy", [RATING, MEMBER])
def test_a_matrix_contributes_exactly_the_sum_of_its_rows(privacy):
    profiles, random = planted(members=250, items=40).profiles, np.random.default_rng(0)
    layout = usual_layout(45, random.permutation(40)[:25].tolist())
    owners = profiles.owners if privacy == RATING else np.arange(profiles.members)
    spent = random.random(len(owners)) * privacy.rho * (random.random(len(owners)) < 0.8)
    whole = contribute(profiles, spent, layout, privacy, 1)
    rows = [
        contribute(profiles.rows([member]), spent[owners == member], layout, privacy, 1)
        for member in range(profiles.members)
    ]
    assert (whole.vector == np.sum([row.vector for row in rows], axis=0, dtype=np.uint32)).all()
    assert (whole.costs == np.concatenate([row.costs for row in rows])).all()


def test_the_pairs_are_the_outer_product_over_the_length():
    privacy, stars = Privacy(math.inf), np.array([5, 3, 1, 3.0])
    layout = Layout.scaled([Block("pairs", 1.0, (9, 2, 5, 0, 7))], 1.0, SIZE, 1, privacy, 3)
    vector = contribute(Profiles.single([0, 2, 5, 9], stars, SIZE), np.zeros(4), layout, privacy, 1).vector
    x = np.append(pair_weights(stars[[3, 1, 2, 0]]), 0)
    assert pair_matrix(vector / layout.scale) == pytest.approx(np.outer(x, x) / np.linalg.norm(x), abs=1e-6)


@pytest.mark.parametrize("scale", [10**5, 10**7, 10**9])
def test_the_pairs_of_a_wide_head_add_up_exactly_however_large_they_are(scale):
    privacy, size, members = Privacy(math.inf, unit="member"), 600, 3
    layout = Layout((Block("pairs", 1.0, tuple(range(size))),), 1.0, size, members, scale)
    random, expected = np.random.default_rng(0), np.zeros((size, size), np.int64)
    items = [np.sort([0, 599, *random.choice(range(1, 599), 4, replace=False)]) for _ in range(members)]
    values = random.uniform(0.5, 0.57, (members, 6))
    weight = ((1 - 1e-9) ** 1.5 - math.sqrt(layout.length) / scale) / math.sqrt(layout.member_price)
    for own, x in zip(items, values * weight, strict=True):
        pairs = np.outer(x, x) / np.linalg.norm(x) / np.sqrt(1 + np.eye(len(x)))
        expected[np.ix_(own, own)] += (pairs * scale).astype(np.int64)
    profiles = Profiles(np.arange(members + 1) * 6, np.concatenate(items), values.ravel(), size)
    vector = encode(profiles, {"pairs": values.ravel()}, np.zeros(members), layout, privacy).vector
    assert (vector == expected[np.triu_indices(size)]).all()


def test_spending_must_be_given_for_each_unit():
    with pytest.raises(ValueError, match="each member"):
        contribute(Profiles.single([0, 1], [5, 5], SIZE), np.zeros(2), usual_layout(), MEMBER, 1)


@pytest.mark.parametrize("stars", [0, 4, 5])
def test_the_most_extreme_honest_sums_are_plausible_and_spoiled_ones_are_not(stars):
    layout, members = usual_layout(), 10_000
    profiles = Profiles.from_ratings(range(members), [3] * members, [stars] * members, members, SIZE)
    vector = contribute(profiles, np.zeros(members), layout, RATING, 0).vector
    total = (vector + seeded_noise(RATING, 3, 0)(layout)).astype(np.int32)
    release = Release(layout, RATING, 3, members, SIZE, total)
    assert is_plausible(release)
    assert not is_plausible(replace(release, members=members // 2))
    assert not is_plausible(replace(release, total=total[:-1]))
    assert not is_plausible(replace(release, total=total - np.int32(20 * layout.scale)))
