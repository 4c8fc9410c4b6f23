"""What every ledger must do."""

from contextlib import suppress

import pytest

from likemind.adapters import crypto
from likemind.catalogue.item import Item
from likemind.device.replica import Replica
from likemind.errors import Refused
from likemind.limits import ENTRY_BYTES, PAGE_BYTES
from likemind.protocol.cataloguing import Propose
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import entry_hash, next_head, sign_entry
from likemind.protocol.state import NO_HEAD
from tests.clubs import FOLD


@pytest.fixture(params=["sqlite", "http", "ethereum"])
def parties(request, club):
    """A writer on the back end in question, and another member."""
    servers = {"ledger": request.getfixturevalue("anvil").url} if request.param == "ethereum" else {}
    club.found(seats=False, confirmations=0 if servers else None, **servers)
    nodes = [club.join(**servers), club.organiser]
    writer, reader = reversed(nodes) if request.param == "sqlite" else nodes
    with writer.device.session() as writing, reader.device.session() as reading:
        writing.follow()
        yield writing, reading


def proposals(session, count, title="Film"):
    first = session.state.members[session.key].sequence + 1
    items = (Item("x", title),)
    return [sign_entry(session.signer, session.state, first + n, Propose(items)) for n in range(count)]


def everything(ledger, start=0):
    records = []
    while page := ledger.read(start + len(records)):
        records += page
    return records


def entries(ledger, start):
    return [record.entry for record in everything(ledger, start)]


def test_an_entry_is_there_for_everyone_when_append_returns(parties):
    writer, reader = parties
    start, [entry] = writer.state.height, proposals(writer, 1)
    writer.ledger.append(entry)
    assert entries(reader.ledger, start) == [entry]
    assert everything(reader.ledger) == everything(writer.ledger)


def test_entries_sent_together_keep_their_order(parties):
    writer, reader = parties
    start, sent = writer.state.height, proposals(writer, 12)
    with writer.ledger.together():
        for entry in sent:
            writer.ledger.append(entry)
    assert entries(reader.ledger, start) == sent


def test_sending_an_entry_again_adds_nothing(parties):
    writer, reader = parties
    start, (first, second) = writer.state.height, proposals(writer, 2)
    for entry in (first, first, second, first):
        writer.ledger.append(entry)
    reader.ledger.append(second)
    assert entries(reader.ledger, start) == [first, second]


def test_the_records_form_one_chain_from_the_charter(parties):
    writer, _ = parties
    records, head = everything(writer.ledger), NO_HEAD
    assert entry_hash(records[0].entry) == writer.state.community
    assert [record.time for record in records] == sorted(record.time for record in records)
    for record in records:
        head = next_head(head, record.time, record.entry)
        assert record.head == head
    assert head == writer.state.head


def test_a_page_starts_where_it_is_asked_to(parties):
    writer, _ = parties
    records = everything(writer.ledger)
    assert len(records) >= 3
    assert [writer.ledger.read(start) for start in range(len(records))] == [
        records[start:] for start in range(len(records))
    ]
    assert writer.ledger.read(len(records)) == writer.ledger.read(10**7) == []


def test_large_entries_come_in_bounded_pages(parties):
    # Only the organiser may post this much in a day.
    reader, writer = sorted(parties, key=lambda session: session.organises)
    writer.follow()
    start, first = writer.state.height, writer.state.members[writer.key].sequence + 1
    wide = Item("x", "\N{CLAPPER BOARD}" * 300, genres=tuple(f"{n}{'🎬' * 29}" for n in range(16)))
    sent = [sign_entry(writer.signer, writer.state, first + n, Propose((wide,) * 19)) for n in range(75)]
    assert len(sent[0]) > 0.85 * ENTRY_BYTES and sum(map(len, sent)) > PAGE_BYTES
    with writer.ledger.together():
        for entry in sent:
            writer.ledger.append(entry)
    page = reader.ledger.read(start)
    assert len(page) >= 2 and sum(len(record.entry) for record in page) <= PAGE_BYTES
    assert entries(reader.ledger, start) == sent


@pytest.mark.parametrize("flaw", ["signature", "stranger", "noise", "size"])
def test_an_invalid_entry_changes_nothing_and_stops_nothing(parties, flaw):
    writer, reader = parties
    forged, good = proposals(writer, 1, "Forged") + proposals(writer, 1, "Good")
    bad = {
        "signature": bytes(64) + forged[64:],
        "stranger": sign_entry(Signer(crypto), writer.state, 1, Propose((Item("x", "Forged"),))),
        "noise": b"noise",
        "size": forged + bytes(ENTRY_BYTES),
    }[flaw]
    with suppress(Refused):
        writer.ledger.append(bad)
    writer.ledger.append(good)
    replica = Replica(None, writer.state.community, FOLD)
    replica.follow(reader.ledger)
    assert [proposal.item.title for proposal in replica.state.proposals.values()] == ["Good"]
