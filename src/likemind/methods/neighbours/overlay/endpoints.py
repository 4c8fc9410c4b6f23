"""Live questions to an alias. Asker and answerer each reach a forwarder through a circuit of their own."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from .circuits import Circuit, Circuits, Route
from .context import Context, logger, refusal
from .keys import KEY_BYTES, Identity, digest, new_secret, seal, signing_half
from .limits import MAX_MESSAGE_BYTES, MAX_REMEMBERED_ANSWERS
from .links import Link
from .relay import Hop
from .statements import Claim, parse, sign
from .wire import ID_BYTES, Answer, Ask, Done, Dropped, Failed, Listen, Question, pad, unpad

Answerer = Callable[[bytes], Awaitable[bytes]]
PADDED_BYTES = MAX_MESSAGE_BYTES + 2
REPLY_KEY_BYTES = 32
NONCE_BYTES = 12
# Fewer than the failures that are blamed on a guard, or a forwarder could make an alias change guards.
TRIES_AT_ONE_FORWARDER = 3


class Forwarder:
    """Passes sealed questions down the circuit that claimed an endpoint."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._claims: dict[Hop, bytes] = {}
        self._hops: dict[bytes, Hop] = {}

    async def on_listen(self, hop: Hop, ask: Listen) -> Answer:
        signed = parse(ask.claim, Claim)
        claim = signed.check(self._context.community, signed.content.signer)
        name = _name(claim.signer)
        if claim.forwarder != self._context.me or self._claims.setdefault(hop, name) != name:
            raise Dropped("malformed")
        self._hops[name] = hop
        return Done()

    async def on_question(self, link: Link, ask: Question) -> Answer:
        if hop := self._hops.get(ask.endpoint):
            return await hop.calls.call(ask)
        raise refusal()

    def prune(self) -> None:
        self._claims = {hop: name for hop, name in self._claims.items() if not hop.calls.closed}
        self._hops = {name: hop for name, hop in self._hops.items() if not hop.calls.closed}


class Listener:
    """The answering side. Its key and its path are new each time, and tied to no member."""

    def __init__(self, context: Context, circuits: Circuits, answer: Answerer) -> None:
        self.address = b""
        self.closed = False
        self._context = context
        self._circuits = circuits
        self._answer = answer
        self._identity = Identity(new_secret())
        self.circuit: Circuit | None = None
        self._replies: dict[bytes, asyncio.Task[Answer]] = {}

    async def connect(self) -> bool:
        """Also keeps the circuit alive. The address changes only if the forwarder is lost."""
        if circuit := self.circuit:
            if await self._context.attempt(self._claim(circuit)):
                return True
            circuit.close()
            if await self._circuits.run(self._claim, Route(last=circuit.path[-1]), TRIES_AT_ONE_FORWARDER):
                return True
        return await self._circuits.run(self._claim, Route())

    def close(self) -> None:
        self.closed = True
        if self.circuit:
            self.circuit.close()

    async def _claim(self, circuit: Circuit) -> bool:
        identity, forwarder = self._identity, circuit.path[-1]
        if not self.closed:
            claim = sign(identity, self._context.community, Claim(signing_half(identity.key), forwarder))
            await circuit.call(Listen(claim), Done)
            self.circuit, self.address = circuit, forwarder + identity.key
            circuit.on_ask = self._on_question
        if self.closed:
            circuit.close()
        return True

    async def _on_question(self, ask: Ask) -> Answer:
        """A question that is resent, or replayed by the forwarder, is not put to the member again."""
        if not isinstance(ask, Question):
            raise Dropped("malformed")
        opened = self._identity.unseal(ask.sealed, b"question")
        if len(opened) != REPLY_KEY_BYTES + PADDED_BYTES:
            raise Dropped("malformed")
        key = opened[:REPLY_KEY_BYTES]
        if key not in self._replies:
            if len(self._replies) >= MAX_REMEMBERED_ANSWERS:
                del self._replies[next(iter(self._replies))]
            self._replies[key] = self._context.spawn(self._reply(key, unpad(opened[REPLY_KEY_BYTES:])))
        return await self._replies[key]

    async def _reply(self, key: bytes, request: bytes) -> Answer:
        try:
            reply = pad(await self._answer(request), PADDED_BYTES)
        except Exception as error:
            # The request is a stranger's, and the answerer may be an application's own.
            logger.debug("A question went unanswered: %r", error)
            return Failed()
        nonce = secrets.token_bytes(NONCE_BYTES)
        return Done(nonce + ChaCha20Poly1305(key).encrypt(nonce, reply, None))


async def ask(context: Context, circuits: Circuits, address: bytes, request: bytes) -> bytes | None:
    forwarder, key = address[:ID_BYTES], address[ID_BYTES:]
    if len(key) != KEY_BYTES or forwarder not in context.members.keys:
        return None
    reply_key = secrets.token_bytes(REPLY_KEY_BYTES)
    question = Question(
        _name(signing_half(key)), seal(key, reply_key + pad(request, PADDED_BYTES), b"question")
    )

    async def put_question(circuit: Circuit) -> bytes:
        sealed = (await circuit.forward(forwarder, question, Done)).content
        try:
            return unpad(
                ChaCha20Poly1305(reply_key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
            )
        except (InvalidTag, ValueError) as error:
            raise Dropped("malformed") from error

    return await circuits.obtain(put_question, Route(avoid=[forwarder]))


def _name(signer: bytes) -> bytes:
    return digest(b"endpoint", signer)
