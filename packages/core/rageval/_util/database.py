"""A SQLite file that threads and processes share."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rageval._util.forks import around_fork, holding

BROKEN = (sqlite3.Error, OSError)

_all: "weakref.WeakSet[Database]" = weakref.WeakSet()


class Database:
    """It is opened on use, with `schema`. What was written survives the death of the process."""

    def __init__(self, path: Path, schema: str) -> None:
        self.path, self._schema = path, schema
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        _all.add(self)

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connected().execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connected() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            connection = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            try:
                _log_ahead(connection)
                connection.executescript(f"PRAGMA synchronous = NORMAL; {self._schema}")
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection


def _log_ahead(connection: sqlite3.Connection) -> None:
    for tries_left in reversed(range(50)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:  # this switch ignores the busy timeout
            if not tries_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)


@contextmanager
def _all_closed() -> Iterator[None]:
    """A child must neither use a connection of its parent's nor close one."""
    databases = sorted(_all, key=id)
    with holding(*(each._lock for each in databases)):
        for each in databases:
            each._disconnect()
        yield


around_fork(_all_closed)
