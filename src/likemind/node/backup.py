"""Backing up a home, and restoring it into one that is not in use."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from likemind.community.wire import CID_PATTERN
from likemind.errors import BadInput, LikemindError, StorageFailed
from likemind.limits.community import BLOB_BYTES
from likemind.node.base import NodeBase
from likemind.node.syncing import Syncing

if TYPE_CHECKING:
    from likemind.node.archive import Reader

# A round's key would let a trustee release a second share. A queued entry may have been sent or withdrawn.
NEVER_BACKED_UP = ("round_keys", "outbox")


class BackupInfo(Struct, frozen=True):
    """`entries` is the length of the ledger in the backup, and `hosting` says that it is the organiser's."""

    ratings: int
    community: str | None
    entries: int
    hosting: bool


class Backups(Syncing):
    def backup(self, path: str | os.PathLike[str]) -> BackupInfo:
        """Write this home to a new file that only its owner can read. `serve` may be running."""
        from likemind.blobs.cid import cid_of
        from likemind.items.files import as_path
        from likemind.node import archive

        blobs = set()
        # Members may still post, but only a sync drops blobs: so none that the ledger names goes missing.
        with self._only_sync(), archive.writing(as_path(path)) as file:
            info = _describe(self)
            file.writestr("home.db", archive.snapshot(self.home.folder / "home.db", NEVER_BACKED_UP))
            if commons := self.commons:
                for name in ("commons.db", "ledger.db"):
                    file.writestr(name, archive.snapshot(commons.folder / name))
                # A stray or rotten file would make the whole backup fail its checks.
                for blob in commons.folder.glob("blobs/*"):
                    if re.match(CID_PATTERN, blob.name) and cid_of(data := blob.read_bytes()) == blob.name:
                        file.writestr(f"blobs/{blob.name}", data)
                        blobs.add(blob.name)
            manifest = archive.Manifest(archive.FORMAT_VERSION, blobs)
            file.writestr(archive.MANIFEST, msgspec.json.encode(manifest))
        return info

    def restore(self, path: str | os.PathLike[str]) -> BackupInfo:
        """Fill this unused home from a backup, all or nothing. Its items count as fully spent."""
        import sqlite3
        import tempfile
        import zipfile

        from likemind.items.files import as_path
        from likemind.node import archive

        source = as_path(path)
        self._refuse_if_used()
        if not source.is_file():
            raise BadInput(f"There is no file at {source}; check the path.")
        with (
            self._only_sync(),
            tempfile.TemporaryDirectory(prefix="restoring-", dir=self.home.folder) as draft,
        ):
            try:
                with zipfile.ZipFile(source) as file:
                    return self._restore(archive.Reader(file), Path(draft))
            except OSError as error:
                raise StorageFailed(
                    f"Could not restore {source.name}: {error.strerror}; check the file and the free space."
                ) from error
            except (
                *(archive.Damaged, zipfile.BadZipFile, sqlite3.Error, msgspec.DecodeError),
                *(ValueError, TypeError, AttributeError, LookupError, NotImplementedError, RecursionError),
            ) as error:
                cause = f" ({error})" if isinstance(error, archive.Damaged) else ""
                raise BadInput(
                    f"{source.name} is damaged or is not a Likemind backup{cause}; try another copy."
                ) from error

    def _restore(self, reader: Reader, draft: Path) -> BackupInfo:
        """Everything is unpacked, checked and charged in `draft` before this home changes."""
        from likemind.node.archive import copy_tables
        from likemind.node.restored import mark_restored

        reader.unpack_database("home.db", draft / "home.db")
        with NodeBase(draft, self.clock) as copy:
            for table in NEVER_BACKED_UP:
                copy.home.database.run(f"DROP TABLE IF EXISTS {table}")
            if membership := copy.home.membership:
                _unpack_commons(reader, copy, membership.community)
            _read_everything(copy)
            mark_restored(copy)
            info = _describe(copy)
            copy._close_commons()
            with self.home.database.transaction():
                self._refuse_if_used()
                copy_tables(copy.home.database, self.home.database)
                if membership:
                    self._drop_commons(membership.community)
                    unpacked = copy.home.commons_folder(membership.community)
                    unpacked.rename(self.home.commons_folder(membership.community))
        return info

    def _refuse_if_used(self) -> None:
        from likemind.node.budget import SCHEMA

        self.home.database.ensure(SCHEMA)
        if self.home.membership or self.library.dump() or self.home.database.value("SELECT 1 FROM charges"):
            raise BadInput(
                "This home is in use, and restoring would overwrite it; name a new folder with `--home`."
            )


def _unpack_commons(reader: Reader, copy: NodeBase, community: bytes) -> None:
    """The ledger is verified afresh, as a newcomer would verify it."""
    from likemind.blobs.files import FileBlobs
    from likemind.ledger.replica import Replica
    from likemind.ledger.sqlite import SqliteLedger
    from likemind.node.archive import Damaged

    folder, ledger = copy.home.commons_folder(community), copy.home.folder / "ledger.db"
    folder.mkdir(0o700)
    reader.unpack_database("commons.db", folder / "commons.db")
    reader.unpack_database("ledger.db", ledger)
    try:
        with closing(Replica(ledger, community)) as saved:
            copy.commons_of(community).replica.follow(SqliteLedger(saved, copy.clock))
    except StorageFailed:
        raise
    except LikemindError as error:
        raise Damaged("its ledger fails the checks") from error
    if reader.manifest.blobs:
        with closing(FileBlobs(folder / "blobs", copy.clock)) as blobs:
            for cid in reader.manifest.blobs:
                if blobs.put(reader.read(f"blobs/{cid}", BLOB_BYTES)) != cid:
                    raise Damaged("a blob is not what its name says")


def _read_everything(copy: NodeBase) -> None:
    """What cannot be decoded must fail now, and not in every command from now on."""
    from likemind.node import reports

    copy.catalogue.get(range(len(copy.catalogue)))
    copy.model.scores(copy.library.profile())
    reports.privacy(copy)


def _describe(node: NodeBase) -> BackupInfo:
    ratings = sum(work.stars is not None for work in node.library.marked())
    if (commons := node.commons) is None:
        return BackupInfo(ratings, None, 0, False)
    is_original = node.home.joined.hosting is not None and node.home.joined.chain is None
    return BackupInfo(ratings, commons.charter.name, commons.replica.height, is_original)
