"""The host's blob store: a folder of files named by CID."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from pathlib import Path

from likemind import limits, schemas
from likemind.database import Database
from likemind.device.ports import Blobs, check_size, checked
from likemind.errors import Missing, StorageFailed
from likemind.protocol.wire import CID_PATTERN, cid_of


class FileBlobs(Blobs):
    def __init__(self, folder: Path, clock: Callable[[], float]) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder, self._clock = folder, clock
        self._index = Database(folder / "index.db")
        self._index.ensure(schemas.BLOB_INDEX)

    def put(self, data: bytes, uploader: bytes = b"") -> str:
        check_size(data)
        cid = cid_of(data)
        self._index.run("REPLACE INTO blobs VALUES (?, ?, ?, ?)", cid, uploader, len(data), self._clock())
        try:
            self._write(cid, data)
        except OSError as error:
            raise StorageFailed(f"Could not store a blob: {error.strerror}; free some disk space.") from error
        return cid

    def get_many(self, cids: Iterable[str]) -> list[bytes | None]:
        """The first of these, as many as fit. None stands for one that is missing, or too large for any."""
        found: list[bytes | None] = []
        room = limits.BYTES_FETCHED_AT_ONCE
        for cid in cids:
            blob = None
            with suppress(Missing, FileNotFoundError):
                if (path := self.path(cid)).stat().st_size <= limits.SMALL_BLOB_BYTES:
                    blob = path.read_bytes()
            if (room := room - len(blob or b"")) < 0:
                break
            found.append(blob)
        return found

    def get(self, cid: str, limit: int = limits.BLOB_BYTES) -> bytes:
        return checked(self.path(cid).read_bytes(), cid, limit)

    def path(self, cid: str) -> Path:
        if not re.match(CID_PATTERN, cid) or not (self._folder / cid).is_file():
            raise Missing(f"The host does not hold blob {cid[:64]}; tell the organiser.")
        return self._folder / cid

    def held(self) -> set[str]:
        return {cid for (cid,) in self._index.rows("SELECT cid FROM blobs")}

    def unclaimed(self, uploader: bytes) -> dict[str, int]:
        """The size of each blob of this uploader that `retain` has not yet seen live."""
        query = "SELECT cid, size FROM blobs WHERE uploader = ? AND unclaimed_since IS NOT NULL"
        return dict(self._index.rows(query, uploader))

    def retain(self, live: Set[str]) -> None:
        oldest = self._clock() - limits.UNCLAIMED_BLOB_SECONDS
        with self._index.transaction():
            for cid, since in self._index.rows("SELECT cid, unclaimed_since FROM blobs"):
                if cid in live:
                    if since is not None:
                        self._index.run("UPDATE blobs SET unclaimed_since = NULL WHERE cid = ?", cid)
                elif since is None or since < oldest:
                    for file in (self._folder / cid, *(self._folder.glob(f"{cid}.*") if since else ())):
                        file.unlink(missing_ok=True)
                    self._index.run("DELETE FROM blobs WHERE cid = ?", cid)

    def close(self) -> None:
        self._index.close()

    def _write(self, cid: str, data: bytes) -> None:
        descriptor, draft = tempfile.mkstemp(prefix=f"{cid}.", dir=self._folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(self._folder / cid)
        finally:
            Path(draft).unlink(missing_ok=True)
        if os.name == "posix":
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
