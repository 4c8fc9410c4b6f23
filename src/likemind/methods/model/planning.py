"""The host's choice of what the next round sums, from public facts alone."""

import numpy as np

from likemind.methods.model.model import Model
from likemind.privacy.accounting import Privacy
from likemind.privacy.layout import Block, Layout, total_sigma


def plan_round(model: Model, catalogue_size: int, members: int, privacy: Privacy, trustees: int) -> Layout:
    """`members` is how many are expected to contribute."""
    items, batch = catalogue_size + max(256, catalogue_size // 4), max(10_000, 4 * members)
    sigma = total_sigma(privacy, trustees)
    cells = [Block("counts", 0.5), Block("sums", 0.5)]
    if members < 60 * sigma:
        return Layout.scaled(cells, 0.8, items, batch, privacy, trustees)
    if model.is_empty and not model.rounds:
        return Layout.scaled(cells, 0.08, items, batch, privacy, trustees, preliminary=True)
    size = min(1000, int(np.sum(model.popularity * members > 25 * sigma)))
    if size < 2:
        return Layout.scaled(cells, 0.8, items, batch, privacy, trustees)
    head = tuple(np.sort(np.argsort(-model.popularity)[:size]).tolist())
    blocks = [Block("counts", 0.08), Block("sums", 0.08), Block("pairs", 0.84, head)]
    return Layout.scaled(blocks, 0.8, items, batch, privacy, trustees)
