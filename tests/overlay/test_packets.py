"""Bad datagrams, sent from a socket of the test's own, and bad messages, sent by members."""

import socket

import pytest

from likemind.errors import Refused, Unreachable
from likemind.methods.neighbours.overlay import relay
from likemind.methods.neighbours.overlay.channel import REPLAY_WINDOW, Offer, accept
from likemind.methods.neighbours.overlay.circuits import Circuit, Route
from likemind.methods.neighbours.overlay.keys import Identity
from likemind.methods.neighbours.overlay.limits import DATAGRAM_BYTES
from likemind.methods.neighbours.overlay.links import Link
from likemind.methods.neighbours.overlay.statements import Presence
from likemind.methods.neighbours.overlay.transport import FRAME_BYTES
from likemind.methods.neighbours.overlay.wire import (
    Announce,
    Browse,
    Cell,
    Create,
    Created,
    Deliver,
    Done,
    Dropped,
    Extend,
    Fetch,
    Index,
    Introduce,
    Ping,
    Puncture,
    Question,
    Reply,
    Request,
    Store,
    encode,
    pad,
)
from likemind.overlay import Roster, public_key
from tests.overlay.network import LOOPBACK
from tests.overlay.test_records import signed_record
from tests.overlay.wiretap import Wiretap


@pytest.fixture
def outsider():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as outsider:
        outsider.bind(LOOPBACK)
        outsider.setblocking(False)
        yield outsider
        with pytest.raises(BlockingIOError):
            outsider.recv(1)


def ping(network, peer, other):
    return network.run(peer.links.call(other.context.me, Ping(), Done))


def open_circuit(network, origin):
    circuit = Circuit(origin.context, origin.paths.choose(Route(), ()))
    network.run(circuit.build(origin.links))
    return circuit


def test_stray_datagrams_are_counted_and_never_answered(network, outsider):
    for size in (1, DATAGRAM_BYTES - 1, DATAGRAM_BYTES, DATAGRAM_BYTES + 1, 9_000):
        outsider.sendto(network.random.randbytes(size), network.host.address)
    network.wait(1)

    assert network.run(network.host.status()).dropped == {"malformed": 2, "oversized": 2, "non_member": 1}


def test_replayed_and_altered_datagrams_are_counted_and_never_answered(network, outsider, monkeypatch):
    tap = Wiretap(monkeypatch)
    origin = network.visitor()
    hello, request, *_ = [it.data for it in tap.datagrams if it.source == origin.address]
    for data in (hello, request, request[:-1] + bytes([request[-1] ^ 1])):
        outsider.sendto(data, network.host.address)
    network.wait(1)

    assert network.host.context.dropped == {"replayed": 2, "malformed": 1}


def test_a_hello_replayed_after_it_was_forgotten_is_too_old(network, outsider, monkeypatch):
    tap = Wiretap(monkeypatch)
    network.visitor()
    network.offsets[network.secrets[network.host]] = 301
    host = network.restart(network.host)
    outsider.sendto(tap.datagrams[0].data, host.address)
    network.wait(1)

    assert host.context.dropped["replayed"] == 1


def test_a_relay_cannot_replay_a_cell(network, monkeypatch):
    origin, send = network.visitor(), Link.send

    def twice(link, frame):
        for _ in range(2 if isinstance(frame, Cell) else 1):
            send(link, frame)

    monkeypatch.setattr(Link, "send", twice)
    assert network.publish(origin, b"bucket")
    assert network.peer(origin.paths.kept_guard()).context.dropped["replayed"] >= 8


def test_a_channel_takes_each_packet_once_in_any_order_within_its_window():
    receiver_identity = Identity(b"receiver")
    offer = Offer(receiver_identity.key)
    receiver, created = accept(receiver_identity, offer.public)
    sender = offer.complete(created)
    packets = [sender.encrypt(b"%d" % number) for number in range(REPLAY_WINDOW + 2)]

    for number in (2, 1, REPLAY_WINDOW, 3):
        assert receiver.decrypt(packets[number]) == b"%d" % number
    for number in (0, 1, 2, 3, REPLAY_WINDOW):
        with pytest.raises(Dropped, match="replayed"):
            receiver.decrypt(packets[number])


