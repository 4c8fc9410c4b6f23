"""Some of the demo's members relay for each other and swap tips, each over a real UDP socket."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from likemind.community.charter import Settings
from likemind.lab.demo.stage import Stage
from likemind.methods.neighbours.settings import METHOD
from likemind.methods.spaces import TasteSpace
from likemind.node.neighbours.method import Neighbours
from likemind.node.node import Node

OVERLAY_NODES = 30
# One process does every node's cryptography, so there are fewer and fuller tables than by default.
SETTINGS: Settings = {"tables": 8, "tips": 8, "bits": 4}


def perform(stage: Stage) -> list[int]:
    with relaying(stage) as relays:
        return list(relays)


@contextmanager
def relaying(stage: Stage) -> Iterator[dict[int, Node]]:
    """The members who relay, once each has published tips and looked up their buckets."""
    if TasteSpace.of(stage.organiser.model) is None:  # too few members for the model to find tastes
        stage.organiser.amend(allow={METHOD: {"space": "ratings"}})
    others = [member for member in range(stage.members) if member != stage.featured]
    members = [stage.featured, *others[: OVERLAY_NODES - 1]]
    with ExitStack() as stack:
        stack.enter_context(_method(stage.organiser).duties.standing(in_background=False))
        nodes = [stack.enter_context(stage.visit(member)) for member in members]
        nodes[0].sync()
        for node in stage.track(nodes, "Members enter the overlay"):
            node.share(METHOD, {"tips": False, "spread": 0, "hold": 0})
            node.sync()
        stage.organiser.sync()
        for node in stage.track(nodes, "Members start to relay"):
            stack.enter_context(_method(node).duties.standing(in_background=False))
            _method(node).carry_on()
        for node in stage.track(nodes, "Members publish tips"):
            node.share(METHOD, {"tips": True})
            _method(node).carry_on()
        for node in stage.track(nodes, "Members look up their buckets"):
            _method(node).carry_on()
        yield dict(zip(members, nodes, strict=True))


def _method(node: Node) -> Neighbours:
    method = node.method(METHOD)
    assert isinstance(method, Neighbours)
    return method
