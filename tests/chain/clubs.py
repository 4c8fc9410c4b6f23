"""Clubs on real Ethereum and IPFS nodes, and a proxy that makes such a node misbehave."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import Request

from msgspec.structs import replace

from likemind.adapters.ethereum.accounts import Account
from likemind.catalogue.item import Item
from likemind.protocol.cataloguing import Propose
from tests.clubs import Club
from tests.servers import DIRECT


class ServedClub(Club):
    """The organiser uses the first of the IPFS `peers`, and everyone else the last."""

    def __init__(self, folder, anvil=None, peers=()):
        super().__init__(folder)
        self.ledger = anvil.url if anvil else None
        self.ipfs = [peer.url for peer in peers] or [None]

    def found(self, seats=True, **charter):
        charter = {"confirmations": 0, **charter} if self.ledger else charter
        return super().found(seats, ledger=self.ledger, ipfs=self.ipfs[0], **charter)

    def join(self, ratings=(), **options):
        node = super().join(ratings, ledger=self.ledger, ipfs=self.ipfs[-1], **options)
        with self.organiser.device.session() as session:
            session.follow()
        return node


def account_of(node):
    return f"0x{Account.of(node.device.home.joined.secret).address.hex()}"


def contract_of(node):
    return node.servers().contract


def use(node, **servers):
    """Change a node's servers without the checks, as if they had gone wrong since."""
    node.device.home.change(servers=replace(node.device.home.joined.servers, **servers))


def queue(node, *titles):
    with node.device.session() as session:
        return [session.queue(Propose((Item(title, title),))) for title in titles]


def proposed(club):
    """The titles on the ledger, which holds no invalid entry."""
    club.organiser.sync()
    assert club.organiser.device.public.replica.faults() == []
    return [proposal.item.title for proposal in club.state.proposals.values()]


@contextmanager
def proxy(url, tamper, usual_status=200):
    """`tamper(path, body, forward)` returns the reply. `forward()` gives the real node's."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), usual_status

            def forward():
                nonlocal status
                request = Request(url + self.path, body, {"Content-Type": self.headers["Content-Type"]})
                try:
                    reply = DIRECT.open(request, timeout=120)
                except HTTPError as error:
                    reply, status = error, error.code
                with reply:
                    return reply.read()

            if (reply := tamper(self.path, body, forward)) is not None:  # or the line goes dead
                self.send_response(status)
                self.end_headers()
                self.wfile.write(reply)

        def log_message(self, *line):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
