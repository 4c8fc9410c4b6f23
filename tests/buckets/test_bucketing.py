import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likemind.methods.buckets import hashing
from likemind.methods.buckets.settings import BucketSettings
from tests.planted import planted


def settled(posted, **changes):
    return hashing.settled(np.array(posted, int), BucketSettings(**changes)).tolist()


@pytest.mark.parametrize(("members", "buckets"), [(1, 1), (60, 1), (100, 2), (943, 16), (10**9, 4096)])
def test_the_bucket_count_follows_the_size_of_the_community(members, buckets):
    assert hashing.bucket_count(BucketSettings(bucket_size=50), members) == buckets


def test_a_set_count_is_rounded_to_a_power_of_two_unless_the_rule_is_java_lshs():
    assert hashing.bucket_count(BucketSettings(buckets=300), 10) == 256
    assert hashing.bucket_count(BucketSettings(buckets=300, rule="java-lsh"), 10) == 300


def test_java_lshs_rule_equals_its_running_sum():
    bits = np.random.default_rng(0).random((20, 1250)) < 0.5
    expected = []
    for row in bits:
        total = 0
        for position in np.flatnonzero(row).tolist():
            total = (total + (position + 1) * 433494437) % (2**31 - 1)
        expected.append(total % 2500)

    assert hashing.java_lsh_buckets(bits, 2500).tolist() == expected


@pytest.mark.parametrize("imputation", ["middle", "member-mean", "item-mean", "none"])
@pytest.mark.parametrize("rule", ["bits", "java-lsh"])
def test_a_member_alone_gets_the_bucket_that_it_gets_in_a_matrix(imputation, rule):
    profiles, chosen = planted(30, 40).profiles, BucketSettings(imputation=imputation, rule=rule)
    space = hashing.rating_space(chosen, 40, 3.0, np.linspace(2, 4, 40))

    together = hashing.hashed(profiles, space, chosen, 7, 64)

    assert [hashing.hashed(profiles.rows([m]), space, chosen, 7, 64)[0] for m in range(30)] == list(together)
    assert len(set(together)) > 1 and together.max() < 64


@pytest.mark.parametrize("imputation", ["middle", "item-mean"])
def test_the_fill_does_not_send_everyone_to_one_bucket(imputation):
    chosen = BucketSettings(imputation=imputation)
    space = hashing.rating_space(chosen, 2000, 3.0, np.linspace(2, 4, 2000))

    assert np.bincount(hashing.hashed(planted(200, 2000).profiles, space, chosen, 7, 8)).max() < 100


def test_a_small_bucket_moves_to_the_one_that_differs_in_fewest_bits():
    assert settled([0b0111] * 3 + [0b1100] * 3 + [0b1000, 0b1000, 0b0011], smallest=3)[6:] == [12, 12, 7]


def test_under_java_lshs_rule_it_moves_to_the_nearest_number():
    assert settled([7, 7, 12, 12, 8, 11], rule="java-lsh")[4:] == [7, 12]


def test_when_every_bucket_is_small_all_join_the_largest():
    assert settled([1, 5, 5, 6], smallest=3) == [5] * 4
    assert settled([]) == []


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.integers(0, 15), min_size=3, max_size=30), st.randoms(use_true_random=False))
def test_no_bucket_stays_small_and_the_order_of_posts_changes_nothing(posted, random):
    moves = dict(zip(posted, settled(posted, smallest=3), strict=True))
    random.shuffle(posted)

    after = settled(posted, smallest=3)

    assert after == [moves[bucket] for bucket in posted]
    assert min(map(after.count, after)) >= 3
    assert all(moves[bucket] == bucket for bucket in posted if posted.count(bucket) >= 3)


def test_a_crowded_bucket_is_cut_into_equal_circles():
    circles = hashing.circles(np.array([1, 0, 1, 1, 1, 1, 0, 1]), largest=4)
    assert [circle.tolist() for circle in circles] == [[1, 6], [0, 2, 3], [4, 5, 7]]
