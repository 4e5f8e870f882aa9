"""The run file of a live scorer."""

import contextlib
import json
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rageval.calls.cache import cache_key
from rageval.calls.usage import Usage
from rageval.errors import InputError
from rageval.runs.file import RunWriter, read_header
from rageval.runs.resume import settings_difference
from rageval.score import Row

Mark = tuple[str | None, str | None, str | None]
"""What tells a row from the others: its trace, its span and its time."""

_TRACE_ID = re.compile(rb'"trace_id": "([0-9a-f]{32})"')
_START_SECONDS, _ROW_SECONDS = 10, 0.25
"""How long to wait for the lock."""
_log = logging.getLogger("rageval")


class SharedRunFile:
    """A run file that several processes append to.

    It is opened anew for each row, so that it survives a fork and can be rotated by renaming.
    """

    def __init__(self, path: Path, header: Mapping[str, Any]) -> None:
        self.path = self._named = path
        self._header = header
        self.problem: str | None = None
        """Why the last row could not be written."""
        self._checked = b""
        with self._opened(_START_SECONDS, may_refuse=True):
            pass

    @contextlib.contextmanager
    def _opened(self, patience: float, *, may_refuse: bool = False) -> Iterator[RunWriter]:
        """Locked, and with our header. After a rotation, another run may have begun the file."""
        with self._locked(patience) as writer:
            if self._is_ours(may_refuse):
                yield writer
                return
        # An upgrade must neither keep the app from starting nor mix two judges' scores.
        named, mark = self._named, cache_key(self._header["metrics"])[:8]
        self.path = named.with_name(f"{named.stem}.{mark}{named.suffix}")
        _log.warning(
            "%s is from another version of rageval, or of the app. Rows go to %s.", named, self.path
        )
        with self._locked(patience) as writer:
            self._is_ours(may_refuse)
            yield writer

    @contextlib.contextmanager
    def _locked(self, patience: float) -> Iterator[RunWriter]:
        """A process that has stalled while it holds the lock must not stall this one."""
        end = time.monotonic() + patience
        with contextlib.closing(RunWriter(self.path)) as writer, contextlib.ExitStack() as stack:
            while True:
                try:
                    stack.enter_context(writer.locked(wait=False))
                    break
                except InputError:
                    if time.monotonic() > end:
                        raise
                    time.sleep(0.002)
            if writer.is_empty:
                writer.start(self._header)
            yield writer

    def _is_ours(self, may_refuse: bool) -> bool:
        with self.path.open("rb") as file:
            if (first := file.readline(1 << 24)) == self._checked:
                return True
        stored = read_header(self.path)
        if may_refuse and (difference := settings_difference(stored, self._header, shipped=False)):
            raise InputError(f"{self.path} holds a different run: {difference}. Name another file.")
        if is_ours := not settings_difference(stored, self._header):
            self._checked = first
        return is_ours

    def add(self, row: Row | None, usage: Usage) -> bool:
        """With no row, what was spent on a request that got none. False if it was not written."""
        try:
            self._add(row, usage)
        except (InputError, OSError) as error:
            cause = getattr(error, "strerror", None)
            problem = f"{self.path} cannot be written: {cause}." if cause else str(error)
            if not self.problem:
                _log.error("%s Rows wait, and it will be tried again.", problem)
            self.problem = problem
            return False
        self.problem = None
        return True

    def _add(self, row: Row | None, usage: Usage) -> None:
        with self._opened(_ROW_SECONDS) as writer:
            writer.mend_tail()
            if row is None:
                writer.add_usage(usage)
            else:
                writer.add(row, **({} if usage == Usage() else {"usage": asdict(usage)}))

    def size(self) -> int:
        try:
            return os.path.getsize(self.path)
        except OSError:
            return 0

    def marks(self, trace_ids: set[str], start: int) -> set[Mark]:
        """Of the rows of these traces, which lie past the byte `start` unless it was rotated."""
        wanted, found = {each.encode() for each in trace_ids}, set()
        with contextlib.suppress(OSError), self.path.open("rb") as lines:
            lines.seek(start if start <= self.size() else 0)
            for line in lines:
                if not wanted.isdisjoint(_TRACE_ID.findall(line)):
                    with contextlib.suppress(ValueError, KeyError):  # a torn line was not scored
                        sample = (record := json.loads(line))["sample"]
                        found.add((sample["trace_id"], sample["span_id"], record.get("time")))
        return found
