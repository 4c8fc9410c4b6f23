import pytest

from likemind.adapters.server import listen_on
from likemind.cli.output import command_for
from likemind.device.remote_host import HostBlobs, HostLedger
from likemind.errors import BadInput, NotReady, Refused, Step, StorageFailed, Unreachable
from likemind.protocol.invites import join_address


def contributions(member):
    return len(member.privacy().contributions)


def commands(node):
    return [command_for(Step(awaited.step)) for awaited in node.status().awaiting]


def test_the_first_contribution_waits_for_ready_or_a_day(club):
    member = club.found().join({"f0": 5})
    member.sync()
    assert contributions(member) == 0
    assert "likemind sync --ready" in commands(member)
    club.clock.skip(days=1)
    member.sync()
    assert contributions(member) == 1


def test_ratings_made_before_joining_count(club):
    member = club.node()
    member.rate("film 2", 4)
    club.found().join(node=member).sync(ready=True)
    assert [rated.id for rated in member.ratings()] == ["f2"]
    assert member.privacy().contributions[0].ratings == 1


def test_declining_the_terms_leaves_no_trace_and_the_invite_unused(club):
    club.found(seats=False)
    invite, member, shown = club.organiser.invite(), club.node(), []
    with pytest.raises(NotReady):
        member.join(invite, confirm=lambda offer: shown.append(offer))
    assert "Trustee 2: not chosen yet" in " ".join(shown[0].paragraphs())
    assert not list(member.device.home.folder.glob("community-*"))
    assert member.join(invite).community == "Club"


def test_a_used_or_expired_invite_says_so(club):
    club.found()
    used, old = club.organiser.invite(), club.organiser.invite(days=1)
    club.node().join(used)
    club.clock.skip(days=2)
    for invite, cause in ((used, "used up"), (old, "expired")):
        late = club.node()
        with pytest.raises(Refused, match=cause):
            late.join(invite)
        assert late.status().community is None


def test_nothing_is_contributed_until_each_trustee_was_shown_and_accepted(club):
    club.found(seats=False, allow={"bucket-average": {"smallest": 3, "space": "ratings"}})
    members = [club.join({"f0": 5}, share=["bucket-average"]) for _ in range(3)]
    member = members[0]
    club.trustees.append(club.join(trustee=True, name="Second"))
    member.sync(ready=True)
    assert "likemind agree" not in commands(member)
    assert member.agree().changes == ["trustee 2 is new to you"]
    club.trustees.append(club.join(trustee=True, name="Third"))
    for _ in range(3):
        club.settle()
        for each in members:
            each.sync(ready=True)
    assert [(round.phase, round.contributions) for round in member.rounds()] == [("open", 0)] * 2
    assert "likemind agree" in commands(member)

    shown = []
    member.agree(confirm=lambda offer: shown.extend(offer.paragraphs()) or True)
    fingerprint = club.trustees[1].status().member.fingerprint
    assert bytes.fromhex(fingerprint) == club.trustees[1].device.key[:12]
    assert f"Trustee 3: {fingerprint}, named “Third”." in shown
    member.sync()
    assert [round.contributions for round in member.rounds()] == [1, 1]


def test_a_trustee_who_is_seated_while_the_terms_are_read_is_not_accepted(club):
    def seat_another(offer):
        club.trustees.append(club.join(trustee=True))
        return True

    member = club.found(seats=False).join({"f0": 5}, confirm=seat_another)
    member.agree(confirm=seat_another)
    club.settle()
    member.sync(ready=True)
    assert (club.round.phase, contributions(member)) == ("open", 0)
    assert member.terms().changes == ["trustee 3 is new to you"]


def test_the_terms_say_what_is_hidden_and_what_is_not(club):
    words = " ".join(club.found().join().terms().paragraphs())
    assert "Any one title is hidden" in words and "overall taste is not hidden" in words
    assert "at least" not in words and len(words.split()) < 150


def test_a_method_that_is_withdrawn_and_offered_again_needs_a_fresh_yes(club):
    club.found(allow={"open-profiles": {"space": "ratings"}})
    member = club.join({"f0": 5}, share=["open-profiles"])
    member.sync(ready=True)
    settings = club.state.charter.methods
    club.organiser.amend(disallow=["open-profiles"])
    club.organiser.amend(allow=settings)
    member.rate("f1", 1)
    height = club.state.height
    member.sync()
    assert (club.state.height, member.terms().changes) == (height, ["open-profiles is offered anew"])
    member.agree()
    member.sync()
    assert club.state.height > height


def test_after_leaving_the_budget_is_shown_against_the_terms_that_it_was_spent_on(club):
    member = club.found(epsilon=8).contributors(1)[0]
    member.leave()
    assert 4 < member.privacy().epsilon_spent <= member.privacy().epsilon == 8


@pytest.mark.parametrize("change", ["epsilon", "delta", "min_batch", "trustee"])
def test_nothing_is_shared_on_weaker_terms_until_the_member_agrees(club, change):
    member = club.found().join({"f0": 5})
    if change == "trustee":
        club.trustees.append(club.join(name="spare"))
        club.organiser.amend(trustee="spare", replacing=club.trustees[0].status().member.id)
    else:
        club.organiser.amend(**{change: {"epsilon": 8, "delta": 1e-4, "min_batch": 2}[change]})
    club.settle()
    assert club.round.phase == "keys"
    for trustee in club.trustees:
        trustee.agree()
    club.settle()

    assert "once you agree" in member.sync(ready=True).done[0]
    assert (club.round.phase, contributions(member)) == ("open", 0)
    assert "likemind agree" in commands(member)
    assert member.agree().changes
    member.sync()
    assert contributions(member) == 1


