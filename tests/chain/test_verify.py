"""`verify` on the embedded back ends. The other files here run it on Ethereum and IPFS."""

import json

import pytest

from likemind.catalogue.item import Item
from likemind.errors import BadInput
from likemind.protocol.cataloguing import Propose
from likemind.protocol.entries import next_head, sign_entry
from likemind.protocol.rounds import CloseRound
from likemind.protocol.wire import encode
from tests.extras import need_ipv8


@pytest.fixture
def member(club):
    return club.found(seats=False).join()


def ledger_of(node):
    """The file itself, as its owner could edit it."""
    return node.device.public.replica._database


def catalogue_blob(club):
    return club.organiser.device.public.folder / "blobs" / club.state.additions[0].blob


def test_a_sound_community_has_no_fault(club, member):
    for node in (member, club.organiser):
        verdict = node.verify(head=member.status().head.upper())
        assert (verdict.faults, verdict.entries, verdict.blobs) == ([], 4, 1)
        assert verdict.head == member.status().head


def test_an_edited_entry_deep_in_the_history_is_named(club, member):
    ledger_of(club.organiser).run("UPDATE records SET time = time + 1 WHERE position = 1")
    assert member.sync().problems == []
    for node in (member, club.organiser):
        assert node.verify().faults[0].startswith("Entry 2 does not follow")


def test_a_host_that_chains_in_a_forged_entry_is_caught(club, member):
    with club.organiser.device.session() as session:
        state = session.state
        forged = bytes(64) + sign_entry(session.signer, state, 9, Propose((Item("x"),)))[64:]
    row = state.height, state.time, forged, next_head(state.head, state.time, forged)
    ledger_of(club.organiser).run("INSERT INTO records VALUES (?, ?, ?, ?, NULL, NULL)", *row)
    assert member.verify().faults == [
        "Entry 5 is invalid, and changed nothing. The entry's signature is wrong."
    ]


def test_a_history_that_differs_from_the_one_verified_is_named(club, member):
    ledger_of(member).run("UPDATE records SET time = 0 WHERE position = 2")
    assert member.verify().faults[0].startswith("Entry 3 is not the one that this node had verified")


def test_a_saved_state_is_checked_against_the_replay(club, monkeypatch):
    monkeypatch.setattr("likemind.device.replica.RECORDS_BETWEEN_SNAPSHOTS", 1)
    need_ipv8()
    club.found(trustees=2, min_batch=2, allow=["open-profiles", "neighbours"]).contributors(2)
    club.finish_round()
    assert club.node("organiser").verify().faults == []

    club.state.members[club.state.organiser].name = "Somebody else"
    ledger_of(club.organiser).run("UPDATE snapshot SET state = ?", encode(club.state))
    assert "state that this node had saved" in club.node("organiser").verify().faults[0]


def test_an_altered_or_lost_blob_is_named_with_its_entry(club, member):
    catalogue_blob(club).write_bytes(b"other")
    [altered] = member.verify().faults
    catalogue_blob(club).unlink()
    [lost] = member.verify().faults
    assert altered.startswith("Entry 2 names a blob") and "altered" in altered
    assert lost.startswith("Entry 2 names a blob") and "does not hold" in lost


def test_another_members_head_must_lie_in_this_history(club, member):
    height, head = member.status().head.split(":")
    club.join()
    assert member.verify(f"{height}:{head}").faults == []
    assert "forked" in member.verify(f"{int(height) - 1}:{head}").faults[0]
    assert "withheld" in member.verify(f"99:{head}").faults[0]
    for text in ("", head, f"0:{head}", f"{height}:{head[:12]}"):
        with pytest.raises(BadInput, match="HEIGHT:HASH"):
            member.verify(text)


def test_a_signed_entry_that_a_chain_ordered_in_vain_is_no_fault(on_chain):
    with on_chain.found(seats=False).organiser.device.session() as session:
        session.queue(CloseRound(bytes(32)))
        assert session.deliver()
    verdict = on_chain.organiser.verify()
    assert (verdict.faults, verdict.ignored) == ([], 1)


def test_the_command_names_the_first_fault_and_fails(club, member, terminal):
    assert "No fault found. Entries checked: 4;" in terminal.run("organiser", "verify")
    catalogue_blob(club).unlink()
    done = terminal.attempt("organiser", "verify", "--json")
    assert done.returncode == 1
    assert done.stderr.splitlines() == json.loads(done.stdout)["faults"]
