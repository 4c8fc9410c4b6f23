"""The host's ledger, as a member reaches it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta

from likemind.community.entries import Record
from likemind.community.wire import decode, encode
from likemind.errors import Refused, Untrustworthy
from likemind.limits import community as limits
from likemind.link.client import MESSAGE_BYTES, HostClient

Page = Annotated[list[Record], Meta(max_length=limits.PAGE_RECORDS)]
Verdicts = list[Annotated[str, Meta(max_length=MESSAGE_BYTES)] | None]


class HttpLedger:
    def __init__(self, client: HostClient) -> None:
        self._client = client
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

    def _send(self, entries: list[bytes]) -> dict[bytes, str]:
        verdicts = self._ask("POST", "/entries", encode(entries), Verdicts)
        return {entry: refusal for entry, refusal in zip(entries, verdicts, strict=False) if refusal}

    def _ask(self, method: str, path: str, body: bytes | None, shape: Any) -> Any:
        reply = self._client.request(method, path, body, limit=2 * limits.PAGE_BYTES)
        try:
            return decode(reply, shape, "The host's reply")
        except Refused as refusal:
            raise Untrustworthy(f"{refusal} Tell the organiser.") from refusal
