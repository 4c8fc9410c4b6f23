"""The host serves whatever its own files say, so these tests lie by editing them."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from likemind.adapters import crypto
from likemind.catalogue.item import Item
from likemind.device.remote_host import HostLedger
from likemind.errors import Refused, Unreachable, Untrustworthy
from likemind.methods.model.method import next_round
from likemind.methods.model.model import stored_model
from likemind.protocol import fold, rounds
from likemind.protocol.cataloguing import Propose
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import entry_hash, next_head, sign_entry


def edit_host(club, sql, *parameters):
    club.stop_host()
    with closing(sqlite3.connect(club.organiser.device.public.folder / "ledger.db")) as ledger, ledger:
        ledger.execute(sql, parameters)
    club.organiser.close()
    club.organiser = club.node("organiser")
    club.start_host()


def roll_back(club, height):
    edit_host(club, "DELETE FROM records WHERE position >= ?", height)


def force_in(club, entry):
    """Order an entry that an honest host would turn away."""
    state = club.state
    head = next_head(state.head, state.time, entry)
    row = state.height, state.time, entry, head, entry_hash(entry), "forced"
    edit_host(club, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", *row)


def signed_by_organiser(club, action):
    return sign_entry(Signer(crypto, club.organiser.device.home.joined.secret), club.state, 10_000, action)


def assert_refuses(member, cause):
    head = member.status().head
    with pytest.raises(Untrustworthy, match=cause):
        member.sync(ready=True)
    assert member.status().head == head
    assert cause in member.status().problems[0]
    assert member.privacy().contributions == []


def test_a_rolled_back_or_rewritten_history_is_refused(club):
    member = club.found().join({"f0": 5})
    height = club.state.height
    club.organiser.amend(name="Promised")
    member.sync()
    roll_back(club, height)
    assert_refuses(member, "rewritten or rolled back")
    club.organiser.amend(name="Rewritten")
    club.organiser.invite()
    assert_refuses(member, "rewritten or rolled back")


def test_an_altered_entry_is_refused(club):
    member = club.found().join({"f0": 5})
    club.organiser.amend(name="Promised")
    entry = club.organiser.device.public.replica.records(club.state.height - 1)[0].entry
    altered = entry.replace(b"Promised", b"Tampered")
    edit_host(club, "UPDATE records SET entry = ? WHERE entry = ?", altered, entry)
    assert_refuses(member, "does not follow")


def test_two_histories_are_reported_when_they_meet(club):
    here, there = club.found().join(), club.join()
    height = club.state.height
    club.organiser.amend(name="Theirs")
    there.sync()
    with there.device.session() as session:
        stray = session.queue(Propose((Item("a"),)))
    roll_back(club, height)
    club.organiser.amend(name="Ours")
    with here.device.session() as session, pytest.raises(Refused, match=fold.FORKED):
        session.ledger.append(stray)

    force_in(club, stray)
    assert "forked" in here.sync().problems[0]
    assert "forked" in here.status().problems[0]
    assert here.proposals() == []


def test_a_batch_of_one_is_never_opened(club):
    club.found().contributors(1)
    force_in(club, signed_by_organiser(club, rounds.CloseRound(club.round.id)))
    for trustee in club.trustees:
        report = trustee.sync()
        assert report.done == [] and "1 of the 3 contributions" in report.problems[0]
        assert trustee.status().round.phase == "open"


def test_trustees_who_were_shown_different_batches_release_nothing(club):
    club.found().contributors(3)
    first, second = club.trustees
    height = club.state.height
    club.organiser.close_round()
    first.sync()
    acknowledgement = club.organiser.device.public.replica.records(club.state.height - 1)[0].entry
    roll_back(club, height)
    club.contributors(1)
    club.organiser.close_round()
    force_in(club, acknowledgement)

    assert "forked" in second.sync().problems[0]
    assert second.status().round.phase == "closed"
    assert not second.device.public.replica.state.live_round("model").shares


def test_keys_made_for_one_scale_are_no_good_for_another(club):
    """Shown to trustees only, a smaller scale would shrink their noise."""
    member = club.found(seats=False).join({"f0": 5})
    club.trustees = [club.join(trustee=True), club.join(trustee=True)]
    height = club.state.height
    with club.organiser.device.session() as session:
        honest = next_round(session)
        session.post(replace(honest, layout=replace(honest.layout, scale=honest.layout.scale // 100)))
    club.settle()
    keys = [record.entry for record in club.organiser.device.public.replica.records(height + 2)]
    assert len(keys) == 2

    roll_back(club, height)
    club.organiser.sync()
    for entry in keys:
        force_in(club, entry)
    assert "forked" in member.sync(ready=True).problems[0]
    assert member.privacy().contributions == []


@pytest.mark.parametrize("lie", ["raised epsilon", "swapped trustee"])
def test_a_round_on_other_terms_than_the_charters_gets_nothing(club, lie):
    member, puppet = club.found().join({"f0": 5}), club.join()
    with club.organiser.device.session() as session:
        honest = next_round(session)
        session.post(rounds.AbandonRound(club.round.id))
    if lie == "raised epsilon":
        opening = replace(honest, privacy=replace(honest.privacy, epsilon=50.0))
    else:
        opening = replace(
            honest, trustees=(*honest.trustees[:2], Signer(crypto, puppet.device.home.joined.secret).public)
        )
    force_in(club, signed_by_organiser(club, opening))
    assert "breaks the rules" in member.sync(ready=True).problems[0]
    assert member.status().round.phase == "abandoned"
    assert member.privacy().contributions == []


def test_a_forged_sum_never_enters_the_model(club):
    member = club.found().contributors(3)[0]
    round = club.finish_round()
    blobs = club.organiser.device.public.folder / "blobs"
    share, other = list(round.shares.values())[:2]
    honest = (blobs / share).read_bytes()
    shutil.copy(blobs / other, blobs / share)
    assert "left out of the model" in member.sync().problems[0]
    assert stored_model(member.device.public).is_empty

    (blobs / share).write_bytes(honest)
    assert member.sync().problems == []
    assert (
        stored_model(member.device.public).to_bytes() == stored_model(club.organiser.device.public).to_bytes()
    )


def test_a_host_that_swallows_an_entry_is_sent_the_same_one_again(club, monkeypatch):
    member = club.found().join({"f0": 5})
    swallowed = []
    with monkeypatch.context() as patch:
        patch.setattr(HostLedger, "append", lambda ledger, entry: swallowed.append(entry))
        with pytest.raises(Unreachable, match="does not show it"):
            member.sync(ready=True)
    member.sync()
    assert club.organiser.device.public.replica.holds(*swallowed)
