"""A backup's file: a zip of databases and blobs, each sealed under the backup key, and a manifest.

A file is untrusted, so no name in it becomes a path, and its databases may hold only plain tables.
"""

import os
import re
import sqlite3
import tempfile
import zipfile
import zlib
from base64 import b32encode
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from likemind import limits
from likemind.database import FORMAT_VERSION as DATABASE_VERSION
from likemind.errors import UPGRADE, BadInput, Parameter, StorageFailed, Untrustworthy
from likemind.protocol.crypto import Crypto, new_secret
from likemind.protocol.wire import Cid

BACKUP_FORMAT = 2
MANIFEST = "likemind-backup.json"
# A trigger, a view or a virtual table would run the file's own code.
PLAIN_DEFINITIONS = ("CREATE TABLE ", "CREATE INDEX ", "CREATE UNIQUE INDEX ")


_KEY_BYTES = 15
_LOOK_ALIKES = str.maketrans("018", "OIB")


class Manifest(Struct, frozen=True):
    """`lock` is the public key to which the parts are sealed, if they are."""

    format: int
    blobs: set[Cid]
    time: float = 0
    lock: bytes | None = None
    salt: bytes = b""


def new_backup_key() -> str:
    """Too long to guess, so it needs no slow hash, and short enough to write down."""
    return "-".join(re.findall("....", b32encode(new_secret()[:_KEY_BYTES]).decode()))


def _secret(key: str, salt: bytes) -> bytes:
    letters = "".join(re.findall("[A-Z2-7]", key.upper().translate(_LOOK_ALIKES)))
    return sha256(b"likemind backup\0" + salt + letters.encode()).digest()


def _context(manifest: bytes, name: str) -> bytes:
    """No part can be swapped for another, or the manifest changed."""
    return sha256(manifest).digest() + name.encode()


def snapshot(path: Path, changes: Iterable[str] = ()) -> bytes:
    """A database as of one moment, after the SQL in `changes`. What that deletes never reaches the disk."""
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(":memory:")) as copy:
        source.backup(copy)
        copy.executescript(";".join([*changes, "VACUUM"]))
        return copy.serialize()


def write_backup(
    path: Path,
    parts: Iterable[tuple[str, bytes]],
    blobs: set[str],
    now: float,
    crypto: Crypto,
    key: str | None,
) -> None:
    salt = new_secret()
    lock = crypto.sealing_key(_secret(key, salt)) if key else None
    manifest = msgspec.json.encode(Manifest(BACKUP_FORMAT, blobs, now, lock, salt))
    with _writing(path) as archive:
        archive.writestr(MANIFEST, manifest)
        for name, data in parts:
            if lock:
                sealed = crypto.seal(zlib.compress(data, 1), lock, _context(manifest, name))
                archive.writestr(name, sealed, zipfile.ZIP_STORED)
            else:
                archive.writestr(name, data)


@contextmanager
def _writing(path: Path) -> Iterator[zipfile.ZipFile]:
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
    def __init__(self, archive: zipfile.ZipFile, crypto: Crypto, key: str | None) -> None:
        self._archive, self._crypto, self._room = archive, crypto, limits.BACKUP_BYTES
        self._manifest = self._stored(MANIFEST, limits.BACKUP_MANIFEST_BYTES)
        self.manifest = msgspec.json.decode(self._manifest, type=Manifest)
        if self.manifest.format > BACKUP_FORMAT:
            raise BadInput(f"The backup has format {self.manifest.format}; {UPGRADE} to restore it.")
        self._secret = _secret(key or "", self.manifest.salt)
        if self.manifest.lock not in (None, crypto.sealing_key(self._secret)):
            cause = "That is not this backup's key" if key else "The backup is encrypted"
            raise BadInput(t"{cause}; give the key that was shown when it was made, as {Parameter('key')}.")

    def read(self, name: str, limit: int) -> bytes:
        data = self._stored(name, limit)
        if self.manifest.lock:
            try:
                packed = self._crypto.unseal(data, self._secret, _context(self._manifest, name))
                data = zlib.decompressobj().decompress(packed, limit + 1)
            except (Untrustworthy, zlib.error) as error:
                raise Damaged(f"its {name} has been changed") from error
        self._room -= len(data)
        if len(data) > limit or self._room < 0:
            raise Damaged(f"its {name} is too large")
        return data

    def _stored(self, name: str, limit: int) -> bytes:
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
                raise BadInput(f"A newer Likemind made the backup; {UPGRADE} to restore it.")


class Damaged(Exception):
    """Says what is wrong with a backup."""
