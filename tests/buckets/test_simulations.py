from collections import Counter

import numpy as np
import pytest

from likemind.lab.measure import measure, random_split, simulate
from likemind.maths.profiles import Profiles
from likemind.methods.simulation import Trial
from likemind.protocol.accounting import Privacy
from tests.planted import planted

METHODS = ["bucket-average", "private-knn", "open-profiles"]
WORLD = planted(members=900, items=160, groups=8, ratings_each=30)
SPLIT = random_split(WORLD.profiles)
TRIAL = Trial(SPLIT.train)

# One bucket holds everyone, and the first two members rate the same two items alike.
FOUR = Profiles.from_ratings(
    [0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3],
    [0, 1, 0, 1, 2, 0, 2, 3, 0, 2, 3],
    [5, 4, 5, 4, 2, 4, 5, 4, 1, 4, 1],
    4,
    5,
)


def as_published(method, **changes):
    return simulate(method, Trial(FOUR, preset="paper").with_settings(method, buckets=1, **changes))


def purity(simulation):
    return sum(max(Counter(WORLD.member_groups[circle]).values()) for circle in simulation.circles) / 900


@pytest.mark.parametrize("method", METHODS)
def test_planted_groups_are_recovered_and_beat_random_buckets_without_the_model(method):
    simulation = simulate(method, TRIAL.with_settings(method, baseline="none", buckets=64))
    control = simulation.controls()["random buckets"]

    real, at_random = measure(simulation, SPLIT), measure(control, SPLIT)

    assert purity(simulation) > 0.8 > 0.4 > purity(control)
    assert real.mae.mean < 0.92 * at_random.mae.mean
    assert real.mae.high < at_random.mae.low


@pytest.mark.parametrize("method", METHODS)
def test_by_default_the_bucket_is_added_to_the_model_and_does_no_harm(method):
    simulation = simulate(method, TRIAL)
    model, alone = (
        measure(simulate("model", TRIAL), SPLIT),
        measure(simulation.controls()["no bucket"], SPLIT),
    )

    with_bucket = measure(simulation, SPLIT)

    assert alone.mae.mean == pytest.approx(model.mae.mean)
    assert alone.ndcg.mean == pytest.approx(model.ndcg.mean)
    assert with_bucket.mae.mean != alone.mae.mean
    assert with_bucket.mae.mean < alone.mae.high
    assert with_bucket.ndcg.mean > alone.ndcg.low


@pytest.mark.parametrize("method", METHODS)
def test_a_list_depends_on_neither_the_other_lists_nor_the_stars_that_were_asked_for(method):
    first, second = simulate(method, TRIAL), simulate(method, TRIAL)
    second.predict(SPLIT.test.owners, SPLIT.test.items)

    assert np.allclose(first.scores(np.arange(40))[[3, 17]], second.scores(np.array([3, 17])), atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("privacy", [Privacy(0.01), Privacy(float("inf")), Privacy(unit="member")])
def test_empty_members_unrated_items_and_any_privacy_give_stars_on_the_scale(method, privacy):
    profiles = Profiles.from_ratings([0, 0, 2, 3], [0, 1, 1, 1], [0, 5, 2.5, 4], 12, 3)
    trial = Trial(profiles, scale=(0, 5), privacy=privacy).with_settings(method, space="ratings")
    simulation = simulate(method, trial)

    stars = simulation.predict(np.repeat(np.arange(12), 3), np.tile(np.arange(3), 12))

    assert ((stars >= 0) & (stars <= 5)).all()
    assert not np.isnan(simulation.scores(np.arange(12))).any()


def test_the_published_bucket_average_is_the_mean_of_the_filled_vectors():
    stars = as_published("bucket-average").predict(np.zeros(5, int), np.arange(5))
    assert stars == pytest.approx([15 / 4, 14 / 4, 14 / 4, 11 / 4, 3], abs=1e-5)


def test_a_community_under_the_minimum_releases_no_average():
    assert np.isnan(as_published("bucket-average", smallest=5).predict(np.zeros(5, int), np.arange(5))).all()


def test_the_published_private_knn_takes_the_rating_of_the_nearest_mate_who_has_one():
    stars = as_published("private-knn").predict(np.zeros(3, int), np.array([2, 3, 4]))
    assert stars == pytest.approx([2, 4, np.nan], abs=0.001, nan_ok=True)


def test_open_profiles_without_noise_weighs_mates_by_their_cosine():
    cosines = np.array([5 / np.sqrt(5 * 6), 2 / np.sqrt(5 * 6)])
    [stars] = as_published("open-profiles", amount=0).predict(np.array([0]), np.array([2]))
    assert stars == pytest.approx(cosines @ [2, 5] / cosines.sum())
