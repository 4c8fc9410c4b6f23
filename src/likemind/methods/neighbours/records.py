"""What an alias writes: its record in a bucket, and live questions and answers. All of it is untrusted.

Items travel as catalogue positions, which every member can show and none can give a false title.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from likemind.methods.neighbours.settings import MOST_ASKED_ITEMS, MOST_SUGGESTIONS, MOST_TIPS

_ITEM_BYTES = 3


def pack_items(items: Iterable[int]) -> bytes:
    """In the catalogue's order, since any other could say which was liked first, or most."""
    return b"".join(int(item).to_bytes(_ITEM_BYTES) for item in sorted(items))


def unpack_items(packed: bytes) -> list[int]:
    """Each item once, however often a cheat names it."""
    starts = range(0, len(packed) - _ITEM_BYTES + 1, _ITEM_BYTES)
    return sorted({int.from_bytes(packed[start : start + _ITEM_BYTES]) for start in starts})


class Card(Struct, frozen=True, array_like=True):
    """The payload of a record. `endpoint` is where the alias answers live questions, if it does.

    It names its `bucket`, since all those of a small table are stored together.
    """

    tips: Annotated[bytes, Meta(max_length=MOST_TIPS * _ITEM_BYTES)]
    endpoint: Annotated[bytes, Meta(max_length=80)] = b""
    bucket: int = 0


class Estimate(Struct, frozen=True, array_like=True, tag=0):
    """Would you recommend these? The answer is those of them that the alias would, packed."""

    items: Annotated[bytes, Meta(max_length=MOST_ASKED_ITEMS * _ITEM_BYTES)]


class Request(Struct, frozen=True, array_like=True, tag=1):
    """What do you recommend? The answer is `Suggestions`."""


Suggestions = Annotated[
    dict[Annotated[int, Meta(ge=0)], Annotated[int, Meta(ge=0, le=50)]], Meta(max_length=MOST_SUGGESTIONS)
]
"""Tenths of a star, by item."""


def bucket_key(function: int, bucket: int | None) -> bytes:
    """None stands for all of a function's buckets."""
    return msgspec.msgpack.encode(("neighbours", function, bucket))


encode = msgspec.msgpack.encode


def decode(data: bytes, shape: Any) -> Any:
    """None if it is malformed: nobody can be told or blamed, as aliases have no names."""
    try:
        return msgspec.msgpack.decode(data, type=shape)
    except msgspec.DecodeError, ValueError, RecursionError:
        return None
