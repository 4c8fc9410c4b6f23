"""Polls among whole nodes, over a real host."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likemind import Change
from likemind.errors import BadInput, NotReady, Refused
from likemind.protocol import polls
from likemind.protocol.crypto import WORD, add_streams
from likemind.secure_sum import voter
from tests.clubs import eventually

TITLES = ["Film 1", "Film 2", "Film 3"]
STARS = [(5, 4, 1), (5, 4, 3), (5, 3.5, 2), (5, 4, 4.5), (1, 4, 3)]


@pytest.fixture
def members(club):
    club.found(seats=False)
    return [club.join(zip(TITLES, stars, strict=True)) for stars in STARS]


def voted(members, titles=TITLES, **options):
    id = members[0].open_poll(titles, **options).id
    for member in members:
        member.vote(id)
    return id


def count(members, id):
    members[0].close_poll(id)
    for member in members * 2:
        member.sync()
    return members[0].poll(id)


def totals(report):
    return [(title.title, title.stars, title.seen, title.hates) for title in report.titles]


def on_ledger(club):
    return list(club.state.part(polls.Polls).by_id.values())[-1]


def post(node, action):
    with node.device.session() as session:
        session.follow()
        session.post(action)


def test_five_get_their_exact_totals_with_no_trustee_and_one_persons_misery_counts(club, members):
    report = count(members, voted(members))
    assert totals(report) == [("Film 2", 3.9, 5, 0), ("Film 1", 4.2, 5, 1), ("Film 3", 2.7, 5, 2)]
    assert report.phase == "done"
    assert len(report.voters) == 5
    assert club.organiser.poll(report.id).titles == report.titles
    for member in members:
        member.sync()
        assert not voter.stored_votes(member.device.home)
        assert member.verify()


def test_a_ballot_is_filled_in_from_what_the_member_knows_and_can_be_changed(members):
    member = members[0]
    member.hide("Film 4")
    member.rate("Brand New (2027)", 4.5, new=True)
    id = members[1].open_poll(["Film 3", "Film 4", "Film 5", "brand new (2027)"], new=True).id
    lines = [(line.stars, line.seen, line.hates) for line in member.ballot(id).lines]
    assert lines == [(1, True, True), (3.4, False, True), (3.4, False, False), (4.5, True, False)]

    member.vote(id, {"film 3": Change(stars=4), "f5": Change(seen=True)})
    again = member.vote(id, {"Brand New": Change(hates=True)})
    lines = [(line.stars, line.seen, line.hates) for line in again.lines]
    assert lines == [(4, True, False), (3.4, False, True), (3.4, True, False), (4.5, True, True)]
    assert {rating.title: rating.stars for rating in member.ratings()}["Film 3"] == 1
    for changes in ({"Film 9": Change(stars=3)}, {"Film 3": Change(stars=6)}, {"f3": Change(stars=np.nan)}):
        with pytest.raises(BadInput):
            member.vote(id, changes)
    assert member.ballot(id) == again


def test_titles_come_from_a_watchlist_or_from_facts_that_say_nothing_of_the_opener(members, club):
    members[0].want("Film 7")
    members[0].want("Unheard Of (2026)", new=True)
    listed = members[0].open_poll(["Film 7"], watchlist=True).titles
    assert [title.label for title in listed] == ["Film 7 (1987)", "Unheard Of (2026)"]
    mine, theirs = (
        node.open_poll(suggest=3, years=(1981, 1984)).titles for node in (members[0], club.organiser)
    )
    assert mine == theirs
    assert [1981 <= title.year <= 1984 for title in mine] == [True] * 3


def test_bad_polls_are_refused(members):
    with pytest.raises(BadInput, match="1 to 40"):
        members[0].open_poll([f"Novelty {n} (2027)" for n in range(41)], new=True)
    with pytest.raises(BadInput, match="as typed"):
        members[0].open_poll(["Unheard Of"])
    with pytest.raises(BadInput, match="no poll"):
        members[0].poll("beef" * 4)
    for titles in ((20,), (1, 1), ("Up", "UP!"), (" ",)):
        with pytest.raises(Refused):
            post(members[0], polls.OpenPoll(titles))
    assert members[1].polls() == []


@pytest.mark.parametrize("title", ["\x1b[2J", "(1999)", "=1+1 <b>", "f1", "\0", "é" * 400])
def test_any_name_that_a_member_polls_can_be_voted_on(members, title):
    post(members[0], polls.OpenPoll((1, title)))
    [poll] = members[1].polls()
    changes = {line.id: Change(stars=at) for at, line in enumerate(members[1].ballot(poll.id).lines)}
    assert [line.stars for line in members[1].vote(poll.id, changes).lines] == [0, 1]


def test_it_takes_three_and_only_its_opener_or_the_organiser_ends_it(club, members):
    id = voted(members[:2])
    with pytest.raises(Refused, match="among 3 or more"):
        members[0].close_poll(id)
    members[2].vote(id)
    for end in (members[1].close_poll, members[1].cancel_poll):
        with pytest.raises(Refused, match="Only its opener"):
            end(id)
    club.organiser.close_poll(id)
    with pytest.raises(NotReady, match="closed"):
        members[3].vote(id)
    members[0].cancel_poll(id)
    assert f"Poll {id} did not count your ballot." in members[1].sync().done


def test_it_starts_again_without_one_who_casts_nothing(club, members):
    id, present = voted(members), members[:4]
    waiting = count(present, id)
    assert (waiting.phase, len(waiting.awaited), waiting.titles[0].stars) == ("casting", 1, None)
    with pytest.raises(Refused, match="Only its opener"):
        post(members[1], polls.ClosePoll(on_ledger(club).id, 2))

    club.clock.skip(polls.PATIENCE)
    report = count(present, id)
    assert totals(report) == [("Film 1", 5, 4, 0), ("Film 2", 3.875, 4, 0), ("Film 3", 2.625, 4, 2)]
    assert report.dropped == waiting.awaited
    assert f"Poll {id} did not count your ballot." in members[4].sync().done


def test_once_every_ballot_is_in_it_needs_no_last_voter_and_never_starts_again(club, members):
    id = voted(members)
    members[0].close_poll(id)
    for member in members[1:]:
        member.sync()
    for action in (polls.ClosePoll(on_ledger(club).id, 2), polls.CancelPoll(on_ledger(club).id)):
        with pytest.raises(Refused):
            post(club.organiser, action)
    for member in members[:3]:
        member.sync()
    assert totals(club.organiser.poll(id))[0] == ("Film 2", 3.9, 5, 0)


def test_a_host_who_votes_and_withholds_a_ballot_gets_only_one_total(club, members):
    """It has the withheld ballot, that voter's gates, its own seeds, and all that reaches the ledger."""
    host, victim, *rest = members[:4]
    id = voted(members[:4])
    count([host, *rest], id)
    poll, crypto = on_ledger(club), host.device.platform.crypto

    def secrets_of(node):
        with node.device.session() as session:
            return session.key, voter.stored_votes(node.device.home)[poll.id]

    def gates(nodes):
        return {
            seed for node in nodes for seed in voter._seeds(crypto, poll, *secrets_of(node), "gate").values()
        }

    withheld = np.frombuffer(voter._masked(crypto, poll, *secrets_of(victim)), WORD)
    masked = np.frombuffer(poll.total, WORD) + withheld
    plain = np.sum([secrets_of(node)[1].cells for node in members[:4]], axis=0).ravel()
    assert (-add_streams(crypto, -masked, gates(members[:4])) == plain).all()
    assert (-add_streams(crypto, -masked, gates([host, victim])) > 1000).all()

    [shut] = gates(rest) - gates([host, victim])
    host.close_poll(id, drop_absent=True)
    assert count([host, *rest], id).phase == "done"
    with club.organiser.device.session() as session:
        ledger = b"".join(record.entry for record in session.ledger.read(0))
    assert b"OpenGates" in ledger
    assert shut not in ledger


