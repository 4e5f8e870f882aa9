"""Requests on disk until they are scored: a receiver's spans, and any scorer's samples.

docs/run-files.md describes the format. Any change to it needs a new VERSION and a fixture.
"""

import glob
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self

from rageval._util.database import BROKEN, Database
from rageval._util.jsonable import to_json
from rageval.errors import InputError
from rageval.traces.span import Span

VERSION = 2

_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS spans (
        trace TEXT, span TEXT, body TEXT, done REAL, UNIQUE (trace, span));
    CREATE INDEX IF NOT EXISTS by_done ON spans (done);
    CREATE TABLE IF NOT EXISTS samples (key TEXT UNIQUE, body TEXT);
"""
_REMEMBER_SECONDS = 24 * 3600
"""How long the id of a scored span is kept, so that a resent copy is known."""
_MOST_PROCESSES = 1024


class Spool:
    """One of the files `STEM.spool-N`. Only the process that holds it uses it."""

    def __init__(self, path: Path, lock: sqlite3.Connection) -> None:
        self.path, self._lock, self._has_erased = path, lock, True
        self._store = Database(path, _SCHEMA)
        ((version,),) = self._store.run("PRAGMA user_version")
        if version > VERSION:
            raise InputError(f"{path} was written by a later rageval. Upgrade to read it.")
        if version < VERSION:
            self._store.run(f"PRAGMA user_version = {VERSION}")

    @classmethod
    def first_free(cls, stem: Path) -> Self:
        for number in range(_MOST_PROCESSES):
            path = stem.with_name(f"{stem.name}.spool-{number}")
            try:
                if spool := cls._taken(path):
                    return spool
            except BROKEN as error:
                raise InputError(f"{path} cannot be used: {error}.") from None
        raise InputError(f"{_MOST_PROCESSES} processes are using {stem} already.")

    @classmethod
    def _taken(cls, path: Path) -> Self | None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite's lock works on every system, ends with the process, and is not inherited by a
        # fork. It is on a file of its own, so that the spool can be closed around a fork.
        lock = sqlite3.connect(f"{path}.lock", timeout=0, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            if not path.exists():
                path.touch(0o600)
            return cls(path, lock)
        except BaseException as error:
            lock.close()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                return None
            raise

    def absorb(self, table: Literal["samples", "spans"]) -> None:
        """Take those over from the spools beside it that no running process holds."""
        stem = self.path.name.rpartition("-")[0]
        for path in self.path.parent.glob(f"{glob.escape(stem)}-*"):
            if path.name.removeprefix(f"{stem}-").isdecimal() and (other := self._taken(path)):
                with closing(other):
                    if rows := other._store.run(f"SELECT * FROM {table} ORDER BY rowid"):
                        insert = (
                            f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(rows[0]))})"
                        )
                        with self._store.transaction() as store:
                            store.executemany(insert, rows)
                        other._store.run(f"DELETE FROM {table}")

    def has(self, span: Span) -> bool:
        found = "SELECT 1 FROM spans WHERE trace = ? AND span = ?"
        return bool(self._store.run(found, span.trace_id, span.span_id))

    def add(self, spans: Iterable[Span]) -> None:
        if rows := [(span.trace_id, span.span_id, to_json(span._asdict())) for span in spans]:
            with self._store.transaction() as store:
                store.executemany("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, NULL)", rows)

    def exchange(
        self, trace_id: str, span_ids: Iterable[str], samples: Mapping[str, Any], *, remember: bool
    ) -> None:
        """Erase spans, and keep the samples that they gave, in one step."""
        now, which = time.time(), [(trace_id, span_id) for span_id in span_ids]
        change = f"UPDATE spans SET body = NULL, done = {now}" if remember else "DELETE FROM spans"
        rows = [(key, to_json(body)) for key, body in samples.items()]
        with self._store.transaction() as store:
            store.executemany(f"{change} WHERE trace = ? AND span = ?", which)
            store.executemany("INSERT INTO samples VALUES (?, ?)", rows)
            store.execute("DELETE FROM spans WHERE done < ?", (now - _REMEMBER_SECONDS,))
        self._has_erased = True

    def spans(self) -> Iterator[Span]:
        rows = self._store.run("SELECT body FROM spans WHERE done IS NULL ORDER BY rowid")
        return (Span(**json.loads(body)) for (body,) in rows)

    def keys(self) -> list[str]:
        return [key for (key,) in self._store.run("SELECT key FROM samples ORDER BY rowid")]

    def sample(self, key: str) -> Any:
        return json.loads(self._store.run("SELECT body FROM samples WHERE key = ?", key)[0][0])

    def remove(self, key: str) -> None:
        self._store.run("DELETE FROM samples WHERE key = ?", key)
        self._has_erased = True

    def wipe(self) -> None:
        """What was erased is still in the write-ahead log until this empties it."""
        if self._has_erased:
            self._has_erased = False
            self._has_erased |= bool(self._store.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0])

    def close(self) -> None:
        self._store.close()
        self._lock.close()
