"""The backup file: a zip of a home's databases and blobs, listed by a manifest.

A file is untrusted, so no name in it becomes a path, and its databases may hold only plain tables.
"""

import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from likemind.community.wire import Cid
from likemind.database import FORMAT_VERSION as DATABASE_VERSION
from likemind.database import Database
from likemind.errors import BadInput, StorageFailed
from likemind.limits import web as limits

FORMAT_VERSION = 1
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


class Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        if sum(part.file_size for part in archive.infolist()) > limits.BACKUP_BYTES:
            raise Damaged(f"it unpacks to more than {limits.BACKUP_BYTES // 2**30} GiB")
        self.manifest = msgspec.json.decode(self.read(MANIFEST, limits.BACKUP_MANIFEST_BYTES), type=Manifest)
        if self.manifest.format != FORMAT_VERSION:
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
