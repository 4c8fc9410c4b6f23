"""What a home remembers of `private-knn`. It outlasts unsharing and leaving, so no limit starts again."""

import math

from msgspec import Struct

from likemind.community.buckets import current_board
from likemind.community.state import State
from likemind.methods.private_knn.settings import NAME, Settings
from likemind.node.base import NodeBase
from likemind.node.buckets.lasting_noise import Outcome
from likemind.node.buckets.place import mates_of, own_key
from likemind.privacy.accounting import Privacy, epsilon_of

FACT = f"{NAME} memory"


class Mate(Struct):
    """Dictionaries are by item. `replied_to` and `compared` name the mate's query and this member's."""

    replied_to: str = ""
    reply: bytes = b""
    told: dict[int, int] = {}
    questions: list[int] = []
    compared: str = ""
    product: int | None = None
    asked: dict[int, float] = {}
    heard: dict[int, int] = {}


class Correspondence(Struct):
    """In one community. The first three fields say when `query` and `candidates` were made.

    `bundle` seals the letters of which `written` is a digest.
    """

    key: bytes = b""
    function: int = 0
    ratings: int = 0
    candidates: list[int] = []
    query: bytes = b""
    written: bytes = b""
    bundle: bytes = b""
    mates: dict[bytes, Mate] = {}


class Frozen(Struct, frozen=True):
    rho: float
    vector: list[int]


class Memory(Struct):
    """`said` is by item name, `frozen` by space, and the rest by community."""

    said: dict[str, Outcome] = {}
    frozen: dict[str, Frozen] = {}
    communities: dict[bytes, Correspondence] = {}

    @property
    def spent(self) -> float:
        """On the noisy vectors."""
        return sum(frozen.rho for frozen in self.frozen.values() if not math.isinf(frozen.rho))


def recall(node: NodeBase) -> Memory:
    return node.home.recall(FACT, Memory) or Memory()


def describe_mates(node: NodeBase, state: State, settings: Settings) -> list[str]:
    board, key, memory = current_board(state, NAME), own_key(node), recall(node)
    if board is None or key not in board.posts:
        return []
    known = memory.communities.get(state.community, Correspondence()).mates
    mates = {mate: known.get(mate, Mate()) for mate in mates_of(key, board, settings)}
    compared = sum(mate.product is not None for mate in mates.values())
    heard = sum(len(mate.heard) for mate in mates.values())
    asked = sum(len(mate.asked) for mate in mates.values())
    lines = [
        f"Compared with {compared} of {len(mates)} mates, who have answered {heard} of {asked} questions."
    ]
    awaited = [
        key for key, mate in mates.items() if mate.product is None or len(mate.heard) < len(mate.asked)
    ]
    if awaited:
        more = f" and {len(awaited) - 3} more" if len(awaited) > 3 else ""
        lines.append(f"Awaits `likemind sync` from {', '.join(map(state.label, awaited[:3]))}{more}.")
    if len(memory.said) >= settings.answers_in_all:
        lines.append(f"You have spoken of {len(memory.said)} items, the limit, and now only repeat answers.")
    return lines


def answers_disclosed(node: NodeBase) -> list[str]:
    memory, membership = recall(node), node.home.membership
    mates = [mate for correspondence in memory.communities.values() for mate in correspondence.mates.values()]
    exact = sum(math.isinf(frozen.rho) for frozen in memory.frozen.values())
    epsilon = epsilon_of(memory.spent, (membership.terms.privacy if membership else Privacy()).delta)
    compared, told = sum(bool(mate.reply) for mate in mates), sum(bool(mate.told) for mate in mates)
    asked = {item for mate in mates for item in mate.asked}
    lines = {
        f"Noisy taste vectors: {len(memory.frozen) - exact}, at ε = {epsilon:.2f} together.": memory.spent,
        f"Taste vectors without noise: {exact}.": exact,
        f"Mates who were sent a similarity: {compared}.": compared,
        f"Items answered on: {len(memory.said)} (mates answered: {told}).": memory.said,
        f"Items asked about: {len(asked)}.": asked,
    }
    return [line for line, happened in lines.items() if happened]