def test_an_impostor_cannot_complete_a_handshake_for_another_key():
    offer = Offer(public_key(b"the chosen hop"))
    impostor, created = accept(Identity(b"impostor"), offer.public)
    with pytest.raises(Dropped):
        impostor.decrypt(offer.complete(created).encrypt(b"secret"))


def test_someone_who_knows_the_roster_but_is_not_on_it_gets_no_answer(network):
    roster = Roster(network.host_key, {**network.members, public_key(b"stranger"): None})
    stranger = network.start(secret=b"stranger", roster=roster)

    assert network.run(stranger.status()).reason.startswith("No member of the overlay answered")
    assert set(network.host.context.dropped) == {"non_member"}


def test_a_revoked_member_loses_its_links_and_its_place_at_once(network):
    revoked, other = network.relays[:2]
    network.wait(30)
    circuit = open_circuit(network, revoked)
    ping(network, revoked, other)
    network.revoke(revoked)

    for _ in ("on the old link", "on a new one"):
        with pytest.raises(Unreachable):
            ping(network, revoked, other)
    assert other.context.dropped["non_member"] >= 4
    assert not any(network.peer(hop).relay.hops for hop in circuit.path)
    assert revoked.context.me not in network.visitor().directory.online()


def test_a_new_member_is_admitted_when_the_roster_is_replaced(network):
    network.members[public_key(b"newcomer")] = None
    network.together(peer.set_roster(network.roster) for peer in network.peers)
    assert network.publish(network.visitor(secret=b"newcomer"), b"bucket")


def test_a_circuit_cannot_leave_the_community_or_grow_a_fourth_hop(network):
    origin = network.visitor()
    circuit = open_circuit(network, origin)
    with pytest.raises(Refused):
        network.run(circuit.forward(bytes(16), Deliver(b"anything"), Done))
    with pytest.raises(Refused):
        network.run(circuit.call(Extend(bytes(16), Offer(network.host_key).public), Created))

    fourth = next(peer.context for peer in network.relays if peer.context.me not in circuit.path)
    offer = Offer(fourth.identity.key)
    circuit.channels.append(
        offer.complete(network.run(circuit.call(Extend(fourth.me, offer.public), Created)))
    )
    with pytest.raises(Dropped, match="oversized"):
        network.run(circuit.call(Ping(), Done))


def test_circuits_are_limited_for_each_link_and_expire_when_idle(network, monkeypatch):
    monkeypatch.setattr(relay, "MAX_CIRCUITS_PER_LINK", 1)
    origin = network.visitor()
    open_circuit(network, origin)
    with pytest.raises(Refused):
        open_circuit(network, origin)

    network.wait(150)
    assert not any(peer.relay.hops for peer in network.relays)


def test_a_member_cannot_announce_another_or_ask_for_a_puncture(network):
    liar, victim = network.relays[0], network.relays[1].context
    farewell = liar.context.sign(Presence(victim.me, victim.run, 99, int(victim.now()) + 60, None, victim.me))
    with pytest.raises(Refused):
        network.run(liar.links.call(network.host.context.me, Announce(farewell), Done))
    with pytest.raises(Refused):
        network.run(network.visitor().links.call(victim.me, Puncture(liar.context.me, bytes(6)), Done))

    assert victim.me in network.host.directory.online()


def test_mangled_messages_from_a_member_harm_nothing(network):
    random, target = network.random, network.relays[0]
    sender, name = network.visitor(), bytes(16)
    link = network.run(sender.links.to(target.context.me))
    asks = [
        *(Announce(random.randbytes(130)), Browse(0), Introduce(name), Create(1, bytes(32))),
        *(Create(2, Offer(network.host_key).public), Store(signed_record(network))),
        *(Index(name, b"", name), Fetch(name, [bytes(8)]), Deliver(bytes(99)), Question(name, b"")),
    ]
    frames = [*(Request(1, ask) for ask in asks), Reply(1, Done()), Cell(2, bytes(1_100))]
    for _ in range(600):
        data = bytearray(encode(random.choice(frames)))
        for _ in range(random.randrange(3)):
            data[random.randrange(min(len(data), 90))] = random.randrange(256)
        session = link.session
        datagram = session.peer_tag + session.channel.encrypt(pad(bytes(data), FRAME_BYTES))
        sender.links.transport.send(target.address, datagram)
        ping(network, sender, target)

    assert target.context.dropped["malformed"] > 100
    assert not network.errors
    assert network.publish(sender, b"bucket")
