import re
from functools import partial

import pytest

from likemind.methods.neighbours.aliases import Aliases
from likemind.methods.neighbours.duties import overlay_database
from likemind.methods.neighbours.entries import HashTables
from likemind.methods.neighbours.exchange import due_records
from likemind.methods.neighbours.overlay import facade
from likemind.methods.neighbours.overlay.context import OverlaySettings
from likemind.methods.neighbours.overlay.limits import MIN_RELAYS
from likemind.methods.neighbours.overlay.lookups import Lookups
from likemind.methods.neighbours.overlay.peer import Peer
from likemind.methods.neighbours.overlay.post import RENEWERS
from likemind.methods.neighbours.settings import MOST_BITS_READ_WHOLE, NeighboursSettings, Options, disclosure
from likemind.methods.neighbours.sharing import Sharing
from likemind.methods.registry import method_on
from likemind.overlay import alias_key
from likemind.protocol.wire import short
from tests.clubs import eventually
from tests.neighbours.village import TASTES, loving, status_of
from tests.overlay.cheats import deny
from tests.overlay.wiretap import Wiretap

OURS = TASTES[0]


@pytest.fixture
def tap(monkeypatch):
    return Wiretap(monkeypatch)


@pytest.fixture
def peers(monkeypatch):
    """Every overlay node that has started, in order."""
    started, start = [], Peer._start

    async def recorded(peer):
        await start(peer)
        started.append(peer)

    monkeypatch.setattr(Peer, "_start", recorded)
    return started


def test_nobody_who_learns_of_a_member_sees_its_buckets_tips_or_proposals(tap, peers, village):
    [member] = village.join(loving(*OURS[:8]), proposals=True)
    for n in range(10):
        member.rate(f"Obscure {n} (1970)", 4, new=True)
    member.sync()
    origin, host = peers[-1], peers[0].address

    aliases = Aliases(member.device.home.database, member.device.home.joined.community).all()
    records = [
        secret
        for alias in aliases
        for secret in (
            origin._bucket_id(alias.key),
            alias.card,
            alias_key(alias.secret),
        )
    ]
    naming, showing = tap.naming(origin), tap.showing(records, origin)
    assert len(aliases) == 4 and all(tap.showing([secret], origin) for secret in records)
    assert len({it.observer for it in naming}) == 2  # the host, and the first relay
    assert not {it.observer for it in naming} & {it.observer for it in showing}

    proposals = tap.showing([b"Obscure"], origin)
    assert {it.observer for it in proposals} == {host}
    assert not {it.source for it in proposals} & {origin.address, *(it.observer for it in naming)}
    assert all(sum(b"Obscure %d" % n in it.plain for n in range(10)) == 1 for it in proposals)

    with member.device.session() as session:
        assert not tap.showing([session.key], origin)
    assert not any(secret in it.data for it in tap.datagrams for secret in [*records, b"Obscure"])
    assert {it.destination for it in tap.datagrams} <= {peer.address for peer in peers}


@pytest.mark.parametrize(("bits", "alike"), [(3, True), (4, False)])
def test_members_of_opposite_tastes_look_up_the_same_in_a_club(village_with, monkeypatch, bits, alike):
    members = village_with(bits=bits).join(*(loving(*taste[:8]) for taste in TASTES))
    read, get = [], Lookups.get
    monkeypatch.setattr(Lookups, "get", lambda self, bucket: read[-1].add(bucket) or get(self, bucket))
    for member in members:
        read.append(set())
        member.sync()

    assert (read[0] == read[1]) == alike
    assert len(members[1].neighbours()) < 4 <= len(read[1])


def test_the_disclosure_says_up_to_what_size_everyone_looks_up_the_same():
    settings = NeighboursSettings()
    most = int(re.search(r"Up to (\d+) members, all look up the same", disclosure(settings, Options()))[1])
    assert settings.bits_among(most) == MOST_BITS_READ_WHOLE < settings.bits_among(most + 1)
    assert "can tell which buckets" in disclosure(NeighboursSettings(bits=4), Options())


