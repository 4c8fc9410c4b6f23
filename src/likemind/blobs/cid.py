"""The CID that IPFS gives a file: version 1, raw leaves of 256 KiB, a balanced UnixFS tree."""

import base64
from hashlib import sha256
from typing import NamedTuple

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
