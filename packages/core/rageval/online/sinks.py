"""Where scored rows go. One destination's failure costs no other its row."""

import contextlib
import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rageval.calls.cache import cache_key
from rageval.calls.usage import Usage
from rageval.errors import InputError
from rageval.online.alerts import Alert, Watch
from rageval.online.backlog import Backlog
from rageval.online.telemetry import Telemetry
from rageval.runs.file import RunWriter, read_header
from rageval.runs.resume import settings_difference
from rageval.runs.sink import Outbox, Sinks
from rageval.score import Row

_log = logging.getLogger("rageval")


class SharedRunFile:
    """A run file that several processes append to.

    It is opened anew for each row, so that it survives a fork and can be rotated by renaming.
    """

    def __init__(self, path: Path, header: Mapping[str, Any]) -> None:
        self.path, self._header = path.expanduser().absolute(), header
        if not self._open():
            # An upgrade must neither keep the app from starting nor mix two judges' scores.
            mark = cache_key(header["metrics"])[:8]
            self.path = self.path.with_name(f"{path.stem}.{mark}{path.suffix}")
            _log.warning("%s is from another version of rageval. Rows go to %s.", path, self.path)
            self._open()

    def _open(self) -> bool:
        with contextlib.closing(RunWriter(self.path)) as writer, writer.locked(wait=True):
            if writer.is_empty:
                writer.start(self._header)
            stored = read_header(self.path)
        if difference := settings_difference(stored, self._header, shipped=False):
            raise InputError(f"{self.path} holds a different run: {difference}. Name another file.")
        return not settings_difference(stored, self._header)

    def add(self, row: Row | None, usage: Usage) -> None:
        with contextlib.closing(RunWriter(self.path)) as writer, writer.locked(wait=True):
            writer.mend_tail()
            if writer.is_empty:
                writer.start(self._header)
            if row is None:
                writer.add_usage(usage)
            else:
                writer.add(row, **({} if usage == Usage() else {"usage": asdict(usage)}))


@dataclass
class Outputs:
    """Our own destinations are quick, and served at once. The user's each have an outbox."""

    results: deque[Row]
    watch: Watch
    telemetry: Telemetry
    run_file: SharedRunFile | None
    sinks: Sinks
    callbacks: Outbox | None
    """None calls them at once."""
    on_result: Callable[[Row], object] | None
    on_alert: Callable[[Alert], object] | None
    _broken: set[str] = field(default_factory=set)

    @property
    def outboxes(self) -> list[Outbox]:
        return [*self.sinks.outboxes, *filter(None, [self.callbacks])]

    def deliver(self, row: Row, usage: Usage) -> None:
        self.results.append(row)
        self.store(row, usage)
        self._attempt("Telemetry", self.telemetry.record, row)
        self.sinks.add(row)
        self._call_back(self.on_result, row)
        for alert in self.watch.add(row):
            _log.warning("%s", alert)
            self._call_back(self.on_alert, alert)

    def store(self, row: Row | None, usage: Usage) -> None:
        """With no row, what was spent on a request that got none."""
        if self.run_file and (row or usage != Usage()):
            self._attempt("The run file", self.run_file.add, row, usage)

    def publish(self, backlog: Backlog) -> None:
        with contextlib.suppress(Exception):  # `deliver` reports a broken provider
            self.telemetry.count(backlog)

    def _call_back(self, callback: Callable[[Any], object] | None, value: object) -> None:
        if self.callbacks:
            self.callbacks.put(callback, value)
        elif callback:
            self._attempt("A callback", callback, value)

    def _attempt(self, name: str, send: Callable[..., object], *arguments: Any) -> None:
        try:
            send(*arguments)
        except Exception:
            if name not in self._broken:
                self._broken.add(name)
                _log.exception("%s failed. Scoring goes on, and this is said once.", name)
