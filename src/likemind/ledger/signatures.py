"""Checking signatures is most of the work of reading a ledger, and the only part that cores can share."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from likemind.community.entries import read_entry
from likemind.errors import Refused

ENTRIES_FOR_A_THREAD = 100
# Each check holds the interpreter's lock for a moment, so more threads would only queue for it.
MOST_THREADS = 4


def signatures_checked(entries: Sequence[bytes]) -> list[bool]:
    """True for each entry that was found well signed. The fold checks the others, and names their faults."""
    runs = [entries[at : at + ENTRIES_FOR_A_THREAD] for at in range(0, len(entries), ENTRIES_FOR_A_THREAD)]
    if len(runs) < 2:
        return [False] * len(entries)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        checked = pool.map(lambda run: [_is_signed(entry) for entry in run], runs)
        return [each for run in checked for each in run]


def _is_signed(entry: bytes) -> bool:
    try:
        read_entry(entry)
    except Refused:
        return False
    return True
