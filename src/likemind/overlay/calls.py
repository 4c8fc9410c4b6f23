"""Requests and replies over something that loses packets. Every request is safe to repeat."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from likemind.errors import Refused, Unreachable
from likemind.limits.overlay import MAX_REQUESTS_IN_PROGRESS
from likemind.overlay.context import Context
from likemind.overlay.wire import Answer, Ask, Call, Dropped, Failed, Message, Reply, Request

TRIES_ON_A_LINK = 3
# Long enough for the far end to dial someone, ask them, and report their silence.
TRIES_ON_A_CIRCUIT = 2 * TRIES_ON_A_LINK + 2


def silence() -> Unreachable:
    return Unreachable("A member of the overlay did not answer; try again later.")


def refusal() -> Refused:
    return Refused("A member of the overlay would not do as asked; try another.")


def expect[A: Message](answer: Answer, kind: type[A]) -> A:
    if isinstance(answer, Failed):
        raise refusal()
    if not isinstance(answer, kind):
        raise Dropped("malformed")
    return answer


class Calls:
    """One end of a conversation in which either side may ask."""

    def __init__(
        self,
        context: Context,
        send: Callable[[Call], None],
        serve: Callable[[Ask], Awaitable[Answer]],
        tries: int,
    ) -> None:
        self.closed = False
        self._context = context
        self._send = send
        self._serve = serve
        self._tries = tries
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Answer | None]] = {}
        self._serving: set[int] = set()

    async def call(self, ask: Ask) -> Answer:
        request = Request(next(self._numbers), ask)
        loop = self._context.loop
        try:
            for _ in range(self._tries):
                if self.closed:
                    break
                self._waiting[request.number] = future = loop.create_future()
                self._send(request)
                timer = loop.call_later(self._context.settings.patience, _settle, future, None)
                answer: Answer | None = await future
                timer.cancel()
                if answer is not None:
                    return answer
        finally:
            self._waiting.pop(request.number, None)
        raise silence()

    def receive(self, call: Call) -> None:
        if isinstance(call, Reply):
            if future := self._waiting.get(call.number):
                _settle(future, call.answer)
        elif len(self._serving) >= MAX_REQUESTS_IN_PROGRESS:
            raise Dropped("over_quota")
        elif call.number not in self._serving:
            self._serving.add(call.number)
            self._context.spawn(self._answer(call))

    def close(self) -> None:
        self.closed = True
        for future in self._waiting.values():
            _settle(future, None)

    async def _answer(self, request: Request) -> None:
        try:
            answer = await self._context.attempt(self._serve(request.ask))
            if not self.closed:
                self._send(Reply(request.number, answer or Failed()))
        except Dropped as error:
            self._context.dropped[error.fault] += 1
        finally:
            self._serving.discard(request.number)


def _settle(future: asyncio.Future[Answer | None], answer: Answer | None) -> None:
    if not future.done():
        future.set_result(answer)
