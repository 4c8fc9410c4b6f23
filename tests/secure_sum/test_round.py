"""Whole rounds over real sockets."""

import numpy as np
import pytest

from likemind import Item
from likemind.adapters import crypto
from likemind.cli.output import command_for
from likemind.errors import Missing, Refused, Step
from likemind.limits import DAY
from likemind.methods.model.model import stored_model
from likemind.methods.model.planning import contribute
from likemind.methods.simulation import seeded
from likemind.protocol import rounds
from likemind.protocol.cataloguing import PublishStarter
from likemind.protocol.charter import DEFAULT_MIN_BATCH
from likemind.protocol.layout import Block, Layout
from likemind.protocol.wire import cid_of
from likemind.secure_sum.budget import Budget
from likemind.secure_sum.masking import fetch_release, masked_contribution
from likemind.secure_sum.noise import trustee_noise
from likemind.secure_sum.scheduler import Outset
from tests.clubs import FILMS


def release_of(club, round):
    with club.organiser.device.session() as session:
        return fetch_release(round, session.blobs)


def seed_the_noise(club):
    """Returns what the three trustees will add to the open round."""
    for seed, trustee in enumerate([club.organiser, *club.trustees]):
        trustee.device.randomness = seeded(seed)
    return sum(trustee_noise(club.round.layout, club.round.privacy, 3, seeded(seed)) for seed in range(3))


def plain_vector(member, round):
    profile = member.device.library.profile()
    spent = np.zeros(len(profile.items) if round.privacy.unit == "rating" else 1)
    return contribute(profile, spent, round.layout, round.privacy, member.scale.lowest).vector.view(np.int32)


def post_vector(member, round, vector):
    with member.device.session() as session:
        session.follow()
        action, blob = masked_contribution(crypto, round, session.key, vector)
        session.post(action, [blob])
    return action


@pytest.mark.parametrize("unit", ["rating", "member"])
def test_the_unmasked_sum_is_the_plain_sum_plus_the_noise(club, unit):
    club.found(unit=unit)
    noise = seed_the_noise(club)
    members = [club.join({"f0": 5, f"f{n}": 0.5 * n}) for n in range(1, 6)]
    plain = sum(plain_vector(member, club.round) for member in members)
    for member in members:
        member.sync(ready=True)
    assert plain.any() and noise.any()
    assert np.array_equal(release_of(club, club.finish_round()).total, plain + noise)


def test_no_contribution_counts_twice(club):
    """Each member has a cell of their own, so a 2 in the sum would be a double count."""
    club.found()
    noise, round = seed_the_noise(club), club.round
    again, repeater, returner = members = [club.join({f"f{n}": 5}) for n in range(3)]
    one = plain_vector(again, round)[0]
    for member in members:
        member.sync(ready=True)

    again.sync(ready=True)
    with repeater.device.session() as session:
        session.ledger.append(session.public.replica.records(session.state.height - 1)[0].entry)
    post_vector(repeater, round, plain_vector(repeater, round).view(np.uint32))
    returner.leave()
    club.join(node=returner).sync(ready=True)
    with club.join().device.session() as session:
        stolen = next(iter(session.state.rounds[round.id].contributions.values()))
        session.post(rounds.Contribute(round.id, stolen.blob, stolen.seeds))

    counts = (release_of(club, club.finish_round()).total - noise)[: len(FILMS)]
    assert (counts / one).tolist() == [1, 1, 1] + [0] * (len(FILMS) - 3)


@pytest.mark.parametrize("fault", ["wrong length", "never uploaded"])
def test_a_failing_contribution_is_left_out_and_the_round_finishes(club, fault):
    club.found().contributors(3)
    with club.join().device.session() as session:
        length = club.round.layout.length + (fault == "wrong length")
        action, blob = masked_contribution(crypto, club.round, session.key, np.zeros(length, np.uint32))
        session.post(action, [blob] if fault == "wrong length" else [])
    round = club.finish_round()
    assert (round.phase, round.size, round.left_out) == ("released", 3, [session.key])


