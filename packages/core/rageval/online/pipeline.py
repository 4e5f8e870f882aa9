"""All that one scorer holds while it runs. A forked child gets a new one."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence

from rageval.engine.binding import BoundMetric
from rageval.online import exits
from rageval.online.intake import Intake
from rageval.online.limits import Counts, new_tally
from rageval.online.long_traces import divide
from rageval.online.loop import background
from rageval.online.pending import PendingTrace, State
from rageval.online.recording.recorder import Recorder
from rageval.online.sinks import Outputs
from rageval.online.trace_buffer import TraceBuffer
from rageval.online.worker import Worker

_log = logging.getLogger("rageval")
_TO_SPOOL_SECONDS = 5
"""How long a close waits, past its deadline, for finished requests to reach the disk."""


class Pipeline:
    def __init__(
        self, worker: Worker, intake: Intake, outputs: Outputs, bound: Sequence[BoundMetric]
    ) -> None:
        self.worker, self.intake, self.outputs, self.bound = worker, intake, outputs, bound
        self.backlog = backlog = worker.shared.backlog
        self.recorder = Recorder(backlog, self._begin, intake.redact)
        self.buffer = TraceBuffer(backlog, self._begin)
        self.tally = new_tally()
        self.ready: asyncio.Task[None] | None = None
        self.taken_up = threading.Event()
        """Clear until it has been given what waited in the spool when it started."""
        self.taken_up.set()
        self.closed = False

    @property
    def counts(self) -> Counts:
        with self.backlog.lock:
            return Counts._of(self.tally)

    @property
    def grace(self) -> float:
        return exits.grace(self.backlog.limits)

    def flush(self, timeout: float | None, *, closing: bool = False) -> bool:
        backlog, outputs = self.backlog, self.outputs
        end = None if timeout is None else time.monotonic() + timeout
        own = [each.thread for each in outputs.outboxes] + [background.thread]
        if threading.current_thread() in own:  # a callback cannot wait for itself
            end = time.monotonic()

        def left() -> float | None:
            return None if end is None else max(end - time.monotonic(), 0)

        self.taken_up.wait(left())
        if closing:
            self.closed = True
            self.taken_up.set()
        if prompted := backlog.prompt(self):
            self.worker.wake()
            backlog.wait_for(prompted, lambda held: held.next_look or not held.unfinished, left())
        if awaited := backlog.hurry(self, also_open=closing):
            self.worker.wake()
        backlog.wait_for(awaited, lambda held: held.stalled, left())
        done = all(held.state is State.DONE for held in awaited)
        outputs.sinks.flush(left())
        if closing:
            self._let_go(awaited)
            outputs.sinks.close()
        self.worker.publish()
        return all([done, *(each.wait(left()) for each in outputs.outboxes)])

    def look_into(self, held: PendingTrace) -> None:
        """See what can be made of a trace that is still collecting."""
        began = time.monotonic()
        try:
            divide(self.backlog, held, closing=self.closed)
        finally:
            self.backlog.look_again(held, began)
        if self.backlog.is_crowded and not held.divided:
            held.hurried |= self.intake.is_chaff(held, list(held.spans.values()))

    def _let_go(self, awaited: list[PendingTrace]) -> None:
        if self.worker.keeper and threading.current_thread() is not background.thread:
            self.backlog.wait_for(awaited, lambda held: held.is_spooled, _TO_SPOOL_SECONDS)
        for held in awaited:
            (self.backlog.release if held.is_spooled else self.backlog.drop)(held)
        if awaited and (waiting := self.counts.pending):
            _log.warning("Requests that wait on disk for the next start: %d.", waiting)
            self.worker.wake()

    def _begin(
        self, trace_id: str | None, late: bool = False, conversation: str | None = None
    ) -> PendingTrace | None:
        """Count a new request, and return the place for its spans if it is to be scored."""
        if self.closed:
            return None
        held = None
        if self.intake.wants(conversation or trace_id):
            trace_id = trace_id or self.recorder.new_trace_id()
            held = self.backlog.open(trace_id, 0 if late else 1, self, self.tally)
        elif not late:
            self.backlog.count(self.tally, "not_sampled")
        if not self.worker.is_running:
            self.worker.ensure_running()
            if not self.worker.keeper:
                exits.warn_if_abrupt()
        if self.worker.keeper and not self.worker.heir:  # as after a fork
            self.worker.bequeath(self)
        return held
