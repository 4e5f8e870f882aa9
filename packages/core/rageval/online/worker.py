"""The queue of all scorers with equal settings. It works only while there is something to do."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rageval._util.secrets import without_keys
from rageval.calls.usage import Usage
from rageval.engine.engine import Engine
from rageval.errors import RunStoppedError
from rageval.online.intake import Job
from rageval.online.keeper import Keeper
from rageval.online.limits import Outcome
from rageval.online.loop import background
from rageval.online.outage import Outage
from rageval.online.pending import PendingTrace, State
from rageval.online.recording.guard import report
from rageval.online.shared import Shared
from rageval.score import Row, Score

if TYPE_CHECKING:
    from rageval.online.pipeline import Pipeline

_log = logging.getLogger("rageval")
_TICK, _CHORES_SECONDS, _TAKE_UP_SECONDS, _IDLE_SECONDS = 0.1, 1, 3, 5


class Worker:
    def __init__(self, shared: Shared, keeper: Keeper | None) -> None:
        self.shared, self.keeper, self.outage = shared, keeper, Outage()
        self.is_running = False
        self.heir: Pipeline | None = None
        """The scorer that gets what earlier processes left in the spool."""
        self._backlog = shared.backlog
        self._queue: deque[Job] = deque()
        self._unwritten: deque[tuple[Job, Row]] = deque()
        self._unbilled = Usage()
        self._tasks: set[asyncio.Task[None]] = set()
        self._woken = asyncio.Event()
        self._started = 0
        self._next_chores = self._next_take_up = 0.0

    def ensure_running(self) -> None:
        with self._backlog.lock:
            if not self.is_running:
                background.start(self._main)
                self.is_running = True

    def wake(self) -> None:
        """Look at the backlog now, and try again a judge or a run file that was down."""
        self.outage.hasten()
        self._next_chores = 0
        background.call(self._woken.set)

    def bequeath(self, heir: "Pipeline") -> None:
        with self._backlog.lock:
            if self.keeper and (self.heir is None or self.heir.closed):
                if self.heir:
                    self.heir.taken_up.set()
                self.heir, self._next_take_up = heir, 0
                heir.taken_up.clear()
                self.ensure_running()

    async def _main(self) -> None:
        shared, seen, active = self.shared, 0, time.monotonic()
        self._engine = Engine(shared.bound, shared.options, shared.ledger)
        self._engine.gateway.patient = True
        while True:
            self._woken.clear()
            for step in (self._chores, self._read, self._dispatch):
                try:
                    await step()
                except Exception:
                    _log.exception("The scorer met an error, and goes on.")
            self.publish()
            with self._backlog.lock:
                if self.heir and self.heir.closed:
                    self.heir = None
                now_seen = self._backlog.counts.seen
                has_work = any(
                    (self._backlog, self._tasks, self._queue, self._unwritten, self.heir)
                )
                if self.keeper and not has_work:
                    self.keeper.close()
                if has_work or now_seen != seen:
                    seen, active = now_seen, time.monotonic()
                elif time.monotonic() - active > _IDLE_SECONDS:
                    self.is_running = False
                    return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self._woken.wait()

    def publish(self) -> None:
        with contextlib.suppress(Exception):  # a broken provider is reported with the first row
            self.shared.telemetry.count(self._backlog)

    async def _read(self) -> None:
        for held in self._backlog.worth_a_look():
            held.owner.look_into(held)
            await asyncio.sleep(0)
        for held in self._backlog.ripe():
            try:
                self._enqueue(held)
            except Exception as error:
                report("Reading a request", error)
                while held.state is not State.DONE:
                    self._backlog.resolve(held, "failed")
            await asyncio.sleep(0)

    def _enqueue(self, held: PendingTrace) -> None:
        if not held.is_open:
            return
        jobs = held.owner.intake.read(self._backlog, held)
        self._queue += self._unless_written(
            self.keeper.keep(held, jobs) if self.keeper and jobs else jobs
        )

    def _unless_written(self, jobs: list[Job]) -> list[Job]:
        fresh = []
        for job in jobs:
            if self.keeper and self.keeper.was_written(job):
                self._finish(job, "skipped")
            else:
                fresh.append(job)
        return fresh

    async def _chores(self) -> None:
        now, keeper, heir = time.monotonic(), self.keeper, self.heir
        if now >= self._next_chores:
            self._next_chores = now + _CHORES_SECONDS
            self._queue = deque(job for job in self._queue if self._is_still_wanted(job, now))
            self._write_rows()
            if keeper:
                keeper.wipe()
        if keeper and heir and now >= self._next_take_up:
            self._next_take_up = now + _TAKE_UP_SECONDS
            try:
                self._queue += self._unless_written(await keeper.take_up(heir))
            finally:
                heir.taken_up.set()

    def _is_still_wanted(self, job: Job, now: float) -> bool:
        if job.held.state is State.DONE or now - job.held.began > self._backlog.limits.max_age:
            self._backlog.drop(job.held)
            self._finish(job, "dropped")
            return False
        return True

    async def _dispatch(self) -> None:
        outage = self.outage
        if outage.is_due and not self._tasks:
            outage.reason = None
            self._engine.gateway.resume()
        if any(outbox.lags for outbox in list(self.shared.outboxes.values())):
            return
        if outage.is_confirmed:
            self._queue = deque(job for job in self._queue if not self._gives_up(job))
        width = (
            0 if outage.reason else 1 if outage.is_suspected else self.shared.options.max_workers
        )
        while self._queue and len(self._tasks) < width:
            if self._is_still_wanted(job := self._queue.popleft(), time.monotonic()):
                self._tasks.add(task := asyncio.create_task(self._judge(job)))
                task.add_done_callback(partial(self._finished, job))

    def _gives_up(self, job: Job) -> bool:
        """Nobody is kept waiting for a judge that is down. What is on disk can wait by itself."""
        if job.held.hurried and job.key:
            self._backlog.stall(job.held)
        if gives_up := job.held.hurried:
            self._deliver(job, self._failed(job, self.outage.reason or ""))
        return gives_up

    def _finished(self, job: Job, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if task.cancelled() or task.exception():  # as by a metric that cancels itself
            error = None if task.cancelled() else task.exception()
            report("Judging a request", error or asyncio.CancelledError())
            self._finish(job, "failed")
        self._woken.set()

    async def _judge(self, job: Job) -> None:
        was_a_trial = self.outage.is_suspected
        try:
            row = await self._scored(job)
        except TimeoutError:
            row = self._failed(job, "the judge took longer than Limits.score_timeout")
        except Exception as error:
            if isinstance(error, RunStoppedError) and error.cause == "budget":
                self._write(None)
                self._finish(job, "over_budget")
            else:
                self.outage.begin(without_keys(str(error)))
                # Another goes next, in case this one is what stops the judge.
                (self._queue.append if was_a_trial else self._queue.appendleft)(job)
            return
        self._deliver(job, row)

    async def _scored(self, job: Job) -> Row:
        owner: Pipeline = job.held.owner
        if owner.ready is None or (owner.ready.done() and owner.ready.exception()):
            owner.ready = asyncio.create_task(self._engine.prepare(owner.bound))
        if not owner.ready.done():
            await asyncio.shield(owner.ready)
        self._started += 1
        async with asyncio.timeout(self._backlog.limits.score_timeout):
            row = await self._engine.score(job.sample, self._started, owner.bound)
        self.outage.end()
        return row

    def _failed(self, job: Job, reason: str) -> Row:
        names = (each.metric.name for each in self.shared.bound)
        return Row(job.sample, dict.fromkeys(names, Score.failed(reason)))

    def _deliver(self, job: Job, row: Row) -> None:
        if job.held.state is State.DONE:  # it was given up meanwhile
            self._finish(job, "dropped")
            return
        row = replace(row, time=job.time)
        is_written = not self._unwritten and self._write(row)
        job.held.owner.outputs.deliver(row)
        if is_written:
            self._finish(job, "failed" if row.failed else "scored")
        else:
            self._unwritten.append((job, row))

    def _write_rows(self) -> None:
        """Those that the run file did not take. Without a spool, they may not stop the others."""
        while self._unwritten:
            job, row = self._unwritten[0]
            if job.held.state is not State.DONE and self._write(row):
                self._finish(job, "failed" if row.failed else "scored")
            elif job.held.state is State.DONE or (self._backlog.is_crowded and not job.key):
                self._finish(job, "dropped")
            else:
                break
            self._unwritten.popleft()
        for job, _ in self._unwritten:
            self._backlog.stall(job.held)

    def _write(self, row: Row | None) -> bool:
        run_file = self.shared.run_file
        self._unbilled += self.shared.ledger.take_unreported()
        is_needed = row or self._unbilled != Usage()
        if run_file and is_needed and not run_file.add(row, self._unbilled):
            return False
        self._unbilled = Usage()
        return True

    def _finish(self, job: Job, outcome: Outcome) -> None:
        if self.keeper:
            is_left = job.held.state is State.DONE and job.held.owed  # for the next start
            (self.keeper.put_back if is_left else self.keeper.tick_off)(job)
        self._backlog.resolve(job.held, outcome)
