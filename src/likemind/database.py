"""One private, durable SQLite file that threads and processes can share."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from likemind.errors import StorageFailed

FORMAT_VERSION = 1
SECONDS_TO_WAIT_FOR_A_WRITER = 60


class Database:
    """Commits reach the disk before they return. `path=None` keeps everything in memory."""

    def __init__(self, path: Path | None, if_damaged: str = "restore a backup into a new home") -> None:
        self.path, self._if_damaged = path, if_damaged
        self._lock = threading.RLock()
        with self._guarded():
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
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
            self.run(f"PRAGMA {pragma}")
        if version == 0:
            self.run(f"PRAGMA user_version = {FORMAT_VERSION}")

    def ensure(self, schema: str) -> None:
        """Run `CREATE ... IF NOT EXISTS` statements. Where the tables exist, nothing is locked."""
        names = re.findall(r"IF NOT EXISTS (\w+)", schema)
        query = f"SELECT count(*) FROM sqlite_master WHERE name IN ({','.join('?' * len(names))})"
        if self.value(query, *names) < len(names):
            with self.transaction():
                for statement in schema.split(";"):
                    self.run(statement)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A nested transaction is part of the outer one."""
        with self._guarded():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self._guarded():
            return self._connection.execute(sql, parameters)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._guarded():
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def erase_deleted(self) -> None:
        """Deleted rows linger in the write-ahead log until it is emptied."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                    raise
                # SQLite raises the base class itself only for a damaged file.
                damaged = type(error) is sqlite3.DatabaseError
                cure = (
                    self._if_damaged if damaged else "check the disk's free space and the file's permissions"
                )
                raise StorageFailed(f"Could not use {self.path}: {error}; {cure}.") from error
