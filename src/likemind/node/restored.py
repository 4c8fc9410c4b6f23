"""What a restored home must assume: that the original went on to disclose all that it was allowed to."""

import math
import os

import numpy as np

from likemind.node.base import NodeBase
from likemind.node.budget import EVERY_ACCOUNT, Budget, Charge, exhaust

RESTORED = "restored"
NAME_BYTES = 16


def mark_restored(node: NodeBase) -> None:
    """Spend whatever budget the backup shows as left, and turn the opt-in methods off."""
    database, membership, now = node.home.database, node.home.membership, node.clock()
    community = membership.community if membership else b""
    exhaust(database, os.urandom(NAME_BYTES), community, now, [work.work for work in node.library.dump()])
    if membership and membership.terms.privacy.unit == "member":
        Budget(database, EVERY_ACCOUNT).pay(
            os.urandom(NAME_BYTES), Charge(community, 0, now, 0, math.inf, [])
        )
    if membership:
        # The member may have withdrawn their consent since.
        node.home.change(sharing={})
    node.home.remember(RESTORED, now)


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
        exhaust(node.home.database, os.urandom(NAME_BYTES), b"", node.clock(), fresh)


def spent_by_the_original(node: NodeBase) -> set[int]:
    """The positions about which a restored home may disclose nothing new. Empty in any other home."""
    if restored_at(node) is None:
        return set()
    exhaust_backdated(node)
    works = node.library.works_by_position()
    positions = np.array(list(works), int)
    spent = Budget(node.home.database, EVERY_ACCOUNT).spent_on(positions, b"", works)
    return set(positions[np.isinf(spent)].tolist())