def test_a_second_poll_of_nearly_the_same_voters_shows_no_new_totals_for_the_same_titles(club, members):
    first = count(members, voted(members))
    for voters in (members[:4], members[:3], [*members[:4], club.organiser]):
        other = f"Film {len(club.organiser.polls()) + 5}"
        report = count(voters, voted(voters, ["Film 1", other]))
        again, fresh = sorted(report.titles, key=lambda title: title.title)
        assert (again.held_back, again.stars, again.seen) == (True, 4.2, 5)
        assert (fresh.held_back, fresh.seen) == (False, 0)
        assert not np.frombuffer(on_ledger(club).total, WORD)[:3].any()
    assert count(members, voted(members)).titles == first.titles


def test_a_count_under_way_holds_titles_back_too(club, members):
    """Or a host could finish each on another fork."""
    members[0].close_poll(voted(members))
    assert all(title.held_back for title in members[0].close_poll(voted(members[:4])).titles)


@given(st.sets(st.frozensets(st.sampled_from(b"abcdefg"), min_size=3), min_size=1, max_size=5))
def test_groups_single_out_just_when_some_combination_covers_two_people(groups):
    people = sorted(frozenset().union(*groups))
    rows = np.array([[person in group for person in people] for group in groups], float)
    rank = np.linalg.matrix_rank
    pairs = itertools.combinations(range(len(people)), 2)
    assert polls.single_out(groups) == any(rank(np.delete(rows, pair, axis=1)) < rank(rows) for pair in pairs)


