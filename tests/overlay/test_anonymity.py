import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from likemind.methods.neighbours.overlay.circuits import Circuit, Route
from likemind.methods.neighbours.overlay.limits import DATAGRAM_BYTES, MAX_RENEWED_PAYLOAD_BYTES, MIN_RELAYS
from likemind.methods.neighbours.overlay.statements import Presence
from likemind.methods.neighbours.overlay.wire import Announce, Done, Index
from likemind.overlay import Publication, TooFewRelays, alias_key, take_messages
from tests.overlay.cheats import drop_cells
from tests.overlay.network import Network
from tests.overlay.spies import best_odds, lookup_trial
from tests.overlay.wiretap import Wiretap

BUCKETS = [b"table %d, value 5" % table for table in range(16)]
PROPOSAL = b"Stalker (1979)"


@pytest.fixture
def tap(monkeypatch):
    return Wiretap(monkeypatch)


@pytest.fixture
def paths(monkeypatch):
    built, build = [], Circuit.build

    def recorded(circuit, links):
        built.append(circuit.path)
        return build(circuit, links)

    monkeypatch.setattr(Circuit, "build", recorded)
    return built


def share(network, origin, buckets):
    """Publishes and reads as `neighbours` does. Returns all that must not be tied to the origin."""
    publications = [Publication(network.random.randbytes(32), it, b"tips for " + it) for it in buckets]
    assert all(network.run(origin.put(publications)))
    assert len(network.run(origin.get(buckets, [b"decoy"]))) == len(buckets)
    return [
        secret
        for it in publications
        for secret in (network.bucket_id(it.bucket), it.payload, alias_key(it.alias_secret))
    ]


def observers(sightings):
    return {it.observer for it in sightings}


def places(sightings):
    return {(it.observer, it.source) for it in sightings}


def test_no_node_that_learns_of_a_syncing_member_sees_its_buckets_tips_or_aliases(tap, network):
    origin = network.visitor()
    secrets = share(network, origin, BUCKETS)

    guard = network.peer(origin.paths.kept_guard())
    assert any(guard in network.closest(bucket) for bucket in BUCKETS)
    assert observers(tap.naming(origin)) == {network.host.address, guard.address}
    assert len(observers(tap.showing(secrets, origin))) == len(network.relays) - 1
    assert not observers(tap.naming(origin)) & observers(tap.showing(secrets, origin))
    assert not any(secret in it.data for it in tap.datagrams for secret in secrets)


def test_a_serving_member_is_seen_with_its_buckets_only_in_the_roles_that_any_relay_has(tap, paths, network):
    origin, everything, in_no_role = network.relays[0], [], []
    for bucket in BUCKETS:
        paths.clear()
        secrets = share(network, origin, [bucket])
        everything += secrets
        if origin not in network.closest(bucket) and all(origin.context.me not in path for path in paths):
            in_no_role += secrets

    showing = tap.showing(in_no_role, origin)
    assert showing and not set(showing) & set(tap.naming(origin))
    assert network.peer(origin.paths.kept_guard()).address not in observers(tap.showing(everything, origin))


@pytest.mark.parametrize("hold", [0, 60])
def test_only_the_host_reads_a_proposal_and_not_from_anyone_who_knows_its_origin(tap, network, hold):
    origin = network.visitor()
    assert network.run(origin.send(network.host_key, [PROPOSAL], hold)) == [True]
    network.wait(hold * 2)

    with take_messages(network.host.context.database) as messages:
        assert messages == [PROPOSAL]
    showing, naming = tap.showing([PROPOSAL], origin), tap.naming(origin)
    assert observers(showing) == {network.host.address}
    assert not places(showing) & places(naming)
    assert not {it.source for it in showing} & observers(naming)


def test_the_wiretap_notices_a_direct_lookup(tap, network):
    origin, bucket = network.visitor(), network.bucket_id(b"bucket")
    network.run(origin.links.call(network.relays[0].context.me, Index(bucket, b"", bytes(16)), Done))

    assert set(tap.naming(origin)) & set(tap.showing([bucket], origin))


