"""Failures that a user can act on. Each is one line: what happened, then the cure.

A cure quotes no command. Its template names a `Step` or a `Parameter`, which each interface words for itself.
"""

import sys
from collections.abc import Iterator
from string.templatelib import Template, convert
from typing import NamedTuple

STEPS = {
    "sync": "sync",
    "ready": "say that your ratings are ready",
    "join": "join a community",
    "create": "create a community",
    "leave": "leave the community",
    "agree": "agree to the new terms",
    "confirm": "answer yes",
    "share": "turn on the method",
    "allow": "allow the method",
    "status": "see the status",
    "search": "search",
    "ratings": "see your ratings",
    "hidden": "see what you have hidden",
    "watchlist": "see your watchlist",
    "doubts": "see the doubtful matches",
    "servers": "see your servers",
    "members": "see the list of members",
    "proposals": "see the proposals",
    "add-items": "add items to the catalogue",
    "invite-trustee": "invite a trustee",
    "replace-trustee": "give the seat to another member",
    "lower-batch": "lower the minimum batch",
    "serve": "keep the node running",
    "resume": "tell the host to go on",
    "polls": "see the polls",
    "rounds": "see the rounds",
    "open-round": "open a round",
    "close-round": "close the round",
    "abandon-round": "abandon the round",
}
"""What a user may be asked to do, in words that suit any interface."""

IN_A_BROWSER = sys.platform == "emscripten"
UPGRADE = (
    "close Likemind and open it again while online, so that it updates (or else tell the organiser)"
    if IN_A_BROWSER
    else "upgrade Likemind"
)


class Step(NamedTuple):
    """One of `STEPS`. `subject` is what it is done to, such as a method."""

    name: str
    subject: str = ""

    def __str__(self) -> str:
        return f"{STEPS[self.name]} {self.subject}".rstrip()


class Parameter(NamedTuple):
    """An argument that the caller gave or should give, by its name in Python."""

    name: str

    def __str__(self) -> str:
        return f"`{self.name}`"


class LikemindError(Exception):
    """The base of every error that Likemind raises on purpose. `parts` are its text and its cures."""

    def __init__(self, message: str | Template = "") -> None:
        self.parts = (message,) if isinstance(message, str) else tuple(_parts(message))
        super().__init__("".join(map(str, self.parts)))


class BadInput(LikemindError):
    """The caller's file, argument or setting cannot be used. Nothing was changed."""


class NotReady(LikemindError):
    """Something else has to happen first, such as joining a community."""


class StorageFailed(LikemindError):
    """This device could not read or write its own files."""


class Unreachable(LikemindError):
    """The other side is away or busy. The same request may succeed later."""


class NotFinal(Unreachable):
    """The chain has the entry or its transaction, but has not confirmed it yet."""


class Refused(LikemindError):
    """The community's rules forbid this. The same request will fail again."""


class Missing(LikemindError):
    """A blob store answered, but does not hold the blob."""


class Late(Missing):
    """The blob may only be on a peer that is offline, so nothing should be given up over it yet."""


class Untrustworthy(LikemindError):
    """A host or a peer sent something that fails a check. It was not used."""


def _parts(message: Template) -> Iterator[str | Step | Parameter]:
    for part in message:
        if isinstance(part, str):
            yield part
        elif isinstance(part.value, Step | Parameter):
            yield part.value
        elif isinstance(part.value, Template):
            yield from _parts(part.value)
        elif isinstance(part.value, LikemindError):
            yield from part.value.parts
        else:
            yield format(convert(part.value, part.conversion), part.format_spec)
