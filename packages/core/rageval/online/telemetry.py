"""Scores and counts as OpenTelemetry events and metrics."""

import threading
from collections.abc import Mapping
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.context import Context

from rageval.online.backlog import Backlog
from rageval.online.limits import Counts
from rageval.score import Row, Score

try:
    from opentelemetry.logs import get_logger_provider
except ImportError:  # its name before OpenTelemetry 1.46
    from opentelemetry._logs import get_logger_provider

NAME = "gen_ai.evaluation.name"
SCORE_BUCKETS = tuple(step / 10 for step in range(11))


class Telemetry:
    """A provider that is None means the global one, which does nothing unless the app set it."""

    def __init__(self, meter_provider: Any, logger_provider: Any, include_text: bool) -> None:
        self._logger = (logger_provider or get_logger_provider()).get_logger("rageval")
        meter = metrics.get_meter("rageval", meter_provider=meter_provider)
        self._scores = meter.create_histogram(
            "rageval.score",
            description="Scores of sampled requests.",
            explicit_bucket_boundaries_advisory=SCORE_BUCKETS,
        )
        self._requests = meter.create_counter(
            "rageval.requests", "{request}", "Requests, by what became of them."
        )
        self._pending = meter.create_up_down_counter(
            "rageval.pending", "{request}", "Requests that have no outcome yet."
        )
        self._include_text = include_text
        self._published, self._lock = Counts(), threading.Lock()

    def record(self, row: Row, labels: Mapping[str, str]) -> None:
        context = _context_of(row) if row.scores else None
        for name, score in row.scores.items():
            attributes: dict[str, Any] = {**labels, NAME: name, "rageval.status": score.status}
            if score.value is not None:
                self._scores.record(score.value, {**labels, NAME: name}, context)
                attributes["gen_ai.evaluation.score.value"] = score.value
            if score.status == "failed":
                attributes["error.type"] = "judge_error"
            if explanation := self._explanation(score):
                attributes["gen_ai.evaluation.explanation"] = explanation
            self._logger.emit(
                event_name="gen_ai.evaluation.result", context=context, attributes=attributes
            )

    def count(self, backlog: Backlog) -> None:
        """Counters are brought up to date from here, so that no request's thread pays for them."""
        with self._lock:
            before, self._published = self._published, backlog.counts
            if before == self._published:
                return
            for outcome, total in vars(self._published).items():
                change = total - getattr(before, outcome)
                if outcome == "pending":
                    self._pending.add(change)
                elif outcome != "seen":
                    self._requests.add(change, {"rageval.outcome": outcome})

    def _explanation(self, score: Score) -> str | None:
        if self._include_text:
            return score.explanation
        verdicts = [each.verdict for each in score.evidence if each.verdict is not None]
        return f"{sum(verdicts)} of {len(verdicts)} verdicts are positive" if verdicts else None


def _context_of(row: Row) -> Context:
    trace_id, span_id = (int(each or "0", 16) for each in (row.sample.trace_id, row.sample.span_id))
    scored = trace.SpanContext(trace_id, span_id, True, trace.TraceFlags(trace.TraceFlags.SAMPLED))
    return trace.set_span_in_context(trace.NonRecordingSpan(scored), Context())
