"""Scores the traces of an app that is already instrumented."""

import weakref
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from rageval._util.judge_flag import judging
from rageval.online.backlog import PendingTrace
from rageval.online.recording.guard import never_raises
from rageval.online.scorer import Scorer
from rageval.online.trace_buffer import TraceBuffer
from rageval.traces.otlp import from_sdk_span

_MOST_OWN_SPANS = 10_000


class RagEvalSpanProcessor(Scorer, SpanProcessor):
    """Add it to a `TracerProvider`. It takes the arguments of `Scorer`."""

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._buffer = TraceBuffer(self._backlog, self._begin)
        self._under_way: weakref.WeakKeyDictionary[PendingTrace, set[int]] = (
            weakref.WeakKeyDictionary()
        )
        self._own: dict[int, None] = {}

    @never_raises
    def on_start(self, span: Any, parent_context: Any = None) -> None:
        with self._backlog.lock:
            if judging.get():
                self._own[span.context.span_id] = None
                if len(self._own) > _MOST_OWN_SPANS:
                    del self._own[next(iter(self._own))]
            elif held := self._buffer.place_for(f"{span.context.trace_id:032x}"):
                self._under_way.setdefault(held, set()).add(span.context.span_id)
                self._backlog.add(held, None, 0)
                held.whole, held.unfinished, held.due = False, True, None

    @never_raises
    def on_end(self, span: ReadableSpan) -> None:
        if self._own.pop(span.context.span_id, True) is None:
            return
        if not (held := self._buffer.place_for(f"{span.context.trace_id:032x}")):
            return
        finished = from_sdk_span(span)
        with self._backlog.lock:
            self._buffer.add(held, finished)
            if (under_way := self._under_way.get(held)) is None:
                return
            under_way.discard(span.context.span_id)
            # A tracer may leave a span open for good, so an ended root is enough to be read.
            if finished.is_local_root or not under_way:
                held.unfinished = False
            if not under_way:
                held.whole, held.due = True, held.touched + self._limits.settle

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self.close(max(self._grace, 0))
