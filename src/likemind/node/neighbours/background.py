"""Under `serve`, a thread does each thing at its own random time, so that none follows on a sync."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from likemind.errors import LikemindError
from likemind.node.neighbours.answering import Answering
from likemind.node.neighbours.exchange import SECONDS_TO_A_RETRY, Exchange, due_records
from likemind.node.neighbours.sharing import Sharing
from likemind.overlay import Overlay

_TICK = 0.5
_OVERDUE_AFTER = 10
_SECONDS_BETWEEN_BEARINGS = 30
# A node that has just started looks often, and then ever less so.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 5, 3600

log = logging.getLogger("likemind")


@contextmanager
def exchanging(sharing: Sharing, overlay: Overlay, host: bytes) -> Iterator[None]:
    """Closes the overlay when it ends, which cuts short whatever the thread is waiting for."""
    stop = threading.Event()
    thread = threading.Thread(target=_Duties(sharing, overlay, host).run, args=(stop,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        overlay.close()
        thread.join()
        sharing.endpoints = {}


class _Duties:
    def __init__(self, sharing: Sharing, overlay: Overlay, host: bytes) -> None:
        self._sharing = sharing
        self._exchange, self._answering = Exchange(sharing, overlay, host), Answering(sharing, overlay)
        self._started = self._propose_at = sharing.node.clock()
        self._ready = False

    def run(self, stop: threading.Event) -> None:
        bearings_at, vary = 0.0, self._sharing.random.uniform
        while not stop.wait(_TICK * vary(0.5, 1.5)):
            try:
                if time.monotonic() >= bearings_at:
                    self._ready = not self._exchange.take_bearings()
                    wait = min(self._pause() / 4, _SECONDS_BETWEEN_BEARINGS)
                    bearings_at = time.monotonic() + wait * vary(0.5, 1.5)
                if self._ready and self._sharing.holds():
                    self._do_what_is_due()
            except LikemindError as error:
                # Too few relays, or a full disk. The next bearings or the next sync tell the member.
                self._ready = False
                log.debug("%s", error)
            except Exception:
                self._ready = False
                log.exception("A step of neighbours failed, and will be tried again.")

    def _do_what_is_due(self) -> None:
        sharing, now = self._sharing, self._sharing.node.clock()
        sharing.aliases.scatter_overdue(now - _OVERDUE_AFTER, sharing.soon)
        if sharing.options.live:
            self._answering.keep_listening()
        self._exchange.publish(due_records(sharing))
        due = [alias for alias in sharing.aliases.all() if alias.read_at is not None and alias.read_at <= now]
        self._exchange.look_up(due, self._pause())
        if now >= self._propose_at:
            self._exchange.propose()
            self._propose_at = now + min(self._pause(), SECONDS_TO_A_RETRY)

    def _pause(self) -> float:
        return min(max(self._sharing.node.clock() - self._started, _SHORTEST_PAUSE), _LONGEST_PAUSE)
