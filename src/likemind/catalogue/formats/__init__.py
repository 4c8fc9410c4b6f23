"""The files that people bring."""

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


class Note(msgspec.Struct, frozen=True):
    """Why a row was not kept, or needs a look."""

    where: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"
