"""A scorer that is fed batches of spans, and loses none that it has acknowledged."""

import contextlib
import json
import logging
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rageval.calls.cache import cache_folder
from rageval.online.backlog import PendingTrace
from rageval.online.receiver.decoding import UNREADABLE, Entry, RefusedError
from rageval.online.receiver.spool import Spool
from rageval.online.scorer import Scorer
from rageval.online.trace_buffer import size_of
from rageval.traces.span import Span

_LOOKED_AT = 16
"""Spans of each export, to learn whether its tracer names conversations."""
_log = logging.getLogger("rageval")
_TRACE_ID = re.compile(rb'"trace_id": "([0-9a-f]{32})"')


class Receiver(Scorer):
    _scores_at_exit = False  # what `stop` leaves is on disk, for the next start
    _queues_callbacks = False  # they only count, and /metrics must agree with /health

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for assignment in self._assignments:
            assignment.prepare()
        pipeline = self._pipeline
        self._backlog, self._buffer, self._intake = (
            pipeline.backlog,
            pipeline.buffer,
            pipeline.intake,
        )
        self._run_file = run_file = pipeline.outputs.run_file
        self.spans: Counter[str] = Counter()
        self._spool: Spool | None = Spool(
            run_file.path if run_file else cache_folder() / "receiver"
        )
        self._spooled: dict[PendingTrace, list[str]] = {}
        pipeline.worker.keeps_waiting = True
        self._take_up(list(self._spool.waiting()))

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
            if (spool := self._spool) is None:
                raise RefusedError(503, "The receiver is stopping.")
            fresh = [span for span in spans if not spool.has(span)]
            fits = self._fits(fresh)
            # Open traces get their spans even then, or they could never finish and make room.
            taken = [span for span in fresh if fits or self._buffer.holds(span.trace_id)]
            try:
                spool.add(taken)
            except sqlite3.Error as error:
                raise RefusedError(503, f"The spans cannot be stored: {error}.") from None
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
            if self._spool:
                self._spool.close()
            self._spool = None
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
                if held not in self._spooled:
                    held.on_done.append(self._tick_off)
                self._spooled.setdefault(held, []).append(span.span_id)
                self._buffer.add(held, span)
            elif self._spool:
                self._spool.finish(span.trace_id, [span.span_id])
                dropped += 1
        return dropped

    def _tick_off(self, held: PendingTrace) -> None:
        span_ids = self._spooled.pop(held)
        try:
            if self._spool:
                self._spool.finish(held.trace_id, span_ids)
        except sqlite3.Error as error:
            _log.warning("A finished trace stays in the spool: %s.", error)

    def _take_up(self, spans: Sequence[Span]) -> None:
        """What the last process left. It may have died between writing a row and ticking it off."""
        traces = {span.trace_id.encode() for span in spans}
        if traces and self._run_file:
            self._intake.scored_before = _scored(self._run_file.path, traces)
        with self._backlog.lock:
            self._hold(spans)


def _scored(run_file: Path, traces: set[bytes]) -> set[tuple[str | None, str | None]]:
    found = set()
    with run_file.open("rb") as lines:
        for line in lines:
            if not traces.isdisjoint(_TRACE_ID.findall(line)):
                with contextlib.suppress(ValueError, KeyError):  # a torn line was not scored
                    sample = json.loads(line)["sample"]
                    found.add((sample["trace_id"], sample["span_id"]))
    return found
