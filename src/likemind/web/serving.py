"""Serves a node's page and API on loopback, and leaves their address and token in its home."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from likemind.adapters.native import is_served, serving_alone
from likemind.adapters.server import listen_on, running
from likemind.errors import BadInput, NotReady, Step
from likemind.node import Node
from likemind.web.app import local_app

DEFAULT_PORT = 18470
ACCESS_FILE = "api.json"
# A token of format 1 may be in a system log, so it is replaced.
ACCESS_FORMAT = 2


class Access(Struct, frozen=True):
    url: Annotated[str, Meta(pattern=r"\Ahttp://127\.0\.0\.1:\d{1,5}\Z")]
    token: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    format: int = 1

    @property
    def link(self) -> str:
        """A browser never sends the part after `#`, so the token reaches no log and no Referer."""
        return f"{self.url}/#token={self.token}"


@contextmanager
def serving_page(node: Node, port: int | None = None) -> Iterator[Access]:
    """Without a `port`, the home's last one is tried first, so that bookmarks keep working."""
    file = node.device.home.folder / ACCESS_FILE
    with ExitStack() as stack:
        stack.enter_context(serving_alone(file.with_suffix(".lock")))
        earlier = _read(file)
        listener = stack.enter_context(
            _listener(earlier) if port is None else listen_on(f"127.0.0.1:{port}", "port")
        )
        port = int(listener.getsockname()[1])
        access = Access(f"http://127.0.0.1:{port}", secrets.token_hex(32), ACCESS_FORMAT)
        # A bookmark or an open tab gives the token to whatever listens on the earlier port.
        if earlier and (earlier.url, earlier.format) == (access.url, access.format):
            access = earlier
        if access != earlier:
            draft = file.with_suffix(f".{port}")
            draft.touch(0o600)
            draft.write_bytes(msgspec.json.encode(access))
            draft.replace(file)
        with running(local_app(node, port, access.token), listener):
            yield access


def page_of(node: Node) -> Access:
    """Only while it is served, since another program may have its port otherwise."""
    file = node.device.home.folder / ACCESS_FILE
    if is_served(file.with_suffix(".lock")) and (access := _read(file)):
        return access
    raise NotReady(t"This home's page is not being served; {Step('serve')}.")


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
