"""Every way of losing a round: what comes back, what never does, and who is told first."""

import shutil

import numpy as np
import pytest

from likemind.cli.output import command_for
from likemind.device.remote_host import HostBlobs
from likemind.errors import NotReady, Parameter, Refused, Step, Unreachable
from likemind.methods.simulation import seeded
from likemind.protocol import rounds
from likemind.protocol.accounting import Privacy, epsilon_of
from likemind.secure_sum.noise import trustee_noise
from tests.secure_sum.test_round import plain_vector, release_of


def id_of(node):
    return node.status().member.id


def budgets(member):
    return [sent.budget for sent in member.privacy().contributions]


def restored(club, node):
    copy, file = club.node(), node.device.home.folder.with_suffix(".backup")
    node.backup(file)
    copy.restore(file, node.backup_key())
    return copy


def says_so_first(act, **arguments):
    with pytest.raises(NotReady, match=r"ends round \d+ without a sum") as warning:
        act(**arguments)
    assert Parameter("abandon") in warning.value.parts
    act(**arguments, abandon=True)


def abandon(club):
    club.organiser.abandon_round(club.round.number)


def new_terms(club):
    says_so_first(club.organiser.amend, min_batch=2)


def trustee_leaves(club):
    says_so_first(club.trustees.pop().leave)


def trustee_is_revoked(club):
    gone = club.trustees.pop()
    says_so_first(club.organiser.revoke, member=id_of(gone))
    club.organiser.amend(name="Without them")
    for _ in range(2):
        with pytest.raises(Refused, match="revoked"):
            gone.sync()
    assert gone.device.public.replica.state.charter.name == "Club"


def trustee_is_replaced(club):
    club.trustees.insert(0, club.join())
    says_so_first(club.organiser.amend, trustee=id_of(club.trustees[0]), replacing=id_of(club.trustees[-1]))


def trustee_vanishes(club):
    says_so_first(club.organiser.revoke, member=id_of(club.trustees.pop()))


def trustee_is_restored(club):
    club.trustees[-1] = restored(club, club.trustees[-1])
    assert "does not hold its key" in club.trustees[-1].sync().done[0]
    assert club.round is None


def host_is_restored(club):
    """From a backup that is older than the round."""
    club.stop_host()
    club.organiser = restored(club, club.organiser)
    club.organiser.device.home.database.run("DELETE FROM round_keys")
    club.organiser.resume()
    club.start_host()


def carry_on(club, members):
    """Fill the seats, and have everyone agree and contribute to the next round."""
    while None in club.state.seats:
        club.trustees.append(club.join(trustee=True))
    for node in (*club.trustees, *members):
        node.agree()
    club.settle()
    for member in members:
        member.sync()


ALL_SIGN = [abandon, new_terms, trustee_leaves, trustee_is_revoked, trustee_is_replaced]
ONE_CANNOT = [trustee_vanishes, trustee_is_restored, host_is_restored]


@pytest.mark.parametrize(
    ("seats", "way", "closed"),
    [
        *((3, way, False) for way in ALL_SIGN + ONE_CANNOT),
        *((2, way, False) for way in ALL_SIGN),
        (3, trustee_leaves, True),
        (4, trustee_vanishes, True),
    ],
)
def test_the_next_sum_is_the_one_that_the_lost_round_would_have_given(club, seats, way, closed):
    members = club.found(trustees=seats).contributors(3)
    lost, before = club.round, members[0].privacy()
    if closed:
        club.organiser.close_round()
    way(club)
    carry_on(club, members)

    round, trustees = (
        club.round,
        [n for n in (club.organiser, *club.trustees) if n.device.key in club.state.seats],
    )
    for seed, trustee in enumerate(trustees):
        trustee.device.randomness = seeded(seed)
    noise = sum(trustee_noise(round.layout, round.privacy, seats, seeded(seed)) for seed in range(seats))
    plain = sum(plain_vector(member, lost) for member in members)
    assert np.array_equal(release_of(club, club.finish_round()).total, plain + noise)

    report = members[0].privacy()
    assert (budgets(members[0]), report.epsilon_spent) == (["released", "reserved"], before.epsilon_spent)
    if seats == 3:
        sums = 2 if way in ONE_CANNOT else 1
        assert report.epsilon_two_seats == pytest.approx(epsilon_of(2 * sums * 0.9 * Privacy().rho, 1e-6))