def test_a_live_question_is_read_only_by_its_two_ends_and_the_forwarder_knows_neither(tap, network):
    answerer, asker = network.visitor(), network.visitor()

    async def answer(request):
        return b"try Solaris"

    address = network.run(answerer.listen(answer)).address
    assert network.run(asker.ask([(address, b"what next?")])) == [b"try Solaris"]

    assert observers(tap.showing([b"what next?"], asker)) == {answerer.address}
    assert not tap.showing([b"try Solaris"], asker)
    forwarder = network.peer(address[:16]).address
    assert forwarder not in observers(tap.naming(asker) + tap.naming(answerer))
    assert answerer.address not in observers(tap.naming(asker))
    assert asker.address not in observers(tap.naming(answerer))


def test_every_datagram_has_one_size_and_goes_to_a_member(tap, network):
    origin = network.visitor()
    share(network, origin, BUCKETS[:4])
    network.run(origin.send(network.host_key, [PROPOSAL, bytes(896)]))
    network.wait(60)

    assert {len(it.data) for it in tap.datagrams} == {DATAGRAM_BYTES}
    assert {it.destination for it in tap.datagrams} == {peer.address for peer in network.peers}


def test_the_process_touches_no_other_address_and_looks_up_no_name():
    """Audit hooks see every socket call, whichever library makes it, but cannot be removed again."""
    result = subprocess.run(
        [sys.executable, "-m", "tests.overlay.audited_run"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.splitlines() == ["members contacted: 9 of 9", "anything else: []"]


@pytest.mark.parametrize(
    "ip", ["0.0.0.0", "224.0.0.1", "255.255.255.255", "169.254.0.1", "10.0.0.1", "1.2.3.4"]
)
def test_addresses_beyond_the_reach_of_the_host_are_refused(network, ip):
    assert not network.host.context.members.may_dial((ip, 7000))


def test_an_announced_address_that_is_refused_is_never_dialled(tap, network):
    liar, origin = network.relays[0].context, network.visitor()
    presence = Presence(liar.me, liar.run, 99, int(liar.now()) + 60, bytes([127, 0, 0, 1, 0, 0]), liar.me)
    network.run(network.relays[0].links.call(liar.members.host, Announce(liar.sign(presence)), Done))
    network.run(origin.status())
    tap.datagrams.clear()

    assert origin.directory.find(liar.me) == presence
    network.run(origin.links.to(liar.me))
    assert {it.destination for it in tap.datagrams} <= {peer.address for peer in network.peers}


def test_each_lookup_and_each_decoy_takes_its_own_circuit_behind_one_guard(network, paths):
    origin = network.visitor()
    found = network.run(origin.get(BUCKETS, [b"decoy 1", b"decoy 2"]))

    assert list(found) == BUCKETS
    assert len(paths) == len(BUCKETS) + 2
    assert len({guard for guard, _, _ in paths}) == 1
    assert len({last for *_, last in paths}) > 5
    assert all(len({*path, origin.context.me, network.host.context.me}) == 5 for path in paths)


def test_a_relay_is_its_own_middle_and_last_hop_as_often_as_any_other_but_its_guard(network):
    origin = network.relays[0]
    network.wait(30)
    paths = [origin.paths.choose(Route(), ()) for _ in range(6_500)]

    [guard] = {path[0] for path in paths}
    for place in (1, 2):
        counts = Counter(path[place] for path in paths)
        assert counts.keys() == {peer.context.me for peer in network.relays} - {guard}
        assert 400 < min(counts.values()) <= max(counts.values()) < 600


def test_circuits_that_pass_through_their_origin_work(network, paths):
    origin = network.relays[0]
    network.wait(30)
    reads = [network.read(origin, b"%d" % number) for number in range(80)]

    assert len(paths) == len(reads)
    assert {path.index(origin.context.me) for path in paths if origin.context.me in path} == {1, 2}


def test_a_relay_that_keeps_count_cannot_pick_out_a_reader():
    """The reader's guard counts as right, and the rest are told the guard, so a quarter are right."""
    assert best_odds([lookup_trial("get", times=24, seed=seed) for seed in (0, 1)]) < 0.45


def test_no_relay_sees_a_renewal_until_it_has_waited_and_none_puts_it_as_it_arrives(tap, network):
    origin, payload = network.visitor(), b"tips".ljust(MAX_RENEWED_PAYLOAD_BYTES)
    assert network.run(origin.renew([Publication(bytes(32), b"bucket", payload)])) == [True]
    assert not tap.showing([payload], origin)
    network.vanish(origin)

    first = {}
    for step in range(60):
        for peer in network.peers:
            network.offsets[network.secrets[peer]] = step * 1_800
        for _ in range(2):
            network.together(peer.status() for peer in network.relays)
        network.together(peer.holder.release_due() for peer in network.relays)
        if tap.showing([payload], origin):
            first.setdefault("read", step)
        if network.holders(b"bucket"):
            break
    assert 0 < first["read"] < step <= 49
    assert network.read(network.relays[0], b"bucket") == [payload]


def test_the_guard_is_kept_across_runs_and_taken_back_after_an_absence(network, paths):
    origin = network.visitor()
    network.read(origin, b"bucket")
    guard = network.peer(paths[0][0])
    origin = network.restart(origin)
    network.read(origin, b"bucket")
    assert paths[-1][0] == guard.context.me

    network.vanish(guard)
    network.read(origin, b"bucket")
    assert paths[-1][0] != guard.context.me

    network.start(secret=network.secrets[guard])
    network.wait(60)
    network.read(origin, b"bucket")
    assert paths[-1][0] == guard.context.me


def test_a_guard_that_passes_nothing_on_is_worked_around(network, paths):
    origin = network.visitor()
    network.read(origin, b"bucket")
    drop_cells(network.peer(paths[0][0]))

    assert network.publish(origin, b"bucket")
    assert len({guard for guard, _, _ in paths}) == 2


def test_puts_are_spread_over_time_and_their_expiries_differ(network):
    origin, started = network.visitor(), network.loop.time()
    publications = [Publication(network.random.randbytes(32), b"bucket", b"tips") for _ in range(8)]
    network.run(origin.put(publications, spread=15))

    assert 5 < network.loop.time() - started <= 15
    expiries = [record.expires for record in network.run(origin.get([b"bucket"], []))[b"bucket"]]
    assert max(expiries) - min(expiries) > 3_600


def test_held_records_appear_one_by_one_after_their_origin_has_left(network):
    origin, watcher = network.visitor(), network.visitor()
    publications = [Publication(network.random.randbytes(32), b"bucket", b"tips") for _ in range(8)]
    assert all(network.run(origin.put(publications, hold=120)))
    network.vanish(origin)

    counts = []
    for _ in range(4):
        counts.append(len(network.read(watcher, b"bucket")))
        network.wait(50)
    assert counts[0] == 0 and counts[-1] == 8
    assert len(set(counts)) > 2


def test_with_too_few_relays_nothing_leaves_and_the_status_says_why(tap, paths):
    with closing(Network(relays=MIN_RELAYS - 1)) as network:
        origin = network.visitor()
        reason = network.run(origin.status()).reason
        assert reason.startswith("Only 5 of the 6 relays")
        for refused in (
            origin.put([Publication(bytes(32), b"bucket", b"tips")]),
            origin.get([b"bucket"], []),
            origin.send(network.host_key, [PROPOSAL]),
            origin.listen(None),
        ):
            with pytest.raises(TooFewRelays) as error:
                network.run(refused)
            assert str(error.value) == reason
        assert not paths
        assert observers(tap.naming(origin)) == {network.host.address}

        network.start()
        assert network.run(origin.status()).reason is None
        assert network.publish(origin, b"bucket")
