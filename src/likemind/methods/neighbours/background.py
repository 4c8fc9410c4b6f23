"""Under `serve`, a thread answers, publishes and looks up at random times, so none follows on a sync."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from likemind.errors import LikemindError, Refused
from likemind.methods.neighbours.exchange import SECONDS_TO_A_RETRY, Exchange, due_records
from likemind.methods.neighbours.overlay.facade import Endpoint, Overlay
from likemind.methods.neighbours.records import Estimate, Request, decode, encode, pack_items, unpack_items
from likemind.methods.neighbours.settings import MOST_SUGGESTIONS
from likemind.methods.neighbours.sharing import Sharing, Voice


class Answering:
    """An endpoint for each current alias. Sharing one, or opening all at once, would link them."""

    def __init__(self, sharing: Sharing, overlay: Overlay) -> None:
        self._sharing, self._overlay = sharing, overlay
        self._endpoints: dict[Voice, Endpoint] = {}
        self._opening: dict[Voice, float] = {}

    def keep_listening(self) -> None:
        voices = _voices(self._sharing)
        for voice in self._endpoints.keys() - voices:
            self._endpoints.pop(voice).close()
        self._opening = {voice: self._opening.get(voice) or self._sharing.soon() for voice in voices}
        try:
            for voice in voices - self._endpoints.keys():
                if self._opening[voice] <= self._sharing.device.clock():
                    self._endpoints[voice] = self._overlay.listen(partial(answer, self._sharing, voice))
        finally:
            self._sharing.endpoints = {voice.era: each.address for voice, each in self._endpoints.items()}


def answer(sharing: Sharing, voice: Voice, message: bytes) -> bytes:
    device, settings = sharing.device, sharing.settings
    question = decode(message, Estimate | Request)
    if question is None or not sharing.holds() or voice not in _voices(sharing):
        raise Refused("The question is malformed, or its alias no longer answers.")
    catalogue = device.catalogue
    if isinstance(question, Estimate):
        size = len(catalogue)
        positions = [item for item in unpack_items(question.items) if item < size]
        asked = dict(zip(catalogue.get(positions), positions, strict=True))
        offered = [asked[item] for item in device.node.answer_estimate(list(asked)) if item in asked]
        return pack_items(sharing.disclosures.reveal(*voice, offered, settings.answers, settings))

    suggested = device.node.answer_request()
    matches = zip(catalogue.match_all(suggested), suggested.values(), strict=True)
    stars = {match.position: given for match, given in matches if match.position is not None}
    # Half of the alias's allowance is kept for estimates.
    most = min((settings.answers + 1) // 2, MOST_SUGGESTIONS)
    revealed = sharing.disclosures.reveal(*voice, stars, most, settings)[:MOST_SUGGESTIONS]
    return encode({item: round(10 * min(max(stars[item], 0), 5)) for item in sorted(revealed)})


def _voices(sharing: Sharing) -> set[Voice]:
    return {sharing.voice(alias.table, alias.function) for alias in sharing.aliases.all() if alias.current}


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
        self._started = self._propose_at = sharing.device.clock()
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
        sharing, now = self._sharing, self._sharing.device.clock()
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
        return min(max(self._sharing.device.clock() - self._started, _SHORTEST_PAUSE), _LONGEST_PAUSE)
