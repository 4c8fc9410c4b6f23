"""The field types that entries share, and the one way in which untrusted bytes are decoded."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from likemind.errors import BadInput, Refused
from likemind.limits import community as limits

CID_PATTERN = r"\Ab[a-z2-7]{58}\Z"

Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Signature = Annotated[bytes, Meta(min_length=64, max_length=64)]
Cid = Annotated[str, Meta(pattern=CID_PATTERN)]
Name = Annotated[str, Meta(max_length=limits.NAME_LENGTH)]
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


@lru_cache(maxsize=64)
def _decoder(shape: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(shape)
