"""The calls to Kubo's RPC API that the blob store needs."""

import io
import secrets
import zipfile
import zlib
from typing import Any
from urllib.parse import urlencode

import msgspec

from likemind import limits
from likemind.adapters.client import Daemon, Silent, quoted
from likemind.errors import BadInput, LikemindError, Parameter, Unreachable
from likemind.protocol.wire import CHUNK_BYTES, LINKS_IN_A_NODE, cid_of

API = "/api/v0"
# Every choice that bears on the CID, since the node's own defaults can differ.
LAYOUT = {
    "cid-version": 1,
    "hash": "sha2-256",
    "raw-leaves": "true",
    "chunker": f"size-{CHUNK_BYTES}",
    "max-file-links": LINKS_IN_A_NODE,
    "trickle": "false",
}
EMPTY = cid_of(b"")
PUBLIC_BOOTSTRAP = ("auto", "bootstrap.libp2p.io")
# No call reports the swarm key. But Kubo runs this goroutine if, and only if, it was started with one.
KEY_WATCHER = b"libp2p.PNetChecker"
STACKS_BYTES = 64 * limits.MIB


class Kubo:
    def __init__(self, url: str) -> None:
        self.node = Daemon(url, "IPFS", Parameter("ipfs"))
        self._root = self.node.path.rstrip("/").removesuffix(API) + API
        self._has_key = False

    def add(self, data: bytes) -> str:
        """Stores the data without pinning it."""
        self._check_key()
        cid = self._text(self._ask("add", {**LAYOUT, "pin": "false", "quieter": "true"}, data), "Hash")
        if cid != cid_of(data):
            raise Unreachable(self.node.complaint("gave a blob the wrong CID", "upgrade Kubo"))
        return cid

    def fetch(self, cid: str, limit: int, seconds: float) -> bytes | None:
        """Unchecked, and at most one byte over the limit. None if no peer offers it in time."""
        self._check_key()
        if cid == EMPTY:  # peers never send each other an empty block
            self.add(b"")
        path = self._path("cat", {"arg": cid, "length": limit + 1})
        try:
            status, data = self.node.post(path, b"", "text/plain", limit, seconds)
        except Silent:
            status, data = 0, b""
        if status == 200:
            return data
        self.identify()  # or the trouble is the node's, not the blob's
        return None

    def pin(self, cid: str, holder: str) -> str:
        """Pins a small block that links to the blob, and returns that block's CID.

        Kubo does not count pins. With a block for each holder, one who unpins leaves the others' in place.
        """
        claim = msgspec.json.encode({"holder": holder, "blob": {"/": cid}})
        pin = self._text(self._ask("dag/put", {"store-codec": "dag-cbor"}, claim).get("Cid"), "/")
        self._ask("pin/add", {"arg": pin, "name": f"likemind {holder} {cid}", "offline": "true"})
        return pin

    def unpin(self, pin: str) -> None:
        self._ask("pin/rm", {"arg": pin}, harmless="not pinned")

    def identify(self) -> dict[str, Any]:
        identity = self._ask("id", {}, silence=limits.ANSWER_SECONDS)
        self._text(identity, "ID")
        return identity

    def check_private(self) -> None:
        """On the public network, anyone who learnt a CID could read the blob."""
        self._check_key(BadInput)
        peers = self._ask("config", {"arg": "Bootstrap"}).get("Value")
        if isinstance(peers, list) and any(
            peer == PUBLIC_BOOTSTRAP[0] or PUBLIC_BOOTSTRAP[1] in str(peer) for peer in peers
        ):
            raise BadInput(self.node.complaint("calls the public IPFS network", "empty its `Bootstrap` list"))

    def close(self) -> None:
        self.node.close()

    def _check_key(self, failure: type[LikemindError] = Unreachable) -> None:
        """Also before each sync's first blob, since the node may have been started anew without its key."""
        if self._has_key:
            return
        self.identify()
        path = self._path("diag/profile", {"collectors": "goroutines-stack", "profile-time": "0s"})
        _, data = self.node.post(path, b"", "text/plain", STACKS_BYTES, limits.ANSWER_SECONDS)
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("goroutines.stacks") as stacks:
                self._has_key = KEY_WATCHER in stacks.read(STACKS_BYTES)
        except zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, OSError, RuntimeError:
            trouble = "does not show whether it has a swarm key"
            raise Unreachable(self.node.complaint(trouble, "let it answer `diag/profile`")) from None
        if not self._has_key:
            cure = "put the community's `swarm.key` in its folder and start it again, online"
            raise failure(self.node.complaint("is not in a private swarm", cure))

    def _ask(
        self,
        command: str,
        options: dict[str, Any],
        file: bytes | None = None,
        harmless: str | None = None,
        silence: float = limits.WORK_SECONDS,
    ) -> dict[str, Any]:
        body, media = (b"", "text/plain") if file is None else _form(file)
        path = self._path(command, options)
        status, data = self.node.post(path, body, media, limits.KUBO_REPLY_BYTES, silence)
        try:
            reply = msgspec.json.decode(data, type=dict[str, Any])
        except msgspec.DecodeError, RecursionError, UnicodeDecodeError:
            raise self._nonsense() from None
        words = quoted(str(reply.get("Message", status)))
        if status != 200 and not (harmless and harmless in words):
            raise Unreachable(self.node.complaint(f"declined {command} ({words})"))
        return reply

    def _path(self, command: str, options: dict[str, Any]) -> str:
        return f"{self._root}/{command}?{urlencode(options)}"

    def _text(self, reply: object, key: str) -> str:
        value = reply.get(key) if isinstance(reply, dict) else None
        if not isinstance(value, str):
            raise self._nonsense()
        return value

    def _nonsense(self) -> Unreachable:
        return Unreachable(
            self.node.complaint("does not answer as Kubo's RPC API does", "use its API's port")
        )


def _form(file: bytes) -> tuple[bytes, str]:
    boundary = secrets.token_hex(16)
    opening = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="blob"\r\n\r\n'
    body = b"".join((opening.encode(), file, f"\r\n--{boundary}--\r\n".encode()))
    return body, f"multipart/form-data; boundary={boundary}"
