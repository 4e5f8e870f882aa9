"""Reads a held trace, and decides which of its requests go to the judge."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from rageval.online.backlog import Backlog
from rageval.online.limits import Outcome
from rageval.online.long_traces import is_known, without_cut_requests
from rageval.online.pending import PendingTrace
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
_CUT = (
    "the request was open for so long that its first steps were read without it; if it holds "
    "several requests, give its span no kind, and otherwise raise the Limits"
)


class Job(NamedTuple):
    held: PendingTrace
    sample: Sample
    time: datetime
    key: str | None = None
    """Its place in the spool, once it has one."""


@dataclass
class Intake:
    sampler: Sampler
    cap: MinuteCap
    said: set[str]
    rule: Rule | None = None
    extract: Extract | None = None
    redact: Redact | None = None
    skipped: deque[Skipped] = field(default_factory=lambda: deque(maxlen=100))
    service: Mapping[str, str] = field(default_factory=dict)
    """Metadata for requests whose spans do not name theirs."""
    reads_all: bool = False
    """Requests belong to conversations that are known only once they have been read."""
    _memory: Memory = field(default_factory=Memory)

    def wants(self, known_as: str | None) -> bool:
        """Whether a trace is worth recording. A rule has to see every request."""
        if self.rule is not None or self.reads_all:
            return True
        return self.sampler(known_as) if known_as else self.sampler.by_chance()

    def notice(self, attributes: Mapping[str, Any]) -> None:
        if not self.reads_all and self.sampler.is_partial and conversation_in(attributes):
            self.reads_all = True

    def read(self, backlog: Backlog, held: PendingTrace) -> list[Job]:
        with backlog.lock:
            spans = list(held.spans.values())
        found = self._found(held, spans)
        with backlog.lock:
            if not held.is_open or len(held.spans) > len(spans):
                return []
            if self._may_gain(found, spans, backlog.is_crowded) and backlog.defer(held):
                return []
            backlog.mark_read(held)
        if held.divided:  # its long-lived span is no request
            found = [each for each in found if getattr(each, "code", "") != "unknown_producer"]
        elif not held.owed:  # late spans: the rest of their request has been counted
            found = [each for each in found if isinstance(each, Sample)]
        verdicts = [self._admitted(each) for each in found] or ["skipped"]
        admitted = [each for each in verdicts if isinstance(each, Sample)]
        size = sum(map(size_of_sample, admitted))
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

    def is_chaff(self, held: PendingTrace, spans: Iterable[Span]) -> bool:
        """Whether a trace whose root has not come shows no sign of a request."""
        return held.under_way is None and not (self.extract or any(map(is_known, spans)))

    def _found(self, held: PendingTrace, spans: list[Span]) -> list[Sample | Skipped]:
        if held.unfinished:
            # A connection with nothing under way is idle, and has lost nothing.
            readers = list((held.under_way or {}).values())
            seen = [*spans, *(read() for read in readers if read)]
            if self.extract or not all(readers) or any(map(is_known, seen)):
                return [Skipped(held.trace_id, _UNFINISHED, "unfinished")]
            return []
        whole = without_cut_requests(spans, held.cut) if held.cut else spans
        found = assemble(whole, self.extract, self._memory) if whole else []
        return found + [Skipped(held.trace_id, _CUT, "unfinished")] * (len(whole) < len(spans))

    def _may_gain(self, found: list[Sample | Skipped], spans: list[Span], is_crowded: bool) -> bool:
        """Whether spans that are still to come could change what was found."""
        codes = {each.code for each in found if isinstance(each, Skipped)}
        if _has_orphans(spans) or not found:
            return not (is_crowded and codes == {"unknown_producer"})
        if codes == {"unknown_producer"} and not self.extract:
            return False  # a request that comes later is whole without these
        return bool(codes) and not is_crowded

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
        if self.service:
            found = replace(found, metadata={**self.service, **found.metadata})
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
        if message not in self.said and len(self.said) < 100:
            self.said.add(message)
            _log.log(level, "%s. This is said once; `counts` has the totals.", message)


def size_of_sample(sample: Sample) -> int:
    texts = [sample.question or "", sample.answer or "", sample.ground_truth or ""]
    texts += [*(sample.contexts or ()), *(turn.content for turn in sample.history)]
    return sum(map(len, texts)) + len(str(sample.metadata))


def _has_orphans(spans: list[Span]) -> bool:
    known = {span.span_id for span in spans}
    return any(not (span.is_local_root or span.parent_id in known) for span in spans)
