"""The files that people bring."""

from collections.abc import Iterable

import msgspec

from likemind.catalogue.item import Item


class Mention(msgspec.Struct):
    """What a file says of one item: that it was rated, seen, hidden or put on the watchlist."""

    item: Item
    stars: float | None = None
    time: float | None = None
    seen: bool = False
    hidden: bool = False
    where: str = ""  # `line 7`, or `ratings.csv, line 7` within an archive
    wanted: bool = False


class Listing(list[Item]):
    """The items that an organiser's files offer to the catalogue, and `notes` on how they were read.

    `facts` may revise its entries. They include titles that are not worth adding, and nothing personal.
    """

    def __init__(
        self, items: Iterable[Item] = (), facts: Iterable[Item] = (), notes: Iterable[str] = ()
    ) -> None:
        super().__init__(items)
        self.facts, self.notes = list(facts), list(notes)

    def include(self, other: Listing) -> None:
        self.extend(other)
        self.facts += other.facts
        self.notes += other.notes


class Note(msgspec.Struct, frozen=True):
    """Why a row was not kept, or needs a look."""

    where: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"
