"""Where scored rows go. One destination's failure costs no other its row."""

import contextlib
import inspect
import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rageval.calls.usage import Usage
from rageval.errors import InputError
from rageval.online.alerts import Alert, Watch
from rageval.online.backlog import Backlog
from rageval.online.telemetry import Telemetry
from rageval.runs.file import RunWriter, read_header
from rageval.runs.resume import settings_difference
from rageval.score import Row

_log = logging.getLogger("rageval")


class SharedRunFile:
    """A run file that several processes append to.

    It is opened anew for each row, so that it survives a fork and can be rotated by renaming.
    """

    def __init__(self, path: Path, header: Mapping[str, Any]) -> None:
        self.path, self._header = path.expanduser().absolute(), header
        with contextlib.closing(RunWriter(self.path)) as writer, writer.locked(wait=True):
            if writer.is_empty:
                writer.start(header)
            elif difference := settings_difference(read_header(self.path), header):
                raise InputError(f"{path} holds a different run: {difference}. Name another file.")

    def add(self, row: Row, usage: Usage) -> None:
        with contextlib.closing(RunWriter(self.path)) as writer, writer.locked(wait=True):
            writer.mend_tail()
            if writer.is_empty:
                writer.start(self._header)
            writer.add(row, **({"usage": asdict(usage)} if usage.requests or usage.cached else {}))


@dataclass
class Outputs:
    results: deque[Row]
    watch: Watch
    telemetry: Telemetry
    run_file: SharedRunFile | None = None
    on_result: Callable[[Row], object] | None = None
    on_alert: Callable[[Alert], object] | None = None
    _broken: set[str] = field(default_factory=set)

    async def deliver(self, row: Row, usage: Usage) -> None:
        self.results.append(row)
        if self.run_file:
            await self._attempt("The run file", self.run_file.add, row, usage)
        await self._attempt("Telemetry", self.telemetry.record, row)
        if self.on_result:
            await self._attempt("on_result", self.on_result, row)
        for alert in self.watch.add(row):
            _log.warning("%s", alert)
            if self.on_alert:
                await self._attempt("on_alert", self.on_alert, alert)

    def publish(self, backlog: Backlog) -> None:
        with contextlib.suppress(Exception):  # `deliver` reports a broken provider
            self.telemetry.count(backlog)

    async def _attempt(self, name: str, send: Callable[..., object], *arguments: Any) -> None:
        try:
            if inspect.isawaitable(outcome := send(*arguments)):
                await outcome
        except (Exception, SystemExit):
            if name not in self._broken:
                self._broken.add(name)
                _log.exception("%s failed. Scoring goes on, and this is said once.", name)
