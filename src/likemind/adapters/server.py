"""Runs a web application in a thread, on a socket that is already listening."""

import asyncio
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol, RequestResponseCycle

from likemind import limits
from likemind.errors import BadInput, Parameter
from likemind.protocol.invites import join_address, split_address

MOST_CONNECTIONS = 1_024
# For a handshake and the start of a request, once others wait for the connection's place.
GRACE_SECONDS = 2.0
_PAUSE_SECONDS = 0.05
# A host runs two servers, each connection may have a file open too, and the rest is for the node.
_FILES_FOR_EACH = 5

# Uvicorn warns of each malformed request, which would let anyone fill the log.
_log = logging.getLogger("likemind.server")
_log.setLevel(logging.ERROR)


class _Protocol(H11Protocol):
    """h11 limits the size of a request's headers, and this the time that they take to arrive."""

    def __init__(self, server: uvicorn.Server) -> None:
        super().__init__(server.config, server.server_state, {})
        self.logger, self.app = _log, self._answer
        self._was_let_in = False
        self._accepted = self._heard = self.loop.time()

    @property
    def safe_until(self) -> float:
        """When its place may be given away. Only those who pass the application's checks keep it for long."""
        if self._was_let_in or (self.cycle and not self.cycle.response_complete):
            return self._heard + limits.SILENCE_SECONDS
        return self._accepted + GRACE_SECONDS

    def data_received(self, data: bytes) -> None:
        self._heard = self.loop.time()
        super().data_received(data)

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

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def noting(message: Message) -> None:
            self._was_let_in |= message.get("status") == 200
            await send(message)

        await self.config.loaded_app(scope, receive, noting)

    def _await_request(self) -> None:
        self._patience = self.loop.call_later(limits.SILENCE_SECONDS, self._give_up, self.cycle)

    def _give_up(self, last_request: RequestResponseCycle | None) -> None:
        if self.cycle is last_request:
            self.transport.close()


class _Server(uvicorn.Server):
    """Accepts connections itself. asyncio would take them until the process had no file left for its sync."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._links: dict[socket.socket, _Protocol] = {}
        self._handshakes: set[asyncio.Task[None]] = set()

    async def main_loop(self) -> None:
        self._listener.setblocking(False)
        async with asyncio.TaskGroup() as group:
            accepting = group.create_task(self._accept())
            await super().main_loop()
            for task in (accepting, *self._handshakes):
                task.cancel()

    async def _accept(self) -> None:
        loop, most = asyncio.get_running_loop(), _most_connections()
        while True:
            await self._make_room(most)
            try:
                link, _ = await loop.sock_accept(self._listener)
            except OSError:
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            self._links[link] = _Protocol(self)
            task = loop.create_task(self._shake_hands(link, self._links[link]))
            self._handshakes.add(task)
            task.add_done_callback(self._handshakes.discard)

    async def _make_room(self, most: int) -> None:
        """Meanwhile, newcomers wait in the system's queue."""
        while len(self._links) >= most:
            self._links = {link: protocol for link, protocol in self._links.items() if link.fileno() >= 0}
            if len(self._links) >= most:
                now = asyncio.get_running_loop().time()
                spent = [link for link, protocol in self._links.items() if protocol.safe_until <= now]
                for link in spent[: 1 + most // 8]:
                    with suppress(OSError):
                        link.shutdown(socket.SHUT_RDWR)
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _shake_hands(self, link: socket.socket, protocol: _Protocol) -> None:
        with suppress(OSError):
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: protocol, link, ssl=self.config.ssl
            )


def _most_connections() -> int:
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    wanted, limits_now = _FILES_FOR_EACH * MOST_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)
    files, ceiling = (wanted if it == resource.RLIM_INFINITY else min(it, wanted) for it in limits_now)
    if files < ceiling:  # macOS starts a process with 256
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, limits_now[1]))
            files = ceiling
    return files // _FILES_FOR_EACH


@contextmanager
def running(app: ASGIApp, listener: socket.socket, tls: Path | None = None) -> Iterator[str]:
    """Yields the address. `tls` is a PEM file that holds the certificate and its key."""
    config = uvicorn.Config(
        app,
        ssl_certfile=tls,
        lifespan="off",
        ws="none",
        http="h11",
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
    server = _Server(config, listener)
    thread = threading.Thread(target=server.run, args=([],), name="likemind server", daemon=True)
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
