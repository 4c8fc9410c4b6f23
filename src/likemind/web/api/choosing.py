"""Picks, worked out on this device."""

from typing import Annotated

from fastapi import Query
from msgspec import Meta

from likemind.limits.files import MAX_ID_LENGTH, MAX_YEAR
from likemind.limits.web import MOST_GENRES_ASKED, MOST_RESULTS
from likemind.node.choosing import TasteMap
from likemind.node.neighbours.scenarios import Answers, Neighbour
from likemind.node.node import Node
from likemind.node.picks import Pick
from likemind.web.api.request import Body, Count, ItemText
from likemind.web.operations import Operations

operation = Operations("Choose")

Year = Annotated[int | None, Query(ge=-MAX_YEAR, le=MAX_YEAR)]


class Estimate(Body):
    items: Annotated[list[ItemText], Meta(max_length=MOST_RESULTS)]
    method: str | None = None


class Ask(Body):
    items: Annotated[tuple[ItemText, ...], Meta(max_length=MOST_RESULTS)] = ()


@operation("GET /recommend")
def recommend(
    node: Node,
    n: Count = 10,
    method: str | None = None,
    genre: Annotated[tuple[str, ...], Query(max_length=MOST_GENRES_ASKED)] = (),
    first_year: Year = None,
    last_year: Year = None,
    variety: float = 0.0,
) -> list[Pick]:
    """Nothing rated, seen or hidden. `genre` may be repeated, and `variety` runs from 0 to 1."""
    years = None if first_year is None and last_year is None else (first_year, last_year)
    return node.recommend(n, method=method, genres=genre, years=years, variety=variety)


@operation("POST /estimate")
def estimate(node: Node, body: Estimate) -> list[Pick]:
    """A score and predicted stars for each item, in the order given."""
    return node.estimate(body.items, method=body.method)


@operation("GET /similar")
def similar(node: Node, item: Annotated[str, Query(max_length=MAX_ID_LENGTH)], n: Count = 10) -> list[Pick]:
    return node.similar(item, n)


@operation("GET /well-known")
def well_known(node: Node, n: Count = 10) -> list[Pick]:
    """Titles for a newcomer to rate."""
    return node.well_known(n)


@operation("GET /taste-map")
def taste_map(node: Node) -> TasteMap:
    return node.taste_map()


@operation("GET /neighbours")
def neighbours(node: Node) -> list[Neighbour]:
    """The aliases that the last lookups found, the nearest first."""
    return node.neighbours()


@operation("POST /ask-neighbours")
def ask_neighbours(node: Node, body: Ask) -> Answers:
    """Ask about `items`, or else for recommendations. They learn what was asked, but not by whom."""
    return node.ask_neighbours(body.items)


@operation("GET /genres")
def genres(node: Node) -> list[str]:
    return node.catalogue.genres()
