"""A scorer that is fed batches of spans, and loses none that it has acknowledged."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rageval._util.database import BROKEN
from rageval.calls.cache import cache_folder
from rageval.online.alerts import Watch
from rageval.online.groups import Group
from rageval.online.keeper import Keeper
from rageval.online.pending import PendingTrace, size_of
from rageval.online.receiver.decoding import UNREADABLE, Entry, RefusedError
from rageval.online.scorer import Scorer
from rageval.traces.span import Span

_LOOKED_AT = 16
"""Spans of each export, to learn whether its tracer names conversations."""


class Receiver(Scorer):
    _scores_at_exit = False  # what `stop` leaves is on disk, for the next start
    _queues_callbacks = False  # they only count, and /metrics must agree with /health

    def __init__(self, *args: Any, **options: Any) -> None:
        self.spans: Counter[str] = Counter()
        self._is_stopping = False
        self._refusal: str | None = None
        spool = bool(options.get("out")) or cache_folder() / "receiver"
        super().__init__(*args, **options, spool=spool)

    def _renew(self) -> None:
        # Its spool holds spans too, so it shares its queue with no other.
        self._settings = replace(self._settings, judged_by=self._token)
        super()._renew()
        pipeline = self._pipeline
        assert pipeline.worker.keeper
        self._keeper: Keeper = pipeline.worker.keeper
        self._backlog, self._buffer, self._intake = (
            pipeline.backlog,
            pipeline.buffer,
            pipeline.intake,
        )
        self._intake.service, self.groups = {}, pipeline.worker.shared.groups
        self._backlog.on_done = self._tick_off

    def _go_live(self) -> None:
        for assignment in self._settings.bound:
            assignment.prepare()

    def begin(self) -> None:
        """Take up what the last process left."""
        spans = self._keeper.spans_left()
        with self._backlog.lock:
            self._hold(spans)
            super()._go_live()

    @property
    def watches(self) -> dict[Group, Watch]:
        return self._pipeline.outputs.watches.by_group

    @property
    def problem(self) -> str | None:
        """What keeps rows or spans from being stored."""
        run_file = self._pipeline.worker.shared.run_file
        return (run_file.problem if run_file else None) or self._refusal or self._keeper.problem

    @property
    def outage(self) -> str | None:
        """Why requests wait for the judge."""
        return self._pipeline.worker.outage.reason

    def accept(self, entries: Sequence[Entry]) -> int:
        """Store the sampled spans. Returns how many spans were rejected for good."""
        traces = dict.fromkeys(entry.trace_id for entry in entries if entry.trace_id)
        if self._intake.sampler.is_partial and not self._intake.reads_all:
            for entry in entries[:: 1 + len(entries) // _LOOKED_AT]:
                with contextlib.suppress(*UNREADABLE):
                    self._intake.notice(entry.read().attributes)
        sampled = set(filter(self._intake.wants, traces))
        spans, invalid = [], sum(entry.trace_id is None for entry in entries)
        for entry in entries:
            if entry.trace_id in sampled:
                try:
                    spans.append(entry.read())
                except UNREADABLE:
                    invalid += 1
        with self._backlog.lock:
            if self._is_stopping:
                raise RefusedError(503, "The receiver is stopping.")
            spool = self._keeper.spool
            try:
                fresh = [span for span in spans if not spool.has(span)]
                fits = self._fits(fresh)
                # Open traces get their spans even then, or they could never finish and make room.
                taken = [span for span in fresh if fits or self._buffer.holds(span.trace_id)]
                spool.add(taken)
            except BROKEN as error:
                self._refusal = f"The spans cannot be stored in {spool.path}: {error}."
                raise RefusedError(503, self._refusal) from None
            self._refusal = None if taken else self._refusal
            dropped = self._hold(taken)
            if not fits:
                raise RefusedError(503, "The judge is behind. Send this again later.")
            for trace_id in traces.keys() - sampled:
                self._buffer.place_for(trace_id)
            self.spans.update(
                accepted=len(entries) - invalid - dropped - len(spans) + len(fresh),
                repeated=len(spans) - len(fresh),
                rejected=invalid + dropped,
            )
        return invalid + dropped

    def stop(self) -> int:
        """Score the complete traces, within the deadline. Returns how many are left on disk."""
        self.flush(self._backlog.limits.exit_deadline)
        with self._backlog.lock:
            self._is_stopping = self._pipeline.closed = True
            for held in self._backlog.hurry(self._pipeline, also_open=True):
                self._backlog.release(held)
            self._keeper.close()
            return self.counts.pending

    def _fits(self, spans: Sequence[Span]) -> bool:
        new = {span.trace_id for span in spans if not self._buffer.holds(span.trace_id)}
        # A batch that is too much for an empty backlog would be too much at every try.
        return not (new and self._backlog) or self._backlog.has_room(
            len(new), sum(map(size_of, spans))
        )

    def _hold(self, spans: Sequence[Span]) -> int:
        dropped = 0
        for span in spans:
            if held := self._buffer.place_for(span.trace_id):
                self._buffer.add(held, span)
            else:
                self._keeper.discard(span.trace_id, [span.span_id])
                dropped += 1
        return dropped

    def _tick_off(self, held: PendingTrace) -> None:
        if held.span_ids:
            # Other traffic is most of all, and to meet it twice costs nothing.
            self._keeper.discard(held.trace_id, held.span_ids, remember=held.outcome != "skipped")
