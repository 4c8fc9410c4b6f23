"""What the demo does alike for the three bucket methods."""

from likemind.lab.demo.stage import Stage
from likemind.methods.spaces import TasteSpace


def share(stage: Stage, method: str, most: int) -> list[int]:
    """Up to `most` members turn the method on and post their buckets."""
    if TasteSpace.of(stage.organiser.model) is None:  # too few members for the model to find tastes
        stage.organiser.amend(allow={method: {"space": "ratings"}})
    stage.settle()
    others = [member for member in range(stage.members) if member != stage.featured]
    members = [stage.featured, *others[: most - 1]]
    for member in stage.track(members, f"{method}: members post their buckets"):
        with stage.visit(member) as node:
            node.sync()
            node.share(method)
            node.sync()
    return members


def sync(stage: Stage, members: list[int], label: str) -> None:
    for member in stage.track(members, label):
        with stage.visit(member) as node:
            node.sync()
