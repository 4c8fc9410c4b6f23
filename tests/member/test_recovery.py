"""A restored member's budget, and a restored host's ledger."""

import pytest

from likemind import Item
from likemind.device.ports import Offer
from likemind.errors import NotReady, Refused, Unreachable, Untrustworthy
from likemind.protocol.accounting import Privacy
from likemind.protocol.entries import Record, next_head
from likemind.secure_sum.budget import Budget
from tests.member.backups import back_up, restored

RHO = Privacy().rho


def paid(member):
    """For each position, in each round that this home sent to."""
    charges = Budget(member.device.home.database, "model").charges()
    return {c.number: {item.position: item.rho for item in c.items} for c in charges if c.size}


def replace_host(club):
    club.stop_host()
    club.organiser = restored(club, club.organiser)
    club.start_host()


def test_a_restored_home_whose_original_did_nothing_more_has_its_whole_budget(club):
    member = club.found().join({"f0": 5})
    copy = restored(club, member)
    fresh = club.join({"f0": 5})
    assert copy.privacy().epsilon_spent == 0
    for node in (copy, fresh):
        node.sync(ready=True)
    assert paid(copy) == paid(fresh) != {1: {}}


@pytest.mark.parametrize("later_rounds", [1, 3])
def test_a_restored_home_has_exactly_what_its_original_left_even_for_a_rating_typed_again(club, later_rounds):
    member = club.found().join({"f0": 5})
    back_up(club, member)
    member.rate("f1", 5)
    for _ in range(later_rounds):
        member.sync(ready=True)
        club.next_round()
    club.organiser.add_items([Item("new", "Listed Since", 2030)])
    # The clock was years ahead when it was restored.
    club.clock.skip(days=3000)
    copy = restored(club, member)
    club.clock.skip(days=-3000)
    for film in ("f1", "Listed Since (2030)"):
        copy.sync()
        copy.rate(film, 5)
    copy.sync(ready=True)

    layout, costs = club.round.layout, paid(copy)[club.round.number]
    for position in (0, 1):
        left = RHO - sum(round[position] for round in paid(member).values())
        assert costs[position] == pytest.approx(layout.upkeep * left) and left > 0
    assert costs[20] == pytest.approx(layout.fraction * RHO)
    assert copy.privacy().epsilon_spent < 4


def test_a_restored_home_knows_that_a_title_listed_between_two_rounds_paid_in_full(club):
    member = club.found().join({"f0": 5})
    back_up(club, member)
    member.sync(ready=True)
    club.next_round()
    club.organiser.add_items([Item("new", "Listed Since", 2030)])
    member.rate(Item("new", "Listed Since", 2030), 5)
    member.sync(ready=True)
    club.next_round()
    copy = restored(club, member)
    copy.rate(Item("new", "Listed Since", 2030), 5)
    copy.sync(ready=True)

    left = RHO - sum(round.get(20, 0) for round in paid(member).values())
    assert paid(copy)[club.round.number][20] == pytest.approx(club.round.layout.upkeep * left)


def test_a_restored_home_replaces_its_originals_contribution_and_pays_once(club):
    member = club.found().join({"f0": 5})
    back_up(club, member)
    member.sync(ready=True)
    copy = restored(club, member)
    copy.sync(ready=True)
    club.next_round()
    copy.sync()
    assert paid(copy)[1] == paid(member)[1] and copy.privacy().contributions[0].budget == "spent"


def test_a_members_single_budget_is_worked_out_too(club):
    member = club.found(unit="member").join({"f0": 5})
    back_up(club, member)
    member.sync(ready=True)
    club.next_round()
    copy = restored(club, member)
    copy.sync()
    assert 0 < copy.privacy().epsilon_spent == pytest.approx(member.privacy().epsilon_spent)


def test_with_no_ledger_to_go_by_what_the_original_had_is_spent(club):
    member = club.found().join({"f0": 5})
    copy = restored(club, member)
    copy.leave(force=True)
    (export := club.folder / "ratings.csv").write_text("title,rating,date\nFilm 2 (1982),5,2020-01-01\n")
    copy.import_file(export)
    club.join({"f0": 4, "f3": 4}, node=copy).sync(ready=True)
    assert list(paid(copy)[1]) == [3] and copy.privacy().epsilon_spent == 4


