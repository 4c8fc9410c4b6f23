from dataclasses import replace

import msgspec
import numpy as np
import pytest

from likemind.catalogue.item import Item
from likemind.lab.measure import measure, random_split
from likemind.limits import ENTRY_BYTES
from likemind.maths.profiles import Profiles
from likemind.maths.ranking import top_items, top_lists
from likemind.methods.model.building import build_model
from likemind.methods.model.cleaning import Pairs, Tastes, clean_pairs
from likemind.methods.model.evidence import Evidence
from likemind.methods.model.model import Census, Model
from likemind.methods.model.planning import plan_round
from likemind.methods.model.simulation import Life, ModelSimulation, Rounds, seeded_noise, simulate
from likemind.methods.model.starter import fit_starter
from likemind.methods.simulation import Trial
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Block, Layout
from likemind.secure_sum.encoding import Release, is_plausible
from tests.planted import planted
from tests.small_club import SmallClub

PRIVACY = Privacy()
WORLD = planted(members=1200).profiles


def community(profiles, starter=None, seed=0):
    return Rounds(profiles, 1, PRIVACY, 3, seeded_noise(PRIVACY, 3, seed), starter)


def kinds(layout):
    return [block.kind for block in layout.blocks]


def with_more(profiles, size, ratings):
    """`ratings` maps further items to (how many of the first members rated it, their stars)."""
    added = [(member, item, stars) for item, (count, stars) in ratings.items() for member in range(count)]
    columns = zip((profiles.owners, profiles.items, profiles.stars), np.transpose(added), strict=True)
    return Profiles.from_ratings(*map(np.concatenate, columns), profiles.members, size)


def test_without_a_starter_a_cheap_round_of_counts_comes_first():
    rounds = community(WORLD)
    first = rounds.run(np.arange(1200)).layout
    assert first.preliminary and kinds(first) == ["counts"]
    assert rounds.spent.max() <= 0.05 * PRIVACY.rho
    assert not rounds.model.is_empty and not rounds.model.knows_stars
    second = rounds.run(np.arange(1200)).layout
    assert not second.preliminary and kinds(second) == ["counts", "sums", "pairs"]


def test_with_a_starter_the_head_is_known_at_once_and_keeps_places_for_new_items():
    layout = plan_round(build_model(fit_starter(WORLD, 1), [], 130, 1), 140, 1200, PRIVACY, 3)
    assert not layout.preliminary
    assert {0, 1, 139} <= set(layout.blocks[-1].items)


def test_a_small_club_spends_on_counts_and_sums():
    layout = plan_round(Model.empty(), 500, 30, PRIVACY, 3)
    assert not layout.preliminary and kinds(layout) == ["counts", "sums"]


@pytest.mark.parametrize("members", [0, 30, 5000, 1_000_000])
@pytest.mark.parametrize("size", [0, 3000, 1_000_000])
def test_every_plan_leaves_room_to_grow_and_fits_in_an_entry(members, size):
    census = msgspec.structs.replace(Model.empty().census, rates=np.ones(size, np.float32).tobytes(), blur=0)
    layout = plan_round(replace(Model.empty(), census=census), size, members, PRIVACY, 3)
    layout.check(PRIVACY, 3)
    assert layout.items > size and layout.largest_batch >= max(10_000, 4 * members)
    assert len(msgspec.msgpack.encode(layout)) < 10_000


def test_the_largest_plan_with_tastes_fits_in_an_entry_and_in_five_megabytes():
    rates, basis = (np.ones(size, np.float32).tobytes() for size in (100_000, 24 * 1000))
    census = Census(rates, 0, 5000, 100_000, novelty=0.1, paired=tuple(range(1000)), basis=basis)
    layout = plan_round(replace(Model.empty(), census=census), 100_000, 5000, PRIVACY, 3)
    assert kinds(layout)[-1] == "tastes" and layout.price(True) <= 1 + 1e-12
    assert len(msgspec.msgpack.encode(layout)) < ENTRY_BYTES / 2 and 4 * layout.length < 5_000_000


def test_a_community_that_leaps_in_size_counts_again_first():
    rounds = community(WORLD)
    rounds.update(np.arange(30))
    assert plan_round(rounds.model, 120, 1200, PRIVACY, 3).preliminary


