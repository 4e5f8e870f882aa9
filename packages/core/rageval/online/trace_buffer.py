"""Sorts finished spans, in whatever order they come, into their traces."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from rageval.online.backlog import Backlog, PendingTrace
from rageval.traces.span import Span

_REMEMBERED = 50_000
"""Trace ids. A span that comes after this many other traces counts as a new request."""


class TraceBuffer:
    def __init__(self, backlog: Backlog, begin: Callable[[str, bool], PendingTrace | None]) -> None:
        self._backlog, self._begin = backlog, begin
        self._open: dict[str, PendingTrace] = {}
        self._known: OrderedDict[str, bool] = OrderedDict()
        """For each recent trace, whether further spans of it are to be ignored."""

    def holds(self, trace_id: str) -> bool:
        return trace_id in self._open

    def place_for(self, trace_id: str) -> PendingTrace | None:
        """The open trace, which this may begin. None if its spans are not wanted."""
        with self._backlog.lock:
            if held := self._open.get(trace_id):
                return held
            if self._known.get(trace_id):
                return None
            held = self._begin(trace_id, trace_id in self._known)
            self._remember(trace_id, ignore=held is None)
            if held:
                self._open[trace_id] = held
                held.on_read.append(self._closed)
            return held

    def add(self, held: PendingTrace, span: Span) -> None:
        self._backlog.span_ended(held, span, size_of(span), self._backlog.limits.settle)

    def _closed(self, held: PendingTrace) -> None:
        del self._open[held.trace_id]
        # What is left of a dropped or cut-off trace must not be scored as if it were all of it.
        self._remember(held.trace_id, ignore=held.outcome == "dropped" or held.unfinished)

    def _remember(self, trace_id: str, *, ignore: bool) -> None:
        self._known[trace_id] = ignore
        if len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)


def size_of(span: Span) -> int:
    return _size(span.attributes) + sum(_size(details) for _, details in span.events)


def _size(value: Any) -> int:
    if isinstance(value, str):
        return 50 + (len(value) if value.isascii() else 2 * len(value))
    if isinstance(value, dict):
        return sum(80 + len(key) + _size(item) for key, item in value.items())
    return sum(map(_size, value)) if isinstance(value, list) else 32