def test_renewals_are_left_sealed_with_relays(village):
    [member] = village.join(loving(*OURS[:8]), hold=Options().hold)
    member.sync()
    village.club.clock.skip(days=8)
    assert member.sync().done[0].endswith("or to renew within a day.")

    sealed = 0
    for relay in village.relays:
        with overlay_database(relay.device.home, relay.device.home.joined) as database:
            sealed += database.value("SELECT count(recipient) FROM overlay_held")
    assert sealed >= 4 * RENEWERS
    assert member.sync().done == []


def test_one_alias_that_moves_within_a_small_table_is_not_withdrawn(village_with):
    village = village_with(aliases="one", tips=50)
    mover, reader = village.join(*(loving(*taste[:8]) for taste in TASTES))
    mover.sync()
    for old, new in zip(*(taste[:8] for taste in TASTES), strict=True):
        mover.unrate(old)
        mover.rate(new, 5)
    assert mover.sync().done == ["Sent 4 of 4 records, for relays to publish or withdraw."]

    reader.sync()
    assert [neighbour.agreements for neighbour in reader.neighbours()] == [4]


def test_a_node_with_nothing_turned_on_stays_out_of_the_overlay(peers, village_with):
    village = village_with(relays=0)
    member = village.club.join(loving(*OURS[:8]))
    with method_on(member.device, "neighbours").serving():
        member.sync()
    member.sync()
    member.recommend()

    assert len(peers) == 1  # the host's
    assert list(village.club.state.part(HashTables).overlay_keys) == [village.club.state.organiser]
    assert member.privacy().disclosed == {}


def test_with_too_few_relays_nothing_is_published_and_status_says_why(village_with):
    village = village_with(relays=MIN_RELAYS - 1)
    [member] = village.join(loving(*OURS[:8]))
    assert any("Only 5 of the 6 relays" in note for note in member.sync().done)
    assert "Records published: 0 of 4" in status_of(member)
    assert "Only 5 of the 6 relays" in status_of(member)
    assert len(member.privacy().disclosed["neighbours"]) == 1  # only that it uses the overlay

    village.add_relays(1)
    member.sync()
    assert "Records published: 4 of 4" in status_of(member)
    assert "Only" not in status_of(member)


def test_a_proof_reaches_the_organiser_who_can_revoke_the_cheat(peers, village, monkeypatch):
    monkeypatch.setattr(facade, "OverlaySettings", partial(OverlaySettings, proof_hold=0))
    [member] = village.join(loving(*OURS[:8]))
    member.sync()
    with overlay_database(member.device.home, member.device.home.joined) as database:
        storer = database.value("SELECT storer FROM overlay_receipts GROUP BY storer ORDER BY -count(*)")
    [cheat] = [peer for peer in peers if peer.context.me == storer]
    [name] = [
        short(m)
        for m, key in village.club.state.part(HashTables).overlay_keys.items()
        if key == cheat.context.identity.key
    ]
    assert "revoke" not in status_of(village.host)

    deny(cheat)
    eventually(lambda: member.sync() and "revoke" in status_of(village.host))
    assert re.findall(r"revoke member (\w+)", status_of(village.host)) == [name]
    village.host.revoke(name)
    assert "revoke" not in status_of(village.host)


def test_by_default_a_single_sync_leaves_its_records_with_relays_to_publish_later(village):
    [member] = village.join(loving(*OURS[:8]), hold=Options().hold)
    assert member.sync().done == ["Sent 4 of 4 records, for relays to publish or withdraw within 60 min."]

    times = set()
    for relay in village.relays:
        with overlay_database(relay.device.home, relay.device.home.joined) as database:
            times |= {due for (due,) in database.rows("SELECT due FROM overlay_held")}
    assert max(times) - min(times) > 10


def test_a_serving_node_gives_each_record_its_own_time_even_after_an_absence(village_with):
    village = village_with(relays=0)
    [member] = village.join(loving(*OURS[:8]), spread=600)
    member.sync()
    sharing, clock = Sharing(member.device, member.device.consent("neighbours")), village.club.clock
    assert len({alias.publish_at for alias in sharing.aliases.all()}) == 4

    clock.skip(days=1)
    assert len(due_records(sharing)) == 4
    sharing.aliases.scatter_overdue(clock(), sharing.soon)
    assert due_records(sharing) == []
    clock.skip(600)
    assert len(due_records(sharing)) == 4
