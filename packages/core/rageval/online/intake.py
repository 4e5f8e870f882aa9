"""Reads a held trace, and decides which of its requests go to the judge."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from rageval._util.jsonable import to_json
from rageval.online.backlog import Backlog, Outcome, PendingTrace
from rageval.online.redaction import Redact, redacted, redacted_sample
from rageval.online.sampling import MinuteCap, Sampler
from rageval.sample import Sample
from rageval.traces.assembler import Extract, Skipped, assemble
from rageval.traces.conventions import conversation_in
from rageval.traces.memory import Memory
from rageval.traces.span import Span

Rule = Callable[[Sample], bool | None]
"""True always scores a request, False never does, and None leaves it to the sample rate."""

_log = logging.getLogger("rageval")
_UNFINISHED = "the request never finished, or its stream was never read to the end"


class Job(NamedTuple):
    held: PendingTrace
    sample: Sample
    time: datetime


@dataclass
class Intake:
    sampler: Sampler
    cap: MinuteCap
    rule: Rule | None = None
    extract: Extract | None = None
    redact: Redact | None = None
    skipped: deque[Skipped] = field(default_factory=lambda: deque(maxlen=100))
    scored_before: set[tuple[str | None, str | None]] = field(default_factory=set)
    """Trace and span ids of requests that an earlier process scored, but could not tick off."""
    reads_all: bool = False
    """Requests belong to conversations that are known only once they have been read."""
    _memory: Memory = field(default_factory=Memory)
    _said: set[str] = field(default_factory=set)

    def wants(self, trace_id: str, conversation: str | None = None) -> bool:
        """Whether a trace is worth recording. A rule has to see every request."""
        return self.rule is not None or self.reads_all or self.sampler(conversation or trace_id)

    def notice(self, attributes: Mapping[str, Any]) -> None:
        if not self.reads_all and self.sampler.is_partial and conversation_in(attributes):
            self.reads_all = True

    def read(self, backlog: Backlog, held: PendingTrace) -> list[Job]:
        with backlog.lock:
            spans = list(held.spans.values())
        found: list[Sample | Skipped] = [Skipped(held.trace_id, _UNFINISHED, "unfinished")]
        if not held.unfinished:
            found = assemble(spans, self.extract, self._memory) if spans else []
        samples = [each for each in found if isinstance(each, Sample)]
        with backlog.lock:
            if not held.is_open or len(held.spans) > len(spans):
                return []
            in_doubt = not (found and len(samples) == len(found)) or _has_orphans(spans)
            if in_doubt and backlog.defer(held):
                return []
            backlog.mark_read(held)
        if not held.owed:  # late spans: the rest of their request has been counted
            found = list(samples)
        verdicts = [self._admitted(each) for each in found] or ["skipped"]
        admitted = [each for each in verdicts if isinstance(each, Sample)]
        size = sum(len(to_json(sample.to_dict())) for sample in admitted)
        backlog.owe(held, len(found) or held.owed, size)
        for verdict in verdicts:
            if not isinstance(verdict, Sample):
                backlog.resolve(held, verdict)
        starts = {span.span_id: span.start for span in spans}
        first = min(starts.values(), default=0)
        return [
            Job(
                held, each, datetime.fromtimestamp(starts.get(each.span_id or "", first) / 1e9, UTC)
            )
            for each in admitted
        ]

    def _admitted(self, found: Sample | Skipped) -> Sample | Outcome:
        if isinstance(found, Skipped):
            quotes_text = self.redact and found.code == "unreadable"
            reason = "it could not be read" if quotes_text else found.reason
            noted = self._hidden(found.metadata)
            self.skipped.append(replace(found, reason=reason, metadata=noted))
            quiet = found.code in ("no_retrieval", "no_lookup", "paused", "unknown_producer")
            self._once(
                logging.INFO if quiet else logging.WARNING, f"A request was skipped: {reason}"
            )
            return "skipped"
        if (found.trace_id, found.span_id) in self.scored_before:
            return "skipped"
        try:
            ruled = self.rule(found) if self.rule else None
            if ruled is None and (self.rule or self.reads_all):
                ruled = self.sampler(found._conversation or found.trace_id or "")
            if ruled is not None and not ruled:
                return "not_sampled"
            if not self.cap.take():
                return "over_budget"
            return redacted_sample(found, self.redact) if self.redact else found
        except Exception as error:  # its message may quote the very text that was to be hidden
            self._once(logging.WARNING, f"rule or redact raised {type(error).__name__}")
            return "failed"

    def _hidden(self, metadata: Mapping[str, Any]) -> Mapping[str, Any]:
        try:
            return redacted(metadata, self.redact) if self.redact else metadata
        except Exception:
            return {}

    def _once(self, level: int, message: str) -> None:
        if message not in self._said and len(self._said) < 100:
            self._said.add(message)
            _log.log(level, "%s. This is said once; `counts` has the totals.", message)


def _has_orphans(spans: list[Span]) -> bool:
    known = {span.span_id for span in spans}
    return any(not (span.is_local_root or span.parent_id in known) for span in spans)