def test_stricter_terms_apply_at_once_and_going_back_needs_consent(club):
    member = club.found().join({"f0": 5})
    club.organiser.amend(epsilon=1)
    club.settle()
    member.sync(ready=True)
    assert 0 < member.privacy().epsilon_spent <= member.privacy().epsilon == 1
    with pytest.raises(NotReady, match="ends round 2"):
        club.organiser.amend(epsilon=4)
    club.organiser.amend(epsilon=4, abandon=True)
    member.sync()
    assert "likemind agree" in commands(member)


def test_a_revoked_member_is_told_and_keeps_their_ratings(club):
    member = club.found().join({"f0": 5}, name="Gone")
    member.sync(ready=True)
    club.organiser.revoke("gone")
    assert club.round.contributions == {}
    with pytest.raises(Refused, match="revoked"):
        member.sync()
    assert "revoked" in member.status().problems[0]
    assert member.leave()
    assert [rated.stars for rated in member.ratings()] == [5]


def test_with_the_host_away_local_work_goes_on_and_the_rest_is_queued(club):
    member, leaver = club.found().join({"f0": 5}), club.join()
    club.stop_host()
    with pytest.raises(Unreachable):
        member.sync()
    member.rate("Unlisted (2026)", 5, new=True)
    assert len(member.recommend(5)) == 5
    assert not member.propose().sent
    assert not leaver.leave()

    club.start_host()
    member.sync()
    leaver.sync(ready=True)
    assert leaver.status().community is None
    assert club.round.contributions == {}
    assert [item.title for item in club.organiser.admit()] == ["Unlisted"]
    assert member.status().new_list == 1
    member.sync()
    assert (member.status().new_list, club.organiser.proposals()) == (0, [])


def test_the_host_moves_and_nobody_joins_again(club):
    attentive, absent = club.found().join(), club.join()
    listener = listen_on("127.0.0.1:0")
    address = join_address(*listener.getsockname())
    club.organiser.amend(address=address)
    attentive.sync()
    club.stop_host()
    club.start_host(listener)
    attentive.sync()
    with pytest.raises(Unreachable):
        absent.sync()
    absent.sync(address=address)
    assert absent.status().head == attentive.status().head == club.organiser.status().head


def test_a_failed_create_leaves_the_home_as_it_was(club, tmp_path):
    node = club.node()
    node.rate("tt0133093", 4)
    for bad in ({"starter": tmp_path / "absent.csv"}, {"listen": "nowhere"}, {"listen": "0.0.0.0:8470"}):
        with pytest.raises(BadInput):
            node.create("Club", **bad)
    with pytest.raises(Refused, match="Epsilon"):
        node.create("Club", epsilon=float("inf"))
    assert (node.status().community, len(node.ratings())) == (None, 1)


def fail(*arguments):
    raise Unreachable("The host went away.")


def test_finishing_an_interrupted_join_days_later_does_not_contribute(club, monkeypatch):
    member, invite = club.found().node(), club.organiser.invite()
    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(HostLedger, "append", fail)
        member.join(invite)
    for _ in range(2):
        club.clock.skip(days=2)
        member.join(invite)
        assert (member.status().member.standing, contributions(member)) == ("active", 0)


def test_proposing_sends_no_queued_contribution_once_consent_has_lapsed(club, monkeypatch):
    member = club.found().join({"f0": 5})
    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(HostBlobs, "put", fail)
        member.sync(ready=True)
    club.organiser.amend(epsilon=8)
    monkeypatch.setattr(HostBlobs, "put", lambda *_: pytest.fail("A blob was sent."))
    assert member.propose(["Unlisted (2026)"]).sent


def test_leaving_stops_a_sync_that_has_begun(club, monkeypatch):
    member, read = club.found().join({"f0": 5}), HostLedger.read

    def read_while_the_member_leaves(*arguments):
        member.device.home.change(leaving=True)
        return read(*arguments)

    monkeypatch.setattr(HostLedger, "read", read_while_the_member_leaves)
    member.sync(ready=True)
    assert contributions(member) == 0


def test_agreeing_does_not_turn_on_what_was_turned_off_meanwhile(club):
    member = club.found(allow=["open-profiles"]).join(share=["open-profiles"])
    club.organiser.amend(epsilon=8)
    member.agree(confirm=lambda offer: member.unshare("open-profiles") or True)
    assert member.privacy().sharing == []


def test_a_damaged_catalogue_is_fetched_again(club):
    member = club.found().join({"f0": 5}, node=club.node("member"))
    file = member.device.public.folder / "commons.db"
    member.close()
    file.write_bytes(b"damaged" * 1000)
    with pytest.raises(StorageFailed, match="delete it"):
        club.node("member").ratings()
    file.unlink()
    member = club.node("member")
    member.sync()
    assert [(rated.id, rated.listed) for rated in member.ratings()] == [("f0", True)]
