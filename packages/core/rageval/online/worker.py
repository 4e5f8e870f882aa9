"""The background thread that judges requests. It lives only while there is traffic."""

import asyncio
import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from rageval._util.judge_flag import judging
from rageval._util.secrets import without_keys
from rageval.calls.ledger import Ledger
from rageval.engine.binding import BoundMetric
from rageval.engine.engine import Engine, Options
from rageval.errors import RunStoppedError
from rageval.online.backlog import Backlog
from rageval.online.intake import Intake, Job
from rageval.online.sinks import Outputs
from rageval.score import Row, Score

_log = logging.getLogger("rageval")
_TICK = 0.1
_IDLE_SECONDS = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 30


class Worker:
    def __init__(
        self,
        backlog: Backlog,
        intake: Intake,
        outputs: Outputs,
        assignments: Sequence[BoundMetric],
        options: Options,
    ) -> None:
        self._backlog, self._intake, self._outputs = backlog, intake, outputs
        self._assignments, self._options = assignments, options
        self.thread: threading.Thread | None = None
        self.keeps_waiting = False
        """Whether awaited requests, too, wait out an outage instead of failing."""
        self._loop: asyncio.AbstractEventLoop | None = None
        self._queue: deque[Job] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._ledger = Ledger(options.budget, daily=True)
        self._outage: str | None = None
        self._pause = self._paused_until = 0.0
        self._started = 0

    def ensure_running(self) -> None:
        with self._backlog.lock:
            if self.thread is None:
                thread = threading.Thread(target=self._run, name="rageval-scorer", daemon=True)
                thread.start()
                self.thread = thread

    def wake(self) -> None:
        """Look at the backlog now, and try a judge that was down again."""
        self._paused_until = 0
        if loop := self._loop:
            with contextlib.suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(self._woken.set)

    def _run(self) -> None:
        judging.set(True)  # what callbacks run here is not the app's traffic either
        asyncio.run(self._main())

    async def _main(self) -> None:
        self._woken = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._engine = Engine(self._assignments, self._options, self._ledger)
        self._ready: asyncio.Task[None] | None = None
        seen, active = 0, time.monotonic()
        while True:
            self._woken.clear()
            try:
                await self._step()
            except Exception:
                _log.exception("The scorer met an error, and goes on.")
            with self._backlog.lock:
                counts = self._backlog.counts
                if self._backlog or self._tasks or counts.seen != seen:
                    seen, active = counts.seen, time.monotonic()
                elif time.monotonic() - active > _IDLE_SECONDS:
                    self.thread = self._loop = None
                    return
            self._outputs.publish(self._backlog)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _TICK)

    async def _step(self) -> None:
        for held in self._backlog.ripe():
            try:
                self._queue += self._intake.read(self._backlog, held)
            except Exception:
                self._backlog.drop(held)
                raise
            await asyncio.sleep(0)
        oldest = time.monotonic() - self._backlog.limits.max_age
        while self._queue and (self._queue[0].held.began < oldest or not self._queue[0].held.owed):
            self._backlog.drop(self._queue.popleft().held)
        if self._outage and not self._tasks and time.monotonic() >= self._paused_until:
            self._outage = None
            self._engine.gateway.resume()
        if any(outbox.lags for outbox in self._outputs.outboxes):
            return
        while self._queue and len(self._tasks) < self._width():
            if self._outage and not self._gives_up(self._queue[0]):
                break
            task = asyncio.create_task(self._judge(self._queue.popleft()))
            self._tasks.add(task)
            task.add_done_callback(self._finished)

    def _width(self) -> int:
        return 1 if self._pause and not self._outage else self._options.max_workers

    def _gives_up(self, job: Job) -> bool:
        return job.held.hurried and not self.keeps_waiting and self._paused_until > 0

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._woken.set()

    async def _judge(self, job: Job) -> None:
        try:
            row = self._failed(job, self._outage) if self._outage else await self._scored(job)
        except TimeoutError:
            row = self._failed(job, "the judge took longer than Limits.score_timeout")
        except Exception as error:
            if isinstance(error, RunStoppedError) and error.cause == "budget":
                self._outputs.store(None, self._ledger.take_unreported())
                self._backlog.resolve(job.held, "over_budget")
                return
            self._note_outage(reason := without_keys(str(error)))
            if not self._gives_up(job):
                self._queue.appendleft(job)
                return
            row = self._failed(job, reason)
        if job.held.owed:  # else it was given up for lost meanwhile
            self._outputs.deliver(replace(row, time=job.time), self._ledger.take_unreported())
            self._backlog.resolve(job.held, "failed" if row.failed else "scored")

    async def _scored(self, job: Job) -> Row:
        if self._ready is None or (self._ready.done() and self._ready.exception()):
            self._ready = asyncio.create_task(self._engine.prepare())
        await asyncio.shield(self._ready)
        self._started += 1
        async with asyncio.timeout(self._backlog.limits.score_timeout):
            row = await self._engine.score(job.sample, self._started)
        if not self._outage:
            self._pause = 0
        return row

    def _note_outage(self, reason: str) -> None:
        if not self._outage:
            if not self._pause:
                _log.warning("Scoring is paused, and will be tried again. %s", reason)
            self._outage = reason
            self._pause = min(2 * self._pause or _FIRST_PAUSE, _LONGEST_PAUSE)
            self._paused_until = time.monotonic() + self._pause

    def _failed(self, job: Job, reason: str) -> Row:
        return Row(
            job.sample, {each.metric.name: Score.failed(reason) for each in self._assignments}
        )
