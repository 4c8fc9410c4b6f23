"""The operations that are more than one call of `Node`, or that take other arguments."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from likemind import limits
from likemind.catalogue.scale import Scale
from likemind.device.home import Consent
from likemind.errors import BadInput, NotReady
from likemind.member.consent import Confirm, Offer
from likemind.member.ranker import Pick
from likemind.member.status import Status
from likemind.methods.registry import method_class, opt_in
from likemind.node import Node
from likemind.protocol.charter import Settings
from likemind.protocol.invites import InviteCode, is_loopback

Count = Annotated[int, Meta(ge=1, le=limits.MOST_RESULTS)]
Year = Annotated[int, Meta(ge=-limits.MAX_YEAR, le=limits.MAX_YEAR)]
Preview = Annotated[bool, Meta(description="Only return the terms, and change nothing.")]
Seen = Annotated[str, Meta(description="A preview's digest: go ahead only under those terms.")]


class TermsInWords(Struct):
    """`paragraphs` put the offer in words, to show to the member."""

    offer: Offer
    paragraphs: list[str]
    digest: str


class MethodInfo(Struct):
    """A method that is `paused` was turned on, and waits for the member to agree to changes."""

    name: str
    allowed: bool
    on: bool
    paused: bool
    options: Settings
    disclosure: str


class Community(Struct):
    """`ready` says that the member's ratings count as complete, so that they join the next sum."""

    kind: str
    scale: Scale
    ready: bool
    leaving: bool


class Invited(Struct):
    """An invite that is `local` names a loopback address, and so works on this computer only.

    `link` opens it in a browser. `qr` is that link's QR code, as rows in which 1 is dark.
    """

    invite: str
    local: bool
    link: str | None
    qr: list[str]


def recommend(
    node: Node,
    n: Count = 10,
    method: str | None = None,
    genre: Annotated[tuple[str, ...], Meta(max_length=limits.MOST_GENRES_ASKED)] = (),
    first_year: Year | None = None,
    last_year: Year | None = None,
    variety: float = 0.0,
    among: Annotated[list[str], Meta(max_length=limits.MOST_RESULTS)] | None = None,
    watchlist: bool = False,
    discover: bool = False,
) -> list[Pick]:
    """Nothing rated, seen or hidden. `genre` and `among` may be repeated, and `variety` runs from 0 to 1."""
    years = None if first_year is None and last_year is None else (first_year, last_year)
    return node.recommend(
        n,
        method=method,
        genres=genre,
        years=years,
        variety=variety,
        among=among,
        watchlist=watchlist,
        discover=discover,
    )


def genres(node: Node) -> list[str]:
    return node.catalogue.genres()


def join(
    node: Node,
    invite: str,
    name: str = "",
    share: dict[str, Settings] | None = None,
    address: str | None = None,
    ledger: str | None = None,
    ipfs: str | None = None,
    returning: bool = False,
    preview: Preview = False,
    seen: Seen | None = None,
) -> TermsInWords:
    """Without `preview`, the call is the member's consent. It never contributes."""
    joining = partial(
        node.join, invite, name=name, share=share or (), address=address, ledger=ledger, ipfs=ipfs
    )
    return _consenting(preview, seen, lambda confirm: joining(returning=returning, confirm=confirm))


def agree(node: Node, preview: Preview = False, seen: Seen | None = None) -> TermsInWords:
    """Accept changed terms, so that sharing resumes."""
    return _consenting(preview, seen, node.agree)


def share(
    node: Node,
    method: str,
    options: Settings | None = None,
    preview: Preview = False,
    seen: Seen | None = None,
) -> TermsInWords:
    """Turn on an opt-in method, or change its options."""
    return _consenting(preview, seen, partial(node.share, method, options))


def community(node: Node) -> Community | None:
    """Null before joining."""
    if (membership := node.device.home.membership) is None:
        return None
    return Community(
        node.kind or "", node.scale, membership.is_ready(node.device.clock()), membership.leaving
    )


def servers_needed(node: Node, invite: str) -> list[Literal["ledger", "ipfs"]]:
    """The member's own nodes that `join` needs with this invite. Nothing is sent."""
    code = InviteCode.parse(invite)
    needed: dict[Literal["ledger", "ipfs"], object] = {"ledger": code.chain, "ipfs": code.ipfs}
    return [name for name, used in needed.items() if used]


def terms(node: Node) -> TermsInWords:
    return _in_words(node.terms())


def methods(node: Node) -> list[MethodInfo]:
    """What each opt-in method discloses, or would."""
    return [_method(node, name) for name in opt_in()]


def backup(node: Node, file: Path, encrypt: bool = True) -> Path:
    """Only the key from `backup-key` opens it."""
    node.backup(file, encrypt)
    return file


def invited(node: Node, invite: str) -> Invited:
    import segno

    code, link = InviteCode.parse(invite), node.invite_link(invite)
    rows = segno.make(link, micro=False).matrix_iter(border=4) if link else ()
    address = code.proxy or code.address
    return Invited(invite, bool(address) and is_loopback(address), link, ["".join(map(str, r)) for r in rows])


def created(node: Node, community: str) -> Status:
    return node.status()


def _method(node: Node, name: str) -> MethodInfo:
    kind, public = method_class(name), node.device.public
    offered = public.charter.methods.get(name) if public else None
    given = node.device.home.joined.sharing.get(name) if public else None
    try:
        settings = kind.settings(offered or {})
        options = kind.options(given.options if given else {})
        disclosure = kind.disclosure(Consent(settings, options))
    except BadInput as error:
        # Whatever the organiser has set, the member must still be able to turn the method off.
        options, disclosure = {}, str(error)
    allowed = offered is not None
    return MethodInfo(
        name, allowed, given is not None, allowed and node.device.is_paused(name), options, disclosure
    )


def _consenting(preview: bool, seen: str | None, act: Callable[[Confirm], Offer]) -> TermsInWords:
    declined: list[TermsInWords] = []

    def confirm(offer: Offer) -> bool:
        shown = _in_words(offer)
        if preview or seen not in (None, shown.digest):
            declined.append(shown)
        return not declined

    try:
        return _in_words(act(confirm))
    except NotReady:
        if not declined:
            raise
        if not preview:
            raise NotReady("The terms have changed since they were shown; read them again.") from None
        return declined[0]


def _in_words(offer: Offer) -> TermsInWords:
    return TermsInWords(offer, offer.paragraphs(), sha256(msgspec.json.encode(offer)).hexdigest())
