"""The embedded ledger: the host's own copy is the original, and its clock dates the entries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from likemind.community.entries import Record
from likemind.ledger.replica import Replica


class SqliteLedger:
    def __init__(self, replica: Replica, clock: Callable[[], float]) -> None:
        self._replica, self._clock = replica, clock

    def append(self, entry: bytes) -> None:
        self._replica.sequence(entry, int(self._clock()))

    @contextmanager
    def together(self) -> Iterator[dict[bytes, str]]:
        with self._replica.writing():
            yield {}

    def read(self, start: int) -> list[Record]:
        return self._replica.records(start)
