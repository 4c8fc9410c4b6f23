"""HTTP to the member's own Ethereum or IPFS node. No proxy is used, and no redirect is followed."""

import base64
import http.client
import ssl
import threading
import time
from urllib.parse import SplitResult, unquote, urlsplit

from likemind.errors import BadInput, Unreachable
from likemind.limits import servers as limits
from likemind.limits.community import REQUEST_SECONDS
from likemind.limits.units import MIB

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


class Silent(Unreachable):
    """The node took the request, and then sent nothing for too long."""


class Daemon:
    """`kind` and `option` are for messages."""

    def __init__(self, url: str, kind: str, option: str) -> None:
        url = url.strip()
        try:
            parts = _split(url)
            connect = CONNECTIONS[parts.scheme]
            if not (parts.hostname and url.isascii() and url.isprintable()) or " " in url:
                raise ValueError
            if len(url) > limits.URL_LENGTH or not parts.hostname.encode("idna"):
                raise ValueError
            self._connection = connect(
                parts.hostname, parts.port or connect.default_port, timeout=limits.CONNECT_SECONDS
            )
        except ValueError, KeyError:
            raise BadInput(f"`{option}` needs the URL of your {kind} node; write http://HOST:PORT.") from None
        self.name = f"The {kind} node at {origin_of(url)}"
        self.path = parts.path + "?" * bool(parts.query) + parts.query
        self._option = option
        self._headers = {}
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        self._lock = threading.Lock()

    def post(self, path: str, body: bytes, media: str, limit: int, silence: float) -> tuple[int, bytes]:
        """The status, and the reply cut to one byte over `limit`. Every request can safely be repeated."""
        with self._lock:
            # A node closes idle connections, so a kept one gets a second try.
            for _ in range(2 if self._connection.sock else 1):
                try:
                    status, reply = self._exchange(path, body, media, limit, silence)
                    if status in TURNED_AWAY:  # its words are left out, as they can repeat the URL's secrets
                        trouble, cure = TURNED_AWAY[status]
                        raise Unreachable(self.complaint(f"{trouble} (HTTP {status})", cure))
                    return status, reply
                except ssl.SSLCertVerificationError as error:
                    self.close()
                    trouble = f"has a certificate that is not trusted ({error.verify_message})"
                    raise Unreachable(self.complaint(trouble, "give it a valid one")) from error
                except OSError, http.client.HTTPException:
                    self.close()
            raise Unreachable(self.complaint("cannot be reached"))

    def complaint(self, trouble: str, cure: str = "check the node") -> str:
        return f"{self.name} {trouble}; {cure}, or correct `{self._option}` (see `likemind servers`)."

    def close(self) -> None:
        self._connection.close()

    def _exchange(self, path: str, body: bytes, media: str, limit: int, silence: float) -> tuple[int, bytes]:
        if self._connection.sock is None:
            self._connection.connect()
        self._connection.sock.settimeout(silence)
        self._connection.request("POST", path or "/", body, {**self._headers, "Content-Type": media})
        deadline, reply = time.monotonic() + REQUEST_SECONDS, bytearray()
        try:
            with self._connection.getresponse() as response:
                while chunk := response.read1(min(MIB, limit + 1 - len(reply))):
                    reply += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
        except TimeoutError as error:
            self.close()
            raise Silent(self.complaint("does not answer")) from error
        if len(reply) > limit:
            self.close()
        return response.status, bytes(reply)


def origin_of(url: str) -> str:
    """Without the path and the password, either of which can be a secret."""
    parts = _split(url.strip())
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def quoted(message: str) -> str:
    """A node's own words, made fit for one line."""
    return " ".join("".join(c if c.isprintable() else " " for c in message[: limits.MESSAGE_LENGTH]).split())


def _split(url: str) -> SplitResult:
    return urlsplit(url if "://" in url else f"http://{url}")
