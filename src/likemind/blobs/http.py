"""The host's blob store, as a member reaches it."""

from collections.abc import Iterable, Set
from typing import Annotated

from msgspec import Meta

from likemind.blobs.cid import cid_of
from likemind.blobs.port import check_size, checked
from likemind.community.wire import decode, encode
from likemind.errors import Missing, Refused
from likemind.limits import community as limits
from likemind.link.client import HostClient

Parcel = Annotated[list[bytes | None], Meta(max_length=limits.PARCEL_BLOBS)]


class HttpBlobs:
    def __init__(self, client: HostClient) -> None:
        self._client = client
        self.expect(())

    def put(self, data: bytes) -> str:
        check_size(data)
        self._client.request("POST", "/blobs", data)
        return cid_of(data)

    def expect(self, cids: Iterable[str]) -> None:
        self._expected = list(cids)
        self._places = {cid: place for place, cid in enumerate(self._expected)}
        self._parcel: dict[str, bytes | None] = {}

    def get(self, cid: str, limit: int = limits.BLOB_BYTES) -> bytes:
        if (place := self._places.pop(cid, None)) is not None and cid not in self._parcel:
            self._fetch_parcel(self._expected[place : place + limits.PARCEL_BLOBS])
        if (data := self._parcel.pop(cid, None)) is None:
            data = self._client.request("GET", f"/blobs/{cid}", limit=limit)
        return checked(data, cid, limit)

    def retain(self, live: Set[str]) -> None:
        """The host decides what it keeps."""

    def _fetch_parcel(self, cids: list[str]) -> None:
        """A parcel only saves round trips. What it lacks is asked for alone, and judged then."""
        try:
            reply = self._client.request("POST", "/parcels", encode(cids), limit=2 * limits.PARCEL_BYTES)
            self._parcel = dict(zip(cids, decode(reply, Parcel, "The parcel"), strict=False))
        except Missing, Refused:
            self.expect(())
