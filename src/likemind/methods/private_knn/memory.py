"""What a home remembers of `private-knn`. It outlasts unsharing and leaving, so no limit starts again."""

import math
import os
from collections import Counter

import numpy as np
from msgspec import Struct, field

from likemind.device.device import Device
from likemind.maths.profiles import Ints
from likemind.methods.buckets.entries import current_board
from likemind.methods.buckets.lasting_noise import LastingNoise, Outcome
from likemind.methods.buckets.place import Place, mates_of
from likemind.methods.private_knn import asking
from likemind.methods.private_knn.asking import NAME, SILENT, Answerers, PrivateKnnSettings
from likemind.protocol.accounting import epsilon_of
from likemind.protocol.state import State
from likemind.secure_sum.spending import restored_at, spent_by_the_original

FACT = f"{NAME} memory"


class Mate(Struct):
    """Dictionaries are by item. `replied_to` and `compared` name the mate's query and this member's."""

    replied_to: str = ""
    reply: bytes = b""
    answers: dict[int, int] = field(default={}, name="told")
    questions: list[int] = []
    compared: str = ""
    product: int | None = None
    asked: dict[int, float] = {}
    heard: dict[int, int] = {}


class Correspondence(Struct):
    """In one community. The first three fields say when `query` and `candidates` were made.

    `bundle` seals the messages of which `written` is a digest.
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


def recall(device: Device) -> Memory:
    return device.home.recall(FACT, Memory) or Memory()


def describe_mates(device: Device, state: State, settings: PrivateKnnSettings) -> list[str]:
    board, key, memory = current_board(state, NAME), device.key, recall(device)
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
        lines.append(f"Awaits a sync by {', '.join(map(state.label, awaited[:3]))}{more}.")
    if len(memory.said) >= settings.answers_in_all:
        lines.append(f"You have spoken of {len(memory.said)} items, the limit, and now only repeat answers.")
    return lines


def answers_disclosed(device: Device) -> list[str]:
    memory = recall(device)
    mates = [mate for correspondence in memory.communities.values() for mate in correspondence.mates.values()]
    exact = sum(math.isinf(frozen.rho) for frozen in memory.frozen.values())
    epsilon = epsilon_of(memory.spent, device.home.privacy.delta)
    compared, answers = sum(bool(mate.reply) for mate in mates), sum(bool(mate.answers) for mate in mates)
    asked = {item for mate in mates for item in mate.asked}
    lines = {
        f"Noisy taste vectors: {len(memory.frozen) - exact}, at ε = {epsilon:.2f} together.": memory.spent,
        f"Taste vectors without noise: {exact}.": exact,
        f"Mates who were sent a similarity: {compared}.": compared,
        f"Items answered on: {len(memory.said)} (mates answered: {answers}).": memory.said,
        f"Items asked about: {len(asked)}.": asked,
    }
    return [line for line, happened in lines.items() if happened]


def frozen_vector(place: Place, settings: PrivateKnnSettings, memory: Memory) -> Ints:
    """Made once for each space, from part of what is left of its own budget."""
    space = place.board.function.basis or f"{place.session.state.community.hex()} {place.space.dimension}"
    if (name := f"{space} {settings.noisy_taste}") not in memory.frozen:
        left = max(place.device.home.joined.terms.privacy.rho - memory.spent, 0)
        rho = asking.SHARE_OF_THE_BUDGET * left if settings.noisy_taste else math.inf
        spent = np.isin(place.profile.items, list(spent_by_the_original(place.device)))
        profile, scale = place.profile.where(~spent), place.scorer.scale
        [vector] = asking.answering_vectors(profile, place.space, scale, rho, os.urandom)
        memory.frozen[name] = Frozen(rho, vector.tolist())
    return np.array(memory.frozen[name].vector)


def answer(
    place: Place, settings: PrivateKnnSettings, memory: Memory, noise: LastingNoise, mate: Mate
) -> None:
    """Add to `mate.answers` whichever of its new questions the limits allow."""
    items = np.array([item for item in dict.fromkeys(mate.questions) if item not in mate.answers], int)
    names, said, row = noise.names(items), memory.said, np.zeros_like(items)
    noisy, earlier = noise.cells.copy(), np.full_like(noise.cells, SILENT)
    noisy[0, items] = noise.first(items)
    earlier[0, items] = [said[name].cell if name in said else SILENT for name in names]
    # The original of a restored home may have gone on answering.
    spoken = len(said) if restored_at(place.device) is None else settings.answers_in_all
    answered = Counter({(0, 0): len(mate.answers)})
    cells = Answerers(noise.cells, noisy, earlier, np.array([spoken]), settings, answered).answer(
        row, row, items
    )
    given = np.flatnonzero(cells != SILENT)
    outcomes = [said.setdefault(names[k], Outcome(noise.terms, int(cells[k]))) for k in given]
    mate.answers.update(zip(items[given].tolist(), noise.shown(items[given], outcomes).tolist(), strict=True))
