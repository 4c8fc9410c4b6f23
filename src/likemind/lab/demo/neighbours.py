"""Some of the demo's members relay for each other and swap tips, each over a real UDP socket."""

from contextlib import ExitStack

from likemind.community.charter import Settings
from likemind.lab.demo.stage import Stage
from likemind.limits.overlay import MIN_RELAYS
from likemind.methods.neighbours.settings import METHOD
from likemind.methods.spaces import TasteSpace
from likemind.node.neighbours.method import Neighbours

OVERLAY_NODES = 30
# Thirty members would get one bit, which cannot tell the five made-up tastes apart.
SETTINGS: Settings = {"bits": 3}


def perform(stage: Stage) -> list[int]:
    if TasteSpace.of(stage.organiser.model) is None:  # too few members for the model to find tastes
        stage.organiser.amend(allow={METHOD: {"space": "ratings"}})
    others = [member for member in range(stage.members) if member != stage.featured]
    members = [stage.featured, *others[: OVERLAY_NODES - 1]]
    with ExitStack() as stack:
        nodes = [stack.enter_context(stage.visit(member)) for member in members]
        nodes[0].sync()
        for node in stage.track(nodes, "Members enter the overlay"):
            node.share(METHOD, {"spread": 0})
            node.sync()
        for node in (stage.organiser, *nodes):
            method = node.method(METHOD)
            assert isinstance(method, Neighbours)
            stack.enter_context(method.duties.standing(in_background=False))
        stage.organiser.sync()
        # The first few find too few relays, and publish on a second visit.
        for node in stage.track(nodes + nodes[:MIN_RELAYS], "Members relay and publish tips"):
            node.sync()
        for node in stage.track(nodes, "Members look up their buckets"):
            node.sync()
    return members
