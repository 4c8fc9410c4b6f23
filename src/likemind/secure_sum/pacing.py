"""Work on ratings takes a time that tells of them, so the host must never see when it ends."""

import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from likemind.device.device import Device

SHORTEST_SLOT = 2.0
SECONDS_FOR_A_CELL = 1e-6
MOST_DOUBLINGS = 4


@contextmanager
def in_a_slot(device: Device, cells: int) -> Iterator[None]:
    """The block ends, even by an error, at a time that was fixed before it began.

    Work that overruns doubles the slot, now and for good. So a host that makes the work slow learns how
    slow only to within a factor of two, and cannot ask again.
    """
    home, platform = device.home, device.platform
    began, known = platform.monotonic(), home.recall("slot doublings", int) or 0
    # A slot of a known length would let the host tune the work until one rating tips it over.
    first = (SHORTEST_SLOT + SECONDS_FOR_A_CELL * cells) * (1 + secrets.randbelow(1000) / 1000)
    doublings = known
    try:
        yield
        # Or a later commit would copy these pages, whose number tells of ratings, between two requests.
        home.database.erase_deleted()
        while doublings < MOST_DOUBLINGS and platform.monotonic() - began > first * 2**doublings:
            doublings += 1
        if doublings > known:
            home.remember("slot doublings", doublings)
    finally:
        slot, taken = first * 2**doublings, platform.monotonic() - began
        platform.sleep(slot * max(1, math.ceil(taken / slot)) - taken)
