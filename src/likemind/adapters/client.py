"""The one HTTP client: to the host, and to the member's own Ethereum or IPFS node.

Every reply has a limit on its size and its time. It ignores proxy settings, and follows no redirect.
"""

import base64
import http.client
import math
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from hashlib import sha256
from string.templatelib import Template
from typing import Any
from urllib.parse import unquote

from likemind import limits
from likemind.device.ports import accepted, when_overdue
from likemind.device.proxied import FORMAT_HEADER, host_asleep
from likemind.errors import (
    BadInput,
    LikemindError,
    Parameter,
    Step,
    Unreachable,
    Untrustworthy,
)
from likemind.protocol.invites import origin_of, split_address, split_url

CONNECTIONS: dict[str, type[http.client.HTTPConnection]] = {
    "http": http.client.HTTPConnection,
    "https": http.client.HTTPSConnection,
}


# Kubo answers 403 to a wrong password. geth and Besu answer it to a host name that they were not told of.
TURNED_AWAY = {
    401: ("refuses the login", "check the user and password in its URL"),
    403: ("refuses access", "check the user and password in its URL, and that it allows this host name"),
    429: ("is getting too many requests", "try again later"),
    **dict.fromkeys((502, 503, 504), ("is down or busy behind its proxy", "check the node")),
}
OVERDUE_SECONDS = 3
# A shorter part of a URL is no key, and could be a word of a message.
_SHORTEST_SECRET = 8


class Silent(Unreachable):
    """The server took the request, and then sent nothing for too long."""


class _Connection:
    """Kept between requests, each of which can safely be repeated. A reply must have the header `mark`."""

    def __init__(self, connect: Callable[[], http.client.HTTPConnection], mark: str | None = None) -> None:
        self._connect, self._mark, self._lock = connect, mark, threading.Lock()
        self._open: http.client.HTTPConnection | None = None

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        limit_for: Callable[[int], int],
        silence: float,
    ) -> tuple[int, bytes]:
        """The status, and the reply cut to one byte over its limit. Raises `OSError` or `Silent`."""
        with self._lock:
            while True:
                was_kept = self._open is not None
                try:
                    connection = self._open = self._open or self._connect()
                    connection.sock.settimeout(silence)
                    connection.request(method, path, body, headers)
                    return self._reply(connection, limit_for, silence)
                except (OSError, http.client.HTTPException) as error:
                    self.close()
                    if not was_kept:  # servers close idle connections, so a kept one gets a second try
                        raise OSError from error

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    def _reply(
        self, connection: http.client.HTTPConnection, limit_for: Callable[[int], int], silence: float
    ) -> tuple[int, bytes]:
        link, chunks, size = connection.sock, [], 0
        try:
            _allow(link, silence)
            with connection.getresponse() as response:
                if self._mark and self._mark not in response.headers:
                    raise http.client.HTTPException
                deadline, limit = _allow(link, limits.REQUEST_SECONDS), limit_for(response.status)
                while size <= limit and (chunk := response.read1(min(limits.MIB, limit + 1 - size))):
                    chunks.append(chunk)
                    size += len(chunk)
                    if time.monotonic() > deadline:
                        raise TimeoutError
                if size <= limit and response.length:
                    raise http.client.IncompleteRead(b"")
        except TimeoutError as error:
            self.close()
            raise Silent from error
        if size > limit or response.will_close:
            self.close()
        return response.status, b"".join(chunks)


def _allow(link: socket.socket, seconds: float) -> float:
    deadline = time.monotonic() + seconds
    if isinstance(link, _Socket):
        link.deadline = deadline
    return deadline


class _Socket(ssl.SSLSocket):
    """A timeout alone would start afresh with each byte that arrives."""

    deadline = math.inf

    def read(self, *arguments: Any) -> Any:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        return super().read(*arguments)


class PinnedHttps:
    """The way to the host. It tries the addresses in order, since the host may have moved."""

    def __init__(self, addresses: Sequence[str], pin: bytes, headers: dict[str, str]) -> None:
        self._addresses, self._pin = addresses, pin
        self._headers = headers
        self._connection = _Connection(self._connect)

    def request(self, method: str, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        def limit_for(status: int) -> int:
            return limit if status == 200 else limits.REFUSAL_BYTES - 1

        try:
            status, reply = self._connection.exchange(
                method, path, body, self._headers, limit_for, limits.SILENCE_SECONDS
            )
        except Silent as error:
            raise _host_silent(self._addresses[0]) from error
        except OSError as error:
            raise _host_away(self._addresses[0]) from error
        if status != 200:
            self.close()
        return accepted(status, reply, limit)

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> http.client.HTTPSConnection:
        """Nothing is sent to a server until it has shown the pinned certificate."""
        failure: LikemindError = _host_away(self._addresses[0])
        for address in self._addresses:
            host, port = split_address(address)
            connection = http.client.HTTPSConnection(host, port, context=_tls())
            connection.auto_open = False  # it would connect again without this check
            try:
                connection.sock = _shake_hands(address)
            except Silent as silence:
                failure = silence if address == self._addresses[0] else failure
            except OSError:
                pass
            else:
                if sha256(connection.sock.getpeercert(binary_form=True) or b"").digest() == self._pin:
                    return connection
                if address == self._addresses[0]:
                    failure = Untrustworthy(
                        t"The server at {address} is not this community's host (its certificate differs); "
                        t"ask the organiser for the address and pass it with {Parameter('address')}. "
                        t"If the community is gone for good, {Step('leave')} with {Parameter('force')}."
                    )
            connection.close()
        raise failure


class HttpsProxy:
    """A `Proxy` whose certificate the system trusts."""

    def __init__(self, url: str) -> None:
        self._url, self._parts = url, split_url(url)
        self._connection = _Connection(self._connect, FORMAT_HEADER)

    def exchange(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], limit: int
    ) -> tuple[int, bytes]:
        def limit_for(status: int) -> int:
            return limit if status == 200 else limits.REFUSAL_BYTES

        try:
            return self._connection.exchange(
                method, self._parts.path + path, body, headers, limit_for, limits.SILENCE_SECONDS
            )
        except (Silent, OSError) as error:
            if isinstance(cause := error.__cause__, ssl.SSLCertVerificationError):
                raise Unreachable(
                    f"The certificate of {self._url} is not trusted ({cause.verify_message}); "
                    "tell the organiser."
                ) from error
            raise host_asleep(self._url) from error

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> http.client.HTTPSConnection:
        context = ssl.create_default_context()
        context.sslsocket_class = _Socket
        connection = http.client.HTTPSConnection(
            self._parts.netloc, timeout=limits.CONNECT_SECONDS, context=context
        )
        connection.connect()
        return connection


