"""Some of the demo's members relay for each other and swap tips, each over a real UDP socket."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from likemind.methods.contract import Stage
from likemind.methods.neighbours.duties import Duties
from likemind.methods.neighbours.settings import NAME
from likemind.methods.spaces import hash_ratings_if_tasteless

OVERLAY_NODES = 30


@contextmanager
def relaying(stage: Stage, duties: Callable[[Any], Duties]) -> Iterator[dict[int, Any]]:
    """The members who relay, once each has published tips and looked up their buckets."""
    hash_ratings_if_tasteless(stage, NAME)
    members = stage.cast(OVERLAY_NODES)
    with ExitStack() as stack:
        stack.enter_context(duties(stage.organiser).standing(in_background=False))
        nodes = [stack.enter_context(stage.visit(member)) for member in members]
        nodes[0].sync()
        for node in stage.track(nodes, "Members enter the overlay"):
            node.share(NAME, {"tips": False, "spread": 0, "hold": 0})
            node.sync()
        stage.organiser.sync()
        for node in stage.track(nodes, "Members start to relay"):
            stack.enter_context(duties(node).standing(in_background=False))
            duties(node).carry_on()
        for node in stage.track(nodes, "Members publish tips"):
            node.share(NAME, {"tips": True})
            duties(node).carry_on()
        for node in stage.track(nodes, "Members look up their buckets"):
            duties(node).carry_on()
        yield dict(zip(members, nodes, strict=True))
