"""The platform of a browser's worker, under Pyodide. `glue` is the JavaScript in `web/browser/`.

Every call is synchronous. The worker has its home to itself, so there is nothing to lock.
"""

import hmac
from collections.abc import Buffer, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from pyodide.ffi import JsException, to_js

from likemind import limits
from likemind.device.device import Platform
from likemind.device.ports import Proxy
from likemind.device.proxied import CHALLENGE_PATH, FORMAT_HEADER, host_asleep
from likemind.errors import Untrustworthy
from likemind.protocol.crypto import Claim, Crypto, new_secret

# A request blocks the worker, and a rating would wait behind it.
_SECONDS_FOR_A_CHALLENGE = 10
_SLOWEST_BYTES_A_SECOND = 50_000
# RFC 9180's names for DHKEM(X25519, HKDF-SHA256), and for that with HKDF-SHA256 and AES-256-GCM.
_KEM, _SUITE = b"KEM\x00\x20", b"HPKE\x00\x20\x00\x01\x00\x02"


class Browser(Platform):
    def __init__(self, glue: Any) -> None:
        self._glue, self._crypto, self.served_from = glue, _Noble(glue.primitives), glue.origin

    @property
    def crypto(self) -> Crypto:
        return self._crypto

    def mutex(self) -> AbstractContextManager[object]:
        return nullcontext()

    def file_lock(self, path: Path) -> AbstractContextManager[object]:
        return nullcontext()

    def transport(self, addresses: Sequence[str], pin: bytes, headers: dict[str, str]) -> None:
        """A page cannot see a server's certificate."""

    def proxy(self, url: str) -> Proxy:
        return _Requests(self._glue, url)


class _Requests:
    def __init__(self, glue: Any, url: str) -> None:
        self._glue, self._url = glue, url

    def exchange(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], limit: int
    ) -> tuple[int, bytes]:
        seconds = limits.SILENCE_SECONDS + (len(body or b"") + limit) // _SLOWEST_BYTES_A_SECOND
        seconds = _SECONDS_FOR_A_CHALLENGE if path == CHALLENGE_PATH else min(seconds, limits.REQUEST_SECONDS)
        request = [method, self._url, path, [*map(list, headers.items())], body, seconds]
        try:
            status, reply = self._glue.send(to_js(request), FORMAT_HEADER)
        except JsException as error:
            raise host_asleep(self._url) from error
        return status, reply.subarray(0, max(limit, limits.REFUSAL_BYTES) + 1).to_bytes()

    def close(self) -> None:
        """The browser keeps the connections."""


class _Noble:
    """The `Crypto` port, from the noble libraries. They lack HPKE, so its key schedule is here."""

    def __init__(self, primitives: Any) -> None:
        self._primitives = primitives
        self._signing_key = lru_cache(maxsize=16)(lambda secret: self._call("signingKey", secret))

    def signing_key(self, secret: bytes) -> bytes:
        return self._signing_key(secret)

    def sign(self, secret: bytes, message: bytes) -> bytes:
        return self._call("sign", secret, message)

    def verify(self, claims: Sequence[Claim]) -> list[bool]:
        return [self._primitives.verify(*map(to_js, claim)) for claim in claims]

    def sealing_key(self, secret: bytes) -> bytes:
        return self._call("exchangeKey", secret)

    def shared_secret(self, secret: bytes, public: bytes) -> bytes:
        return self._call("exchange", secret, public)

    def can_seal_to(self, public: bytes) -> bool:
        try:
            self._call("exchange", new_secret(), public)
        except JsException:
            return False
        return True

    def seal(self, message: bytes, public: bytes, context: bytes) -> bytes:
        ephemeral = self.sealing_key(secret := new_secret())
        try:
            shared = self._call("exchange", secret, public)
        except JsException as error:
            raise Untrustworthy("A recipient's key is not usable; nothing was sent to it.") from error
        return ephemeral + self._call(
            "encrypt", *_key_and_nonce(shared, ephemeral + public, context), message
        )

    def unseal(self, sealed: bytes, secret: bytes, context: bytes) -> bytes:
        try:
            shared, keys = self._call("exchange", secret, sealed[:32]), sealed[:32] + self.sealing_key(secret)
            return self._call("decrypt", *_key_and_nonce(shared, keys, context), sealed[32:])
        except JsException as error:
            raise Untrustworthy("A sealed message does not open.") from error

    def keystreams(self, seeds: Iterable[bytes], size: int) -> Iterator[Buffer]:
        for seed in seeds:
            yield self._call("keystream", seed, size)

    def _call(self, name: str, *arguments: bytes | int) -> bytes:
        result: bytes = getattr(self._primitives, name)(*map(to_js, arguments)).to_bytes()
        return result


def _key_and_nonce(shared: bytes, keys: bytes, info: bytes) -> tuple[bytes, bytes]:
    """RFC 9180 in base mode, for one message. `keys` are the ephemeral public key and the recipient's."""

    def extract(suite: bytes, salt: bytes, label: bytes, material: bytes) -> bytes:
        return hmac.digest(salt, b"HPKE-v1" + suite + label + material, "sha256")

    def expand(suite: bytes, key: bytes, label: bytes, context: bytes, length: int) -> bytes:
        labelled = length.to_bytes(2) + b"HPKE-v1" + suite + label + context
        return hmac.digest(key, labelled + b"\x01", "sha256")[:length]

    agreed = expand(_KEM, extract(_KEM, b"", b"eae_prk", shared), b"shared_secret", keys, 32)
    context = b"\x00" + extract(_SUITE, b"", b"psk_id_hash", b"") + extract(_SUITE, b"", b"info_hash", info)
    secret = extract(_SUITE, agreed, b"secret", b"")
    return expand(_SUITE, secret, b"key", context, 32), expand(_SUITE, secret, b"base_nonce", context, 12)
