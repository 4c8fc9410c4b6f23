"""Where a community is found, and the invite: one string that says so and lets its holder in."""

import base64
import ipaddress
import re
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, Self
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta, Struct

from likemind import limits
from likemind.errors import UPGRADE, BadInput, Parameter, Refused
from likemind.protocol.wire import Address, Digest, Key, decode, encode


def split_address(address: str, default_port: int | None = None) -> tuple[str, int]:
    """Takes `HOST:PORT`, with or without `https://`."""
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
        host, port = parts.hostname or "", default_port if parts.port is None else parts.port
        plain = parts.scheme == "https" and parts.path in ("", "/") and not (parts.query or parts.username)
        if (
            plain
            and port is not None
            and len(address) <= limits.ADDRESS_LENGTH
            and re.fullmatch(r"[\w.:-]+", host)
        ):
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
            t"Members cannot reach {address}; say where they can with {Parameter('address')}, as https://HOST:PORT."
        )
    return f"https://{join_address(host, port)}"


def web_url(text: str) -> str:
    """Of a proxy or the app. Browsers allow plain HTTP only on loopback."""
    url = (text if "://" in text else f"https://{text}").strip().rstrip("/")
    parts = re.fullmatch(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(/[\w.~/-]+)?", url, re.A | re.I)
    if parts and len(url) <= limits.ADDRESS_LENGTH:
        with suppress(BadInput):
            split_address(server := parts[2] + (parts[3] or ":443"))
            if parts[1].lower() == "https" or is_loopback(server):
                return url[: parts.end(2)].lower() + url[parts.end(2) :]
    raise BadInput(f"`{text[:80]}` is not a web address; write https://HOST or https://HOST/PATH.")


def is_loopback(address: str) -> bool:
    host = split_url(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


# Enough for the one-block forks of a proof-of-authority chain. Under QBFT, 0 is as safe.
DEFAULT_CONFIRMATIONS = 1


class Chain(Struct, frozen=True, array_like=True):
    """An entry is final once `confirmations` blocks stand on the one that holds it."""

    id: Annotated[int, Meta(ge=1)]
    contract: Annotated[bytes, Meta(min_length=20, max_length=20)]
    confirmations: Annotated[int, Meta(ge=0, le=limits.MOST_CONFIRMATIONS)]


PREFIX = "likemind1"
CHECK_BYTES = 4


class InviteCode(Struct, frozen=True, array_like=True, omit_defaults=True):
    """`pin` is the SHA-256 of the host's certificate. With both a chain and IPFS there is no host."""

    address: Address
    community: Digest
    pin: Digest | None
    secret: Key
    chain: Chain | None = None
    ipfs: bool = False
    proxy: Address = ""

    def __str__(self) -> str:
        # Letters and digits only: a double click selects it all, and no chat program restyles it.
        body = encode(self)
        return PREFIX + base64.b32encode(body + _check(body)).decode().rstrip("=").lower()

    def link(self, app: str) -> str:
        """A browser never sends the part after `#`, so the app's server does not learn the secret."""
        return f"{app}/#{self}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Takes a link too. Line breaks, quotes and case that a mail program added do no harm."""
        mistyped = BadInput("The invite is mistyped or cut short; copy the whole of it again.")
        if len(text) > limits.INVITE_LENGTH:
            raise mistyped
        code = "".join(text.split()).strip("\"'`<>.").lower().rpartition("#")[2]
        if re.match("likemind[2-9]", code):
            raise BadInput(f"A newer Likemind made this invite; {UPGRADE}.")
        if not code.startswith(PREFIX):
            raise BadInput(f"That is not an invite, which begins with `{PREFIX}`; ask the organiser for one.")
        letters = code.removeprefix(PREFIX).upper()
        try:
            data = base64.b32decode(letters + "=" * (-len(letters) % 8))
            if data[-CHECK_BYTES:] != _check(data[:-CHECK_BYTES]):
                raise mistyped
            invite: Self = decode(data[:-CHECK_BYTES], cls, "The invite")
        except ValueError, Refused:
            raise mistyped from None
        return invite


def _check(body: bytes) -> bytes:
    return sha256(body).digest()[:CHECK_BYTES]


def origin_of(url: str) -> str:
    """Without the path and the password, either of which can be a secret."""
    parts = split_url(url.strip())
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def split_url(url: str) -> SplitResult:
    return urlsplit(url if "://" in url else f"http://{url}")