def test_keys_and_masked_vectors_are_gone_after_the_release(club):
    club.found().contributors(3)
    trustees = [club.organiser, *club.trustees]
    secrets = [trustee.device.home.database.value("SELECT secret FROM round_keys") for trustee in trustees]
    masked = [contribution.blob for contribution in club.round.contributions.values()]
    club.organiser.sync()
    club.finish_round()
    for trustee, secret in zip(trustees, secrets, strict=True):
        assert crypto.sealing_key(secret) in club.state.rounds_on("model")[0].keys.values()
        assert not any(secret in file.read_bytes() for file in trustee.device.home.folder.glob("home.db*"))
    with club.trustees[0].device.session() as session:
        for cid in masked:
            with pytest.raises(Missing):
                session.blobs.get(cid)


def test_garbage_is_set_aside_and_no_budget_is_spent_until_the_organiser_reopens(club):
    members = club.found().contributors(3)
    club.finish_round()
    for member in members:
        member.sync()
    good = stored_model(members[0].device.public).to_bytes()
    garbage = np.random.default_rng(0).integers(2**32, size=club.round.layout.length, dtype=np.uint32)
    post_vector(club.join(), club.round, garbage)
    club.finish_round()

    spent = members[0].privacy().epsilon_spent
    members[0].sync()
    assert club.round is None
    assert stored_model(members[0].device.public).to_bytes() == good
    assert members[0].privacy().epsilon_spent == spent
    assert members[0].status().round.phase == "set aside"
    assert "likemind round open" in [
        command_for(Step(awaited.step)) for awaited in members[0].status().awaiting
    ]

    club.organiser.open_round()
    club.settle()
    for member in members:
        member.sync()
    club.finish_round()
    members[0].sync()
    assert members[0].status().rounds_in_model == 2


def test_a_trustee_who_acknowledges_a_false_total_is_named(club):
    club.found().contributors(3)
    liar, honest = club.trustees
    with club.organiser.device.session() as session:
        session.post(rounds.CloseRound(club.round.id))
    with liar.device.session() as session:
        session.follow()
        session.post(rounds.Acknowledge(club.round.id, club.round.batch, cid_of(b"false")))
    assert liar.status().member.id in honest.sync().problems[0]


def test_a_share_that_never_arrives_is_no_problem_once_a_later_round_is_in(club):
    members = club.found().contributors(3)
    share = next(iter(club.finish_round().shares.values()))
    (club.organiser.device.public.folder / "blobs" / share).unlink()
    assert "left out" in members[0].sync().problems[0]
    for member in members:
        member.sync()
    club.finish_round()
    assert (members[0].sync().problems, members[0].status().rounds_in_model) == ([], 1)


def test_a_clock_that_was_years_ahead_leaves_nothing_behind(club):
    before = club.found().organiser.invite()
    club.clock.skip(days=1000)
    during = club.organiser.invite(uses=2, days=5)
    early = club.contributors(3)[0]
    club.clock.skip(days=-1000)
    for invite in (before, during, club.organiser.invite(days=1)):
        club.node().join(invite)
    assert (club.state.time, club.organiser.status().problems) == (club.clock(), [])
    assert "Renewed" in early.sync().done[0]
    club.clock.skip(days=6)
    with pytest.raises(Refused, match="expired"):
        club.node().join(during)
    club.organiser.sync()
    club.clock.skip(60)
    club.organiser.sync()
    club.settle()
    assert club.organiser.status().rounds_in_model == 1


def test_a_club_of_twelve_gets_a_model_with_the_defaults(club):
    club.found(min_batch=DEFAULT_MIN_BATCH).contributors(9)
    club.clock.skip(days=6)
    club.settle()
    assert "likemind round close" in [
        command_for(Step(each.step)) for each in club.organiser.status().awaiting
    ]
    club.clock.skip(days=1)
    club.settle()
    assert club.organiser.rounds()[0].phase == "released"


def test_a_malformed_starter_is_left_out_and_the_round_goes_on(club):
    member = club.found().join({"f0": 5})
    with club.organiser.device.organising() as session:
        session.post(PublishStarter(cid_of(b"nonsense")), [b"nonsense"])
    assert "starter is left out" in member.sync(ready=True).problems[0]
    club.contributors(2)
    club.finish_round()
    member.sync()
    assert member.device.public.recipe == f"None [1] {len(FILMS)} 0"


