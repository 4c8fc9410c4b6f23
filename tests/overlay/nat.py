"""A NAT router in user space: its outside ports are real sockets, and what it has no mapping for is lost."""

import socket

from likemind.methods.neighbours.overlay.transport import Transport
from tests.overlay.network import LOOPBACK

MAPPING_SECONDS = 30


class Router:
    """Port-restricted. If `symmetric`, each destination also gets an outside port of its own."""

    def __init__(self, loop, transport, symmetric):
        self.blocked = 0
        self._loop = loop
        self._transport = transport
        self._symmetric = symmetric
        self._sockets = {}
        self._last_sent = {}

    def send(self, destination, data):
        name = destination if self._symmetric else None
        if name not in self._sockets:
            self._sockets[name] = outside = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            outside.bind(LOOPBACK)
            self._loop.add_reader(outside, self._receive, outside)
        self._last_sent[self._sockets[name], destination] = self._loop.time()
        self._sockets[name].sendto(data, destination)

    def close(self):
        for outside in self._sockets.values():
            self._loop.remove_reader(outside)
            outside.close()

    def _receive(self, outside):
        data, source = outside.recvfrom(2_048)
        if self._loop.time() - self._last_sent.get((outside, source), -MAPPING_SECONDS) >= MAPPING_SECONDS:
            self.blocked += 1
        else:
            self._transport.datagram_received(data, source)


def start_behind_nat(network, monkeypatch, symmetric=False, **options):
    """Returns the new node and its router."""
    routers, bind = [], Transport.bind

    def bind_behind_router(transport):
        router, close = Router(network.loop, transport, symmetric), transport.close
        transport.send = router.send
        transport.close = lambda: (router.close(), close())
        routers.append(router)
        return bind(transport)

    with monkeypatch.context() as patch:
        patch.setattr(Transport, "bind", bind_behind_router)
        return network.start(**options), routers[0]
