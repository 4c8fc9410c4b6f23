import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from likemind.catalogue.item import Item
from likemind.errors import Untrustworthy
from likemind.lab.baselines import BASELINES
from likemind.lab.measure import measure, random_split
from likemind.maths.profiles import Profiles
from likemind.maths.ranking import top_items, top_lists
from likemind.methods.model import scoring
from likemind.methods.model.building import build_model
from likemind.methods.model.cleaning import Pairs, clean_pairs
from likemind.methods.model.lists import varied
from likemind.methods.model.model import Model
from likemind.methods.model.planning import LARGEST_HEAD
from likemind.methods.model.scoring import UNKNOWN
from likemind.methods.model.simulation import private_model, simulate
from likemind.methods.model.starter import decode_starter, fit_starter
from likemind.methods.model.traits import describe, kinship
from likemind.methods.simulation import Trial
from likemind.protocol.accounting import Privacy
from tests.planted import planted

WORLD = planted(members=600)
SPLIT = random_split(WORLD.profiles)
TRIAL = Trial(SPLIT.train)


def starter_model():
    return build_model(fit_starter(SPLIT.train, 1), [], 120, 1)


@pytest.fixture(
    scope="module", params=[lambda: private_model(TRIAL), starter_model], ids=["rounds", "starter"]
)
def model(request):
    return Model.from_bytes(request.param().to_bytes())


def test_planted_tastes_are_found(model):
    lists = top_lists(model.scores(SPLIT.train), 5, SPLIT.train)
    assert np.mean(WORLD.item_groups[lists] == WORLD.member_groups[:, np.newaxis]) > 0.9
    assert set(WORLD.item_groups[top_items(model.similar(1), 8)]) == {1}
    directions = model.directions(np.arange(8))
    assert (directions[:4] @ directions[4:].T).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_stars_beat_biases_alone(model):
    errors = model.stars(SPLIT.train, SPLIT.test.owners, SPLIT.test.items) - SPLIT.test.stars
    assert np.abs(errors).mean() < 0.9 * measure(BASELINES["biases"](TRIAL), SPLIT).mae.mean


def test_one_row_gets_what_it_gets_in_a_matrix(model):
    row, items = SPLIT.train.rows([7]), np.array([5, 0, 99])
    assert model.scores(row)[0] == pytest.approx(model.scores(SPLIT.train)[7], abs=1e-5)
    together = model.stars(SPLIT.train, np.array([7, 9, 7, 2, 7]), np.array([5, 1, 0, 1, 99]))
    assert model.stars(row, 0 * items, items) == pytest.approx(together[::2])


def test_few_dimensions_for_the_rarest_items_leave_the_lists_as_they_are(monkeypatch):
    profiles = planted(members=600, items=400).profiles
    stored = build_model(fit_starter(profiles, 1), [], 400, 1).to_bytes()
    whole = top_lists(Model.from_bytes(stored).scores(profiles), 10, profiles)
    monkeypatch.setattr(scoring, "HEAD_CELLS", 220 * scoring.HEAD_DIMENSIONS)
    lists = top_lists(Model.from_bytes(stored).scores(profiles), 10, profiles)
    assert (
        0.9 < np.mean([np.isin(some, others).mean() for some, others in zip(lists, whole, strict=True)]) < 1
    )


def test_reasons_are_the_members_own_likes_of_the_same_kind(model):
    profile = Profiles.single([0, 1, 4, 8], [5, 5, 4, 1], 120)
    first, second, itself = model.reasons(profile, np.array([12, 13, 0]))
    assert (set(first), second[0], itself[0]) == ({0, 4}, 1, 4)
    assert 0 not in itself and 8 not in first + second + itself


@pytest.mark.parametrize(("items", "stars"), [([], []), ([0, 4], [1, 2]), ([150], [5])])
def test_without_a_known_like_a_member_gets_what_is_popular(model, items, stars):
    profile = Profiles.single(items, stars, 200)
    assert not model.is_personal(profile)[0]
    assert (top_items(model.scores(profile)[0], 10) == top_items(model.popularity, 10)).all()


def test_the_catalogue_may_outgrow_the_model(model):
    profile, late = Profiles.single([0, 150], [5, 5], 200), np.array([160])
    scores = model.scores(profile)[0]
    assert (scores[:120] == model.scores(Profiles.single([0], [5], 120))[0]).all()
    assert (scores[120:] == UNKNOWN).all()
    assert model.average < model.stars(profile, np.array([0]), late)[0] <= 5
    assert model.reasons(profile, late) == [[]]
    assert model.similar(160) is None
    assert not model.directions(late).any()


def test_variety_brings_in_other_tastes(model):
    profile = Profiles.single([0, 4, 8, 1], [5, 5, 5, 4], 120)
    scores = model.scores(profile)[0]
    plain, mixed = (varied(model, scores, 6, profile.items, variety) for variety in (0, 0.9))
    assert (plain == top_items(scores, 6, profile.items)).all()
    assert len(set(WORLD.item_groups[plain])) < len(set(WORLD.item_groups[mixed])) == 4
    assert len(set(varied(model, scores, 500, profile.items, 0.5))) == 116


