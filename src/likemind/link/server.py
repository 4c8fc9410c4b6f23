"""Runs a web application in a thread, on a socket that is already listening."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from likemind.link.addresses import join_address


@contextmanager
def running(app: ASGIApp, listener: socket.socket, tls: Path | None = None) -> Iterator[str]:
    """Yields the address. `tls` is a PEM file that holds the certificate and its key."""
    config = uvicorn.Config(
        app,
        ssl_certfile=tls,
        lifespan="off",
        ws="none",
        http="h11",  # it limits the size of headers
        log_config=None,
        access_log=False,
        server_header=False,
        date_header=False,
        proxy_headers=False,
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
