import numpy as np
import pytest
from scipy import stats

from likemind.lab import metrics
from likemind.maths.profiles import Profiles
from likemind.maths.ranking import NO_ITEM


def test_ranking_figures_on_a_worked_example():
    relevant = Profiles.from_ratings([0, 0, 1], [1, 3, 0], [5, 5, 5], 3, 4)
    lists = np.array([[2, 1, 0], [NO_ITEM] * 3, [0, 1, 2]])
    found, counts = metrics.hits(lists, relevant), np.diff(relevant.starts)
    assert found.tolist() == [[False, True, False], [False] * 3, [False] * 3]
    second = 1 / np.log2(3)
    assert metrics.ndcg(found, counts) == pytest.approx([second / (1 + second), 0, 0])
    assert metrics.recall(found, counts).tolist() == [0.5, 0, 0]
    assert metrics.coverage(lists, 4).mean == 0.75


def test_the_interval_of_a_plain_mean_is_the_textbook_one():
    values = np.random.default_rng(0).random(200)
    estimate = metrics.ratio(values, np.ones(200))
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert (estimate.low, estimate.high) == pytest.approx(expected)


def test_intervals_hold_the_truth_although_a_members_ratings_move_together():
    random = np.random.default_rng(0)
    held = 0
    for _ in range(1000):
        ratings = random.integers(1, 60, 300)
        estimate = metrics.ratio(ratings * random.normal(0.8, 0.2, 300), ratings)
        held += estimate.low <= 0.8 <= estimate.high
    assert 930 <= held <= 970


@pytest.mark.parametrize("successes", [0, 7, 40])
def test_a_proportion_has_wilsons_interval(successes):
    estimate = metrics.proportion(np.arange(40) < successes)
    expected = stats.binomtest(successes, 40).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_nothing_to_measure_gives_no_figure():
    assert metrics.ratio([0, 0], [0, 0]) is None
