"""Every request between the app and its outcome: bounded, and counted exactly once."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Literal

from rageval.errors import InputError
from rageval.traces.span import Span

Outcome = Literal["scored", "not_sampled", "skipped", "dropped", "over_budget", "failed"]

_log = logging.getLogger("rageval")
_SPAN_OVERHEAD = 600


@dataclass(frozen=True)
class Limits:
    """Bounds on what a scorer holds. Times are seconds."""

    max_pending: int = 2000
    """Requests that are open, queued or being judged. Further ones are dropped."""
    max_bytes: int = 64 << 20
    """Their text, together."""
    max_age: float = 3600
    """A request that has waited this long is dropped."""
    settle: float = 1
    """How long a trace waits for more spans once its root has come."""
    trace_timeout: float = 300
    """How long an incomplete trace waits after its last span."""
    score_timeout: float = 600
    """A request whose judging takes longer has failed."""
    exit_deadline: float = 10
    """How long the process's exit waits for the last scores."""
    keep_results: int = 1000

    def __post_init__(self) -> None:
        for each in fields(self):
            if not getattr(self, each.name) >= 0:
                raise InputError(f"Limits.{each.name} must be 0 or more.")


@dataclass(frozen=True)
class Counts:
    """What became of the requests. `seen` is the sum of the others."""

    seen: int = 0
    scored: int = 0
    not_sampled: int = 0
    skipped: int = 0
    dropped: int = 0
    over_budget: int = 0
    failed: int = 0
    pending: int = 0


@dataclass(eq=False)
class PendingTrace:
    """The spans of one trace, then its samples until each has an outcome."""

    trace_id: str
    began: float
    touched: float
    owed: int
    """Outcomes still to be counted. Late spans owe none, unless they prove to be a request."""
    on_close: Callable[["PendingTrace"], None] | None = None
    on_done: Callable[["PendingTrace"], None] | None = None
    spans: dict[str, Span] = field(default_factory=dict)
    size: int = 0
    due: float | None = None
    """When to read it. None until its root has come."""
    whole: bool = False
    """Every span that was begun is known to be here, so waiting cannot help."""
    unfinished: bool = False
    """Some span that was begun is known to be missing."""
    closed: bool = False
    hurried: bool = False
    """Someone is waiting for it."""
    outcome: Outcome | None = None


class Backlog:
    """Its methods are quick and safe from any thread."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        # Reentrant, because collecting an abandoned stream can call back in at any moment.
        self.lock = threading.Condition(threading.RLock())
        self._counts: Counter[str] = Counter()
        self._live: dict[PendingTrace, None] = {}
        self._bytes = 0

    @property
    def counts(self) -> Counts:
        with self.lock:
            return Counts(**self._counts)

    def __len__(self) -> int:
        return len(self._live)

    def has_room(self, requests: int, size: int) -> bool:
        return (
            len(self._live) + requests <= self.limits.max_pending
            and self._bytes + size <= self.limits.max_bytes
        )

    def count(self, outcome: Outcome) -> None:
        """A request that was never held."""
        with self.lock:
            self._counts["seen"] += 1
            self._counts[outcome] += 1

    def open(self, trace_id: str, *, late: bool = False) -> PendingTrace | None:
        """None if there is no room."""
        with self.lock:
            now = time.monotonic()
            held = PendingTrace(trace_id, now, now, owed=0)
            fits = self.has_room(1, 0)
            self._live[held] = None
            self.owe(held, 0 if late else 1)
            if not fits:
                self.drop(held)
            return held if fits else None

    def add(self, held: PendingTrace, span: Span | None, size: int) -> None:
        """Take a span, or the size of one that is under way. Past the limit, drop its trace."""
        with self.lock:
            if held.closed or (span and span.span_id in held.spans):
                return
            size += _SPAN_OVERHEAD if span else 0
            held.size += size
            self._bytes += size
            held.touched = time.monotonic()
            if span:
                held.spans[span.span_id] = span
            if self._bytes > self.limits.max_bytes:
                self.drop(held)

    def ripe(self) -> list[PendingTrace]:
        """The open traces that are ready to be read."""
        with self.lock:
            now = time.monotonic()
            return [
                held
                for held in list(self._live)
                if not held.closed
                and (held.hurried or self.timed_out(held) or (held.due or now + 1) <= now)
            ]

    def timed_out(self, held: PendingTrace) -> bool:
        now, limits = time.monotonic(), self.limits
        return now - held.touched >= limits.trace_timeout or now - held.began >= limits.max_age

    def close(self, held: PendingTrace) -> None:
        """Take no more spans for it, and let go of those that it has."""
        with self.lock:
            held.closed, held.spans = True, {}
            if on_close := held.on_close:
                held.on_close = None
                on_close(held)

    def owe(self, held: PendingTrace, outcomes: int, size: int | None = None) -> None:
        """Reading a trace has shown how many requests it holds, and how much is kept of them."""
        with self.lock:
            self._counts["seen"] += outcomes - held.owed
            self._counts["pending"] += outcomes - held.owed
            held.owed = outcomes
            if size is not None:
                self._bytes += size - held.size
                held.size = size

    def resolve(self, held: PendingTrace, outcome: Outcome) -> None:
        with self.lock:
            if held not in self._live:
                return
            held.outcome = outcome
            if held.owed:
                held.owed -= 1
                self._counts["pending"] -= 1
                self._counts[outcome] += 1
            if not held.owed:
                self.close(held)
                del self._live[held]
                self._bytes -= held.size
                if held.on_done:
                    held.on_done(held)
                self.lock.notify_all()

    def drop(self, held: PendingTrace) -> None:
        with self.lock:
            first = held.owed and not self._counts["dropped"]
            while held in self._live:
                self.resolve(held, "dropped")
        if first:
            _log.warning(
                "A request was dropped unscored: the judge is not keeping up, or time ran out. "
                "Lower sample_rate, or raise Limits. `counts` has the total."
            )

    def hurry(self, *, also_open: bool) -> list[PendingTrace]:
        """Mark the finished requests as awaited, and return them."""
        with self.lock:
            chosen = [
                held
                for held in list(self._live)
                if also_open or held.closed or held.due is not None
            ]
            for held in chosen:
                held.hurried = True
            return chosen

    def wait_for(self, awaited: list[PendingTrace], timeout: float | None) -> bool:
        def done() -> bool:
            while awaited and awaited[-1] not in self._live:
                awaited.pop()
            return not awaited

        with self.lock:
            return self.lock.wait_for(done, timeout)
