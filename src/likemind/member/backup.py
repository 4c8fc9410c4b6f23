"""Backups: a zip of a home's databases and blobs, listed by a manifest, and restored into an unused home.

A file is untrusted, so no name in it becomes a path, and its databases may hold only plain tables.
"""

import os
import re
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from likemind import limits
from likemind.catalogue.formats.files import as_path
from likemind.database import FORMAT_VERSION as DATABASE_VERSION
from likemind.database import Database
from likemind.device.device import Calls, Device
from likemind.device.home import Servers
from likemind.device.replica import EmbeddedLedger, Replica
from likemind.errors import BadInput, LikemindError, Parameter, StorageFailed
from likemind.member.status import Reports
from likemind.methods.model.model import stored_model
from likemind.protocol.wire import CID_PATTERN, Cid, cid_of
from likemind.secure_sum.budget import mark_restored

BACKUP_FORMAT = 1
MANIFEST = "likemind-backup.json"
# A trigger, a view or a virtual table would run the file's own code.
PLAIN_DEFINITIONS = ("CREATE TABLE ", "CREATE INDEX ", "CREATE UNIQUE INDEX ")


class Manifest(Struct, frozen=True):
    format: int
    blobs: set[Cid]


def snapshot(path: Path, emptied: Iterable[str] = ()) -> bytes:
    """A database as of one moment. The rows of the `emptied` tables never reach the disk."""
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(":memory:")) as copy:
        source.backup(copy)
        for table in emptied:
            copy.execute(f"DROP TABLE IF EXISTS {table}")
        copy.execute("VACUUM")
        return copy.serialize()


