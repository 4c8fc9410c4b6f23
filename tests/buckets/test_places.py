"""What the three live methods share: hash functions, posts, consent and settings."""

import pytest

from likemind.errors import BadInput, NotReady, Refused
from likemind.methods.buckets.entries import Boards, Function, Post, SetBuckets
from likemind.methods.model.model import stored_model
from likemind.methods.registry import method_class
from likemind.methods.spaces import TasteSpace
from likemind.protocol.wire import cid_of
from tests.bucket_clubs import EXACT, board, camp, converse, disclosed, found, post, post_of, sharers, status
from tests.clubs import raises_on_the_command_line

METHODS = ["bucket-average", "private-knn", "open-profiles"]
OPEN = "open-profiles"


@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_posted_without_consent_and_readiness_and_unsharing_withdraws(club, method):
    found(club, method, starter=True)
    member = club.join(camp(0))
    member.sync()
    with raises_on_the_command_line(NotReady, "likemind share"):
        member.recommend(method=method)

    offer = member.share(method)
    member.sync()
    assert "which bucket you are in" in offer.disclosures[method]
    assert post_of(member, method) is None
    assert "say that they are ready" in status(member, method)

    member.sync(ready=True)
    assert post_of(member, method).bucket == 0
    assert member.sync().new_entries == 0
    with pytest.raises(NotReady, match="nothing from your bucket"):
        member.recommend(method=method)

    member.unshare(method)
    member.sync()
    assert post_of(member, method) is None
    assert "Bucket 0 of 1" in disclosed(member, method)


def test_a_taste_space_waits_for_a_model_and_says_so(club):
    found(club, OPEN)
    [member] = sharers(club, OPEN, camp(0))

    assert not club.state.part(Boards).boards
    assert "Awaits a model" in status(member, OPEN)


def test_like_tastes_share_a_bucket_and_a_lone_member_is_moved(club):
    found(club, OPEN, starter=True, buckets=256)
    first, second, lone = sharers(club, OPEN, camp(0), camp(0), camp(1))
    converse([first, second, lone])

    bucket = post_of(first, OPEN).bucket
    assert post_of(second, OPEN).bucket == bucket != post_of(lone, OPEN).bucket
    assert f"In bucket {bucket} of 256 (moved from" in status(lone, OPEN)
    assert f"In bucket {bucket} of 256, which has 3 of the 3" in status(first, OPEN)


def test_the_function_follows_the_communitys_size_and_an_amendment_needs_consent_again(club):
    found(club, OPEN, space="ratings", bucket_size=2)
    [member] = sharers(club, OPEN, camp(0))
    assert board(member, OPEN).function.buckets == 1

    club.join(), club.join()
    club.settle()
    member.sync()
    assert board(member, OPEN).function.buckets == 2
    assert post_of(member, OPEN)

    club.organiser.amend(allow={OPEN: {"buckets": 8}})
    club.settle()
    member.sync()
    assert (board(member, OPEN).function.buckets, post_of(member, OPEN)) == (8, None)
    member.agree()
    member.sync()
    assert disclosed(member, OPEN).count("under hash function") == 3


def test_the_organiser_cannot_measure_members_again_without_a_reason(club):
    found(club, OPEN, **EXACT)
    with club.organiser.device.session() as session, pytest.raises(Refused, match="Nothing has changed"):
        session.post(SetBuckets(OPEN, Function(1, 1, 20)))


def test_a_function_cannot_single_out_a_few_items(club):
    found(club, OPEN, **EXACT)
    with club.organiser.device.session() as session, pytest.raises(Refused, match="whole catalogue"):
        session.post(SetBuckets(OPEN, Function(1, 2, 1)))


def test_a_function_with_more_buckets_than_the_charter_gives_is_not_used(club):
    found(club, OPEN, **EXACT)
    with club.organiser.device.session() as session:
        session.post(SetBuckets(OPEN, Function(1, 1024, 20)))
    member = club.join(camp(0), share=[OPEN])

    assert "does not follow the charter" in member.sync(ready=True).problems[0]
    assert post_of(member, OPEN) is None


def test_a_basis_that_is_not_the_models_is_not_used(club):
    found(club, OPEN, starter=True, bucket_size=1)
    member = club.join(camp(0), share=[OPEN])
    basis = TasteSpace.of(stored_model(member.device.public)).basis * 0
    basis[4] = 1
    blob = TasteSpace(basis).encode()
    with club.organiser.device.session() as session:
        session.follow()
        session.post(SetBuckets(OPEN, Function(1, 2, basis.shape[1], cid_of(blob))), [blob])

    member.sync(ready=True)

    assert post_of(member, OPEN) is None
    assert "a hash function for your model" in status(member, OPEN)


def test_a_bucket_out_of_range_is_refused_and_named(club):
    found(club, OPEN, **EXACT)
    member = club.join(name="Ada")

    with pytest.raises(Refused, match=r"Ada .* posted bucket 1, but there are only 1"):
        post(member, OPEN, Post(1))
    assert not board(member, OPEN).posts


def test_a_revoked_members_post_and_blob_are_dropped(club):
    found(club, OPEN, **EXACT)
    [member] = sharers(club, OPEN, camp(0))
    cid = post_of(member, OPEN).blob
    club.settle()
    assert cid in club.state.live_blobs()

    club.organiser.revoke("m0")

    assert cid not in club.state.live_blobs()


@pytest.mark.parametrize(
    ("method", "given", "cause"),
    [
        (OPEN, {"sigma": 1}, "no setting 'sigma'"),
        (OPEN, {"buckets": 0}, "buckets"),
        (OPEN, {"amount": "nan"}, "amount"),
        (OPEN, {"noise": "substitution"}, "amount"),
        (OPEN, {"preset": "other"}, "preset"),
        ("private-knn", {"noise": "substitution"}, "noise"),
        ("bucket-average", {"smallest": 2}, "smallest"),
        ("bucket-average", {"noisy": False}, "subtracted"),
    ],
)
def test_settings_that_cannot_run_are_refused(method, given, cause):
    with pytest.raises(BadInput, match=cause):
        method_class(method).settings(given)