def test_losing_round_after_round_never_wears_a_budget_down(club):
    members = club.found().contributors(3)
    spent = members[0].privacy().epsilon_spent
    for way in (trustee_vanishes, host_is_restored, abandon, trustee_is_restored, trustee_leaves):
        way(club)
        carry_on(club, members)
        assert members[0].privacy().epsilon_spent == spent
    assert budgets(members[0]) == ["released"] * 5 + ["reserved"]


def test_with_two_seats_a_lost_key_proves_nothing_and_nobody_pays_again_unasked(club):
    member = club.found(trustees=2).contributors(3)[0]
    trustee_is_restored(club)
    club.settle()
    member.sync()
    assert (club.round, budgets(member)) == (None, ["reserved"])
    assert id_of(club.trustees[0]) in club.organiser.status().awaiting[-1].what
    club.organiser.open_round()
    carry_on(club, [member])
    assert budgets(member) == ["reserved"] * 2
    assert member.privacy().epsilon_spent <= 4


def test_a_host_that_opens_the_sum_in_secret_cannot_have_it_called_void(club, tmp_path):
    """It shows the trustees a history in which they release, and the member one in which it abandoned."""
    member = club.found().contributors(3)[0]
    round = club.round
    club.stop_host()
    club.organiser.close()
    shutil.copytree(tmp_path / "organiser", tmp_path / "twin")
    club.organiser = club.node("organiser")
    club.start_host()
    assert club.finish_round().phase == "released"

    club.stop_host()
    club.organiser = club.node("twin")
    club.start_host()
    club.organiser.revoke(id_of(club.trustees[0]), abandon=True)
    member.sync()
    assert club.state.rounds[round.id].fates == {club.organiser.device.key: "unused"}
    assert budgets(member) == ["reserved"]


def test_a_trustee_whose_share_was_swallowed_never_says_that_its_key_went_unused(club):
    member = club.found().contributors(3)[0]
    round, (honest, other) = club.round, club.trustees
    club.organiser.close_round()
    other.sync()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Unreachable):
        put = HostBlobs.put

        def swallow(blobs, data):
            if club.round.phase == "acknowledged":
                raise Unreachable("The host has the share, and says that it has not.")
            return put(blobs, data)

        patch.setattr(HostBlobs, "put", swallow)
        honest.sync()
    for colluder in (club.organiser, other):
        with colluder.device.session() as session:
            session.follow()
            session.post(rounds.DestroyKey(round.id, "unused"))
    honest.sync()
    member.sync()
    assert club.state.rounds[round.id].fates[honest.device.key] == "used"
    assert budgets(member) == ["reserved"]


def test_a_trustee_who_leaves_at_the_last_step_gives_their_share_first(club):
    club.found().contributors(3)
    round = club.round
    club.organiser.close_round()
    for trustee in club.trustees:
        trustee.sync()
    assert club.trustees.pop(0).leave()
    club.settle()
    assert club.state.rounds[round.id].phase == "released"


def test_a_contribution_that_misses_the_batch_costs_nothing(club, monkeypatch):
    club.found().contributors(3)
    late = club.join({"f0": 5})
    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(HostBlobs, "put", lambda *_: (_ for _ in ()).throw(Unreachable("Gone.")))
        late.sync(ready=True)
    club.finish_round()
    late.sync()
    assert budgets(late) == ["released", "reserved"]


def test_a_club_that_cannot_reach_its_batch_is_told_the_cure_and_loses_nothing(club):
    members = club.found(min_batch=30).contributors(3)
    club.clock.skip(days=7)
    assert "--min-batch" in command_for(Step(club.organiser.status().awaiting[-1].step))
    new_terms(club)
    carry_on(club, members)
    assert budgets(members[0]) == ["released", "reserved"]


def test_an_act_that_names_a_round_touches_no_other(club):
    club.found().contributors(3)
    club.finish_round()
    club.contributors(3)
    for act in (club.organiser.abandon_round, club.organiser.close_round):
        with pytest.raises(NotReady, match="Round 1 is not under way"):
            act(1)
    assert (club.round.number, club.round.phase) == (2, "open")
