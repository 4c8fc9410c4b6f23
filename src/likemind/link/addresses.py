"""Where a host listens, and where members find it."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from likemind.errors import BadInput
from likemind.limits.community import ADDRESS_LENGTH


def split_address(address: str, default_port: int | None = None) -> tuple[str, int]:
    """Takes `HOST:PORT`, with or without `https://`."""
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
        host, port = parts.hostname or "", default_port if parts.port is None else parts.port
        plain = parts.scheme == "https" and parts.path in ("", "/") and not (parts.query or parts.username)
        if plain and port is not None and len(address) <= ADDRESS_LENGTH and re.fullmatch(r"[\w.:-]+", host):
            host.encode("idna")
            return host, port
    except ValueError:
        pass
    raise BadInput(f"`{address[:80]}` is not an address; write HOST:PORT or https://HOST:PORT.")


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def public_url(address: str) -> str:
    host, port = split_address(address, default_port=443)
    if host in ("0.0.0.0", "::") or port == 0:
        raise BadInput(
            f"Members cannot reach {address}; say where they can with `--address https://HOST:PORT`."
        )
    return f"https://{join_address(host, port)}"


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen_on(address: str, option: str = "--listen") -> socket.socket:
    host, port = split_address(address)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = (error.strerror or str(error)).split(" (while")[0].lower()
        raise BadInput(
            f"Cannot listen on {address}: {cause}; free the port, or choose another with `{option}`."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
