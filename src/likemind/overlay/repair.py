"""A storer copies its records to whichever relays are now closest to their buckets."""

import asyncio
from contextlib import suppress

from likemind.errors import Refused
from likemind.overlay.context import Context
from likemind.overlay.directory import Directory
from likemind.overlay.links import Links
from likemind.overlay.lookups import REPLICAS
from likemind.overlay.replica import Replica
from likemind.overlay.storer import Storer

# Even with the same storers, a bucket is compared this often: a put may have missed some of them.
RECHECK_SECONDS = 3_600


class Repair:
    def __init__(self, context: Context, directory: Directory, links: Links, storer: Storer) -> None:
        self._context = context
        self._directory = directory
        self._links = links
        self._storer = storer
        # For each bucket, when it was last compared with each storer, named with its run.
        self._compared: dict[bytes, dict[tuple[bytes, int], float]] = {}

    async def run(self) -> None:
        self._compared = {bucket: self._compared.get(bucket, {}) for bucket in self._storer.buckets()}
        for bucket, compared in self._compared.items():
            now = self._context.loop.time()
            presences = map(self._directory.find, self._directory.closest(bucket, REPLICAS))
            storers = {(it.member, it.run) for it in presences if it and it.member != self._context.me}
            for name in [name for name, time in compared.items() if now - time > RECHECK_SECONDS]:
                del compared[name]
            due = sorted(storers - compared.keys())
            done = await asyncio.gather(*(self._context.attempt(self._fill(bucket, it)) for it, _ in due))
            compared.update((name, now) for name, filled in zip(due, done, strict=True) if filled)
            # With nothing due the loop above never waits, and there may be thousands of buckets.
            await asyncio.sleep(0)

    async def _fill(self, bucket: bytes, storer: bytes) -> bool:
        replica = Replica(self._context, self._directory, self._links.call, storer, bucket)
        # A storer that is full would refuse again at once, so it too is left until the next comparison.
        with suppress(Refused):
            index = await replica.index()
            for slot, expires, record in self._storer.holdings(bucket):
                if index.get(slot, 0) < expires:
                    await replica.store(record)
        return True
