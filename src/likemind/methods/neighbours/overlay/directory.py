"""Which relays are online, by their own signed word.

Every node knows all of them, so it picks hops and storers by itself: there is no routing table to lie about.
"""

import heapq
from bisect import bisect_right

from .context import Context
from .limits import MAX_CLOCK_SKEW_SECONDS, MAX_PRESENCE_SECONDS
from .statements import Presence, Signed, parse
from .wire import MAX_MARKS, Dropped, Presences

PRESENCES_IN_PAGE = 7


class Directory:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._presences: dict[bytes, Signed[Presence]] = {}
        # In order of arrival, so that a peer can ask for what came after its last visit.
        self._arrivals: dict[bytes, int] = {}
        # Starting from the clock keeps a peer's bookmark valid across a restart of this node.
        self._latest = context.run

    def add(self, data: bytes) -> None:
        signed = parse(data, Presence)
        new, known = signed.content, self._presences.get(signed.content.member)
        if known and (known.content.run, known.content.serial) >= (new.run, new.serial):
            return
        self._context.check(signed, new.member)
        left = new.expires - self._context.now()
        if left > MAX_PRESENCE_SECONDS + MAX_CLOCK_SKEW_SECONDS:
            raise Dropped("malformed")
        if left > 0 and new.member != self._context.members.host:
            self._latest += 1
            self._presences[new.member] = signed
            self._arrivals.pop(new.member, None)
            self._arrivals[new.member] = self._latest

    def prune(self) -> None:
        """Forgets members who have expired or left the roster."""
        now, keys = self._context.now(), self._context.members.keys
        for member, signed in list(self._presences.items()):
            if signed.content.expires <= now or member not in keys:
                del self._presences[member], self._arrivals[member]

    def find(self, member: bytes) -> Presence | None:
        signed = self._presences.get(member)
        return signed.content if signed else None

    def run_of(self, member: bytes) -> int | None:
        presence = self.find(member)
        return presence.run if presence else None

    def online(self) -> list[bytes]:
        now = self._context.now()
        return [member for member, (it, _) in self._presences.items() if it.address and it.expires > now]

    def closest(self, bucket: bytes, count: int) -> list[bytes]:
        """Kademlia's measure: the exclusive or of two ids."""
        target = int.from_bytes(bucket)
        return heapq.nsmallest(count, self.online(), key=lambda member: int.from_bytes(member) ^ target)

    def page(self, after: int) -> Presences:
        numbers = list(self._arrivals.values())
        start = bisect_right(numbers, after)
        members = list(self._arrivals)[start : start + PRESENCES_IN_PAGE]
        starts = range(start, len(numbers), PRESENCES_IN_PAGE)[:MAX_MARKS]
        marks = [numbers[min(first + PRESENCES_IN_PAGE, len(numbers)) - 1] for first in starts]
        return Presences([self._presences[member].data for member in members], marks)
