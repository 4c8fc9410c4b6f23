import re

import numpy as np
import pytest

from likemind.adapters import crypto
from likemind.errors import NotReady, Refused
from likemind.protocol.rounds import AbandonRound, CloseRound, OpenRound
from likemind.secure_sum.budget import Budget
from likemind.secure_sum.masking import fetch_release, masked_contribution
from likemind.secure_sum.spending import settled_budget
from tests.bucket_clubs import EXACT, camp, converse, disclosed, found, sharers, stars, status

NAME = "bucket-average"
FAN = camp(0) | {"f12": 5}


def rounds(club):
    return [round for round in club.state.rounds.values() if round.topic.startswith(NAME)]


def run_round(club, members, **wait):
    club.settle()
    converse(members)
    club.clock.skip(**(wait or {"seconds": 11}))
    club.settle()
    return converse(members)


def sums(club, round):
    with club.organiser.device.session() as session:
        release = fetch_release(round, session.blobs)
    return release.cells(round.layout.blocks[1]), release.sigma


def test_two_buckets_sum_side_by_side_and_each_reads_its_own(club):
    found(club, NAME, starter=True, seats=True, smallest=3, buckets=256, baseline="none", clip=2)
    club.organiser.amend(epsilon=100)
    lovers, haters = camp(0) | {"f12": 5}, camp(1) | {"f12": 1}
    members = sharers(club, NAME, *[lovers] * 4, *[haters] * 4)
    for trustee in club.trustees:
        trustee.sync(), trustee.agree()

    assert not run_round(club, members)

    assert [(round.phase, round.size) for round in rounds(club)] == [("released", 4)] * 2
    assert stars(members[0], NAME, "f12")[0] > 4 > 2 > stars(members[-1], NAME, "f12")[0]
    assert re.search(
        r"totals, of 4 members, are from \d{4}-\d\d-\d\d \d\d:\d\d UTC", status(members[0], NAME)
    )


def test_a_bucket_under_the_minimum_is_never_released(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    members = sharers(club, NAME, FAN, FAN)
    run_round(club, members, days=10)
    assert not rounds(club)
    assert "Awaits a bucket of 3" in status(members[0], NAME)

    sharers(club, NAME, FAN)  # who then stays away
    run_round(club, members, days=10)

    [round] = rounds(club)
    assert (round.phase, len(round.contributions)) == ("open", 2)
    with club.organiser.device.session() as session, pytest.raises(Refused, match="2 of the 3"):
        session.post(CloseRound(round.id))
    with pytest.raises(NotReady):
        members[0].recommend(method=NAME)


def test_members_refuse_a_round_with_a_lower_minimum(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    members = sharers(club, NAME, FAN, FAN, FAN)
    club.settle()
    [round] = rounds(club)
    with club.organiser.device.session() as session:
        session.post(AbandonRound(round.id))
        session.post(OpenRound(round.topic, round.layout, round.privacy, 2, round.trustees))
    club.settle()

    assert "does not follow the charter" in members[0].sync().problems[0]
    assert not Budget(members[0].device.home.database, NAME).charges()


def test_subtracting_two_releases_leaves_a_newcomer_under_the_noise_and_the_budget_holds(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    members = sharers(club, NAME, FAN, FAN, FAN)
    run_round(club, members)
    spent_on_the_model = members[0].privacy().epsilon_spent
    members += sharers(club, NAME, {f"f{n}": 5 for n in range(20)})
    run_round(club, members)
    assert len(rounds(club)) == 1  # one more member is no reason for another release

    club.clock.skip(days=91)
    run_round(club, members)

    (before, sigma), (after, _) = (sums(club, round) for round in rounds(club))
    newcomer = rounds(club)[1].layout.weight_of(rounds(club)[1].layout.blocks[1])
    assert np.std((after - before)[10:]) > 0.2 * sigma and sigma > 2 * newcomer
    assert members[0].privacy().epsilon_spent == spent_on_the_model
    assert re.search(r"Masked contributions: 2, at ε = 3\.9\d of their own 4", disclosed(members[0], NAME))


def test_a_contribution_of_the_wrong_size_is_left_out_and_the_round_goes_on(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    *members, spoiler = sharers(club, NAME, FAN, FAN, FAN, FAN)
    club.settle()
    with spoiler.device.session() as session:
        session.follow()
        action, blob = masked_contribution(crypto, rounds(club)[0], session.key, np.zeros(7, np.uint32))
        session.post(action, [blob])

    run_round(club, members)

    assert [(round.phase, round.size) for round in rounds(club)] == [("released", 3)]
    assert "Left out the contribution of m3" in status(members[0], NAME)
    assert members[0].recommend(1, method=NAME)


def test_an_impossible_sum_is_left_out_and_burns_no_more_budget(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    *members, spoiler = sharers(club, NAME, FAN, FAN, FAN)
    club.settle()
    with spoiler.device.session() as session:
        session.follow()
        action, blob = masked_contribution(
            crypto, rounds(club)[0], session.key, np.full(40, 2**30, np.uint32)
        )
        session.post(action, [blob])

    problems = run_round(club, members)
    run_round(club, members, days=5)

    assert "honest members could not have made its sum" in problems[0]
    assert len(rounds(club)) == 1
    with pytest.raises(NotReady):
        members[0].recommend(method=NAME)


@pytest.mark.parametrize("way", ["trustee", "settings"])
def test_a_lost_round_costs_nothing(club, way):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    members = sharers(club, NAME, FAN, FAN, FAN)
    club.settle()
    members[0].sync()
    [first] = settled_budget(members[0].device, NAME).charges()
    if way == "trustee":
        with club.trustees[0].device.session() as session:
            session.post(AbandonRound(rounds(club)[0].id))
    else:
        with pytest.raises(NotReady, match="ends round"):
            club.organiser.amend(disallow=[NAME])
        club.organiser.amend(allow={NAME: {"patience": 5}}, abandon=True)
        for member in members:
            member.agree()
            member.sync()

    for _ in range(2):
        run_round(club, members, days=1)

    assert [round.phase for round in rounds(club)] == ["abandoned", "released"]
    [second] = settled_budget(members[0].device, NAME).charges()
    assert second.items == first.items and second.number > first.number


def test_a_round_that_opened_under_a_clock_years_ahead_still_closes(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    club.clock.skip(days=1000)
    members = sharers(club, NAME, FAN, FAN, FAN, FAN)[:3]
    club.settle()
    for member in members:
        member.sync()
    club.clock.skip(days=-1000)

    for _ in range(2):
        run_round(club, members, days=4)

    assert [round.phase for round in rounds(club)] == ["released"]


def test_a_new_hash_function_ends_the_old_rounds(club):
    found(club, NAME, seats=True, smallest=3, **EXACT)
    sharers(club, NAME, FAN, FAN, FAN)
    club.settle()

    club.organiser.amend(allow={NAME: {"buckets": 2}})
    club.settle()

    assert [round.phase for round in rounds(club)] == ["abandoned"]