def test_a_contribution_is_renewed_each_week_and_paid_for_once(club):
    club.found()
    noise, round = seed_the_noise(club), club.round
    member, idle = club.contributors(2, {"f0": 5, "f1": 4})
    spent, height = member.privacy().epsilon_spent, club.state.height
    member.unrate("f1")
    for week in range(5):
        member.rate(f"f{week + 2}", 5)
        for days, renews in ((6, False), (1, True)):
            club.clock.skip(days=days)
            assert [bool(node.sync().done) for node in (member, idle)] == [renews] * 2
    assert club.state.height == height + 2 * 5
    assert member.device.home.database.value("SELECT count(*) FROM charges") == 3
    [sent] = member.privacy().contributions
    assert (sent.ratings, sent.versions, member.privacy().epsilon_spent) == (7, 6, spent)

    plain = sum(plain_vector(node, round) for node in (member, idle, club.organiser))
    assert np.array_equal(release_of(club, club.finish_round()).total, plain + noise)
    member.sync()
    sent, _ = member.privacy().contributions
    assert (sent.ratings, sent.versions, sent.budget) == (6, 6, "spent")


def test_a_round_closes_by_itself_only_when_that_is_worth_it(club):
    members = club.found().contributors(3)
    straggler, first = club.join(), club.round
    club.clock.skip(days=0.5)
    club.settle()
    assert club.round.id == first.id
    straggler.sync(ready=True)
    club.clock.skip(60)
    club.settle()
    assert club.state.rounds[first.id].size == 4

    second = club.round
    for member in [*members, straggler]:
        member.sync()
    club.clock.skip(3600)
    club.settle()
    assert club.round.id == second.id
    club.contributors(2)
    club.clock.skip(60)
    club.settle()
    assert club.state.rounds[second.id].phase == "released"

    third = club.round
    for member in members:
        member.sync()
    club.clock.skip(days=30)
    club.settle()
    assert club.round.id == third.id
    club.clock.skip(days=61)
    club.settle()
    assert club.state.rounds[third.id].phase == "released"


def test_items_added_while_a_round_is_open_count_in_it(club):
    club.found()
    noise = seed_the_noise(club)
    early = club.join()
    early.rate("Latecomer (2026)", 5, new=True)
    club.organiser.add_items(["Latecomer (2026)"])
    early.sync(ready=True)
    club.contributors(2)
    assert (release_of(club, club.finish_round()).total - noise)[len(FILMS)] > 0


def test_a_round_that_nobody_paid_into_is_planned_again_for_a_larger_catalogue(club):
    first = club.found().round
    club.organiser.add_items([Item(f"more-{n}") for n in range(first.layout.items)])
    club.settle()
    assert club.round.layout.items >= club.state.catalogue_size > first.layout.items


def test_a_round_with_tastes_runs_through_whole_nodes(club, monkeypatch):
    def plan(model, size, members, privacy, trustees):
        basis = np.random.default_rng(0).bytes(2 * size)
        blocks = [
            Block("counts", 0.2),
            Block("pairs", 0.3, tuple(range(size))),
            Block("tastes", 0.5, (), basis),
        ]
        return Layout.scaled(blocks, 0.4, size, 100, privacy, trustees, upkeep=0.25)

    monkeypatch.setattr("likemind.methods.model.method.plan_round", plan)
    [member, *_] = club.found().contributors()
    club.finish_round()
    assert member.sync(ready=True).problems == [] and member.status().rounds_in_model == 1
    charges = Budget(member.device.home.database, "model").charges()
    assert [each.items[0].rho / club.round.privacy.rho for each in charges] == pytest.approx([0.4, 0.15])


@pytest.mark.parametrize(("opened", "due"), [(0, 90), (5, 90), (76, 90), (80, 180), (93, 180)])
def test_seasons_keep_to_the_calendar_of_the_first_round(opened, due):
    outset = Outset(founded=DAY, opened=(1 + opened) * DAY, min_batch=8, earlier=200, is_prepared=False)
    assert [outset.wanted((day + 1) * DAY, 200, 0) for day in (due - 1, due)] == [300, 8]


def test_a_round_that_follows_a_count_waits_two_weeks_for_those_who_were_counted():
    outset = Outset(founded=0, opened=90 * DAY, min_batch=8, earlier=200, is_prepared=True)
    assert [outset.wanted(day * DAY, 200, 0) for day in (103, 104)] == [180, 30]
