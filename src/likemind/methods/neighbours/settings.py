"""What a charter can choose for `neighbours`, and what a member can."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from likemind.errors import BadInput
from likemind.limits.neighbours import MOST_BITS, MOST_TABLES, MOST_TIPS
from likemind.limits.overlay import MAX_HOLD_SECONDS
from likemind.maths.lsh import bits_for
from likemind.methods.spaces import SpaceName

METHOD = "neighbours"
# With fewer, everyone in a small club would get much the same list.
_FEWEST_BITS = 3

_Positive = Annotated[int, Meta(ge=1, le=10**9)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    space: SpaceName = "taste"
    family: Literal["super-bit", "independent"] = "super-bit"
    tables: Annotated[int, Meta(ge=1, le=MOST_TABLES)] = 16
    bits: Annotated[int, Meta(ge=1, le=MOST_BITS)] | None = None
    """None chooses them from the community's size, so that a bucket holds about `bucket_size` aliases."""
    bucket_size: _Positive = 32
    aliases: Literal["per-table", "one"] = "per-table"
    tips: Annotated[int, Meta(ge=0, le=MOST_TIPS)] = 4
    """The most likes in one alias's record."""
    answers: Annotated[int, Meta(ge=0, le=10**9)] = 4
    """The most further likes that one alias ever reveals in live answers."""
    lifetime_likes: _Positive = 128
    """The most likes that a member ever reveals, in all tips and answers together."""
    similarity: Literal["agreement", "overlap"] = "agreement"
    """How near an alias is: by the tables that agree, or by its tips, which suits aliases with many."""
    neighbours: _Positive | None = None
    """Keep only this many aliases, the nearest."""

    @property
    def alias_count(self) -> int:
        return self.tables if self.aliases == "per-table" else 1

    def alias_of(self, table: int) -> int:
        return table if self.aliases == "per-table" else 0

    def bits_among(self, members: int) -> int:
        return self.bits or min(max(bits_for(members, self.bucket_size), _FEWEST_BITS), MOST_BITS)


PAPER = Settings(
    space="ratings",
    family="independent",
    tables=35,
    bits=10,
    aliases="one",
    tips=MOST_TIPS,
    answers=10**9,
    lifetime_likes=10**9,
)


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    tips: bool = True
    """Publish tips and gather those of others."""
    relay: bool = True
    """While serving, carry and store for others."""
    live: bool = False
    """While serving, answer neighbours' questions."""
    proposals: bool = False
    """Send the New list to the organiser, anonymously."""
    spread: Annotated[float, Meta(ge=0, le=MAX_HOLD_SECONDS)] = 120
    """While serving, each changed record is published at a random time within so many seconds."""
    hold: Annotated[float, Meta(ge=0, le=MAX_HOLD_SECONDS)] = 3600
    """The same for proposals and for the records of a single `sync`, which relays hold back."""


def checked[Choices: (Settings, Options)](kind: type[Choices], given: Mapping[str, object]) -> Choices:
    if unknown := sorted(given.keys() - kind.__struct_fields__):
        raise BadInput(
            f"{METHOD} has no `{unknown[0]}` here; choose from {', '.join(kind.__struct_fields__)}."
        )
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"A value for {METHOD} cannot be used ({error}); correct it.") from error
