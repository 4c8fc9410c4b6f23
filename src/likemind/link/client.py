"""Requests to the host. Every reply has a limit on its size and its time."""

import http.client
import math
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any, cast

from likemind.errors import LikemindError, Missing, Refused, Unreachable, Untrustworthy
from likemind.limits import community as limits
from likemind.link.addresses import split_address
from likemind.link.passes import HEADER

MESSAGE_BYTES = 1_000
READ_BYTES = 1024 * 1024
ERRORS: dict[int, type[LikemindError]] = {403: Refused, 404: Missing, 413: Refused}


class _Socket(ssl.SSLSocket):
    """A timeout alone would start afresh with each byte that arrives."""

    deadline = math.inf

    def read(self, *arguments: Any) -> Any:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        return super().read(*arguments)


class HostClient:
    """Tries the addresses in order, since the host may have moved. Every request can safely be repeated."""

    def __init__(self, addresses: Sequence[str], pin: bytes, passes: Sequence[str]) -> None:
        self._addresses, self._pin = addresses, pin
        self._headers = {HEADER: ",".join(passes)}
        self._connection: http.client.HTTPSConnection | None = None
        self._lock = threading.Lock()

    def request(self, method: str, path: str, body: bytes | None = None, limit: int = 0) -> bytes:
        with self._lock:
            # The host closes idle connections, so a kept one gets a second try.
            for _ in range(2 if self._connection else 1):
                try:
                    return self._exchange(method, path, body, limit)
                except OSError, http.client.HTTPException:
                    self.close()
            raise _host_away(self._addresses[0])

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _exchange(self, method: str, path: str, body: bytes | None, limit: int) -> bytes:
        connection = self._connection = self._connection or self._connect()
        connection.request(method, path, body, self._headers)
        tls = cast(_Socket, connection.sock)
        tls.deadline = time.monotonic() + limits.SILENCE_SECONDS
        response = connection.getresponse()
        if response.status != 200:
            message = response.read(MESSAGE_BYTES).decode(errors="replace")
            self.close()
            raise ERRORS.get(response.status, Unreachable)(" ".join(message.split()) or response.reason)
        tls.deadline = time.monotonic() + limits.REQUEST_SECONDS
        chunks, size = [], 0
        while chunk := response.read1(READ_BYTES):
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                self.close()
                raise Untrustworthy(
                    f"The host's reply is over its limit of {limit:,} bytes; tell the organiser."
                )
        if response.length:
            raise http.client.IncompleteRead(b"")
        response.close()
        return b"".join(chunks)

    def _connect(self) -> http.client.HTTPSConnection:
        """Nothing is sent to a server until it has shown the pinned certificate."""
        failure: LikemindError = _host_away(self._addresses[0])
        for address in self._addresses:
            host, port = split_address(address)
            connection = http.client.HTTPSConnection(host, port, context=_tls())
            connection.auto_open = False  # it would connect again without this check
            with suppress(OSError):
                connection.sock = _shake_hands(host, port)
                if sha256(connection.sock.getpeercert(binary_form=True) or b"").digest() == self._pin:
                    return connection
                if address == self._addresses[0]:
                    failure = Untrustworthy(
                        f"The server at {address} is not this community's host (its certificate differs); "
                        "ask the organiser for the address and pass it with `--address`."
                    )
            connection.close()
        raise failure


def _shake_hands(host: str, port: int) -> ssl.SSLSocket:
    """A host that is away shows at once. One that is busy with a crowd is waited for."""
    with socket.create_connection((host, port), limits.CONNECT_SECONDS) as plain:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        plain.settimeout(limits.SILENCE_SECONDS)
        return _tls().wrap_socket(plain, server_hostname=host)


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
        f"The host at {address} cannot be reached; try again when its organiser is running `likemind serve`."
    )
