"""The run file of a live scorer."""

import contextlib
import json
import logging
import os
import re
from collections.abc import Mapping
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
        self._choose()

    def check_again(self) -> None:
        """For another scorer, which may be made inside a request: a bad disk must not raise."""
        if not self.problem and os.path.isfile(self.path) and os.access(self.path, os.W_OK):
            with contextlib.suppress(OSError):
                self._choose()

    def _choose(self) -> None:
        if not self._open():
            # An upgrade must neither keep the app from starting nor mix two judges' scores.
            named, mark = self._named, cache_key(self._header["metrics"])[:8]
            self.path = named.with_name(f"{named.stem}.{mark}{named.suffix}")
            _log.warning("%s is from another version of rageval. Rows go to %s.", named, self.path)
            self._open()

    def _open(self) -> bool:
        with contextlib.closing(RunWriter(self.path)) as writer, writer.locked(wait=True):
            if writer.is_empty:
                writer.start(self._header)
            stored = read_header(self.path)
        if difference := settings_difference(stored, self._header, shipped=False):
            raise InputError(f"{self.path} holds a different run: {difference}. Name another file.")
        return not settings_difference(stored, self._header)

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
        with contextlib.closing(RunWriter(self.path)) as writer, writer.locked(wait=True):
            writer.mend_tail()
            if writer.is_empty:
                writer.start(self._header)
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
