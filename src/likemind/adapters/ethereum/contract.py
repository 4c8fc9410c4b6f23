"""The calls and the one event of `ledger.vy`, as bytes. After changing it, write `ledger.hex` anew:

vyper -f bytecode,bytecode_runtime ledger.vy > ledger.hex

`.ci/install-servers` puts that compiler in `.tools/bin`.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

from likemind.adapters import crypto
from likemind.adapters.ethereum.accounts import ADDRESS_BYTES, Account, keccak
from likemind.limits import ENTRY_BYTES
from likemind.protocol.crypto import Signer, is_signed
from likemind.protocol.entries import Record

WORD = 32
REASON_SELECTOR = bytes.fromhex("08c379a0")


class Code(NamedTuple):
    deployment: bytes
    runtime: bytes


class Place(NamedTuple):
    block: int
    size: int


class Event(NamedTuple):
    """`newcomer` is the account that the entry admitted, if any."""

    position: int
    record: Record
    newcomer: bytes | None
    ticket: bytes

    def owner(self, contract: bytes) -> bytes | None:
        """The member who signed that the newcomer's account is theirs. The contract cannot check this."""
        member, signature = self.ticket[:WORD], self.ticket[WORD:]
        signed = self.newcomer and is_signed(crypto, member, signature, "account", contract + self.newcomer)
        return member if signed else None


@cache
def code() -> Code:
    lines = files(__package__).joinpath("ledger.hex").read_text().split()
    return Code(*(bytes.fromhex(line.removeprefix("0x")) for line in lines))


def deployed() -> bytes:
    return _call("deployed()")


def append(entry: bytes) -> bytes:
    return _call("append(bytes)", tail=entry)


def join(contract: bytes, member: Signer, account: bytes, invite: Signer, entry: bytes) -> bytes:
    parity, r, s = Account.of(invite.secret).sign(_word(contract) + _word(account))
    signature = member.sign("account", contract + account)
    ticket = member.public, signature[:WORD], signature[WORD:]
    name = "join(bytes32,uint256,bytes32,bytes32,bytes32[3],bytes)"
    return _call(name, invite.public, 27 + parity, r, s, *ticket, tail=entry)


def open_invite(invite: Signer, uses: int, expires: int) -> bytes:
    signer = Account.of(invite.secret).address
    return _call("open_invite(bytes32,address,uint256,uint256)", invite.public, signer, uses, expires)


def close_invite(key: bytes) -> bytes:
    return _call("close_invite(bytes32)", key)


def shut_out(account: bytes) -> bytes:
    return _call("shut_out(address)", account)


def page(start: int) -> bytes:
    return _call("page(uint256)", start)


def read_page(result: bytes) -> list[Place]:
    return [Place(*divmod(_number(result, index), 2**32)) for index in range(2, len(result) // WORD)]


def read_event(data: bytes) -> Event:
    """Raises `ValueError` for what the contract cannot have logged."""
    time, size = _number(data, 1), _number(data, 8)
    entry = data[9 * WORD :][:size]
    if len(data) < 9 * WORD or len(entry) != size or size > ENTRY_BYTES or time > 2**53:
        raise ValueError("not an entry")
    newcomer = data[4 * WORD - ADDRESS_BYTES : 4 * WORD]
    record = Record(time, entry, data[2 * WORD : 3 * WORD])
    return Event(_number(data, 0), record, newcomer if any(newcomer) else None, data[4 * WORD : 7 * WORD])


def read_reason(data: bytes) -> str | None:
    """The sentence with which a call reverted."""
    if not data.startswith(REASON_SELECTOR):
        return None
    words = data.removeprefix(REASON_SELECTOR)
    return words[2 * WORD :][: _number(words, 1)].decode(errors="replace")


def _call(function: str, *arguments: int | bytes, tail: bytes | None = None) -> bytes:
    """`tail` is a last argument of type `bytes`."""
    data = _selector(function) + b"".join(map(_word, arguments))
    if tail is None:
        return data
    return data + _word(WORD * (len(arguments) + 1)) + _word(len(tail)) + tail + bytes(-len(tail) % WORD)


@cache
def _selector(function: str) -> bytes:
    return keccak(function.encode())[:4]


def _word(value: int | bytes) -> bytes:
    return value.to_bytes(WORD) if isinstance(value, int) else value.rjust(WORD, b"\0")


def _number(data: bytes, index: int) -> int:
    return int.from_bytes(data[index * WORD : (index + 1) * WORD])
