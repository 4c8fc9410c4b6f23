"""The overlay for synchronous code. All nodes of a process share one event loop, in a thread of its own."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Self

from likemind.database import Database
from likemind.errors import NotReady

from .context import Context, OverlaySettings
from .endpoints import Listener
from .keys import Address, Roster
from .peer import Peer, Publication, Status
from .statements import Record

# More at once would only queue on the loop, where the wait would be mistaken for lost packets.
OPERATIONS_AT_ONCE = 32


class _LoopThread:
    _lock = threading.Lock()
    _shared: _LoopThread | None = None

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.lanes = asyncio.Semaphore(OPERATIONS_AT_ONCE)
        self._thread = threading.Thread(target=self.loop.run_forever, name="overlay", daemon=True)
        self._thread.start()

    @classmethod
    def shared(cls) -> _LoopThread:
        with cls._lock:
            # A forked process inherits the object but not the thread.
            if cls._shared is None or not cls._shared._thread.is_alive():
                cls._shared = cls()
            return cls._shared

    def wait_for[T](self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()


class Endpoint:
    """Where an alias answers live questions."""

    def __init__(self, listener: Listener, loop: asyncio.AbstractEventLoop) -> None:
        self._listener = listener
        self._loop = loop

    @property
    def address(self) -> bytes:
        """To be published in the alias's record. It changes if the forwarding member goes away."""
        return self._listener.address

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._listener.close)


class Overlay:
    """A running node. With `relay`, it also carries and stores for others.

    Each element of a batch takes a circuit of its own, and one that fails shows only in its result. With too
    few relays online, a batch raises `TooFewRelays` before anything is sent.
    """

    def __init__(
        self,
        secret: bytes,
        community_id: bytes,
        roster: Roster,
        database: Database,
        listen: Address = ("0.0.0.0", 0),
        relay: bool = False,
        settings: OverlaySettings | None = None,
    ) -> None:
        self._thread = _LoopThread.shared()
        self._closed = False
        resolved = roster.resolved()

        async def start() -> Peer:
            context = Context(
                secret, community_id, resolved, database, listen[0], relay, settings or OverlaySettings()
            )
            return await Peer.join(context, listen, self._thread.lanes)

        self._peer = self._thread.wait_for(start())

    @property
    def address(self) -> Address:
        return self._peer.address

    def set_roster(self, roster: Roster) -> None:
        """Cuts the links and circuits of anyone who is no longer in it."""
        self._run(self._peer.set_roster(roster.resolved()))

    def status(self) -> Status:
        return self._run(self._peer.status())

    def put(self, publications: Sequence[Publication], spread: float = 0, hold: float = 0) -> list[bool]:
        """Whether a quorum of storers signed for each. They start at random within `spread` seconds.

        With `hold`, whether last hops saved each, to put it at a random time within so many seconds.
        """
        return self._run(self._peer.put(publications, spread, hold))

    def renew(self, publications: Sequence[Publication]) -> list[bool]:
        """Whether relays saved each, to put it within about a day. None learns both what and when."""
        return self._run(self._peer.renew(publications))

    def get(
        self, buckets: Sequence[bytes], decoys: Sequence[bytes], spread: float = 0
    ) -> dict[bytes, list[Record]]:
        """The buckets that could be read. `decoys` are read alike, and should be possible buckets."""
        return self._run(self._peer.get(buckets, decoys, spread))

    def check(self, buckets: Sequence[bytes]) -> list[bytes]:
        """Tests these buckets' storers now. Returns every proof that this node has found so far."""
        return self._run(self._peer.check(buckets))

    def send(self, recipient: bytes, messages: Sequence[bytes], hold: float = 0) -> list[bool]:
        """Whether each was saved: by the recipient, or by a last hop that delivers within `hold` s."""
        return self._run(self._peer.send(recipient, messages, hold))

    def listen(self, answer: Callable[[bytes], bytes]) -> Endpoint:
        """`answer` runs in a worker thread. If it raises, the asker gets nothing."""
        listener = self._run(self._peer.listen(lambda request: asyncio.to_thread(answer, request)))
        return Endpoint(listener, self._thread.loop)

    def ask(self, questions: Sequence[tuple[bytes, bytes]]) -> list[bytes | None]:
        """The reply, or None, for each pair of an endpoint's address and a request."""
        return self._run(self._peer.ask(questions))

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._thread.wait_for(self._peer.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run[T](self, work: Coroutine[Any, Any, T]) -> T:
        async def until_closed() -> T:
            return await self._peer.context.spawn(work)

        try:
            return self._thread.wait_for(until_closed())
        except concurrent.futures.CancelledError:
            raise NotReady("This node has left the overlay; start it again first.") from None
