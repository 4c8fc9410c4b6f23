"""What the organiser does."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from likemind.community.charter import Settings
from likemind.community.hashing import HashFunction
from likemind.community.invites import InviteCode
from likemind.items.item import Item
from likemind.limits.files import MAX_EXPORT_BYTES
from likemind.link.addresses import is_loopback
from likemind.node.curating import Proposed
from likemind.node.node import Node
from likemind.node.reports import MemberInfo, RoundInfo, Status
from likemind.web.api.request import Body, ItemText
from likemind.web.operations import Operations, upload

operation = Operations("Organise")


class Create(Body):
    """`starter` is a path on this computer or a data set's name. What is left out takes its default."""

    name: str
    listen: str | None = None
    address: str | None = None
    starter: str | None = None
    catalogue: list[ItemText | Item] | None = None
    kind: str | None = None
    scale: str | None = None
    epsilon: float | None = None
    delta: float | None = None
    unit: Literal["rating", "member"] | None = None
    trustees: int | None = None
    take_seat: bool | None = None
    min_batch: int | None = None
    allow: dict[str, Settings] | None = None
    ledger: str | None = None
    ipfs: str | None = None
    confirmations: int | None = None


class Amend(Body):
    name: str | None = None
    epsilon: float | None = None
    delta: float | None = None
    min_batch: int | None = None
    allow: dict[str, Settings] | None = None
    disallow: list[str] | None = None
    address: str | None = None
    trustee: str | None = None
    replacing: str | None = None
    abandon: bool = False


class Invite(Body):
    uses: int = 1
    trustee: bool = False
    days: float | None = None


class CancelInvite(Body):
    invite: str


class Revoke(Body):
    member: str


class AddItems(Body):
    items: list[ItemText | Item]


class Proposals(Body):
    """Without `numbers`, every proposal."""

    numbers: list[int] | None = None


class Invited(Struct):
    """An invite that is `local` names a loopback address, and so works on this computer only."""

    invite: str
    local: bool


@operation("POST /create")
def create(node: Node, body: Create) -> Status:
    node.create(**body.given())
    return node.status()


@operation("POST /amend")
def amend(node: Node, body: Amend) -> None:
    node.amend(**body.given())


@operation("POST /invite")
def invite(node: Node, body: Invite) -> Invited:
    code = node.invite(**body.given())
    address = InviteCode.parse(code).address
    return Invited(code, bool(address) and is_loopback(address))


@operation("POST /cancel-invite")
def cancel_invite(node: Node, body: CancelInvite) -> None:
    node.cancel_invite(body.invite)


@operation("GET /members")
def members(node: Node) -> list[MemberInfo]:
    return node.members()


@operation("POST /revoke")
def revoke(node: Node, body: Revoke) -> str:
    """Shut out the member with this id or name, and cancel the invite that they came by."""
    return node.revoke(body.member)


@operation("POST /add-items")
def add_items(node: Node, body: AddItems) -> list[Item]:
    """Returns the items that were new to the catalogue."""
    return node.add_items(body.items)


@operation("POST /add-file", takes="application/octet-stream")
def add_file(node: Node, file: Annotated[Path, upload("upload.csv", MAX_EXPORT_BYTES)]) -> list[Item]:
    """Add the items of a table, an export or a list of titles."""
    return node.add_items(file)


@operation("GET /proposals")
def proposals(node: Node) -> list[Proposed]:
    return node.proposals()


@operation("POST /admit")
def admit(node: Node, body: Proposals) -> list[Item]:
    return node.admit(body.numbers)


@operation("POST /decline")
def decline(node: Node, body: Proposals) -> int:
    return node.decline(body.numbers)


@operation("POST /refresh-hash-functions")
def refresh_hash_functions(node: Node) -> list[HashFunction]:
    """Replace the oldest few of those that `neighbours` uses."""
    return node.refresh_hash_functions()


@operation("GET /rounds")
def rounds(node: Node) -> list[RoundInfo]:
    return node.rounds()


@operation("POST /open-round")
def open_round(node: Node) -> None:
    node.open_round()


@operation("POST /close-round")
def close_round(node: Node) -> None:
    node.close_round()


@operation("POST /abandon-round")
def abandon_round(node: Node) -> None:
    """What members paid into the round stays spent."""
    node.abandon_round()