def test_rounds_of_growth_measure_what_one_round_does():
    rounds = community(WORLD)
    for members in (150, 300, 600, 1200):
        rounds.update(np.arange(members))
    evidence, counts = Evidence(rounds.releases, 120), np.bincount(WORLD.items)
    assert evidence.rates == pytest.approx(counts / 1200, abs=0.06)
    assert evidence.rates.sum() == pytest.approx(counts.sum() / 1200, rel=0.03)
    means = np.bincount(WORLD.items, WORLD.stars.clip(2)) / counts
    assert evidence.stars()[0][:12] == pytest.approx(means[:12], abs=0.15)


def test_four_doubling_rounds_keep_most_of_one_rounds_accuracy():
    split = random_split(WORLD)
    trial = Trial(split.train)
    once, grown = (measure(simulate(trial.with_settings("model", rounds=n)), split).ndcg.mean for n in (1, 4))
    assert grown > 0.95 * once


def test_rounds_with_nothing_left_to_spend_do_not_wear_the_model_down():
    split = random_split(WORLD)
    rounds = community(split.train)
    rounds.update()
    first = measure(ModelSimulation(rounds), split).ndcg.mean
    for _ in range(15):
        rounds.update()
    assert measure(ModelSimulation(rounds), split).ndcg.mean > 0.98 * first


def test_a_club_gets_the_recent_items_that_it_loved_and_none_that_nobody_rated():
    loved, hated, starter = [130, 900, 4000], 500, fit_starter(WORLD.rows(range(400, 800)), 1)
    club = with_more(WORLD.rows(range(40)), 5000, {hated: (25, 1)} | dict.fromkeys(loved, (22, 5)))
    rest, reached = club.rows(range(25, 40)), []
    for seed in range(10):
        model = community(club, starter, seed).update()
        lists = top_lists(model.scores(rest), 10, rest)
        reached += [np.mean((lists == item).any(axis=1)) for item in loved]
        assert set(lists[lists >= 120]) == set(loved)
        assert set(np.flatnonzero(model.popularity[120:]) + 120) == {*loved, hated}
    # About one draw of the noise in twenty holds one of them back.
    assert np.mean(reached) > 0.95


def test_an_item_that_is_taken_up_late_is_not_hidden_by_earlier_rounds():
    club = WORLD.rows(range(40))
    rounds = community(replace(club, catalogue_size=200))
    for _ in range(6):
        rounds.update()
    assert rounds.model.rows[150] < 0
    rounds.grow(with_more(club, 200, {150: (30, 5)}))
    assert 150 in top_items(rounds.update().popularity, 3)


def test_a_club_does_not_spoil_its_starter():
    split = random_split(WORLD.rows(range(150)))
    rounds = community(split.train, fit_starter(WORLD.rows(range(400, 800)), 1))
    alone = measure(ModelSimulation(rounds), split).ndcg.mean
    rounds.update()
    assert "pairs" in kinds(rounds.releases[0].layout)
    assert measure(ModelSimulation(rounds), split).ndcg.mean > 0.97 * alone


@pytest.fixture(scope="module")
def twelve_seasons():
    """Half of the members and titles are there from the start. Ratings may be a season late."""
    random, split = np.random.default_rng(0), random_split(planted(800, 240, ratings_each=30).profiles)
    joined, listed = random.integers(-11, 12, 800).clip(0), np.arange(240) // 10 - 12
    seasons = np.maximum(joined[split.train.owners], listed[split.train.items])
    life = Life(Trial(split.train), 90 * (seasons + random.integers(2, size=len(seasons))).clip(max=11) + 1)
    return life, life.after(12 * 90), split


def test_counts_add_up_over_a_life_for_early_and_late_titles_alike(twelve_seasons):
    life, trial, _ = twelve_seasons
    rates, counts = Evidence(life.rounds.releases, 240).rates, np.bincount(trial.train.items)
    for cohort in np.split(np.arange(240), [40, 130, 190]):
        assert 800 * rates[cohort].sum() == pytest.approx(counts[cohort].sum(), rel=0.1)


