"""What a restored home must assume: that the original went on to disclose all that it was allowed to."""

import math
import os

import numpy as np

from likemind.node.base import NodeBase
from likemind.node.budget import EVERY_ACCOUNT, Budget, Charge, ItemCost

RESTORED = "restored"
NAME_BYTES = 16


def mark_restored(node: NodeBase) -> None:
    """Spend whatever budget the backup shows as left, and turn the opt-in methods off."""
    membership = node.home.membership
    _exhaust(node, [work.work for work in node.library.dump()])
    if membership and membership.terms.privacy.unit == "member":
        _charge(node, math.inf, [])
    if membership:
        # The member may have withdrawn their consent since.
        node.home.change(sharing={})
    node.home.remember(RESTORED, node.clock())


def restored_at(node: NodeBase) -> float | None:
    time: float | None = node.home.recall(RESTORED, float)
    return time


def exhaust_backdated(node: NodeBase) -> None:
    """The original may also have spent a rating that is missing from the backup, and is imported again."""
    if (time := restored_at(node)) is None:
        return
    spent = Budget(node.home.database, EVERY_ACCOUNT).spent_by_work()
    older = [work.work for work in node.library.dump() if work.rated_at is not None and work.rated_at < time]
    if fresh := [work for work in older if work not in spent]:
        _exhaust(node, fresh)


def spent_by_the_original(node: NodeBase) -> set[int]:
    """The positions about which a restored home may disclose nothing new. Empty in any other home."""
    if restored_at(node) is None:
        return set()
    exhaust_backdated(node)
    works = node.library.works_by_position()
    positions = np.array(list(works), int)
    labels = [item.label for item in node.catalogue.get(works)]
    spent = Budget(node.home.database, EVERY_ACCOUNT).spent_on(positions, _community(node), works, labels)
    return set(positions[np.isinf(spent)].tolist())


def _exhaust(node: NodeBase, works: list[int]) -> None:
    """Leave nothing to spend to these works, nor to their items should a work be matched elsewhere."""
    placed = node.library.works_by_position()
    labels = (item.label for item in node.catalogue.get(placed))
    places = {work: (at, label) for at, label in zip(placed, labels, strict=True) for work in placed[at]}
    costs = []
    for work in works:
        position, label = places.get(work, (None, ""))
        costs.append(ItemCost(position, (work,), math.inf, label))
    _charge(node, 0.0, costs)


def _charge(node: NodeBase, rho: float, items: list[ItemCost]) -> None:
    charge = Charge(_community(node), 0, node.clock(), 0, rho, items)
    Budget(node.home.database, EVERY_ACCOUNT).pay(os.urandom(NAME_BYTES), charge)


def _community(node: NodeBase) -> bytes:
    membership = node.home.membership
    return membership.community if membership else b""
