import asyncio

import pytest

from likemind.database import Database
from likemind.errors import BadInput, Refused
from likemind.limits import DAY
from likemind.methods.neighbours.overlay import storer
from likemind.methods.neighbours.overlay.keys import Identity
from likemind.methods.neighbours.overlay.limits import MAX_PAYLOAD_BYTES
from likemind.methods.neighbours.overlay.statements import Record, sign
from likemind.methods.neighbours.overlay.wire import Done, Fetch, Records, Store
from likemind.overlay import Publication, alias_key
from tests.overlay.cheats import censor, deny, drop, forge
from tests.overlay.trials import churn_trial, liar_trial

ALIAS = b"a" * 32


def signed_record(network, bucket=b"bucket", lasts=DAY, secret=None):
    secret, context = secret or network.random.randbytes(32), network.host.context
    record = Record(network.bucket_id(bucket), alias_key(secret), int(context.now() + lasts), b"tips")
    return sign(Identity(secret), context.community, record)


def store(network, last_hop, holder, record):
    network.run(last_hop.gossip.reach(holder.context.me))
    return network.run(last_hop.links.call(holder.context.me, Store(record), Done))


def test_a_record_outlives_its_origin_and_names_only_its_alias(network):
    origin = network.visitor()
    assert network.publish(origin, b"bucket", bytes(MAX_PAYLOAD_BYTES), ALIAS)
    network.vanish(origin)

    found = network.run(network.visitor().get([b"bucket", b"empty"], []))
    assert [(it.alias, it.payload) for it in found[b"bucket"]] == [
        (alias_key(ALIAS), bytes(MAX_PAYLOAD_BYTES))
    ]
    assert found[b"empty"] == []
    assert len(network.holders(b"bucket")) == 6
    assert set(network.holders(b"bucket")) < set(network.closest(b"bucket"))


def test_one_get_reads_a_bucket_of_many_pages_and_mixed_sizes(network):
    payloads = sorted(network.random.randbytes(size) for size in [1, 20, 300, 896] * 25)
    publications = [Publication(network.random.randbytes(32), b"bucket", it) for it in payloads]
    assert all(network.run(network.relays[0].put(publications)))

    assert network.read(network.visitor(), b"bucket") == payloads


def test_an_alias_replaces_and_withdraws_its_record_even_with_a_shorter_lifetime(network):
    origin = network.visitor()
    assert network.publish(origin, b"bucket", b"old", ALIAS, lifetime=30 * DAY)
    assert network.publish(origin, b"bucket", b"new", ALIAS, lifetime=60)
    assert network.read(origin, b"bucket") == [b"new"]
    assert network.publish(origin, b"bucket", b"", ALIAS)
    assert network.read(origin, b"bucket") == []


def test_an_expired_record_is_neither_served_nor_kept(network):
    origin = network.visitor()
    network.publish(origin, b"bucket", lifetime=10)
    assert network.read(origin, b"bucket") == [b"tips"]
    network.wait(14)
    assert network.read(origin, b"bucket") == []
    network.wait(30)
    assert sum(peer.storer.count() for peer in network.relays) == 0


def test_storers_refuse_altered_expired_everlasting_and_superseded_records(network):
    hop, holder = network.relays[:2]
    older = signed_record(network, lasts=DAY, secret=ALIAS)
    store(network, hop, holder, signed_record(network, lasts=2 * DAY, secret=ALIAS))
    altered = signed_record(network)[:-1] + b"!"
    for bad in (altered, older, signed_record(network, lasts=-1), signed_record(network, lasts=60 * DAY)):
        with pytest.raises(Refused):
            store(network, hop, holder, bad)

    assert holder.storer.count() == 1
    assert holder.context.dropped == {"malformed": 1, "replayed": 2, "oversized": 1}


def test_a_last_hop_past_its_quota_displaces_nothing_and_others_are_still_served(network, monkeypatch):
    monkeypatch.setattr(storer, "MAX_RECORDS_PER_LAST_HOP", 2)
    greedy, other, holder = network.relays[:3]
    store(network, greedy, holder, signed_record(network, b"one", secret=ALIAS))
    store(network, greedy, holder, signed_record(network, b"two"))
    with pytest.raises(Refused):
        store(network, greedy, holder, signed_record(network, b"three"))
    store(network, greedy, holder, signed_record(network, b"one", 2 * DAY, ALIAS))
    store(network, other, holder, signed_record(network, b"three"))

    assert holder.storer.count() == 3
    assert holder.context.dropped == {"over_quota": 1}


