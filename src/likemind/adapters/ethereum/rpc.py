"""The few standard JSON-RPC methods that the ledger needs, with their replies checked."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from likemind import limits
from likemind.adapters.client import Daemon, quoted
from likemind.adapters.ethereum.contract import read_reason
from likemind.errors import Parameter, Refused, Unreachable

CALLS_IN_A_BATCH, BYTES_IN_A_BATCH = 100, 500_000

Quantity = Annotated[str, Meta(pattern=r"\A0x[0-9a-fA-F]{1,16}\Z")]


class Declined(Unreachable):
    """The node answered with an error of its own, which is `words`."""

    words = ""


class _Error(Struct):
    message: str = ""
    data: Any = None


class _Reply(Struct):
    id: int | None = None
    result: Any = None
    error: _Error | None = None


class _Log(Struct):
    data: str


class _Block(Struct):
    number: Quantity
    timestamp: Quantity


class Rpc:
    def __init__(self, url: str) -> None:
        self.node = Daemon(url, "Ethereum", Parameter("ledger"))

    def chain_id(self) -> int:
        return self._number("eth_chainId")

    def latest_block(self) -> int:
        return self._number("eth_blockNumber")

    def head(self) -> tuple[int, int]:
        """The latest block's number and time."""
        block = self._shaped(self.ask("eth_getBlockByNumber", "latest", False), _Block)
        return int(block.number, 16), int(block.timestamp, 16)

    def code(self, address: bytes) -> bytes:
        return self._bytes(self.ask("eth_getCode", _hex(address), "latest"))

    def free_nonce(self, account: bytes) -> int | None:
        """None while any transaction of the account waits to be mined."""
        pending = self._number("eth_getTransactionCount", _hex(account), "pending")
        mined = self._number("eth_getTransactionCount", _hex(account), "latest")
        return mined if pending <= mined else None

    def gas(self, account: bytes, to: bytes, data: bytes) -> int:
        """What the transaction would use now. No `to` deploys."""
        recipient = {"to": _hex(to)} if to else {}
        return self._number("eth_estimateGas", {"from": _hex(account), **recipient, "data": _hex(data)})

    def send(self, transaction: bytes) -> None:
        self.ask("eth_sendRawTransaction", _hex(transaction))

    def simulate(self, account: bytes, contract: bytes, calls: Sequence[bytes]) -> list[bytes]:
        """What each call would return now. Raises `Refused` if the contract reverts one."""
        parties = {"from": _hex(account), "to": _hex(contract)}
        arguments = [({**parties, "data": _hex(call)}, "latest") for call in calls]
        step = min(CALLS_IN_A_BATCH, BYTES_IN_A_BATCH // max(map(len, calls)) + 1)
        return [
            self._bytes(result)
            for start in range(0, len(calls), step)
            for result in self._batch("eth_call", arguments[start : start + step])
        ]

    def logs(self, contract: bytes, first: int, last: int) -> list[bytes]:
        wanted = {"address": _hex(contract), "fromBlock": hex(first), "toBlock": hex(last)}
        return [self._bytes(log.data) for log in self._shaped(self.ask("eth_getLogs", wanted), list[_Log])]

    def ask(self, method: str, *arguments: object) -> Any:
        return self._batch(method, [arguments])[0]

    def nonsense(self) -> Unreachable:
        return Unreachable(self.node.complaint("does not answer in Ethereum's JSON-RPC", "use its HTTP port"))

    def close(self) -> None:
        self.node.close()

    def _batch(self, method: str, arguments: Sequence[Sequence[object]]) -> list[Any]:
        silence = limits.WORK_SECONDS if method == "eth_getLogs" else limits.ANSWER_SECONDS
        requests = [
            {"jsonrpc": "2.0", "id": n, "method": method, "params": a} for n, a in enumerate(arguments)
        ]
        body = msgspec.json.encode(requests if len(requests) > 1 else requests[0])
        _, data = self.node.post(self.node.path, body, "application/json", limits.RPC_REPLY_BYTES, silence)
        if len(data) > limits.RPC_REPLY_BYTES:
            raise self._declined(method, f"its reply is over {limits.RPC_REPLY_BYTES:,} bytes")
        try:
            decoded = msgspec.json.decode(data, type=_Reply | list[_Reply])
        except msgspec.DecodeError, RecursionError, UnicodeDecodeError:
            raise self.nonsense() from None
        replies = sorted(decoded if isinstance(decoded, list) else [decoded], key=lambda r: r.id or 0)
        if error := next((reply.error for reply in replies if reply.error), None):
            with suppress(ValueError):
                if reason := read_reason(bytes.fromhex(str(error.data).removeprefix("0x"))):
                    raise Refused(quoted(reason))
            raise self._declined(method, quoted(error.message))
        if [reply.id for reply in replies] != list(range(len(requests))):
            raise self.nonsense()
        return [reply.result for reply in replies]

    def _declined(self, method: str, words: str) -> Declined:
        error = Declined(self.node.complaint(f"declined {method} ({words})"))
        error.words = words
        return error

    def _number(self, method: str, *arguments: object) -> int:
        return int(self._shaped(self.ask(method, *arguments), Quantity), 16)

    def _bytes(self, value: object) -> bytes:
        try:
            return bytes.fromhex(self._shaped(value, str).removeprefix("0x"))
        except ValueError:
            raise self.nonsense() from None

    def _shaped(self, value: object, shape: Any) -> Any:
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError:
            raise self.nonsense() from None


def _hex(data: bytes) -> str:
    return "0x" + data.hex()
