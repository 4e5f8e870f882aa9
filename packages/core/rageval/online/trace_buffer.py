"""Sorts finished spans, in whatever order they come, into their traces."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rageval.online.backlog import Backlog
from rageval.online.long_traces import plain_among
from rageval.online.pending import PendingTrace, size_of
from rageval.traces.span import Span

_REMEMBERED = 50_000
"""Trace ids. A span that comes after this many other traces counts as a new request."""
_MOST_OUTER = 8


class _Left(NamedTuple):
    """What a trace that is no longer held leaves for its later spans."""

    ignored: bool = False
    divided: bool = False
    cut: frozenset[str] = frozenset()
    outer: tuple[Span, ...] = ()
    """The plain spans that were still open, without their attributes."""


_NOTHING, _IGNORED = _Left(), _Left(ignored=True)


class TraceBuffer:
    def __init__(self, backlog: Backlog, begin: Callable[[str, bool], PendingTrace | None]) -> None:
        self._backlog, self._begin = backlog, begin
        self._open: dict[str, PendingTrace] = {}
        self._known: OrderedDict[str, _Left] = OrderedDict()

    def holds(self, trace_id: str) -> bool:
        return trace_id in self._open

    def place_for(self, trace_id: str) -> PendingTrace | None:
        """The open trace, which this may begin. None if its spans are not wanted."""
        with self._backlog.lock:
            if held := self._open.get(trace_id):
                return held
            if (left := self._known.get(trace_id, _NOTHING)).ignored:
                return None
            if not (held := self._begin(trace_id, trace_id in self._known)):
                self._remember(trace_id, _IGNORED)
                return None
            self._open[trace_id] = held
            held.on_read.append(self._closed)
            held.next_look = held.began + self._backlog.limits.settle
            held.divided, held.cut = left.divided, left.cut
            for span in left.outer:
                self._backlog.span_began(held, span.span_id, partial(Span._make, span))
            return held

    def add(self, held: PendingTrace, span: Span) -> None:
        self._backlog.span_ended(held, span, size_of(span), self._backlog.limits.settle)

    def _closed(self, held: PendingTrace) -> None:
        del self._open[held.trace_id]
        if held.outcome != "dropped" and not held.unfinished:
            left = _Left(divided=held.divided, cut=held.cut) if held.cut else _NOTHING
        elif held.outcome == "dropped" and not held.divided:
            left = _IGNORED
        else:
            reading = (read() for read in (held.under_way or {}).values() if read)
            under_way = {span.span_id: span for span in reading}
            plain = list(plain_among(under_way, held.spans.values()).values())[:_MOST_OUTER]
            outer = tuple(span._replace(attributes={}, events=()) for span in plain)
            cut = {span.parent_id or "" for span in held.spans.values()} - held.spans.keys()
            left = _Left(False, held.divided or bool(outer), held.cut | cut, outer)
        self._remember(held.trace_id, left)

    def _remember(self, trace_id: str, left: _Left) -> None:
        self._known[trace_id] = left
        if len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)