@pytest.mark.parametrize("model", [Model.empty(), build_model(None, [], 0, 1), build_model(None, [], 9, 1)])
def test_an_empty_model_says_nothing(model):
    profile, items = Profiles.single([1], [5], 9), np.array([2])
    assert model.is_empty and not model.knows_stars and model.taste_basis is None
    assert top_items(model.scores(profile)[0], 9).tolist() == list(range(9))
    assert model.reasons(profile, items) == [[]]
    assert 3 < model.stars(profile, 0 * items, items)[0] < 5


def test_less_noise_comes_close_to_a_central_recommender():
    central = measure(BASELINES["ease"](TRIAL), SPLIT).ndcg.mean
    shares = [
        measure(simulate(replace(TRIAL, privacy=Privacy(epsilon))), SPLIT).ndcg.mean / central
        for epsilon in (0.3, 4, math.inf)
    ]
    assert shares[0] < 0.7 and min(shares[1:]) > 0.93


def test_protecting_whole_members_finds_tastes_in_a_larger_community():
    world = planted(members=3000)
    model = private_model(Trial(world.profiles, privacy=Privacy(unit="member")))
    lists = top_lists(model.scores(world.profiles), 3, world.profiles)
    assert np.mean(world.item_groups[lists] == world.member_groups[:, np.newaxis]) > 0.8


def test_true_genres_help_and_false_ones_do_little_harm():
    def quality(groups):
        items = [Item(str(n), genres=(f"genre {group}",)) for n, group in enumerate(groups)]
        return measure(simulate(Trial(SPLIT.train, privacy=Privacy(2), items=items)), SPLIT).ndcg.mean

    without = quality([])
    assert quality(WORLD.item_groups) > without
    assert quality(np.random.default_rng(0).integers(4, size=120)) > 0.95 * without


def test_sequels_and_one_authors_books_are_kin():
    titles = ["The Godfather", "Godfather: Part II", "Toy Story", "Toy Story 2", "Toy Soldiers", "", ""]
    items = [Item(str(n), title) for n, title in enumerate(titles)]
    items += [Item(title, title, creator="Jane Austen") for title in ("Emma", "Persuasion")]
    pairs = np.argwhere(np.triu(kinship(items, np.arange(11)), 1))
    assert pairs.tolist() == [[0, 1], [2, 3], [7, 8]]


@pytest.mark.parametrize(
    "profiles",
    [
        Profiles.single([], [], 0),
        Profiles.single([], [], 3),
        Profiles.single([1], [0], 3),
        Profiles.from_ratings([0, 1, 1], [0, 0, 2], [5, 5, 5], 3, 3),
    ],
)
def test_tiny_starters_give_finite_scores(profiles):
    model = build_model(fit_starter(profiles, 0), [], 5, 0)
    scores = model.scores(Profiles.single([0, 1], [5, 5], 5))[0]
    assert np.isfinite(scores).all()
    assert set(np.flatnonzero(model.rows >= 0)) == set(profiles.items)


@pytest.mark.parametrize(
    "change",
    [
        {"members": -1},
        {"members": 1},
        {"dimensions": 10**9},
        {"dimensions": -1},
        {"counts": b"abc"},
        {"counts": np.full(120, np.nan, "<f4").tobytes()},
        {"stars": np.full(120, 1e9, "<f4").tobytes()},
        {"factors": b""},
        {"dimensions": 1, "factors": np.full(120, np.inf, "<f2").tobytes()},
        {"extra": 1},
    ],
)
def test_a_damaged_starter_is_refused(change):
    fields = msgspec.msgpack.decode(fit_starter(SPLIT.train, 1))
    with pytest.raises(Untrustworthy, match="starter"):
        decode_starter(msgspec.msgpack.encode(fields | change))


@pytest.mark.parametrize("data", [b"", b"\xc1", b"\x91" * 10_000])
def test_other_bytes_are_no_starter(data):
    with pytest.raises(Untrustworthy, match="starter"):
        build_model(data, [], 10, 1)


def test_cleaning_the_largest_head_takes_most_of_the_noise_away():
    random, size = np.random.default_rng(0), LARGEST_HEAD
    popularity = random.uniform(0.5, 3, size)
    traits = np.column_stack([describe([], popularity), random.normal(0, 0.5, size)]).astype(np.float32)
    tastes = 0.3 * traits + random.normal(0, 0.15, traits.shape)
    truth = np.outer(popularity, popularity) * np.exp(tastes @ tastes.T)
    noise = np.triu(random.normal(0, 1.5, truth.shape), 1)
    noisy, variances = (truth + noise + noise.T).astype(np.float32), np.full(truth.shape, 2.25, np.float32)
    errors = clean_pairs(Pairs(noisy, variances), popularity, traits, np.eye(size, dtype=bool)) - truth
    assert np.triu(errors, 1).std() < 0.25 * noise.std()


def test_a_pair_that_was_never_summed_is_given_no_more_raters_than_its_items_have():
    """The first two items were in different heads, and each went closely with the same ten others."""
    sums, variances = np.ones((40, 40), np.float32), np.full((40, 40), 0.01, np.float32)
    sums[:2, 2:12] = sums[2:12, :2] = 9
    np.fill_diagonal(sums, 10)
    variances[[0, 1], [1, 0]] = 1e9
    cleaned = clean_pairs(Pairs(sums, variances), np.ones(40), np.zeros((40, 0), np.float32), np.eye(40) > 0)
    assert 5 < cleaned[0, 1] <= 10.001