@pytest.mark.parametrize("is_closed", [False, True])
def test_moving_the_host_loses_no_round(club, is_closed):
    club.found()
    members, round = club.contributors(), club.round
    if is_closed:
        club.organiser.close_round()
    replace_host(club)
    for node in (*members, *club.trustees):
        assert node.sync().problems == []
    club.settle()
    finished = club.state.rounds[round.id] if is_closed else club.finish_round()
    assert (finished.id, finished.phase, finished.size) == (round.id, "released", 3)


def test_a_host_restored_from_an_older_backup_catches_up_and_nobody_rejoins(club):
    club.found()
    behind = club.join({"f0": 5})
    back_up(club, club.organiser)
    club.clock.skip(days=30)
    members = club.contributors()
    club.organiser.add_items([Item("new", "Listed Since", 2030)])
    club.finish_round()
    members[0].sync()
    head, round = club.state.head, club.round
    replace_host(club)

    with pytest.raises(NotReady, match="no member has brought"):
        club.organiser.invite()
    assert not behind.propose(["Waiting (2031)"]).sent
    assert "waits for other members" in behind.sync(ready=True).done[0]
    members[0].sync()
    club.organiser.sync()
    assert club.state.head == head and club.organiser.search("listed since")
    assert club.organiser.status().awaiting[0].step == "resume"
    for node in (*members[1:], *club.trustees):
        node.sync()
    club.settle()

    # The organiser's key for the round that opened since is gone, which costs nobody anything.
    assert club.state.rounds[round.id].is_void
    for node in (behind, *members):
        assert node.sync().problems == []
    assert [each.item.title for each in club.organiser.proposals()] == ["Waiting"]
    assert club.finish_round().size >= 4
    newcomer = club.join()
    assert newcomer.status().rounds_in_model == 2 and newcomer.verify().faults == []


def test_contributions_made_since_the_backup_reach_their_sum(club):
    club.found()
    back_up(club, club.organiser)
    members = club.contributors()
    replace_host(club)
    for node in (*members, *club.trustees):
        node.sync()
    finished = club.finish_round()
    assert (finished.number, finished.phase, finished.size) == (1, "released", 3)


def test_members_give_a_restored_host_its_revisions_back(club):
    member = club.found(seats=False).join()
    back_up(club, club.organiser)
    club.organiser.add_items([Item("f0", votes=50)])
    member.sync()
    replace_host(club)
    member.sync()
    club.organiser.sync()
    assert club.join().catalogue.get([0])[0].votes == 50


def test_a_member_who_was_not_heard_in_time_follows_the_host_that_went_on(club):
    club.found()
    early, late = club.join(), club.join({"f0": 5})
    back_up(club, club.organiser)
    club.organiser.add_items([Item("lost", "Lost Title", 2030)])
    late.sync()
    late.rate("lost", 4)
    replace_host(club)
    early.sync()
    with pytest.raises(Unreachable, match="catching up"), early.device.session() as session:
        session.ledger.append(b"anything")
    club.clock.skip(600)
    assert "Went on" in club.organiser.sync().done[0]
    club.organiser.add_items([Item("other", "Other Title", 2030)])

    assert "went on without 1 of the entries" in late.sync(ready=True).done[0]
    assert [(each.title, each.listed) for each in late.ratings()] == [("Film 0", True), ("Lost Title", False)]
    assert late.device.key in club.round.contributions


def test_no_admission_of_a_loss_undoes_a_finished_round(club):
    club.found()
    member, *_ = club.contributors()
    back_up(club, club.organiser)
    club.finish_round()
    member.sync()
    replace_host(club)
    club.organiser.resume()
    with pytest.raises(Untrustworthy, match="rolled back"):
        member.sync()
    assert member.status().rounds_in_model == 1


def test_a_restored_host_takes_no_records_that_break_the_rules(club):
    member = club.found().join()
    replace_host(club)
    state = club.state
    with member.device.session() as session:
        for time in (state.time, state.time + 10**6):
            forged = Record(time, b"x" * 99, next_head(state.head, time, b"x" * 99))
            with pytest.raises(Refused):
                session.ledger.offer(Offer(state.height, [forged]))
    assert club.organiser.device.public.replica.height == state.height
