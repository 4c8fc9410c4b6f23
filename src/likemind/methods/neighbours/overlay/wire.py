"""Every message of the overlay. Each is a MessagePack array that starts with its tag, and fits one cell."""

from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from likemind.errors import Untrustworthy

from .limits import MAX_HOLD_SECONDS

ID_BYTES = 16
SLOT_BYTES = 8
# What one request or reply may take once all three layers of a circuit are off.
INNER_BYTES = 1_104
ROOM_FOR_A_LIST = INNER_BYTES - 32
MAX_SLOTS_IN_FETCH = 16
MAX_MARKS = 16

Id = Annotated[bytes, Meta(min_length=ID_BYTES, max_length=ID_BYTES)]
Tag = Annotated[bytes, Meta(min_length=8, max_length=8)]
Slot = Annotated[bytes, Meta(min_length=SLOT_BYTES, max_length=SLOT_BYTES)]
# A slot, or nothing to start from the beginning.
After = Annotated[bytes, Meta(max_length=SLOT_BYTES)]
# IPv8's native code panics on a key or an authenticator of any other length.
Bytes32 = Annotated[bytes, Meta(min_length=32, max_length=32)]
PackedAddress = Annotated[bytes, Meta(min_length=6, max_length=6)]
Seconds = Annotated[int, Meta(ge=0, lt=2**32)]
Delay = Annotated[int, Meta(ge=0, le=MAX_HOLD_SECONDS)]
Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]

Fault = Literal["malformed", "oversized", "replayed", "non_member", "over_quota"]


class Dropped(Untrustworthy):
    """Something that a peer sent is thrown away, and counted under `fault`."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(f"A packet was dropped as {fault}; nothing needs doing.")
        self.fault = fault


class Message(Struct, array_like=True, forbid_unknown_fields=True):
    pass


# Asked over a link.


class Ping(Message, tag=1):
    pass


class Announce(Message, tag=2):
    presence: bytes


class Browse(Message, tag=3):
    after: Number


class Introduce(Message, tag=4):
    member: Id


class Puncture(Message, tag=5):
    member: Id
    address: PackedAddress


class Create(Message, tag=6):
    circuit: Number
    offer: Bytes32


# Errands: asked over a link by a last hop, for an origin that it does not know.


class Store(Message, tag=10):
    record: bytes


class Index(Message, tag=11):
    bucket: Id
    after: After
    challenge: Id


class Fetch(Message, tag=12):
    bucket: Id
    slots: Annotated[list[Slot], Meta(max_length=MAX_SLOTS_IN_FETCH)]


class Deliver(Message, tag=13):
    sealed: bytes


class Question(Message, tag=14):
    endpoint: Id
    sealed: bytes


Errand = Store | Index | Fetch | Deliver | Question


# Asked over a circuit, of the hop at its end.


class Extend(Message, tag=20):
    member: Id
    offer: Bytes32


class Forward(Message, tag=21):
    member: Id
    errand: Errand


class Hold(Message, tag=22):
    """A sealed message for `recipient`, or else a record, to be passed on in `seconds`."""

    recipient: Id | None
    content: bytes
    seconds: Delay


class Listen(Message, tag=23):
    claim: bytes


# Answers.


class Done(Message, tag=30):
    content: bytes = b""


class Failed(Message, tag=31):
    pass


class Created(Message, tag=32):
    key: Bytes32
    authenticator: Bytes32


class Records(Message, tag=33):
    records: list[bytes]


class Presences(Message, tag=34):
    """`marks` are where this page and the next ones end, so that those can be asked for together."""

    presences: list[bytes]
    marks: Annotated[list[Number], Meta(max_length=MAX_MARKS)]


Ask = Ping | Announce | Browse | Introduce | Puncture | Create | Errand | Extend | Forward | Hold | Listen
Answer = Done | Failed | Created | Records | Presences


class Request(Message, tag=40):
    number: Number
    ask: Ask


class Reply(Message, tag=41):
    number: Number
    answer: Answer


class Cell(Message, tag=42):
    circuit: Number
    body: bytes


class Destroy(Message, tag=43):
    circuit: Number


Call = Request | Reply
Frame = Request | Reply | Cell | Destroy

encode = msgspec.msgpack.encode


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)


def decode(data: bytes, kind: Any) -> Any:
    try:
        return _decoder(kind).decode(data)
    except msgspec.DecodeError as error:
        raise Dropped("malformed") from error


def pad(data: bytes, size: int) -> bytes:
    if len(data) + 2 > size:
        raise Dropped("oversized")
    return (len(data).to_bytes(2) + data).ljust(size, b"\0")


def unpad(padded: bytes) -> bytes:
    return padded[2 : 2 + int.from_bytes(padded[:2])]
