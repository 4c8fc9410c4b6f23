"""The host's blob store, as a member reaches it."""

from collections.abc import Set

from likemind.blobs.cid import cid_of
from likemind.blobs.port import check_size, checked
from likemind.limits.community import BLOB_BYTES
from likemind.link.client import HostClient


class HttpBlobs:
    def __init__(self, client: HostClient) -> None:
        self._client = client

    def put(self, data: bytes) -> str:
        check_size(data)
        self._client.request("POST", "/blobs", data)
        return cid_of(data)

    def get(self, cid: str, limit: int = BLOB_BYTES) -> bytes:
        return checked(self._client.request("GET", f"/blobs/{cid}", limit=limit), cid, limit)

    def retain(self, live: Set[str]) -> None:
        """The host decides what it keeps."""
