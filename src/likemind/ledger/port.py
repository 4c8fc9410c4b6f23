"""What the rest of Likemind needs from a ledger: one order for the entries."""

from contextlib import AbstractContextManager
from typing import Protocol

from likemind.community.entries import Record


class Ledger(Protocol):
    """Any call may raise `Unreachable`, and can then be repeated."""

    def append(self, entry: bytes) -> None:
        """Return once the entry's place is final. Sending it again adds nothing.

        A back end may turn an invalid entry away with `Refused`, or order it and leave it to the fold.
        """

    def together(self) -> AbstractContextManager[dict[bytes, str]]:
        """Inside, `append` may return early. Its entries share a commit or a block, and are final after.

        The dictionary then holds the refusals that came too late to be raised, by entry.
        """

    def read(self, start: int) -> list[Record]:
        """One page of final records from index `start` on. It holds two or more, where that many exist."""
