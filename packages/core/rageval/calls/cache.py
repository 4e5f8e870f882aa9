"""Replies that were paid for, kept on disk."""

import functools
import hashlib
import json
import logging
import math
import os
from pathlib import Path
from typing import Any

import platformdirs

from rageval._util.database import BROKEN, Database
from rageval.errors import InputError

FORMAT = 1

_SCHEMA = "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
_USED = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_DROP_OLDEST = (
    "DELETE FROM replies WHERE rowid IN (SELECT rowid FROM replies ORDER BY rowid LIMIT 8)"
)
_MOST_DROPS = 16
"""For one reply, so that a cache far past its limit shrinks without a stall."""

_log = logging.getLogger("rageval")


def cache_folder() -> Path:
    folder = os.environ.get("RAGEVAL_CACHE_DIR") or platformdirs.user_cache_dir("rageval")
    return Path(folder).expanduser().absolute()


def cache_limit() -> float:
    """In bytes."""
    given = os.environ.get("RAGEVAL_CACHE_MB") or "2048"
    try:
        megabytes = float(given)
    except ValueError:
        megabytes = math.nan
    if not megabytes > 0:
        raise InputError(f"RAGEVAL_CACHE_MB must be a number above 0, not '{given}'.")
    return megabytes * 2**20


def cache_key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


class Cache:
    """Past `limit` bytes, the oldest replies make room. A broken one costs money, not scores."""

    def __init__(self, path: Path, limit: float = math.inf) -> None:
        self.path, self.limit = path, limit
        self._database = Database(path, _SCHEMA)
        self._warned = False

    @staticmethod
    def default() -> "Cache":
        return _opened(cache_folder() / f"replies-v{FORMAT}.sqlite", cache_limit())

    def get(self, key: str) -> bytes | None:
        found = self._attempt("SELECT value FROM replies WHERE key = ?", key)
        return None if found is None else bytes(found)

    def put(self, key: str, value: bytes) -> None:
        for _ in range(_MOST_DROPS):
            if (self._attempt(_USED) or 0) + len(value) <= self.limit:
                break
            self._attempt(_DROP_OLDEST)
        self._attempt("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, value)

    def count(self) -> int:
        return int(self._attempt("SELECT count(*) FROM replies") or 0)

    def clear(self) -> None:
        try:
            for statement in ("DELETE FROM replies", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                self._database.run(statement)
        except BROKEN as error:
            raise InputError(f"{self.path} cannot be cleared ({error}). Delete it.") from error

    def _attempt(self, statement: str, *values: object) -> Any:
        try:
            return next((row[0] for row in self._database.run(statement, *values)), None)
        except BROKEN as error:
            if not self._warned:
                self._warned = True
                _log.warning("The cache %s cannot be used (%s).", self.path, error)
            return None


_opened = functools.lru_cache(maxsize=8)(Cache)
