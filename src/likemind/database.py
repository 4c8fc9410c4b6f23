"""One private, durable SQLite file that threads and processes can share."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from likemind.errors import IN_A_BROWSER, UPGRADE, StorageFailed
from likemind.schemas import MIGRATIONS

FORMAT_VERSION = 2
SECONDS_TO_WAIT_FOR_A_WRITER = 15
NO_ROOM_IN_A_BROWSER = (
    "This browser could not store that, most likely because the device is full. "
    "What was saved before is safe; free some space, and try again."
)
_SECONDS_TO_WAIT_FOR_READERS = 60
# SQLite's own waits are deaf to Ctrl-C, so they are short and repeated.
_SECONDS_IN_A_WAIT = 0.2
_NO_ROOM = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE


class Database:
    """Commits reach the disk before they return. `path=None` keeps everything in memory."""

    def __init__(self, path: Path | None, if_damaged: str = "restore a backup into a new home") -> None:
        self.path, self._guard = path, _Guard(path, if_damaged)
        with self._guard:
            if path is not None and not path.exists():
                # SQLite gives its journal files the same permissions.
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._connection = _connect(path or ":memory:")
            try:
                version = self._execute("PRAGMA user_version").fetchone()[0]
            except sqlite3.OperationalError as error:
                if path is None or error.sqlite_errorcode not in _NO_ROOM:
                    raise
                # Even a reader needs room for the log's index, unless it keeps that in memory.
                self._connection.close()
                self._connection = _connect(f"{path.absolute().as_uri()}?mode=ro&readonly_shm=1", uri=True)
                version = self._execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            self.close()
            raise StorageFailed(
                f"{path} was written by a newer Likemind (format {version}, this one reads up to "
                f"{FORMAT_VERSION}); {UPGRADE} to open it."
            )
        # On macOS, a sync without `fullfsync` leaves the commit in the drive's cache.
        for pragma in ("fullfsync = ON", "synchronous = FULL", "secure_delete = ON"):
            self.run(f"PRAGMA {pragma}")
        # A write-ahead log needs shared memory, which a browser lacks.
        self.rows(f"PRAGMA journal_mode = {'TRUNCATE' if IN_A_BROWSER else 'WAL'}")
        if version == 0:
            with self._unhurried():
                self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
        elif version < FORMAT_VERSION:
            self._migrate()

    def ensure(self, schema: str) -> None:
        """Run `CREATE ... IF NOT EXISTS` statements. Where the tables exist, nothing is locked."""
        names = re.findall(r"IF NOT EXISTS (\w+)", schema)
        query = f"SELECT count(*) FROM sqlite_master WHERE name IN ({','.join('?' * len(names))})"
        if self.value(query, *names) < len(names):
            with self._unhurried(), self.transaction():
                self._run_all(schema)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A nested transaction is part of the outer one."""
        with self._guard:
            if self._connection.in_transaction:
                yield
                return
            self._execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self._guard:
            return self._execute(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._guard:
            return self._execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def erase_deleted(self) -> None:
        """Deleted rows linger in the write-ahead log until it is emptied."""
        deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_READERS
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)") and time.monotonic() < deadline:
            time.sleep(0.02)

    def close(self) -> None:
        with self._guard:
            self._connection.close()

    def _run_all(self, statements: str) -> None:
        for statement in statements.split(";"):
            self.run(statement)

    def _migrate(self) -> None:
        """The version is read again under the lock, since another process may have been quicker."""
        with self.transaction():
            for version in range(self.value("PRAGMA user_version") + 1, FORMAT_VERSION + 1):
                for table, statements in MIGRATIONS[version].items():
                    if self.value("SELECT 1 FROM sqlite_master WHERE name = ?", table):
                        self._run_all(statements)
                self.run(f"PRAGMA user_version = {version}")

    def _execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        deadline = time.monotonic() + SECONDS_TO_WAIT_FOR_A_WRITER
        while True:
            try:
                return self._connection.execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            # Of two processes that switch a new file to its log at once, one fails without any wait.
            time.sleep(0.02)

    @contextmanager
    def _unhurried(self) -> Iterator[None]:
        """For writes that would simply be made again. They reach the disk with the next commit."""
        with self._guard:
            if self._connection.in_transaction:
                yield
                return
            self.run("PRAGMA synchronous = NORMAL")
            try:
                yield
            finally:
                self.run("PRAGMA synchronous = FULL")


def _connect(name: Path | str, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(
        name, timeout=_SECONDS_IN_A_WAIT, isolation_level=None, check_same_thread=False, uri=uri
    )


def _code(error: BaseException) -> int:
    """Without the detail in its upper bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class _Guard:
    """Admits one thread at a time, and turns SQLite's failures into a message for the user."""

    def __init__(self, path: Path | None, if_damaged: str) -> None:
        self._path, self._if_damaged, self._lock = path, if_damaged, threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._lock.release()
        # SQLite raises the base class itself only for a damaged file.
        if kind is sqlite3.DatabaseError:
            raise StorageFailed(f"Could not use {self._path}: {error}; {self._if_damaged}.") from error
        if isinstance(error, sqlite3.OperationalError | sqlite3.DataError):
            if _code(error) == sqlite3.SQLITE_BUSY:
                raise StorageFailed(
                    f"{self._path} is busy with another task, such as an import; try again when that ends."
                ) from error
            if IN_A_BROWSER:
                raise StorageFailed(NO_ROOM_IN_A_BROWSER) from error
            cure = "check the disk's free space and the file's permissions"
            if _code(error) == sqlite3.SQLITE_READONLY:
                cure += ", and then start again"
            raise StorageFailed(f"Could not use {self._path}: {error}; {cure}.") from error
