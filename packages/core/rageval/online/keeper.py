"""Keeps a queue's jobs in a spool, and takes up those that another process left."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from rageval._util.database import BROKEN
from rageval._util.threads import in_thread
from rageval.errors import InputError
from rageval.online.intake import Job, size_of_sample
from rageval.online.pending import PendingTrace
from rageval.online.run_file import Mark
from rageval.online.shared import Shared
from rageval.online.spool import Spool
from rageval.sample import Sample
from rageval.traces.span import Span

_log = logging.getLogger("rageval")


class Keeper:
    """A spool that breaks is logged and shown as `problem`. Scoring goes on from memory."""

    def __init__(self, stem: Path, shared: Shared) -> None:
        self._stem, self._shared = stem, shared
        self._spool: Spool | None = None
        self._in_hand: set[str] = set()
        self._written: set[Mark] = set()
        self.problem: str | None = None

    @property
    def spool(self) -> Spool:
        with self._shared.backlog.lock:
            self._spool = self._spool or Spool.first_free(self._stem)
            return self._spool

    def keep(self, held: PendingTrace, jobs: list[Job]) -> list[Job]:
        """Store the jobs that a trace gave in place of its spans, and return them with keys."""
        run_file, keyed = self._shared.run_file, {uuid.uuid4().hex: job for job in jobs}
        known = {"run_bytes": run_file.size() if run_file else 0}
        bodies = {
            key: {"sample": job.sample.to_dict(), "time": job.time.isoformat(), **known}
            for key, job in keyed.items()
        }
        with self._trying():
            self.spool.exchange(held.trace_id, held.span_ids, bodies, remember=True)
            held.span_ids, self.problem = [], None
            self._in_hand.update(keyed)
            self._shared.backlog.mark_spooled(held)
            return [job._replace(key=key) for key, job in keyed.items()]
        return jobs

    def discard(self, trace_id: str, span_ids: list[str], *, remember: bool = True) -> None:
        with self._trying():
            self.spool.exchange(trace_id, span_ids, {}, remember=remember)

    def tick_off(self, job: Job) -> None:
        if job.key:
            with self._trying():
                self.spool.remove(job.key)
                self.put_back(job)

    def put_back(self, job: Job) -> None:
        self._in_hand.discard(job.key or "")

    def spans_left(self) -> list[Span]:
        """By receivers that have stopped."""
        with self._trying():
            self.spool.absorb("spans")
        spans = list(self.spool.spans())
        self._look_up({span.trace_id for span in spans})
        return spans

    def _look_up(self, trace_ids: set[str], start: int = 0) -> None:
        """A process may have died between writing a row and ticking it off."""
        if trace_ids and self._shared.run_file:
            self._written |= self._shared.run_file.marks(trace_ids, start)

    def was_written(self, job: Job) -> bool:
        mark = job.sample.trace_id, job.sample.span_id, job.time.isoformat(timespec="milliseconds")
        found = mark in self._written
        self._written.discard(mark)
        return found

    async def take_up(self, heir: Any) -> list[Job]:
        """The waiting samples that there is room for, as requests of the pipeline `heir`."""
        backlog, waiting, size = self._shared.backlog, dict[str, Any](), 0
        with self._trying():
            self.spool.absorb("samples")
        with self._trying():
            for key in self.spool.keys():  # noqa: SIM118
                if key not in self._in_hand and backlog.has_room(len(waiting) + 1, size):
                    waiting[key] = self.spool.sample(key)
                    size += len(str(waiting[key]))
        if waiting:
            traces = {each["sample"].get("trace_id", "") for each in waiting.values()}
            await in_thread(self._look_up, traces, min(e["run_bytes"] for e in waiting.values()))
        jobs = []
        for key, body in waiting.items():
            sample = Sample.from_dict(body["sample"])
            with backlog.lock:
                if heir.closed or not backlog.has_room(1, 0):
                    break
                if held := backlog.open(sample.trace_id or "", 1, heir, heir.tally):
                    backlog.mark_read(held)
                    backlog.owe(held, 1, size_of_sample(sample))
                    backlog.mark_spooled(held)
                    self._in_hand.add(key)
                    jobs.append(Job(held, sample, datetime.fromisoformat(body["time"]), key))
        return jobs

    def wipe(self) -> None:
        if spool := self._spool:
            with self._trying():
                spool.wipe()

    def close(self) -> None:
        """Leave the spool to whoever wants it."""
        spool, self._spool = self._spool, None
        if spool:
            spool.close()

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except (*BROKEN, InputError) as error:
            self.problem = f"The spool of {self._stem} cannot be used: {error}"
            if self.problem not in self._shared.said:
                self._shared.said.add(self.problem)
                _log.error("%s. What is pending may not outlast this process.", self.problem)
