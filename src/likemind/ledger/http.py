"""The host's ledger, as a member reaches it."""

from contextlib import AbstractContextManager, nullcontext

from likemind.community.entries import Record
from likemind.community.wire import decode
from likemind.errors import Refused, Untrustworthy
from likemind.limits.community import PAGE_BYTES
from likemind.link.client import HostClient


class HttpLedger:
    def __init__(self, client: HostClient) -> None:
        self._client = client

    def append(self, entry: bytes) -> None:
        self._client.request("POST", "/entries", entry)

    def together(self) -> AbstractContextManager[None]:
        return nullcontext()

    def read(self, start: int) -> list[Record]:
        page = self._client.request("GET", f"/entries/{start}", limit=2 * PAGE_BYTES)
        try:
            records: list[Record] = decode(page, list[Record], "The host's page of entries")
        except Refused as refusal:
            raise Untrustworthy(f"{refusal} Tell the organiser.") from refusal
        return records
