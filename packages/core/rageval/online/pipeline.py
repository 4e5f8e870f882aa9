"""All that a scorer holds while it runs. A forked child gets a new one."""

import threading
import time

from rageval.engine.binding import BoundMetric
from rageval.engine.engine import Options
from rageval.online.backlog import Backlog, PendingTrace
from rageval.online.intake import Intake
from rageval.online.recording.recorder import Recorder
from rageval.online.sinks import Outputs
from rageval.online.trace_buffer import TraceBuffer
from rageval.online.worker import Worker


class Pipeline:
    def __init__(
        self,
        backlog: Backlog,
        intake: Intake,
        outputs: Outputs,
        bound: list[BoundMetric],
        options: Options,
    ) -> None:
        self.backlog, self.intake, self.outputs = backlog, intake, outputs
        self.worker = Worker(backlog, intake, outputs, bound, options)
        self.recorder = Recorder(backlog, self._begin, intake.redact)
        self.buffer = TraceBuffer(backlog, self._begin)
        self.grace, self.closed = backlog.limits.exit_deadline, False

    def flush(self, timeout: float | None, *, closing: bool = False) -> bool:
        self.closed |= closing
        outputs, awaited = self.outputs, self.backlog.hurry(also_open=closing)
        end = None if timeout is None else time.monotonic() + timeout
        own = [each.thread for each in outputs.outboxes] + [self.worker.thread]
        if threading.current_thread() in own:  # a callback cannot wait for itself
            end = time.monotonic()

        def left() -> float | None:
            return None if end is None else max(end - time.monotonic(), 0)

        if awaited:
            self.worker.wake()
        done = self.backlog.wait_for(awaited, left())
        outputs.sinks.flush(left())
        if closing:
            for held in awaited:
                self.backlog.drop(held)
            outputs.sinks.close()
        outputs.publish(self.backlog)
        return all([done, *(each.wait(left()) for each in outputs.outboxes)])

    def _begin(
        self, trace_id: str, late: bool = False, conversation: str | None = None
    ) -> PendingTrace | None:
        """Count a new request, and return the place for its spans if it is to be scored."""
        if self.closed:
            return None
        held = None
        if self.intake.wants(trace_id, conversation):
            held = self.backlog.open(trace_id, late=late)
        elif not late:
            self.backlog.count("not_sampled")
        if self.worker.thread is None:
            self.worker.ensure_running()
        return held