def _shake_hands(address: str) -> ssl.SSLSocket:
    """A host that is away shows at once. One that is busy with a crowd is waited for, as a frozen one is."""
    host, port = split_address(address)
    with socket.create_connection((host, port), limits.CONNECT_SECONDS) as plain, ExitStack() as on_failure:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link = on_failure.enter_context(
            _tls().wrap_socket(plain, server_hostname=host, do_handshake_on_connect=False)
        )
        for seconds in (OVERDUE_SECONDS, limits.SILENCE_SECONDS):
            with suppress(TimeoutError):
                link.settimeout(seconds)
                link.do_handshake()
                on_failure.pop_all()
                return link
            when_overdue.get()(_host_silent(address))
        raise _host_silent(address)


@cache
def _tls() -> ssl.SSLContext:
    """The handshake still proves that the server holds its certificate's key. The pin does the rest."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.sslsocket_class = _Socket
    return context


def _host_away(address: str) -> Unreachable:
    return Unreachable(
        f"The host at {address} cannot be reached; try again when its organiser has it running."
    )


def _host_silent(address: str) -> Silent:
    return Silent(f"The host at {address} does not answer; if that lasts, ask its organiser to restart it.")


class Daemon:
    """The way to the member's own node. `kind` and `parameter` are for messages."""

    def __init__(self, url: str, kind: str, parameter: Parameter) -> None:
        url = url.strip()
        try:
            parts = split_url(url)
            connect = CONNECTIONS[parts.scheme]
            if not (parts.hostname and url.isascii() and url.isprintable()) or " " in url:
                raise ValueError
            if len(url) > limits.URL_LENGTH or not parts.hostname.encode("idna"):
                raise ValueError
            self._http = connect(
                parts.hostname, parts.port or connect.default_port, timeout=limits.SERVER_CONNECT_SECONDS
            )
        except ValueError, KeyError:
            raise BadInput(
                t"{parameter} needs the URL of your {kind} node; write http://HOST:PORT."
            ) from None
        self.name = f"The {kind} node at {origin_of(url)}"
        self.path = parts.path + "?" * bool(parts.query) + parts.query
        self._parameter, self._connection = parameter, _Connection(self._connect)
        self._secrets = re.findall(rf"[^/?&=]{{{_SHORTEST_SECRET},}}", self.path)
        self._headers = {}
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
            self._secrets += [self._headers["Authorization"], unquote(parts.password or parts.username)]

    def post(self, path: str, body: bytes, media: str, limit: int, silence: float) -> tuple[int, bytes]:
        """The status, and the reply cut to one byte over `limit`."""
        headers = {**self._headers, "Content-Type": media}
        try:
            status, reply = self._connection.exchange(
                "POST", path or "/", body, headers, lambda _: limit, silence
            )
        except Silent as error:
            raise Silent(self.complaint("does not answer")) from error
        except OSError as error:
            if isinstance(cause := error.__cause__, ssl.SSLCertVerificationError):
                trouble = f"has a certificate that is not trusted ({cause.verify_message})"
                raise Unreachable(self.complaint(trouble, "give it a valid one")) from error
            raise Unreachable(self.complaint("cannot be reached")) from error
        if status in TURNED_AWAY:  # its words are left out, as they can repeat the URL's secrets
            trouble, cure = TURNED_AWAY[status]
            raise Unreachable(self.complaint(f"{trouble} (HTTP {status})", cure))
        return status, reply

    def complaint(self, trouble: str, cure: str = "check the node") -> Template:
        """`trouble` may quote the node, whose words can repeat the URL's secrets."""
        for secret in self._secrets:
            trouble = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "...", trouble)
        return t"{self.name} {trouble}; {cure}, or {Step('servers')} and correct {self._parameter}."

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> http.client.HTTPConnection:
        self._http.connect()
        return self._http


def quoted(message: str) -> str:
    """A node's own words, made fit for one line."""
    return " ".join("".join(c if c.isprintable() else " " for c in message[: limits.MESSAGE_LENGTH]).split())
