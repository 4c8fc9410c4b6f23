import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likemind.maths.profiles import Profiles
from likemind.maths.ranking import NO_ITEM, top_items, top_lists


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([-np.inf, np.nan, -1.0, 0.0, 0.5, 2.0, np.inf]), max_size=30),
    st.integers(0, 35),
    st.sets(st.integers(0, 29)),
)
def test_the_best_items_are_those_of_a_full_stable_sort(scores, n, excluded):
    excluded = [item for item in excluded if item < len(scores)]
    allowed = [item for item, score in enumerate(scores) if score > -np.inf and item not in excluded]
    expected = sorted(allowed, key=lambda item: -scores[item])[:n]
    assert top_items(np.array(scores), n, np.array(excluded, int)).tolist() == expected


@pytest.mark.parametrize("seed", range(20))
def test_a_long_list_is_ranked_exactly_though_only_a_sample_sets_the_bar(seed):
    random = np.random.default_rng(seed)
    scores = random.integers(0, random.choice([2, 50, 10**6]), 20_000).astype(np.float32)
    scores[random.random(len(scores)) < random.choice([0, 0.99, 0.9997])] = random.choice([-np.inf, np.nan])
    excluded = top_items(scores, 3)
    order = np.argsort(-scores, kind="stable")
    assert top_items(scores, 10, excluded).tolist() == order[scores[order] > -np.inf][3:13].tolist()


def test_lists_leave_out_each_members_own_items_and_keep_the_scores():
    scores = np.array([[3.0, 2.0, 1.0], [1.0, 1.0, -np.inf]])
    rated = Profiles.from_ratings([0], [0], [5], 2, 3)
    assert top_lists(scores, 3, rated).tolist() == [[1, 2, NO_ITEM], [0, 1, NO_ITEM]]
    assert scores[0, 0] == 3