@contextmanager
def writing(path: Path) -> Iterator[zipfile.ZipFile]:
    """`path` appears only when it is complete, and never replaces a file."""
    if os.path.lexists(path):
        raise BadInput(f"{path} already exists; delete it or choose another name.")
    try:
        with tempfile.TemporaryDirectory(prefix=".likemind-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    yield archive
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise StorageFailed(
            f"Could not write {path}: {cause}; check the folder and its free space."
        ) from error


class BackupReader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        if sum(part.file_size for part in archive.infolist()) > limits.BACKUP_BYTES:
            raise Damaged(f"it unpacks to more than {limits.BACKUP_BYTES // 2**30} GiB")
        self.manifest = msgspec.json.decode(self.read(MANIFEST, limits.BACKUP_MANIFEST_BYTES), type=Manifest)
        if self.manifest.format != BACKUP_FORMAT:
            raise BadInput(f"The backup has format {self.manifest.format}; upgrade Likemind to restore it.")

    def read(self, name: str, limit: int) -> bytes:
        if name not in self._archive.NameToInfo:
            raise Damaged(f"it has no {name}")
        part = self._archive.getinfo(name)
        # Other kinds of compression unpack without a bound on each read.
        if part.file_size > limit or part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Damaged(f"its {name} is too large or oddly packed")
        try:
            with self._archive.open(part) as stream:
                return stream.read(part.file_size + 1)
        except (OSError, EOFError, RuntimeError, zlib.error) as error:
            raise Damaged(f"its {name} cannot be unpacked") from error

    def unpack_database(self, name: str, path: Path) -> None:
        path.touch(0o600, exist_ok=False)
        path.write_bytes(self.read(name, limits.BACKUP_DATABASE_BYTES))
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            parts = connection.execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
            if not all(part.isidentifier() and sql.startswith(PLAIN_DEFINITIONS) for part, sql in parts):
                raise Damaged(f"its {name} holds more than tables")
            if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise Damaged(f"its {name} is corrupt")
            if connection.execute("PRAGMA user_version").fetchone()[0] > DATABASE_VERSION:
                raise BadInput("A newer Likemind made the backup; upgrade Likemind to restore it.")


class Damaged(Exception):
    """Says what is wrong with a backup."""


def copy_tables(source: Database, target: Database) -> None:
    """Where `target` has a table already, its own definition stands, and its rows are replaced."""
    present = {name for (name,) in target.rows("SELECT name FROM sqlite_master")}
    query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY type DESC"
    for kind, name, definition in source.rows(query):
        if name not in present:
            target.run(definition)
        if kind == "table":
            target.run(f"DELETE FROM {name}")
            if rows := source.rows(f"SELECT * FROM {name}"):
                target.run_many(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", rows)


# A round's key would let a trustee release a second share. A queued entry may have been sent or withdrawn.
NEVER_BACKED_UP = ("round_keys", "outbox")


class BackupInfo(Struct, frozen=True):
    """`entries` is the length of the ledger in the backup, and `hosting` says that it is the organiser's."""

    ratings: int
    community: str | None
    entries: int
    hosting: bool


class Backups(Calls):
    def backup(self, path: str | os.PathLike[str]) -> BackupInfo:
        """Write this home to a new file that only its owner can read. `serve` may be running."""

        blobs = set()
        # Members may still post, but only a sync drops blobs: so none that the ledger names goes missing.
        with self.device.sync_lock(), writing(as_path(path)) as file:
            info = _describe(self.device)
            file.writestr("home.db", snapshot(self.home.folder / "home.db", NEVER_BACKED_UP))
            if public := self.device.public:
                for name in ("commons.db", "ledger.db"):
                    file.writestr(name, snapshot(public.folder / name))
                # A stray or rotten file would make the whole backup fail its checks.
                for blob in public.folder.glob("blobs/*"):
                    if re.match(CID_PATTERN, blob.name) and cid_of(data := blob.read_bytes()) == blob.name:
                        file.writestr(f"blobs/{blob.name}", data)
                        blobs.add(blob.name)
            manifest = Manifest(BACKUP_FORMAT, blobs)
            file.writestr(MANIFEST, msgspec.json.encode(manifest))
        return info

    def restore(self, path: str | os.PathLike[str]) -> BackupInfo:
        """Fill this unused home from a backup, all or nothing. Its items count as fully spent."""

        source = as_path(path)
        self._refuse_if_used()
        if not source.is_file():
            raise BadInput(f"There is no file at {source}; check the path.")
        with (
            self.device.sync_lock(),
            tempfile.TemporaryDirectory(prefix="restoring-", dir=self.home.folder) as draft,
        ):
            try:
                with zipfile.ZipFile(source) as file:
                    return self._restore(BackupReader(file), Path(draft))
            except OSError as error:
                raise StorageFailed(
                    f"Could not restore {source.name}: {error.strerror}; check the file and the free space."
                ) from error
            except (
                *(Damaged, zipfile.BadZipFile, sqlite3.Error, msgspec.DecodeError),
                *(ValueError, TypeError, AttributeError, LookupError, NotImplementedError, RecursionError),
            ) as error:
                cause = f" ({error})" if isinstance(error, Damaged) else ""
                raise BadInput(
                    f"{source.name} is damaged or is not a Likemind backup{cause}; try another copy."
                ) from error

    def _restore(self, reader: BackupReader, draft: Path) -> BackupInfo:
        """Everything is unpacked, checked and charged in `draft` before this home changes."""

        reader.unpack_database("home.db", draft / "home.db")
        device = self.device
        with closing(
            Device(draft, device.clock, device.randomness, device.platform, device.registry)
        ) as copy:
            for table in NEVER_BACKED_UP:
                copy.home.database.run(f"DELETE FROM {table}")
            if membership := copy.home.membership:
                _unpack_public_state(reader, copy, membership.community)
            _read_everything(copy)
            mark_restored(copy)
            info = _describe(copy)
            copy.close_public_state()
            with self.home.database.transaction():
                self._refuse_if_used()
                copy_tables(copy.home.database, self.home.database)
                if membership:
                    self.device.drop_public_state(membership.community)
                    unpacked = copy.home.community_folder(membership.community)
                    unpacked.rename(self.home.community_folder(membership.community))
        return info

    def _refuse_if_used(self) -> None:

        if (
            self.home.membership
            or self.device.library.dump()
            or self.home.database.value("SELECT 1 FROM charges")
        ):
            raise BadInput(
                t"This home is in use, and restoring would overwrite it; "
                t"name a new folder with {Parameter('home')}."
            )


def _unpack_public_state(reader: BackupReader, copy: Device, community: bytes) -> None:
    """The ledger is verified afresh, as a newcomer would verify it."""

    folder, ledger = copy.home.community_folder(community), copy.home.folder / "ledger.db"
    folder.mkdir(0o700)
    reader.unpack_database("commons.db", folder / "commons.db")
    reader.unpack_database("ledger.db", ledger)
    try:
        with closing(Replica(ledger, community, copy.fold())) as saved:
            copy.public_state_of(community).replica.follow(EmbeddedLedger(saved, copy.clock))
    except StorageFailed:
        raise
    except LikemindError as error:
        raise Damaged("its ledger fails the checks") from error
    if reader.manifest.blobs:
        with closing(
            copy.platform.own_blobs(
                replace(copy.home.joined, servers=Servers()), copy.public_state_of(community), copy.clock
            )
        ) as blobs:
            for cid in reader.manifest.blobs:
                if blobs.put(reader.read(f"blobs/{cid}", limits.BLOB_BYTES)) != cid:
                    raise Damaged("a blob is not what its name says")


def _read_everything(copy: Device) -> None:
    """What cannot be decoded must fail now, and not in every command from now on."""

    copy.catalogue.get(range(len(copy.catalogue)))
    stored_model(copy.public).scores(copy.library.profile())
    Reports(copy).privacy()


def _describe(device: Device) -> BackupInfo:
    ratings = sum(work.stars is not None for work in device.library.marked())
    if (public := device.public) is None:
        return BackupInfo(ratings, None, 0, False)
    is_original = device.home.joined.hosting is not None and device.home.joined.chain is None
    return BackupInfo(ratings, public.charter.name, public.replica.height, is_original)
