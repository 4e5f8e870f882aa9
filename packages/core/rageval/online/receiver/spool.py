"""Sampled spans on disk, from when they are acknowledged until they are scored.

docs/run-files.md describes the format. Any change to it needs a new VERSION and a fixture.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from rageval._util.jsonable import to_json
from rageval.errors import InputError
from rageval.traces.span import Span

VERSION = 1

_REMEMBER_SECONDS = 24 * 3600
"""How long the id of a scored span is kept, so that a resent copy is known."""
_MOST_RECEIVERS = 64


class Spool:
    """It takes the first of `STEM.spool-N` that no running receiver holds. Not thread-safe."""

    def __init__(self, stem: Path) -> None:
        for number in range(_MOST_RECEIVERS):
            self.path = stem.with_name(f"{stem.name}.spool-{number}")
            try:
                self._store = _held_alone(self.path)
                return
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                    raise InputError(f"{self.path} cannot be used: {error}.") from None
        raise InputError(f"{_MOST_RECEIVERS} receivers are using {stem} already.")

    def has(self, span: Span) -> bool:
        found = "SELECT 1 FROM spans WHERE trace = ? AND span = ?"
        return self._store.execute(found, (span.trace_id, span.span_id)).fetchone() is not None

    def add(self, spans: Iterable[Span]) -> None:
        rows = [(span.trace_id, span.span_id, to_json(span._asdict())) for span in spans]
        with self._store:
            self._store.executemany("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, NULL)", rows)

    def finish(self, trace_id: str, span_ids: Iterable[str]) -> None:
        now = time.time()
        with self._store:
            self._store.executemany(
                "UPDATE spans SET body = NULL, done = ? WHERE trace = ? AND span = ?",
                [(now, trace_id, span_id) for span_id in span_ids],
            )
            self._store.execute("DELETE FROM spans WHERE done < ?", (now - _REMEMBER_SECONDS,))

    def waiting(self) -> Iterator[Span]:
        rows = self._store.execute("SELECT body FROM spans WHERE done IS NULL ORDER BY rowid")
        return (Span(**json.loads(body)) for (body,) in rows.fetchall())

    def close(self) -> None:
        self._store.close()


def _held_alone(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():  # opening and closing one that this process has locked would unlock it
        path.touch(0o600)
    store = sqlite3.connect(path, timeout=0, check_same_thread=False)
    try:
        store.execute("PRAGMA locking_mode = EXCLUSIVE")
        if store.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise InputError(f"{path} was written by a later rageval. Upgrade to read it.")
        store.executescript(
            f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            PRAGMA secure_delete = ON;
            CREATE TABLE IF NOT EXISTS spans (
                trace TEXT, span TEXT, body TEXT, done REAL, UNIQUE (trace, span));
            CREATE INDEX IF NOT EXISTS by_done ON spans (done);
            PRAGMA user_version = {VERSION};
            """
        )
    except BaseException:
        store.close()
        raise
    return store
