"""What the demo does alike for the three bucket methods."""

from likemind.lab.demo.stage import Stage
from likemind.methods.spaces import TasteSpace
from likemind.node.node import Node

MOST_MEMBERS = 1_000


def share(stage: Stage, method: str) -> list[int]:
    """Members turn the method on and post their buckets. Returns those who did."""
    has_no_tastes = TasteSpace.of(stage.organiser.model) is None  # as with very few members

    def turn_on(member: int, node: Node) -> None:
        if has_no_tastes:
            node.sync()  # to hear of the amendment
        node.share(method)
        node.sync()

    if has_no_tastes:
        stage.organiser.amend(allow={method: {"space": "ratings"}})
    stage.settle()
    others = [member for member in range(stage.members) if member != stage.featured]
    members = [stage.featured, *others[: MOST_MEMBERS - 1]]
    stage.each(members, f"{method}: members post their buckets", turn_on)
    return members


def sync(stage: Stage, members: list[int], label: str) -> None:
    stage.each(members, label, lambda member, node: node.sync())
