"""Overlays of real nodes on loopback UDP, on a clock that skips ahead whenever nothing is in flight."""

import asyncio
import selectors
from random import Random

from likemind.database import Database
from likemind.methods.neighbours.overlay.context import Context, OverlaySettings
from likemind.methods.neighbours.overlay.keys import digest
from likemind.methods.neighbours.overlay.lookups import REPLICAS
from likemind.methods.neighbours.overlay.peer import Peer
from likemind.overlay import Publication, Roster, public_key

COMMUNITY = b"film club"
LOOPBACK = ("127.0.0.1", 0)
EPOCH = 1_800_000_000


class SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        # The short real wait is for datagrams that the kernel has yet to hand over.
        events = super().select(0 if timeout == 0 else 0.001)
        if not events and timeout:
            self.now += timeout
        return events


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._skipper = SkippingSelector()
        super().__init__(self._skipper)

    def time(self):
        return self._skipper.now


class Network:
    """A host and `relays` serving members. The roster has room for `spare` more."""

    def __init__(self, relays, spare=8, seed=0, **settings):
        self.loop = SkippingLoop()
        self.errors = []
        self.loop.set_exception_handler(lambda _, details: self.errors.append(details))
        self.random = Random(seed)
        self.settings = settings
        self.offsets = {}
        self.peers = []
        self.secrets = {}
        self.unused = [self.random.randbytes(32) for _ in range(1 + relays + spare)]
        self.members = dict.fromkeys(map(public_key, self.unused))
        self.host_key = next(iter(self.members))
        self.host = self.start()
        self.members[self.host_key] = self.host.address
        self.relays = [self.start() for _ in range(relays)]

    @property
    def roster(self):
        return Roster(self.host_key, dict(self.members))

    def start(self, relay=True, secret=None, database=None, listen=LOOPBACK, roster=None):
        secret = secret or self.unused.pop(0)

        def clock():
            return EPOCH + self.loop.time() + self.offsets.get(secret, 0)

        async def join():
            settings = OverlaySettings(clock=clock, random=Random(self.random.random()), **self.settings)
            storage = database or Database(None)
            context = Context(secret, COMMUNITY, roster or self.roster, storage, listen[0], relay, settings)
            return await Peer.join(context, listen, asyncio.Semaphore(32))

        peer = self.run(join())
        self.peers.append(peer)
        self.secrets[peer] = secret
        return peer

    def visitor(self, **options):
        """A node such as one `sync` runs."""
        return self.start(relay=False, **options)

    def restart(self, peer, database=None):
        self.vanish(peer)
        self.wait(1)
        database = database or peer.context.database
        return self.start(peer.context.serving, self.secrets[peer], database, peer.address)

    def vanish(self, *peers):
        for peer in peers:
            self.run(peer.vanish())
            self.peers.remove(peer)

    def revoke(self, peer):
        del self.members[peer.context.identity.key]
        self.together(other.set_roster(self.roster) for other in self.peers if other is not peer)

    def run(self, work):
        return self.loop.run_until_complete(work)

    def together(self, works):
        async def all_of():
            return await asyncio.gather(*works)

        return self.run(all_of())

    def wait(self, seconds):
        self.run(asyncio.sleep(seconds))

    def publish(self, peer, bucket, payload=b"tips", secret=None, **options):
        publication = Publication(secret or self.random.randbytes(32), bucket, payload, **options)
        return self.run(peer.put([publication]))[0]

    def read(self, peer, bucket):
        return sorted(record.payload for record in self.run(peer.get([bucket], []))[bucket])

    def bucket_id(self, bucket):
        return digest(b"bucket", self.host.context.community, bucket)

    def peer(self, member):
        return next(it for it in self.peers if it.context.me == member and it.context.serving)

    def closest(self, bucket):
        return [self.peer(it) for it in self.host.directory.closest(self.bucket_id(bucket), REPLICAS)]

    def holders(self, bucket):
        return [it for it in self.peers if it.storer and it.storer.holdings(self.bucket_id(bucket))]

    def close(self):
        self.vanish(*self.peers)
        self.wait(0)
        self.loop.close()
        assert not self.errors
