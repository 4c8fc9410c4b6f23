"""Finding and reaching other members: through NAT, over lossy paths, and while the host is away."""

from contextlib import closing

from likemind.methods.neighbours.overlay.keys import Members
from likemind.methods.neighbours.overlay.transport import Transport
from likemind.methods.neighbours.overlay.wire import Browse, Done, Introduce, Ping, Presences
from likemind.overlay import Roster
from tests.overlay.cheats import replace
from tests.overlay.nat import start_behind_nat
from tests.overlay.network import Network
from tests.overlay.test_messages import echo
from tests.overlay.wiretap import Wiretap


def test_everything_works_when_all_but_the_host_are_behind_nat(monkeypatch):
    with closing(Network(relays=0, spare=14)) as network:
        relays, routers = zip(*(start_behind_nat(network, monkeypatch) for _ in range(12)), strict=True)
        network.wait(100)
        introduced = set()
        replace(network.host.links.handlers, Introduce, lambda ask, it: introduced.add(ask.member) or it)
        tap = Wiretap(monkeypatch)
        origin, _ = start_behind_nat(network, monkeypatch, relay=False)
        reader, _ = start_behind_nat(network, monkeypatch, relay=False)

        assert network.publish(origin, b"bucket")
        assert len(network.holders(b"bucket")) >= 5
        assert network.read(reader, b"bucket") == [b"tips"]
        assert network.run(origin.ask([(network.run(relays[0].listen(echo)).address, b"abc")])) == [b"cba"]
        assert sum(router.blocked for router in routers) > 10
        # The host sees who syncs when, so it must not also see which storers are dialled.
        assert len(introduced - {*origin.paths.guards, *reader.paths.guards}) <= 3
        guards = {network.peer(guard).address for guard in reader.paths.guards}
        assert {it.observer for it in tap.naming(reader)} == {network.host.address, *guards}


def test_a_member_behind_symmetric_nat_publishes_and_can_be_dialled(network, monkeypatch):
    peer, router = start_behind_nat(network, monkeypatch, symmetric=True)
    network.wait(60)

    assert network.run(network.visitor().links.call(peer.context.me, Ping(), Done)) == Done()
    assert router.blocked
    assert network.publish(peer, b"bucket")


def test_operations_get_through_when_one_datagram_in_twenty_is_lost(network, monkeypatch):
    send = Transport.send
    monkeypatch.setattr(
        Transport, "send", lambda *arguments: network.random.random() < 0.05 or send(*arguments)
    )
    origin = network.visitor()

    assert all(network.publish(origin, b"bucket", bytes([number])) for number in range(10))
    assert len(network.read(origin, b"bucket")) == 10


def test_members_go_on_and_rejoin_while_the_host_is_away(network):
    origin = network.visitor()
    network.wait(30)
    network.vanish(network.host)
    network.wait(400)
    origin = network.restart(origin)

    assert network.run(origin.status()).relays >= len(network.relays) - 2
    assert network.publish(origin, b"bucket")


def test_while_the_host_is_away_a_syncing_member_shows_itself_only_to_its_guard(network, monkeypatch):
    origin = network.visitor()
    network.publish(origin, b"bucket")
    network.wait(30)
    network.vanish(network.host)
    tap = Wiretap(monkeypatch)
    origin = network.restart(origin)

    assert network.read(origin, b"bucket") == [b"tips"]
    assert {it.observer for it in tap.naming(origin)} == {network.peer(origin.paths.kept_guard()).address}


def test_a_restarted_host_learns_the_directory_within_one_upkeep(network):
    host = network.restart(network.host)
    network.wait(30)
    assert len(host.directory.online()) == len(network.relays)


def test_a_relay_that_leaves_is_gone_at_once_and_one_that_vanishes_within_five_minutes(network):
    leaving, vanishing = network.relays[:2]
    network.run(leaving.close())
    network.vanish(vanishing)
    assert len(network.host.directory.online()) == len(network.relays) - 1
    network.wait(300)
    assert len(network.host.directory.online()) == len(network.relays) - 2


def test_the_guard_makes_up_for_a_host_that_hides_relays(network):
    origin = network.visitor()
    network.publish(origin, b"bucket")
    network.wait(30)
    replace(network.host.links.handlers, Browse, lambda *_: Presences([], []))

    assert network.run(network.restart(origin).status()).relays == len(network.relays)


def test_a_member_or_the_organiser_can_sync_while_its_own_node_serves(network):
    for serving in (network.relays[0], network.host):
        syncing = network.visitor(secret=network.secrets[serving])
        assert network.publish(syncing, b"bucket")
        network.vanish(syncing)
        assert network.run(network.relays[1].links.call(serving.context.me, Ping(), Done)) == Done()


def test_members_of_a_public_host_cannot_be_pointed_at_a_private_address():
    def dialled(host_ip):
        members = Members(Roster(bytes(64), {bytes(64): (host_ip, 7000)}), bytes(16), "0.0.0.0")
        return [members.may_dial((ip, 7000)) for ip in ("127.0.0.1", "192.168.1.9", "1.2.3.4")]

    assert dialled("127.0.0.1") == [True, False, False]
    assert dialled("192.168.1.2") == [False, True, True]
    assert dialled("1.2.3.5") == [False, False, True]
