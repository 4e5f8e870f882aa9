"""Every request between the app and its outcome: bounded, and counted exactly once."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import Literal

from rageval.errors import InputError
from rageval.traces.span import Span

Outcome = Literal["scored", "not_sampled", "skipped", "dropped", "over_budget", "failed"]

_log = logging.getLogger("rageval")
_SPAN_OVERHEAD = 600


@dataclass(frozen=True)
class Limits:
    """Bounds on what a scorer holds. Times are seconds.

    Args:
        max_pending: Requests that are open, queued or being judged. Further ones are dropped.
        max_bytes: Their text, together.
        max_age: A request that has waited this long is dropped.
        settle: How long a trace waits for more spans once its root has come.
        trace_timeout: How long an incomplete trace waits after its last span.
        score_timeout: A request whose judging takes longer has failed.
        exit_deadline: How long the process's exit waits for the last scores.
        keep_results: Rows in a scorer's `results`.
    """

    max_pending: int = 2000
    max_bytes: int = 64 << 20
    max_age: float = 3600
    settle: float = 1
    trace_timeout: float = 300
    score_timeout: float = 600
    exit_deadline: float = 10
    keep_results: int = 1000

    def __post_init__(self) -> None:
        for each in fields(self):
            if not getattr(self, each.name) >= 0:
                raise InputError(f"Limits.{each.name} must be 0 or more.")


@dataclass(frozen=True)
class Counts:
    """What became of the requests. `seen` is the sum of `scored`, `not_sampled`, `skipped` (no
    sample), `dropped` (past `Limits`), `over_budget`, `failed` and `pending`."""

    seen: int = 0
    scored: int = 0
    not_sampled: int = 0
    skipped: int = 0
    dropped: int = 0
    over_budget: int = 0
    failed: int = 0
    pending: int = 0


class State(Enum):
    COLLECTING = auto()
    SETTLING = auto()
    """Its root has come. A span that begins takes it back to collecting."""
    READ = auto()
    DONE = auto()


@dataclass(eq=False)
class PendingTrace:
    """The spans of one trace, then its samples until each has an outcome. The backlog writes it."""

    trace_id: str
    began: float
    touched: float
    owed: int
    """Outcomes still to be counted. Late spans owe none, unless they prove to be a request."""
    on_read: list[Callable[["PendingTrace"], None]] = field(default_factory=list)
    on_done: list[Callable[["PendingTrace"], None]] = field(default_factory=list)
    state: State = State.COLLECTING
    spans: dict[str, Span] = field(default_factory=dict)
    under_way: set[str] | None = None
    """Spans that have begun and not ended. None if only ends are seen."""
    size: int = 0
    due: float = 0
    """When to read it, once it is settling."""
    hurried: bool = False
    """Someone is waiting for it."""
    outcome: Outcome | None = None

    @property
    def is_open(self) -> bool:
        return self.state in (State.COLLECTING, State.SETTLING)

    @property
    def unfinished(self) -> bool:
        """A tracer may leave a span open for good, so an ended root is enough to be finished."""
        return self.state is State.COLLECTING and bool(self.under_way)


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

    def span_began(self, held: PendingTrace, span_id: str) -> None:
        with self.lock:
            if held.is_open:
                held.under_way = held.under_way or set()
                held.under_way.add(span_id)
                held.state, held.touched = State.COLLECTING, time.monotonic()

    def span_ended(self, held: PendingTrace, span: Span, size: int, settle: float) -> None:
        with self.lock:
            if not held.is_open:
                return
            if held.under_way:
                held.under_way.discard(span.span_id)
            if span.is_local_root or held.state is State.SETTLING or held.under_way == set():
                held.state, held.due = State.SETTLING, time.monotonic() + settle
            if span.span_id not in held.spans:
                held.spans[span.span_id] = span
                self.grow(held, size + _SPAN_OVERHEAD)

    def grow(self, held: PendingTrace, size: int) -> None:
        """Past the limit, the trace is dropped."""
        with self.lock:
            if held.is_open:
                held.size += size
                self._bytes += size
                held.touched = time.monotonic()
                if self._bytes > self.limits.max_bytes:
                    self.drop(held)

    def ripe(self) -> list[PendingTrace]:
        """The open traces that are ready to be read."""
        with self.lock:
            now = time.monotonic()
            return [
                held
                for held in list(self._live)
                if (held.state is State.SETTLING and held.due <= now)
                or (held.is_open and (held.hurried or self.timed_out(held)))
            ]

    def defer(self, held: PendingTrace) -> bool:
        """Wait for more spans, unless none can come or there is no more time."""
        with self.lock:
            if held.under_way == set() or held.hurried or self.timed_out(held):
                return False
            held.due = held.touched + self.limits.trace_timeout
            return True

    def timed_out(self, held: PendingTrace) -> bool:
        now, limits = time.monotonic(), self.limits
        return now - held.touched >= limits.trace_timeout or now - held.began >= limits.max_age

    def mark_read(self, held: PendingTrace) -> None:
        """Take no more spans for it, and let go of those that it has."""
        with self.lock:
            if held.is_open:
                while held.on_read:
                    held.on_read.pop()(held)
                held.state, held.spans = State.READ, {}

    def owe(self, held: PendingTrace, outcomes: int, size: int | None = None) -> None:
        """Reading a trace has shown how many requests it holds, and how much is kept of them."""
        with self.lock:
            if held.state is State.DONE:  # it was dropped meanwhile, and counted as that
                return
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
                self.mark_read(held)
                held.state = State.DONE
                del self._live[held]
                self._bytes -= held.size
                while held.on_done:
                    held.on_done.pop()(held)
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
                held for held in list(self._live) if also_open or held.state is not State.COLLECTING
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
