"""The synchronous interface, on its own thread and the real clock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from likemind.database import Database
from likemind.errors import BadInput, NotReady
from likemind.overlay import Overlay, Publication, Roster, new_secret, public_key, take_messages
from tests.overlay.network import COMMUNITY, LOOPBACK


class Club:
    def __init__(self, stack):
        self._stack = stack
        self._secrets = [new_secret() for _ in range(12)]
        members = dict.fromkeys(map(public_key, self._secrets))
        self.roster = Roster(next(iter(members)), members)
        self.inbox = Database(None)
        self.host = self.start(relay=True, database=self.inbox)
        self.roster = Roster(self.roster.host, members | {self.roster.host: self.host.address})
        self.relays = [self.start(relay=True) for _ in range(8)]

    def start(self, relay=False, database=None, listen=LOOPBACK):
        secret, database = self._secrets.pop(0), database or Database(None)
        return self._stack.enter_context(Overlay(secret, COMMUNITY, self.roster, database, listen, relay))


@pytest.fixture
def members():
    with ExitStack() as stack:
        yield Club(stack)


def test_nodes_on_many_threads_share_one_loop(members):
    def publish(node):
        return node.put([Publication(new_secret(), b"bucket", b"%d" % node.address[1])])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(publish, members.relays)) == [[True]] * 8
    with members.start() as visitor:
        records = visitor.get([b"bucket"], decoys=[b"other"])[b"bucket"]
        assert visitor.send(members.roster.host, [b"Stalker"]) == [True]
        assert visitor.check([b"bucket"]) == []

    assert {int(record.payload) for record in records} == {node.address[1] for node in members.relays}
    with take_messages(members.inbox) as messages:
        assert messages == [b"Stalker"]
    assert [thread.name for thread in threading.enumerate()].count("overlay") == 1


def test_an_answerer_may_block_and_use_the_overlay(members):
    answerer, asker = members.relays[:2]
    endpoint = answerer.listen(lambda request: request * answerer.status().relays)
    assert asker.ask([(endpoint.address, b"x")]) == [b"x" * 7]
    endpoint.close()
    assert asker.ask([(endpoint.address, b"x")]) == [None]


def test_a_replaced_roster_takes_effect_at_once(members):
    node, host = members.relays[0], members.roster.host
    assert node.status().relays == 7
    node.set_roster(Roster(host, dict(list(members.roster.members.items())[:4])))
    assert node.status().relays == 2


def test_closing_ends_a_call_in_another_thread_and_frees_the_port(members):
    node = members.start()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(node.get, [b"bucket"], [], spread=1e9)
        node.close()
        with pytest.raises(NotReady, match="left the overlay"):
            waiting.result()

    assert members.start(listen=node.address).address == node.address


def test_a_port_that_is_taken_is_reported(members):
    with pytest.raises(BadInput, match=r"Could not listen on UDP 127\.0\.0\.1"):
        members.start(listen=members.host.address)
