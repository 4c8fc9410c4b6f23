"""What one person's file says of one item."""

import msgspec

from likemind.items.item import Item


class Entry(msgspec.Struct):
    item: Item
    stars: float | None = None
    time: float | None = None
    seen: bool = False
    hidden: bool = False
    where: str = ""  # `line 7`, or `ratings.csv, line 7` within an archive


class Note(msgspec.Struct, frozen=True):
    """Why a row was not kept, or needs a look."""

    where: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"
