"""Joining, syncing, consent and backups."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from fastapi.responses import FileResponse
from msgspec import Meta, Struct

from likemind.community.charter import Settings
from likemind.community.invites import InviteCode
from likemind.errors import BadInput, NotReady
from likemind.items.item import Item
from likemind.items.scale import Scale
from likemind.limits.web import BACKUP_BYTES
from likemind.node.backup import BackupInfo
from likemind.node.belonging import Confirm
from likemind.node.contributing import is_ready
from likemind.node.curating import Proposing
from likemind.node.home import Consent
from likemind.node.methods import OPT_IN_METHODS, method_class
from likemind.node.node import Node
from likemind.node.reports import PrivacyReport, Status
from likemind.node.switching import ServersInfo
from likemind.node.syncing import SyncReport
from likemind.node.terms import Offer
from likemind.node.verifying import Verdict
from likemind.web.api.request import Body, ItemText
from likemind.web.operations import Operations, Scratch, upload

operation = Operations("Belong")


class Consenting(Body, kw_only=True):
    preview: Annotated[bool, Meta(description="Only return the terms, and change nothing.")] = False
    seen: Annotated[str, Meta(description="A preview's digest: go ahead only under those terms.")] | None = (
        None
    )


class Join(Consenting):
    invite: str
    name: str = ""
    share: dict[str, Settings] | None = None
    address: str | None = None
    ledger: str | None = None
    ipfs: str | None = None


class Invitation(Body):
    invite: str


class Share(Consenting):
    method: str
    options: Settings | None = None


class Unshare(Body):
    method: str


class Sync(Body):
    ready: bool = False
    address: str | None = None


class Verify(Body):
    head: str | None = None


class Servers(Body):
    ledger: str | None = None
    ipfs: str | None = None
    confirmations: int | None = None


class Leave(Body):
    force: bool = False


class Propose(Body):
    items: list[ItemText | Item] | None = None


class Terms(Struct):
    """`paragraphs` put the offer in words, to show to the member."""

    offer: Offer
    paragraphs: list[str]
    digest: str


class Method(Struct):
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


@operation("GET /community")
def community(node: Node) -> Community | None:
    """Null before joining."""
    if (membership := node.home.membership) is None:
        return None
    return Community(node.kind or "", node.scale, is_ready(membership, node.clock()), membership.leaving)


@operation("GET /status")
def status(node: Node) -> Status:
    return node.status()


@operation("POST /join")
def join(node: Node, body: Join) -> Terms:
    """Without `preview`, the call is the member's consent. It never contributes."""
    given = body.given("name", "share", "address", "ledger", "ipfs")
    return _consenting(body, lambda confirm: node.join(body.invite, confirm=confirm, **given))


@operation("POST /servers-needed")
def servers_needed(node: Node, body: Invitation) -> list[Literal["ledger", "ipfs"]]:
    """The member's own nodes that `join` needs with this invite. Nothing is sent."""
    code = InviteCode.parse(body.invite)
    needed: dict[Literal["ledger", "ipfs"], object] = {"ledger": code.chain, "ipfs": code.ipfs}
    return [name for name, used in needed.items() if used]


@operation("GET /terms")
def terms(node: Node) -> Terms:
    return _in_words(node.terms())


@operation("POST /agree")
def agree(node: Node, body: Consenting) -> Terms:
    """Accept changed terms, so that sharing resumes."""
    return _consenting(body, node.agree)


@operation("POST /sync")
def sync(node: Node, body: Sync) -> SyncReport:
    """Do what is due now. `ready` lets a newcomer contribute without waiting a day."""
    return node.sync(body.ready, body.address)


@operation("POST /verify")
def verify(node: Node, body: Verify) -> Verdict:
    """Replay the ledger and fetch every live blob. `head` is another member's, to compare with."""
    return node.verify(body.head)


@operation("POST /servers")
def servers(node: Node, body: Servers) -> ServersInfo:
    """The member's Ethereum and IPFS nodes, after changing those that are given."""
    return node.servers(**body.given())


@operation("GET /privacy")
def privacy(node: Node) -> PrivacyReport:
    return node.privacy()


@operation("GET /methods")
def methods(node: Node) -> list[Method]:
    """What each opt-in method discloses, or would."""
    return [_method(node, name) for name in OPT_IN_METHODS]


@operation("POST /share")
def share(node: Node, body: Share) -> Terms:
    """Turn on an opt-in method, or change its options."""
    return _consenting(body, lambda confirm: node.share(body.method, body.options, confirm))


@operation("POST /unshare")
def unshare(node: Node, body: Unshare) -> None:
    node.unshare(body.method)


@operation("POST /propose")
def propose(node: Node, body: Propose) -> Proposing:
    """Ask, under the member's name, for items to be added. Without `items`, the whole New list."""
    return node.propose(body.items)


@operation("POST /leave")
def leave(node: Node, body: Leave) -> bool:
    """False while the host is away: sharing has stopped, and the next sync completes the leaving."""
    return node.leave(body.force)


@operation("POST /backup", gives="application/zip")
def backup(node: Node, folder: Scratch) -> FileResponse:
    node.backup(folder / "backup")
    return FileResponse(folder / "backup", media_type="application/zip")


@operation("POST /restore", takes="application/zip")
def restore(node: Node, file: Annotated[Path, upload("The file", BACKUP_BYTES)]) -> BackupInfo:
    """Only into a home that is not in use."""
    return node.restore(file)


def _method(node: Node, name: str) -> Method:
    kind, commons = method_class(name), node.commons
    offered = commons.charter.methods.get(name) if commons else None
    given = node.home.joined.sharing.get(name) if commons else None
    try:
        settings = kind.settings(offered or {})
        options = kind.options(settings, given.options if given else {})
        disclosure = kind.disclosure(Consent(settings, options))
    except BadInput as error:
        # Whatever the organiser has set, the member must still be able to turn the method off.
        options, disclosure = {}, str(error)
    allowed = offered is not None
    return Method(name, allowed, given is not None, allowed and node.is_paused(name), options, disclosure)


def _consenting(body: Consenting, act: Callable[[Confirm], Offer]) -> Terms:
    declined: list[Terms] = []

    def confirm(offer: Offer) -> bool:
        shown = _in_words(offer)
        if body.preview or body.seen not in (None, shown.digest):
            declined.append(shown)
        return not declined

    try:
        return _in_words(act(confirm))
    except NotReady:
        if not declined:
            raise
        if not body.preview:
            raise NotReady("The terms have changed since they were shown; read them again.") from None
        return declined[0]


def _in_words(offer: Offer) -> Terms:
    return Terms(offer, offer.paragraphs(), sha256(msgspec.json.encode(offer)).hexdigest())
