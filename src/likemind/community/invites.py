"""The invite: one string that says where the community is, which it is, and lets its holder in."""

import base64
from hashlib import sha256
from typing import Self

from msgspec import Struct

from likemind.community.chain import Chain
from likemind.community.membership import Address
from likemind.community.wire import Digest, Key, decode, encode
from likemind.errors import BadInput, Refused
from likemind.limits import community as limits

PREFIX = "likemind1"
CHECK_BYTES = 4


class InviteCode(Struct, frozen=True, array_like=True, omit_defaults=True):
    """`pin` is the SHA-256 of the host's certificate. With both a chain and IPFS there is no host."""

    address: Address
    community: Digest
    pin: Digest | None
    secret: Key
    chain: Chain | None = None
    ipfs: bool = False

    def __str__(self) -> str:
        # Letters and digits only: a double click selects it all, and no chat program restyles it.
        body = encode(self)
        return PREFIX + base64.b32encode(body + _check(body)).decode().rstrip("=").lower()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Line breaks, quotes and case that a mail program added do no harm."""
        mistyped = BadInput("The invite is mistyped or cut short; copy the whole of it again.")
        if len(text) > limits.INVITE_LENGTH:
            raise mistyped
        code = "".join(text.split()).strip("\"'`<>.").lower()
        if not code.startswith(PREFIX):
            raise BadInput(f"That is not an invite, which begins with `{PREFIX}`; ask the organiser for one.")
        letters = code.removeprefix(PREFIX).upper()
        try:
            data = base64.b32decode(letters + "=" * (-len(letters) % 8))
            if data[-CHECK_BYTES:] != _check(data[:-CHECK_BYTES]):
                raise mistyped
            invite: Self = decode(data[:-CHECK_BYTES], cls, "The invite")
        except ValueError, Refused:
            raise mistyped from None
        return invite


def _check(body: bytes) -> bytes:
    return sha256(body).digest()[:CHECK_BYTES]
