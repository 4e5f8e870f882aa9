"""Scores the traces of an app that is already instrumented."""

from functools import cached_property, partial
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from rageval._util.judge_flag import judging
from rageval.online.recording.guard import never_raises
from rageval.online.scorer import Scorer
from rageval.traces.otlp import from_sdk_span

_MOST_OWN_SPANS = 10_000


class RagEvalSpanProcessor(Scorer, SpanProcessor):
    """Add it to a `TracerProvider`. It takes the arguments of `Scorer`."""

    @cached_property
    def _own(self) -> dict[int, None]:
        """The judge's spans that are under way."""
        return {}

    @never_raises
    def on_start(self, span: Any, parent_context: Any = None) -> None:
        pipeline, ids = self._pipeline, span.context
        pipeline.intake.notice(span.attributes or {})
        with pipeline.backlog.lock:
            if judging.get():
                self._own[ids.span_id] = None
                if len(self._own) > _MOST_OWN_SPANS:
                    del self._own[next(iter(self._own))]
            elif held := pipeline.buffer.place_for(f"{ids.trace_id:032x}"):
                pipeline.backlog.span_began(
                    held, f"{ids.span_id:016x}", partial(from_sdk_span, span)
                )

    @never_raises
    def on_end(self, span: ReadableSpan) -> None:
        buffer = self._pipeline.buffer
        self._pipeline.intake.notice(span.attributes or {})
        is_own = self._own.pop(span.context.span_id, True) is None
        if not is_own and (held := buffer.place_for(f"{span.context.trace_id:032x}")):
            buffer.add(held, from_sdk_span(span))

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self.close(self._pipeline.grace)