def test_garbage_spoils_a_poll_instead_of_choosing(club, members):
    id = voted(members[:3])
    members[0].close_poll(id)
    post(members[2], polls.CastBallot(on_ledger(club).id, 1, random.Random(0).randbytes(36)))
    report = count(members[:3], id)
    assert report.phase == "spoiled"
    assert {title.stars for title in report.titles} == {None}


def test_a_poll_lapses_after_a_week_and_can_be_read_with_the_host_away(club, members):
    id = voted(members[:3])
    club.clock.skip(days=8)
    members[0].sync()
    assert not voter.stored_votes(members[0].device.home)
    club.stop_host()
    assert members[0].poll(id).phase == "lapsed"


def test_serving_nodes_count_it_by_themselves(club, members):
    with members[1].serve(), members[2].serve(), members[0].serve():
        id = voted(members[:3])
        members[0].close_poll(id)
        eventually(lambda: club.organiser.poll(id).phase == "done")


def test_the_commands(club, members, terminal):
    terminal.folder, homes = club.folder, [member.device.home.folder.name for member in members[:3]]
    id = terminal.run(homes[0], "poll", "open", *TITLES).strip()
    declined = terminal.attempt(homes[0], "poll", "vote", id, input="n\n")
    assert "all the other voters together" in declined.stdout
    assert not members[0].poll(id).has_voted
    terminal.run(homes[0], "poll", "vote", id, "--stars", "film 3=4,5", "--unseen", "Film 3", input="y\n")
    assert "Not for me" in terminal.run(homes[1], "poll", "vote", id, "--yes", "--not-for-me", "Film 1")
    members[2].vote(id)
    assert "It waits for" in terminal.run(homes[0], "poll", "close", id)
    count(members[:3], id)
    shown = terminal.json(homes[1], "poll", "show", id)
    assert [(row["title"], row["stars"], row["seen"], row["hates"]) for row in shown] == [
        ("Film 1", 5, 3, 1),
        ("Film 2", 3.8333, 3, 0),
        ("Film 3", 3.1667, 2, 1),
    ]
    assert id in terminal.run(homes[1], "poll", "list")


def test_one_low_rating_does_not_make_a_member_hate_what_nothing_is_known_of(club, members):
    id = members[0].open_poll(["Unheard Of (2027)"], new=True).id
    assert not club.join({"Film 1": 1}).ballot(id).lines[0].hates
