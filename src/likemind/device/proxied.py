"""Requests that pass through someone else's HTTPS proxy, which is trusted no more than the host.

Each is signed for one use: over the host's current challenge, a nonce, the method, the path and the body.
No clock is involved, so a phone's may be wrong.
"""

import re
import secrets
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NamedTuple

from likemind import limits
from likemind.device.ports import Proxy, Transport, accepted
from likemind.errors import LikemindError, Unreachable, Untrustworthy
from likemind.protocol.charter import FORMAT_VERSION
from likemind.protocol.crypto import Crypto, Signer, is_signed
from likemind.protocol.wire import encode

SIGNATURE_HEADER = "likemind-signature"
FORMAT_HEADER = "likemind-format"
CHALLENGE_PATH = "/challenge"
# Not 200, which would keep a stranger's connection from being given away.
CHALLENGED, STALE = 201, 409
_TRIES = 3
_SHAPE = re.compile(r"([0-9a-f]{32})\.([0-9a-f]{32})\.([0-9a-f]{64})((?:\.[0-9a-f]{192}){1,2})")


class Stale(LikemindError):
    """The request was heard before, or its challenge has lapsed."""


def signature_header(
    signers: Sequence[Signer], host: bytes, challenge: str, method: str, path: str, body: bytes
) -> str:
    """`host` is the community and its certificate's hash. A newcomer's invite signs too."""
    fields = challenge, secrets.token_hex(16), sha256(body).hexdigest()
    message = encode((host, *fields, method, path))
    return ".".join((*fields, *((each.public + each.sign("request", message)).hex() for each in signers)))


class Signed(NamedTuple):
    keys: list[bytes]
    digest: str


class Challenges:
    """The host's side. It need only remember the nonces under its current challenge."""

    def __init__(self, crypto: Crypto, clock: Callable[[], float]) -> None:
        self._crypto, self._clock = crypto, clock
        self._renew()

    def current(self) -> str:
        is_old = abs(self._clock() - self._since) > limits.CHALLENGE_SECONDS
        if is_old or len(self._heard) >= limits.NONCES_KEPT:
            self._renew()
        return self._challenge

    def check(self, header: str, host: bytes, method: str, path: str) -> Signed:
        """Who signed, and the SHA-256 that the body must have."""
        if (parts := _SHAPE.fullmatch(header)) is None:
            return Signed([], "")
        challenge, nonce, digest, shown = parts.groups()
        if challenge != self.current() or nonce in self._heard:
            raise Stale("The request is not fresh; sign it again.")
        message = encode((host, challenge, nonce, digest, method, path))
        claims = map(bytes.fromhex, shown.split(".")[1:])
        keys = [c[:32] for c in claims if is_signed(self._crypto, c[:32], c[32:], "request", message)]
        if keys:
            self._heard.add(nonce)
        return Signed(keys, digest)

    def _renew(self) -> None:
        self._challenge, self._since, self._heard = secrets.token_hex(16), self._clock(), set[str]()


class Proxied:
    """A `Transport` through one proxy."""

    def __init__(self, proxy: Proxy, signers: Sequence[Signer], host: bytes) -> None:
        self._proxy, self._signers, self._host = proxy, signers, host
        self._challenge: str | None = None

    def request(self, method: str, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        for _ in range(_TRIES):
            self._challenge = self._challenge or self._ask_for_a_challenge()
            signature = signature_header(
                self._signers, self._host, self._challenge, method, path, body or b""
            )
            headers = {SIGNATURE_HEADER: signature, FORMAT_HEADER: str(FORMAT_VERSION)}
            status, reply = self._proxy.exchange(method, path, body, headers, limit)
            if status != STALE:
                return accepted(status, reply, limit)
            self._challenge = None
        raise Unreachable("The host is too busy to answer; try again later.")

    def close(self) -> None:
        self._proxy.close()

    def _ask_for_a_challenge(self) -> str:
        status, reply = self._proxy.exchange("GET", CHALLENGE_PATH, None, {}, 0)
        if status != CHALLENGED or not re.fullmatch(b"[0-9a-f]{32}", reply):
            raise Unreachable("The host's proxy gave an answer that is not the host's; tell the organiser.")
        return reply.decode()


class FirstOf:
    """A `Transport` that keeps to the first of several ways by which the host answers."""

    def __init__(self, ways: Sequence[Transport]) -> None:
        self._all = self._ways = ways

    def request(self, method: str, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        if not self._ways:
            raise Unreachable(
                "This community's host is not set up for browsers; "
                "ask the organiser to put it behind a proxy and send a new invite, or use a computer."
            )
        failures = []
        for way in self._ways:
            try:
                reply = way.request(method, path, body, limit)
            except (Unreachable, Untrustworthy) as failure:
                failures.append(failure)
            else:
                self._ways = [way]
                return reply
        # The newest proxy's, since the direct address of a host behind one may be a private one.
        raise next(
            (f for w, f in zip(self._ways, failures, strict=True) if isinstance(w, Proxied)), failures[0]
        )

    def close(self) -> None:
        for way in self._all:
            way.close()


def host_asleep(url: str) -> Unreachable:
    return Unreachable(
        f"The community's host ({url}) cannot be reached. Nothing is lost: "
        "check that you are online, and try again when its organiser has it running."
    )
