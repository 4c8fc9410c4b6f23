"""All that `private-knn` lets a mate draw from this member's ratings: one frozen vector, and single cells."""

import math
import os
from collections import Counter

import numpy as np

from likemind.maths.profiles import Ints
from likemind.methods.private_knn import comparing
from likemind.methods.private_knn.answering import SILENT, Answerers
from likemind.methods.private_knn.settings import Settings
from likemind.node.buckets.correspondence import Frozen, Mate, Memory
from likemind.node.buckets.lasting_noise import LastingNoise, Outcome
from likemind.node.buckets.place import Place
from likemind.node.restored import restored_at, spent_by_the_original


def frozen_vector(place: Place, settings: Settings, memory: Memory) -> Ints:
    """Made once for each space, from part of what is left of its own budget."""
    space = place.board.function.basis or f"{place.party.state.community.hex()} {place.space.dimension}"
    if (name := f"{space} {settings.noisy_taste}") not in memory.frozen:
        left = max(place.node.home.joined.terms.privacy.rho - memory.spent, 0)
        rho = comparing.SHARE_OF_THE_BUDGET * left if settings.noisy_taste else math.inf
        spent = np.isin(place.profile.items, list(spent_by_the_original(place.node)))
        profile, scale = place.profile.where(~spent), place.scorer.scale
        [vector] = comparing.answering_vectors(profile, place.space, scale, rho, os.urandom)
        memory.frozen[name] = Frozen(rho, vector.tolist())
    return np.array(memory.frozen[name].vector)


def answer(place: Place, settings: Settings, memory: Memory, noise: LastingNoise, mate: Mate) -> None:
    """Add to `mate.told` whichever of its new questions the limits allow."""
    items = np.array([item for item in dict.fromkeys(mate.questions) if item not in mate.told], int)
    names, said, row = noise.names(items), memory.said, np.zeros_like(items)
    noisy, earlier = noise.cells.copy(), np.full_like(noise.cells, SILENT)
    noisy[0, items] = noise.first(items)
    earlier[0, items] = [said[name].cell if name in said else SILENT for name in names]
    # The original of a restored home may have gone on answering.
    spoken = len(said) if restored_at(place.node) is None else settings.answers_in_all
    answered = Counter({(0, 0): len(mate.told)})
    cells = Answerers(noise.cells, noisy, earlier, np.array([spoken]), settings, answered).answer(
        row, row, items
    )
    given = np.flatnonzero(cells != SILENT)
    outcomes = [said.setdefault(names[k], Outcome(noise.terms, int(cells[k]))) for k in given]
    mate.told.update(zip(items[given].tolist(), noise.shown(items[given], outcomes).tolist(), strict=True))
