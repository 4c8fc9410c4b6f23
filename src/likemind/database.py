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

from likemind.errors import StorageFailed
from likemind.schemas import MIGRATIONS

FORMAT_VERSION = 2
SECONDS_TO_WAIT_FOR_A_WRITER = 60


class Database:
    """Commits reach the disk before they return. `path=None` keeps everything in memory."""

    def __init__(self, path: Path | None, if_damaged: str = "restore a backup into a new home") -> None:
        self.path, self._guard = path, _Guard(path, if_damaged)
        with self._guard:
            if path is not None and not path.exists():
                # SQLite gives its journal files the same permissions.
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._connection = sqlite3.connect(
                path or ":memory:",
                timeout=SECONDS_TO_WAIT_FOR_A_WRITER,
                isolation_level=None,
                check_same_thread=False,
            )
        version = self.value("PRAGMA user_version")
        if version > FORMAT_VERSION:
            self.close()
            raise StorageFailed(
                f"{path} was written by a newer Likemind (format {version}, this one reads up to "
                f"{FORMAT_VERSION}); upgrade Likemind to open it."
            )
        # On macOS, a sync without `fullfsync` leaves the commit in the drive's cache.
        for pragma in ("fullfsync = ON", "synchronous = FULL", "secure_delete = ON"):
            self.run(f"PRAGMA {pragma}")
        self._use_write_ahead_log()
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
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self._guard:
            return self._connection.execute(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._guard:
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def erase_deleted(self) -> None:
        """Deleted rows linger in the write-ahead log until it is emptied."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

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

    def _use_write_ahead_log(self) -> None:
        """Of two processes that switch a new file at once, SQLite fails one instead of letting it wait."""
        with self._guard:
            for attempts_left in reversed(range(100)):
                try:
                    self._connection.execute("PRAGMA journal_mode = WAL").fetchall()
                    return
                except sqlite3.OperationalError as error:
                    if "locked" not in str(error) or not attempts_left:
                        raise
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
            cure = "check the disk's free space and the file's permissions"
            raise StorageFailed(f"Could not use {self._path}: {error}; {cure}.") from error