@pytest.mark.parametrize("limit", ["MAX_RECORDS_PER_BUCKET", "MAX_RECORDS"])
def test_a_full_bucket_or_storer_refuses_every_last_hop(network, monkeypatch, limit):
    monkeypatch.setattr(storer, limit, 1)
    first, second, holder = network.relays[:3]
    store(network, first, holder, signed_record(network))
    with pytest.raises(Refused):
        store(network, second, holder, signed_record(network))


@pytest.mark.parametrize(("size", "lifetime"), [(MAX_PAYLOAD_BYTES + 1, DAY), (1, 0), (1, 31 * DAY)])
def test_a_publication_past_a_limit_is_refused_before_it_is_sent(size, lifetime):
    with pytest.raises(BadInput):
        Publication(ALIAS, b"bucket", bytes(size), lifetime)


def test_a_record_is_on_disk_when_its_receipt_arrives_and_is_served_after_a_restart(network, tmp_path):
    holder = network.start(database=Database(tmp_path / "overlay.db"))
    store(network, network.relays[0], holder, signed_record(network))
    assert Database(tmp_path / "overlay.db").value("SELECT count(*) FROM overlay_records") == 1

    network.restart(holder, Database(tmp_path / "overlay.db"))
    network.wait(60)
    assert network.read(network.visitor(), b"bucket") == [b"tips"]


def test_a_storer_whose_disk_is_full_signs_no_receipt(network):
    hop, holder = network.relays[:2]
    holder.context.database.run("PRAGMA query_only = ON")
    with pytest.raises(Refused):
        store(network, hop, holder, signed_record(network))


def test_repair_carries_a_record_past_the_loss_of_all_its_first_storers(network):
    network.publish(network.visitor(), b"bucket")
    first = network.holders(b"bucket")
    for leaving in (first[:3], first[3:]):
        for peer in leaving:
            network.run(peer.close())
            network.peers.remove(peer)
        network.wait(60)

    assert set(network.holders(b"bucket")) >= set(network.closest(b"bucket"))
    assert network.read(network.visitor(), b"bucket") == [b"tips"]


@pytest.mark.parametrize("cheat", [deny, forge, drop])
def test_two_honest_storers_are_enough(network, cheat):
    network.publish(network.visitor(), b"bucket")
    network.wait(30)
    for peer in network.closest(b"bucket")[2:]:
        cheat(peer)

    assert network.read(network.visitor(), b"bucket") == [b"tips"]


def test_a_storer_that_dawdles_over_every_page_cannot_stall_a_get(network):
    slow, origin = network.closest(b"bucket")[0], network.visitor()
    for _ in range(200):
        store(network, slow, slow, signed_record(network))
    honest = slow.links.handlers[Fetch]

    async def dawdle(link, ask):
        await asyncio.sleep(2.9)
        return Records((await honest(link, ask)).records[:1])

    slow.links.handlers[Fetch] = dawdle
    for _ in range(3):
        started = network.loop.time()
        network.read(origin, b"bucket")
        assert network.loop.time() - started < 32


def test_a_last_hop_that_lets_only_liars_speak_does_not_hide_a_record(network):
    network.publish(network.visitor(), b"bucket")
    liars = network.closest(b"bucket")[:3]
    for peer in liars:
        deny(peer)
        censor(peer, {it.context.me for it in liars})

    reader = network.visitor()
    assert all(network.read(reader, b"bucket") == [b"tips"] for _ in range(15))


def test_a_bucket_that_cannot_be_read_is_absent_and_a_failed_put_says_so(network):
    for peer in network.relays:
        censor(peer, ())
    origin = network.visitor()

    assert not network.publish(origin, b"bucket")
    assert network.run(origin.get([b"bucket"], [])) == {}


def test_records_are_found_after_three_nodes_in_ten_vanish():
    result = churn_trial(nodes=30, records_each=2, buckets=20, seed=1)
    assert result["found"] >= 0.99
    assert result["honest_accused"] == 0


def test_records_are_found_when_one_node_in_five_drops_or_lies():
    result = liar_trial(nodes=30, records_each=2, buckets=20, seed=1)
    assert result["found"] >= 0.95
    assert result["proven_at_host"] >= 1
    assert result["honest_accused"] == 0
