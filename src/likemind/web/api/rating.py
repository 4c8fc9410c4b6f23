"""The member's own ratings."""

from pathlib import Path
from typing import Annotated

from fastapi import Query, Response

from likemind.items.item import Item
from likemind.limits.files import MAX_EXPORT_BYTES, MAX_ID_LENGTH
from likemind.node.node import Node
from likemind.node.rating import Doubt, ImportReport, Rated
from likemind.web.api.request import Body, Count, ItemText
from likemind.web.operations import Operations, upload

operation = Operations("Rate")


class OneItem(Body):
    item: ItemText | Item


class Hide(OneItem):
    new: bool = False


class Rate(Hide, kw_only=True):
    rating: float


class Match(OneItem):
    to: ItemText | None


@operation("POST /rate")
def rate(node: Node, body: Rate) -> Rated:
    """`rating` is on the community's scale. With `new`, an unknown item waits on the New list."""
    return node.rate(body.item, body.rating, new=body.new)


@operation("POST /unrate")
def unrate(node: Node, body: OneItem) -> Rated:
    return node.unrate(body.item)


@operation("POST /hide")
def hide(node: Node, body: Hide) -> Rated:
    """Never recommend this item. It is not a rating, and is never shared."""
    return node.hide(body.item, new=body.new)


@operation("POST /unhide")
def unhide(node: Node, body: OneItem) -> Rated:
    return node.unhide(body.item)


@operation("GET /ratings")
def ratings(node: Node) -> list[Rated]:
    """The best first, in stars on a scale to 5."""
    return node.ratings()


@operation("GET /hidden")
def hidden(node: Node) -> list[Rated]:
    """What is hidden, or seen but not rated."""
    return node.hidden()


@operation("GET /search")
def search(node: Node, text: Annotated[str, Query(max_length=MAX_ID_LENGTH)], n: Count = 10) -> list[Rated]:
    return node.search(text, n)


@operation("POST /import", takes="application/octet-stream")
def import_file(
    node: Node,
    file: Annotated[Path, upload("upload.csv", MAX_EXPORT_BYTES)],
    scale: str | None = None,
    profile: str | None = None,
    plays: bool = False,
) -> ImportReport:
    """The body is a service's export or a plain table. `scale` is a table's, such as `1:10`."""
    return node.import_file(file, scale=scale or None, profile=profile, plays=plays)


@operation("GET /export", gives="text/csv")
def export(node: Node) -> Response:
    """Everything rated, seen or hidden, in a form that `/api/import` reads back."""
    return Response(node.export(), media_type="text/csv")


@operation("GET /doubts")
def doubts(node: Node) -> list[Doubt]:
    return node.doubts()


@operation("POST /match")
def match(node: Node, body: Match) -> Rated:
    """Say which item of the catalogue one of the member's is. A null `to` means none of those on offer."""
    return node.match(body.item, body.to)
