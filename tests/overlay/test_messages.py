import pytest

from likemind.errors import BadInput, Refused
from likemind.methods.neighbours.overlay import post
from likemind.methods.neighbours.overlay.limits import MAX_MESSAGE_BYTES
from likemind.methods.neighbours.overlay.wire import Deliver, Done, Forward, Question
from likemind.overlay import take_messages
from tests.overlay.cheats import replace


def inbox(peer):
    with take_messages(peer.context.database) as messages:
        return sorted(messages)


async def echo(request):
    return request[::-1]


def test_messages_reach_the_host_or_a_relay_once(network):
    origin, relay = network.visitor(), network.relays[0]
    messages = [b"", b"Stalker", b"Stalker", b"z" * MAX_MESSAGE_BYTES]
    assert network.run(origin.send(network.host_key, messages)) == [True] * 4
    assert network.run(origin.send(relay.context.identity.key, [b"hello"])) == [True]
    assert network.run(origin.send(bytes(64), [b"to nobody"])) == [False]

    assert inbox(network.host) == messages
    assert inbox(network.host) == []
    assert inbox(relay) == [b"hello"]


def test_messages_stay_in_the_inbox_if_their_reader_fails(network):
    network.run(network.visitor().send(network.host_key, [b"Stalker"]))
    with pytest.raises(OSError), take_messages(network.host.context.database):
        raise OSError

    assert inbox(network.host) == [b"Stalker"]


def test_a_held_message_waits_for_a_host_that_is_away_and_arrives_once(network):
    origin = network.visitor()
    network.vanish(network.host)
    assert network.run(origin.send(network.host_key, [b"now"])) == [False]
    assert network.run(origin.send(network.host_key, [b"later"], hold=30)) == [True]
    network.vanish(origin)
    network.wait(60)

    host = network.start(secret=network.secrets[network.host], listen=network.host.address)
    network.wait(90)
    assert inbox(host) == [b"later"]
    assert not any(
        peer.context.database.value("SELECT count(*) FROM overlay_held") for peer in network.relays
    )


def test_a_replayed_letter_is_not_delivered_again_after_it_was_taken(network):
    seen = []
    replace(network.host.links.handlers, Deliver, lambda ask, answer: seen.append(ask) or answer)
    network.run(network.visitor().send(network.host_key, [b"Stalker"]))
    assert inbox(network.host) == [b"Stalker"]

    network.run(network.relays[0].links.call(network.host.context.me, seen[0], Done))
    assert inbox(network.host) == []


def test_a_last_hop_cannot_pretend_to_have_delivered(network):
    async def pretend(hop, ask):
        return Done(bytes(16))

    for peer in network.relays:
        peer.relay.handlers[Forward] = pretend

    assert network.run(network.visitor().send(network.host_key, [b"Stalker"])) == [False]


def test_a_full_inbox_refuses_until_it_is_read(network, monkeypatch):
    monkeypatch.setattr(post, "MAX_WAITING", 2)
    origin = network.visitor()
    assert sum(network.run(origin.send(network.host_key, [b"a", b"b", b"c"]))) == 2
    assert len(inbox(network.host)) == 2
    assert network.run(origin.send(network.host_key, [b"d"])) == [True]


def test_an_oversized_message_or_question_is_refused(network):
    origin, long = network.visitor(), bytes(MAX_MESSAGE_BYTES + 1)
    for work in (origin.send(network.host_key, [long]), origin.ask([(bytes(80), long)])):
        with pytest.raises(BadInput, match="at most 896"):
            network.run(work)


def test_an_endpoint_answers_until_it_is_closed_and_stays_up_while_idle(network):
    listener, asker = network.run(network.relays[0].listen(echo)), network.visitor()
    address, longest = listener.address, network.random.randbytes(MAX_MESSAGE_BYTES)
    network.wait(150)
    assert network.run(asker.ask([(address, b"abc"), (address, longest)])) == [b"cba", longest[::-1]]

    listener.close()
    assert network.run(asker.ask([(address, b"abc")])) == [None]


def test_an_endpoint_survives_the_loss_of_its_middle_hop_and_moves_if_its_forwarder_goes(network):
    listener, asker = network.run(network.visitor().listen(echo)), network.visitor()
    address = listener.address
    network.vanish(network.peer(listener.circuit.path[1]))
    network.wait(60)
    assert network.run(asker.ask([(address, b"abc")])) == [b"cba"]

    network.revoke(network.peer(listener.circuit.path[2]))
    network.wait(60)
    assert network.run(asker.ask([(address, b"abc"), (listener.address, b"abc")])) == [None, b"cba"]


def test_a_replayed_question_is_not_put_to_the_member_again(network):
    asked, seen = [], []

    async def answer(request):
        asked.append(request)
        return b"yes"

    address = network.run(network.visitor().listen(answer)).address
    forwarder = network.peer(address[:16])
    replace(forwarder.links.handlers, Question, lambda ask, reply: seen.append(ask) or reply)
    network.run(network.visitor().ask([(address, b"Stalker?")]))
    network.run(forwarder.links.call(address[:16], seen[0], Done))
    with pytest.raises(Refused):
        network.run(forwarder.links.call(address[:16], Question(seen[0].endpoint, b"junk"), Done))

    assert asked == [b"Stalker?"]


def test_bad_addresses_failing_answerers_and_forged_replies_give_no_reply(network):
    async def fail(request):
        raise ValueError(request)

    async def ramble(request):
        return bytes(MAX_MESSAGE_BYTES + 1)

    answerer = network.visitor()
    addresses = [network.run(answerer.listen(answer)).address for answer in (fail, ramble, echo)]
    replace(network.peer(addresses[2][:16]).links.handlers, Question, lambda *_: Done(b"forged" * 9))
    addresses += [b"", bytes(80), addresses[0][:16] + bytes(64)]

    assert network.run(network.visitor().ask([(it, b"abc") for it in addresses])) == [None] * 6
