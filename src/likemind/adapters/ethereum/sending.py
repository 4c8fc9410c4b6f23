"""Gets calls mined once each, in order, and waits until they are final.

Nothing is stored, so a crash loses nothing. The contract says what is done, the node says which nonce is
free, and a call is sent only while none of this account's earlier runs has a transaction waiting.
"""

import time
from typing import NamedTuple

from likemind.adapters.ethereum.accounts import Account
from likemind.adapters.ethereum.rpc import Declined, Rpc
from likemind.errors import NotFinal, Step, Unreachable
from likemind.limits import SENDINGS
from likemind.protocol.invites import Chain

# Other transactions may change the state between the estimate and the block. What is not used is not spent.
GAS_MARGIN = 1.25
FREE_GAS = "use a chain that always mines at a gas price of 0, as Besu can and geth cannot"
SHORTEST_PAUSE, LONGEST_PAUSE = 0.002, 0.1
RECHECK_SECONDS = 0.5
# A chain is taken to mine on demand when it stands still this many times as long as mining took.
IDLE_FACTOR, IDLE_SECONDS = 3, 0.1


class Call(NamedTuple):
    """Simulating `question` gives the block in which the call took effect, or 0."""

    to: bytes
    data: bytes
    question: bytes


class Sender:
    def __init__(self, rpc: Rpc, chain: Chain, account: Account, patience: float) -> None:
        self._rpc, self._chain, self._account, self._patience = rpc, chain, account, patience
        self._calls: list[Call] = []
        self._nonce: int | None = None
        self._objection = "it drops them"

    def start(self, call: Call) -> None:
        """Send without waiting. Raises `Refused` if the contract would revert the call."""
        if not self._calls:
            self._nonce = self._rpc.free_nonce(self._account.address)
        if self._blocks([call]) == [0]:
            self._send(call)
        self._calls.append(call)

    def finish(self) -> None:
        """Wait for every call that was started. One that a fork or the node dropped is sent again."""
        calls, self._calls = self._calls, []
        began = progressed = time.monotonic()
        sendings, idle, first = 0, None, None
        while calls:
            # In this order: with nothing waiting, a call that is not found afterwards is really lost.
            self._nonce = self._rpc.free_nonce(self._account.address)
            latest = self._rpc.latest_block()
            first = latest if first is None else first
            blocks = self._blocks(calls)
            lost = [call for call, block in zip(calls, blocks, strict=True) if not block]
            final = latest - self._chain.confirmations
            unfinished = [call for call, block in zip(calls, blocks, strict=True) if not 0 < block <= final]
            if not unfinished:
                return
            if len(unfinished) < len(calls):
                calls, progressed, sendings = unfinished, time.monotonic(), 0
            if lost and self._nonce is not None:
                sendings = self._send_again(lost, sendings)
            if time.monotonic() >= progressed + self._patience:
                raise self._not_final(passed_over=bool(lost) and latest > first)
            if lost:
                self._await_block(latest, RECHECK_SECONDS)
                continue
            idle = idle or min(IDLE_SECONDS + IDLE_FACTOR * (time.monotonic() - began), self._patience / 2)
            if not self._await_block(latest, idle):
                # Without a transaction, such a chain would never make the confirming block.
                self._send(Call(self._account.address, b"", b""))
            else:
                progressed = time.monotonic()

    def _not_final(self, passed_over: bool) -> NotFinal:
        trouble = "has not confirmed this node's transaction yet; check that the chain makes blocks"
        if passed_over:
            trouble = (
                f"makes blocks but leaves out this node's transaction; {FREE_GAS} (start Besu 26.4.0 to "
                "26.7.0 with `--tx-pool-enable-balance-check=false`)"
            )
        return NotFinal(t"{self._rpc.node.name} {trouble}, and {Step('sync')} later.")

    def _send_again(self, calls: list[Call], sendings: int) -> int:
        if sendings == SENDINGS:
            trouble = f"does not take this node's transactions ({self._objection})"
            raise Unreachable(self._rpc.node.complaint(trouble, FREE_GAS))
        for call in calls:
            self._send(call)
        return sendings + 1

    def _send(self, call: Call) -> None:
        """After a failure nothing more is sent until the nonce is read anew, which keeps the order."""
        nonce, self._nonce = self._nonce, None
        if nonce is None:
            return
        try:
            gas = int(GAS_MARGIN * self._rpc.gas(self._account.address, call.to, call.data))
            self._rpc.send(self._account.transaction(self._chain.id, nonce, gas, call.to, call.data))
        except Declined as error:
            self._objection = error.words
        else:
            self._nonce = nonce + 1

    def _blocks(self, calls: list[Call]) -> list[int]:
        questions = [call.question for call in calls]
        answers = self._rpc.simulate(self._account.address, self._chain.contract, questions)
        return [int.from_bytes(answer) for answer in answers]

    def _await_block(self, latest: int, seconds: float) -> bool:
        deadline, pause = time.monotonic() + seconds, SHORTEST_PAUSE
        while self._rpc.latest_block() == latest:
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)
        return True
