"""Serves a node's page and API on loopback, and leaves their address and token in its home."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from likemind.adapters.server import listen_on, running
from likemind.errors import BadInput
from likemind.node import Node
from likemind.web.app import local_app

DEFAULT_PORT = 18470
ACCESS_FILE = "api.json"


class Access(Struct, frozen=True):
    url: Annotated[str, Meta(pattern=r"\Ahttp://127\.0\.0\.1:\d{1,5}\Z")]
    token: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]

    @property
    def link(self) -> str:
        """A browser never sends the part after `#`, so the token reaches no log and no Referer."""
        return f"{self.url}/#token={self.token}"


@contextmanager
def serving_page(node: Node, port: int | None = None) -> Iterator[Access]:
    """Without a `port`, the home's last one is tried first, so that bookmarks keep working."""
    file = node.device.home.folder / ACCESS_FILE
    earlier = _read(file)
    with _listener(earlier) if port is None else listen_on(f"127.0.0.1:{port}", "port") as listener:
        port = int(listener.getsockname()[1])
        url = f"http://127.0.0.1:{port}"
        # A bookmark or an open tab gives the token to whatever listens on the earlier port.
        access = earlier if earlier and earlier.url == url else Access(url, secrets.token_hex(32))
        if access != earlier:
            draft = file.with_suffix(f".{port}")
            draft.touch(0o600)
            draft.write_bytes(msgspec.json.encode(access))
            draft.replace(file)
        with running(local_app(node, port, access.token), listener):
            yield access


def _read(file: Path) -> Access | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Access)
    except FileNotFoundError, msgspec.DecodeError:
        return None


def _listener(earlier: Access | None) -> socket.socket:
    for address in (*([urlsplit(earlier.url).netloc] if earlier else []), f"127.0.0.1:{DEFAULT_PORT}"):
        with suppress(BadInput):
            return listen_on(address)
    return listen_on("127.0.0.1:0", "port")
