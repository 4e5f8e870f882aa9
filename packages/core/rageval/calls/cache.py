"""Replies that were paid for, kept on disk."""

import hashlib
import json
import logging
import os
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

import platformdirs

from rageval._util.threads import after_fork
from rageval.errors import InputError

FORMAT = 1

_log = logging.getLogger("rageval")
_open: dict[Path, "Cache"] = {}
after_fork(_open.clear)  # a SQLite connection must not be used across a fork


def cache_folder() -> Path:
    folder = os.environ.get("RAGEVAL_CACHE_DIR") or platformdirs.user_cache_dir("rageval")
    return Path(folder).expanduser().absolute()


def cache_key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


class Cache:
    """A SQLite file that threads and processes can share. A broken one costs money, not scores."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._warned = False

    @staticmethod
    def default() -> "Cache":
        path = cache_folder() / f"replies-v{FORMAT}.sqlite"
        return _open.setdefault(path, Cache(path))

    def get(self, key: str) -> bytes | None:
        found = self._attempt("SELECT value FROM replies WHERE key = ?", key)
        return bytes(found[0]) if found else None

    def put(self, key: str, value: bytes) -> None:
        self._attempt("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, value)

    def count(self) -> int:
        return int((self._attempt("SELECT count(*) FROM replies") or [0])[0])

    def clear(self) -> None:
        try:
            self._execute("DELETE FROM replies")
            self._execute("VACUUM")
            self._execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self.path} cannot be cleared ({error}). Delete it.") from error

    def _attempt(self, statement: str, *values: object) -> Any:
        try:
            return self._execute(statement, *values)
        except (sqlite3.Error, OSError) as error:
            if not self._warned:
                self._warned = True
                _log.warning("The cache %s cannot be used (%s).", self.path, error)
            return None

    def _execute(self, statement: str, *values: object) -> Any:
        with self._lock:
            if self._connection is None:
                self._connection = connect(self.path)
                self._connection.execute(
                    "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
                )
            return self._connection.execute(statement, values).fetchone()


def connect(path: Path) -> sqlite3.Connection:
    """A connection whose every statement survives the death of the process."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    for tries_left in reversed(range(50)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # this switch ignores the busy timeout
            if not tries_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.05)
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection
