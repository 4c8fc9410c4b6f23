"""The field types that entries share, blobs' CIDs, and the one way to decode untrusted bytes."""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from likemind import limits
from likemind.errors import BadInput, Refused

CID_PATTERN = r"\Ab[a-z2-7]{58}\Z"

LAST_DATE = 2**37  # a host may claim any time, but a date must still print

Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Signature = Annotated[bytes, Meta(min_length=64, max_length=64)]
Cid = Annotated[str, Meta(pattern=CID_PATTERN)]
Name = Annotated[str, Meta(max_length=limits.NAME_LENGTH)]
Address = Annotated[str, Meta(max_length=limits.ADDRESS_LENGTH)]

Count = Annotated[int, Meta(ge=0, le=2**53)]

encode = msgspec.msgpack.Encoder().encode


def decode(data: bytes, shape: Any, what: str) -> Any:
    try:
        return _decoder(shape).decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError, BadInput) as error:
        raise Refused(f"{what} is malformed ({str(error)[:200]}).") from error


def short(key: bytes) -> str:
    """How a key or a hash is shown to people."""
    return key[:6].hex()


def fingerprint(key: bytes) -> str:
    """For people to compare. At 96 bits, nobody can search for another key that shows the same."""
    return key[:12].hex(" ", 2)


@lru_cache(maxsize=128)
def _decoder(shape: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(shape)


CHUNK_BYTES = 256 * 1024
LINKS_IN_A_NODE = 174
RAW, DAG_PB = 0x55, 0x70
UNIXFS_FILE = 2


class _Link(NamedTuple):
    cid: bytes
    file_bytes: int
    tree_bytes: int


def cid_of(data: bytes) -> str:
    view = memoryview(data)
    chunks = [view[start : start + CHUNK_BYTES] for start in range(0, len(data) or 1, CHUNK_BYTES)]
    level = [_Link(_cid(RAW, chunk), len(chunk), len(chunk)) for chunk in chunks]
    while len(level) > 1:
        level = [_parent(level[i : i + LINKS_IN_A_NODE]) for i in range(0, len(level), LINKS_IN_A_NODE)]
    return "b" + base64.b32encode(level[0].cid).decode().rstrip("=").lower()


def _parent(children: list[_Link]) -> _Link:
    file_bytes = sum(child.file_bytes for child in children)
    links = (_field(1, child.cid) + _field(2, b"") + _field(3, child.tree_bytes) for child in children)
    unixfs = _field(1, UNIXFS_FILE) + _field(3, file_bytes)
    unixfs += b"".join(_field(4, child.file_bytes) for child in children)
    node = b"".join(_field(2, link) for link in links) + _field(1, unixfs)
    return _Link(_cid(DAG_PB, node), file_bytes, len(node) + sum(child.tree_bytes for child in children))


def _cid(codec: int, block: bytes | memoryview) -> bytes:
    return bytes([1, codec, 0x12, 32]) + sha256(block).digest()


def _field(number: int, value: int | bytes) -> bytes:
    """One protocol-buffers field."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def chunks[T](whole: Sequence[T], size: int) -> list[Sequence[T]]:
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def when(time: float) -> str:
    return datetime.fromtimestamp(min(time, LAST_DATE), UTC).strftime("%Y-%m-%d %H:%M UTC")
