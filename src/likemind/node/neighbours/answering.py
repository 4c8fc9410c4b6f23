"""Live answers. The node's extension points say what it would recommend; this decides what may be said."""

from functools import partial

from likemind.errors import Refused
from likemind.limits.neighbours import MOST_SUGGESTIONS
from likemind.methods.neighbours.records import Estimate, Request, decode, encode, pack_items, unpack_items
from likemind.node.neighbours.scenarios import Neighbouring
from likemind.node.neighbours.sharing import Sharing, Voice
from likemind.overlay import Endpoint, Overlay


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
                if self._opening[voice] <= self._sharing.node.clock():
                    self._endpoints[voice] = self._overlay.listen(partial(answer, self._sharing, voice))
        finally:
            self._sharing.endpoints = {voice.era: each.address for voice, each in self._endpoints.items()}


def answer(sharing: Sharing, voice: Voice, message: bytes) -> bytes:
    node, settings = sharing.node, sharing.settings
    assert isinstance(node, Neighbouring)
    question = decode(message, Estimate | Request)
    if question is None or not sharing.holds() or voice not in _voices(sharing):
        raise Refused("The question is malformed, or its alias no longer answers.")
    catalogue = node.catalogue
    if isinstance(question, Estimate):
        size = len(catalogue)
        positions = [item for item in unpack_items(question.items) if item < size]
        asked = dict(zip(catalogue.get(positions), positions, strict=True))
        offered = [asked[item] for item in node.answer_estimate(list(asked)) if item in asked]
        return pack_items(sharing.told.reveal(*voice, offered, settings.answers, settings))

    suggested = node.answer_request()
    matches = zip(catalogue.match_all(suggested), suggested.values(), strict=True)
    stars = {match.position: given for match, given in matches if match.position is not None}
    # Half of the alias's allowance is kept for estimates.
    most = min((settings.answers + 1) // 2, MOST_SUGGESTIONS)
    revealed = sharing.told.reveal(*voice, stars, most, settings)[:MOST_SUGGESTIONS]
    return encode({item: round(10 * min(max(stars[item], 0), 5)) for item in sorted(revealed)})


def _voices(sharing: Sharing) -> set[Voice]:
    return {sharing.voice(alias.table, alias.function) for alias in sharing.aliases.all() if alias.current}
