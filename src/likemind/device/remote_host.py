"""The host's ledger and blob store, as a member reaches them over any transport."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta

from likemind import limits
from likemind.device.home import Membership
from likemind.device.ports import Blobs, Ledger, Offer, Proxy, Transport, Wants, check_size, checked
from likemind.device.proxied import FORMAT_HEADER, FirstOf, Proxied
from likemind.errors import Missing, Refused, Untrustworthy
from likemind.protocol.charter import FORMAT_VERSION
from likemind.protocol.crypto import Crypto, Signer, is_signed
from likemind.protocol.entries import Record
from likemind.protocol.wire import cid_of, decode, encode

TOKEN_HEADER = "likemind-pass"
TOKEN_LENGTH = 2 * (32 + 64)


def make_token(signer: Signer, community: bytes, pin: bytes) -> str:
    """Shows whose a request is. It is good at one host only, and travels only inside that host's own TLS."""
    return (signer.public + signer.sign("pass", community + pin)).hex()


def token_header(crypto: Crypto, membership: Membership, pin: bytes) -> dict[str, str]:
    """A newcomer shows the invite's token too."""
    tokens = ",".join(make_token(each, membership.community, pin) for each in _signers(crypto, membership))
    return {TOKEN_HEADER: tokens, FORMAT_HEADER: str(FORMAT_VERSION)}


def _signers(crypto: Crypto, membership: Membership) -> list[Signer]:
    return [Signer(crypto, secret) for secret in (membership.secret, membership.invite) if secret]


def way_to_the_host(
    crypto: Crypto, membership: Membership, pin: bytes, direct: Transport | None, proxies: list[Proxy]
) -> Transport:
    """Directly where that works, since a proxy is one more who sees what the host does."""
    if direct and not proxies:
        return direct
    signers, host = _signers(crypto, membership), membership.community + pin
    proxied = [Proxied(proxy, signers, host) for proxy in proxies]
    return FirstOf([direct, *proxied] if direct else proxied)


@lru_cache(maxsize=20_000)
def holder_of(crypto: Crypto, text: str, community: bytes, pin: bytes) -> bytes | None:
    try:
        data = bytes.fromhex(text)
    except ValueError:
        return None
    return data[:32] if is_signed(crypto, data[:32], data[32:], "pass", community + pin) else None


Page = Annotated[list[Record], Meta(max_length=limits.PAGE_RECORDS)]
Verdicts = list[Annotated[str, Meta(max_length=limits.REFUSAL_BYTES)] | None]


class HostLedger(Ledger):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._held: list[bytes] | None = None

    def append(self, entry: bytes) -> None:
        if self._held is not None:
            self._held.append(entry)
        elif refusal := self._send([entry]).get(entry):
            raise Refused(refusal)

    @contextmanager
    def together(self) -> Iterator[dict[bytes, str]]:
        held: list[bytes] = []
        refusals: dict[bytes, str] = {}
        self._held = held
        try:
            yield refusals
        finally:
            self._held = None
        longest = max(map(len, held), default=1)
        count = max(1, min(limits.ENTRIES_IN_A_REQUEST, limits.REQUEST_BYTES // 2 // longest))
        for start in range(0, len(held), count):
            refusals |= self._send(held[start : start + count])

    def read(self, start: int) -> list[Record]:
        page: list[Record] = self._ask("GET", f"/entries/{start}", None, Page)
        return page

    def offer(self, offer: Offer) -> Wants | None:
        with suppress(Missing):  # a host of the first format
            wants: Wants | None = self._ask("POST", "/recovery", encode(offer), Wants | None)
            return wants
        return None

    def _send(self, entries: list[bytes]) -> dict[bytes, str]:
        verdicts = self._ask("POST", "/entries", encode(entries), Verdicts)
        return {entry: refusal for entry, refusal in zip(entries, verdicts, strict=False) if refusal}

    def _ask(self, method: str, path: str, body: bytes | None, shape: Any) -> Any:
        reply = self._transport.request(method, path, body, limit=2 * limits.PAGE_BYTES)
        try:
            return decode(reply, shape, "The host's reply")
        except Refused as refusal:
            raise Untrustworthy(f"{refusal} Tell the organiser.") from refusal


ManyBlobs = Annotated[list[bytes | None], Meta(max_length=limits.BLOBS_FETCHED_AT_ONCE)]


class HostBlobs(Blobs):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.expect(())

    def put(self, data: bytes) -> str:
        check_size(data)
        self._transport.request("POST", "/blobs", data)
        return cid_of(data)

    def expect(self, cids: Iterable[str]) -> None:
        self._expected = list(cids)
        self._places = {cid: place for place, cid in enumerate(self._expected)}
        self._fetched: dict[str, bytes | None] = {}

    def get(self, cid: str, limit: int = limits.BLOB_BYTES) -> bytes:
        if (place := self._places.pop(cid, None)) is not None and cid not in self._fetched:
            self._fetch_many(self._expected[place : place + limits.BLOBS_FETCHED_AT_ONCE])
        if (data := self._fetched.pop(cid, None)) is None:
            data = self._transport.request("GET", f"/blobs/{cid}", limit=limit)
        return checked(data, cid, limit)

    def _fetch_many(self, cids: list[str]) -> None:
        """This only saves round trips. What the reply lacks is asked for alone, and judged then."""
        try:
            reply = self._transport.request(
                "POST", "/parcels", encode(cids), limit=2 * limits.BYTES_FETCHED_AT_ONCE
            )
            self._fetched = dict(zip(cids, decode(reply, ManyBlobs, "The blobs"), strict=False))
        except Missing, Refused:
            self.expect(())
