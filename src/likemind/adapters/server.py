"""Runs a web application in a thread, on a socket that is already listening."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol, RequestResponseCycle

from likemind import limits
from likemind.errors import BadInput, Parameter
from likemind.protocol.invites import join_address, split_address


class _Protocol(H11Protocol):
    """h11 limits the size of a request's headers, and this the time that they take to arrive."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        self._patience.cancel()
        self._await_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._patience.cancel()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        self._patience = self.loop.call_later(limits.SILENCE_SECONDS, self._give_up, self.cycle)

    def _give_up(self, last_request: RequestResponseCycle | None) -> None:
        if self.cycle is last_request:
            self.transport.close()


@contextmanager
def running(app: ASGIApp, listener: socket.socket, tls: Path | None = None) -> Iterator[str]:
    """Yields the address. `tls` is a PEM file that holds the certificate and its key."""
    config = uvicorn.Config(
        app,
        ssl_certfile=tls,
        lifespan="off",
        ws="none",
        http=_Protocol,
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
        # The default is as long as clients reuse a connection, so a request could cross with its closing.
        timeout_keep_alive=limits.SILENCE_SECONDS,
        timeout_graceful_shutdown=2,
    )
    config.load()
    if config.ssl:
        config.ssl.num_tickets = 0  # no member resumes, and each ticket costs as much as a request
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="likemind server", daemon=True)
    address = join_address(*listener.getsockname()[:2])
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


def listen_on(address: str, parameter: str = "listen") -> socket.socket:
    host, port = split_address(address)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = (error.strerror or str(error)).split(" (while")[0].lower()
        raise BadInput(
            t"Cannot listen on {address}: {cause}; "
            t"free the port, or choose another with {Parameter(parameter)}."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
