"""Noise on a member's cells that comes out the same however often it is drawn."""

from hashlib import blake2b

import numpy as np

from likemind.maths.profiles import Ints
from likemind.node.buckets.place import Place
from likemind.privacy.perturbation import Cells, Perturbation


def item_names(place: Place, items: Ints) -> list[str]:
    """What noise is remembered under. Unlike a position, a name follows its item to another community."""
    return [f"{item.id}\n{item.label}" for item in place.node.catalogue.get(items)]


def first_noise(place: Place, noise: Perturbation, cells: Cells, items: Ints) -> Cells:
    """The noisy cells of `items`, for a caller that then remembers them.

    The draws come from the member's secret key, so a home restored from an older backup repeats them.
    """
    keyed = blake2b(
        place.method.encode(), key=place.party.signer.secret, person=b"likemind noise", digest_size=4
    )
    draws = np.zeros(cells.size, np.uint32)
    for item, cell in zip(items.tolist(), cells[0, items].tolist(), strict=True):
        draw = keyed.copy()
        draw.update(f" {item} {cell}".encode())
        draws[item] = int.from_bytes(draw.digest())
    return noise.apply(cells, lambda count: draws.tobytes()).take(items)
