import numpy as np
import pytest

from likemind import Item
from likemind.errors import BadInput
from likemind.maths.profiles import Profiles
from likemind.methods.buckets.entries import Post
from likemind.methods.buckets.perturbation import UNRATED, cells_of
from likemind.methods.open_profiles.simulation import simulate
from likemind.methods.registry import method_on
from likemind.methods.simulation import Trial
from likemind.protocol.wire import cid_of
from tests.bucket_clubs import (
    EXACT,
    blob,
    camp,
    converse,
    disclosed,
    found,
    post,
    post_of,
    sharers,
    stars,
    status,
)

NAME = "open-profiles"
LOVER, HATER = camp(0) | {"f12": 5}, camp(1) | {"f12": 1, "f13": 5}


def published(member):
    return np.frombuffer(blob(member, post_of(member, NAME).blob), np.uint8)


def test_live_nodes_and_the_simulation_give_the_same_stars_and_scores(club):
    ratings = camp(0), LOVER, HATER, camp(0) | {"f12": 3, "f14": 4}
    found(club, NAME, amount=0, **EXACT)
    members = sharers(club, NAME, *ratings)
    converse(members)
    rated = [
        (owner, int(item[1:]), given) for owner, own in enumerate(ratings) for item, given in own.items()
    ]
    trial = Trial(Profiles.from_ratings(*zip(*rated, strict=True), 4, 20))
    simulation = simulate(trial.with_settings(NAME, amount=0, **EXACT))

    for row, member in enumerate(members):
        opinion = method_on(member.device, NAME).opinion(member.device.library.profile())
        predicted = simulation.predict(np.full(20, row), np.arange(20))
        assert opinion.stars == pytest.approx(predicted, nan_ok=True, abs=1e-5)
        assert opinion.scores == pytest.approx(simulation.scores(np.array([row]))[0], abs=1e-5)
    best = members[0].recommend(1, method=NAME)[0]
    assert (best.id, best.stars, best.source) == ("f12", pytest.approx(4, abs=0.1), NAME)


@pytest.mark.parametrize(
    "noise",
    [
        {},
        {"noise": "gaussian"},
        {"noise": "laplace"},
        {"noise": "substitution", "amount": 0.3},
        {"preset": "paper"},
    ],
)
def test_an_unchanged_rating_keeps_its_noise_through_edits_levels_and_rejoining(club, noise):
    found(club, NAME, starter=True, **noise)
    member, mate = sharers(club, NAME, LOVER, LOVER)
    first = published(member)

    member.share(NAME, {"level": 3})
    member.sync()
    member.share(NAME, {"level": 1})
    member.rate("f12", 2)
    member.sync()
    assert set(np.flatnonzero(published(member) != first)) <= {12}

    member.leave()
    member.rate("f12", 5)
    club.join(node=member, share=[NAME]).sync(ready=True)
    assert published(member).tolist() == first.tolist()
    assert not converse([member, mate])
    assert len(mate.recommend(3, method=NAME)) == 3
    assert "whole profile with noise" in disclosed(member, NAME)


def test_a_member_may_raise_the_noise_but_not_lower_it(club):
    found(club, NAME, space="ratings", amount=0.3)
    member = club.join(LOVER)
    for level in (0, 0.5, 11, "lots"):
        with pytest.raises(BadInput, match="level"):
            member.share(NAME, {"level": level})

    assert "applied 10 times" in member.share(NAME, {"level": 10}).disclosures[NAME]
    member.sync(ready=True)

    # Ten passes leave every cell nearly random: fewer than 7 of 20 differ about once in a million runs.
    assert (published(member) != cells_of(member.device.library.profile())[0]).sum() >= 7
    assert post_of(member, NAME).level == 10


def test_weak_noise_from_earlier_terms_is_not_shown_again_under_stronger_ones(club):
    found(club, NAME, amount=0, **EXACT)
    [member] = sharers(club, NAME, LOVER)
    exact = published(member)

    club.organiser.amend(allow={NAME: {"amount": 1}})
    club.settle()
    member.agree()
    member.sync()

    assert (published(member) != exact).sum() >= 7


def test_bad_profiles_are_left_out_and_named_and_the_rest_still_count(club):
    found(club, NAME, amount=0, **EXACT)
    reader, _ = sharers(club, NAME, camp(0), LOVER)
    hostile = cells_of(reader.device.library.profile())[0]
    hostile[12] = 20
    bad = {
        "short": (hostile[:19].tobytes(), "19 bytes where 20"),
        "long": (hostile.tobytes() + bytes([UNRATED]), "limit of 20 bytes"),
        "off-scale": (hostile[:19].tobytes() + bytes([120]), "not on the rating scale"),
        "nan": (np.full(5, np.nan, np.float32).tobytes(), "not on the rating scale"),
        "missing": (bytes([40]) * 20, "missing"),
        "altered": (hostile.tobytes(), "altered"),
    }
    for name, (data, _) in bad.items():
        post(club.join(name=name), NAME, Post(0, cid_of(data), 20), [] if name == "missing" else [data])
    (club.organiser.device.public.folder / "blobs" / cid_of(bad["altered"][0])).write_bytes(bytes([60]) * 20)

    problems = reader.sync().problems

    for (name, (_, cause)), problem in zip(bad.items(), problems, strict=True):
        assert f"profile of {name} (" in problem and cause in problem
    assert stars(reader, NAME, "f12") == [5]
    assert not reader.sync().problems
    assert status(reader, NAME).count("Left out") == len(bad)


def test_a_longer_catalogue_keeps_old_profiles_and_stored_evidence_in_use(club):
    found(club, NAME, amount=0, **EXACT)
    reader, mate = sharers(club, NAME, camp(0), LOVER)
    converse([reader, mate])

    club.organiser.add_items([Item("new", "New film")])
    reader.sync()

    assert stars(reader, NAME, "f12", "new") == pytest.approx([5, np.nan], nan_ok=True)
