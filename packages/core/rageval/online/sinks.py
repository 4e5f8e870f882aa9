"""Where scored rows go. One destination's failure costs no other its row."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rageval.online.alerts import Alert, Watches
from rageval.online.shared import Shared
from rageval.runs.sink import Outbox, Sinks
from rageval.score import Row

_log = logging.getLogger("rageval")


@dataclass
class Outputs:
    """One scorer's. Our own destinations are served at once. The user's have outboxes."""

    shared: Shared
    results: deque[Row]
    watches: Watches
    sinks: Sinks
    callbacks: Outbox | None
    """None calls them at once."""
    on_result: Callable[[Row], object] | None
    on_alert: Callable[[Alert], object] | None
    _is_first: bool = True

    @property
    def outboxes(self) -> list[Outbox]:
        return [*self.sinks.outboxes, *filter(None, [self.callbacks])]

    def deliver(self, row: Row) -> None:
        shared = self.shared
        group = shared.groups.of(row.sample)
        self.results.append(row)
        labels = dict(zip(shared.groups.labels, group, strict=True))
        self._attempt("Telemetry", shared.telemetry.record, row, labels)
        self.sinks.add(row)
        self._call_back(self.on_result, row)
        alerts = self.watches.add(row, group)
        if self._is_first:
            self._is_first, alerts = False, shared.first_rows.add(row, group)
        for alert in alerts:
            _log.warning("%s", alert)
            self._call_back(self.on_alert, alert)

    def _call_back(self, callback: Callable[[Any], object] | None, value: object) -> None:
        if self.callbacks:
            self.callbacks.put(callback, value)
        elif callback:
            self._attempt("A callback", callback, value)

    def _attempt(self, name: str, send: Callable[..., object], *arguments: Any) -> None:
        try:
            send(*arguments)
        except Exception:
            if name not in self.shared.said:
                self.shared.said.add(name)
                _log.exception("%s failed. Scoring goes on, and this is said once.", name)
