"""The layers of a cell. Under each, one byte says whether another layer follows."""

from likemind.overlay.channel import Channel
from likemind.overlay.wire import INNER_BYTES, Call, Dropped, decode, encode, pad, unpad

HOPS = 3
_CORE, _LAYER = b"\0", b"\1"


def wrap_call(channel: Channel, call: Call) -> bytes:
    return channel.encrypt(_CORE + pad(encode(call), INNER_BYTES))


def wrap_layer(channel: Channel, body: bytes) -> bytes:
    return channel.encrypt(_LAYER + body)


def peel(channel: Channel, body: bytes) -> Call | bytes:
    """A call, or what is to be passed on. A full-sized core leaves no room for a fourth layer."""
    plain = channel.decrypt(body)
    if len(plain) <= INNER_BYTES:
        raise Dropped("malformed")
    if plain[:1] == _LAYER:
        return plain[1:]
    call: Call = decode(unpad(plain[1:]), Call)
    return call