def test_a_life_keeps_most_of_what_a_new_budget_would_give(twelve_seasons):
    life, trial, split = twelve_seasons
    lived, afresh = (measure(simulate(each), split).ndcg.mean for each in (trial, replace(trial)))
    assert lived > 0.95 * afresh and life.rounds.spent.max() < PRIVACY.rho
    count, earnest = (release.layout for release in life.rounds.releases[-2:])
    assert count.preliminary and kinds(earnest) == ["counts", "sums", "pairs", "tastes"]


def test_tastes_sharpen_the_pairs():
    random, size = np.random.default_rng(0), 100
    vectors = random.normal(0, 0.3, (size, 2))
    truth = np.exp(vectors @ vectors.T).astype(np.float32)
    noise = np.triu(random.normal(0, 2, truth.shape), 1).astype(np.float32)
    pairs, basis = Pairs(truth + noise + noise.T, np.full_like(truth, 4)), vectors.astype(np.float32)
    tastes = Tastes(
        basis, np.ones_like(basis), truth @ basis + random.normal(size=basis.shape).astype(np.float32)
    )
    known = np.ones(size), np.zeros((size, 0), np.float32), np.eye(size, dtype=bool), None
    without, sharpened = (
        np.triu(clean_pairs(pairs, *known, each) - truth, 1).std() for each in (None, tastes)
    )
    assert sharpened < 0.7 * without


@pytest.mark.parametrize("ratings_each", [30, 250])
def test_a_small_clubs_own_taste_shows(ratings_each):
    world, figures = planted(425, 4000, ratings_each=ratings_each, loyalty=0.5).profiles, []
    world = replace(world, stars=np.where(world.items == 0, 4.5, world.stars))
    items = [Item(str(n)) for n in range(4000)]
    for seed in range(10):
        own = world.rows(np.random.default_rng(seed).permutation(125)[:25])
        club = SmallClub(own, world.rows(range(125, 425)), items, 1, seed)
        figures.append([*club.first_season().values(), *club.ten_seasons().values()])
    loved, dropped, disliked, unrated, slow, unrated_later = np.transpose(figures)
    # Seven raters stand 4.5 deviations above the noise, so among 100 titles one draw in seven hides them.
    assert loved.mean() >= 0.7 and dropped.all() and disliked.all() and slow.min() >= 7
    assert unrated.sum() + unrated_later.sum() <= 1


def test_noise_alone_makes_no_item_popular_and_no_head():
    rounds = community(Profiles.from_ratings([], [], [], 500, 50_000))
    assert rounds.update().is_empty
    assert [kinds(release.layout) for release in rounds.releases] == [["counts"], ["counts", "sums"]]


@pytest.mark.parametrize("seed", range(30))
def test_any_plausible_sums_give_a_usable_model(seed):
    """Members can send anything within bounds, and the host chooses the layouts."""
    random, releases = np.random.default_rng(seed), []
    for members in random.choice([1, 30, 10_000], 3).tolist():
        head = tuple(random.permutation(130)[: random.integers(1, 130)].tolist())
        shares = random.choice([1e-6, 0.33, 0.33], 3).tolist()
        blocks = [Block("counts", shares[0]), Block("sums", shares[1]), Block("pairs", shares[2], head)]
        blocks += [Block("tastes", 0.01, basis=random.bytes(2 * len(head)))] * (seed % 3 == 0)
        layout = Layout.scaled(blocks[random.choice([0, 0, 0, 1]) :], 0.9, 130, 10_000, PRIVACY, 3)
        parts = [
            random.random(layout.length_of(block)) ** random.choice([0, 1, 30]) * layout.most_in(block)
            for block in layout.blocks
        ]
        total = (np.concatenate(parts) * members * layout.scale).astype(np.int32)
        releases.append(Release(layout, PRIVACY, 3, members, 125, total))
    assert all(map(is_plausible, releases))
    model = build_model(fit_starter(WORLD.rows(range(50)), 1) if seed % 2 else None, releases, 125, 1)
    profile, items = Profiles.single([0, 5], [5, 4], 140), np.arange(140)
    assert (
        np.isfinite(model.scores(profile)).all() and np.isfinite(model.stars(profile, 0 * items, items)).all()
    )
    plan_round(model, 140, 500, PRIVACY, 3)
