"""Every request between the app and its outcome: bounded, and counted exactly once."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from rageval.online.limits import Counts, Limits, Outcome, Tally, new_tally
from rageval.online.pending import PendingTrace, State, size_of
from rageval.traces.span import Span

_log = logging.getLogger("rageval")
_SPAN_OVERHEAD = 600


class Backlog:
    """Its methods are quick and safe from any thread."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        # Reentrant, because collecting an abandoned stream can call back in at any moment.
        self.lock = threading.RLock()
        self._changed = threading.Condition(self.lock)
        self.on_done: Callable[[PendingTrace], object] = bool
        self._counts = new_tally()
        self._live: dict[PendingTrace, None] = {}
        self._open: dict[PendingTrace, None] = {}
        self._bytes = 0

    @property
    def counts(self) -> Counts:
        with self.lock:
            return Counts._of(self._counts)

    def __len__(self) -> int:
        return len(self._live)

    def has_room(self, requests: int, size: int) -> bool:
        return (
            len(self._live) + requests <= self.limits.max_pending
            and self._bytes + size <= self.limits.max_bytes
        )

    @property
    def is_crowded(self) -> bool:
        return not self.has_room(len(self._live), self._bytes)

    def count(self, tally: Tally, outcome: Outcome) -> None:
        """A request that was never held."""
        with self.lock:
            self._counts[outcome] += 1
            tally[outcome] += 1

    def open(
        self, trace_id: str, owed: int = 1, owner: Any = None, tally: Tally | None = None
    ) -> PendingTrace | None:
        """None if there is no room."""
        with self.lock:
            now = time.monotonic()
            held = PendingTrace(trace_id, now, now, 0, owner, tally or new_tally())
            fits = self.has_room(1, 0)
            self._admit(held, owed)
            if not fits:
                self.drop(held)
            return held if fits else None

    def divide(self, held: PendingTrace, spans: Sequence[Span], requests: int) -> None:
        """Make a trace of its own from the finished `requests` under a span that stays open."""
        with self.lock:
            if not held.is_open:
                return
            size = min(sum(map(size_of, spans)) + _SPAN_OVERHEAD * len(spans), held.size)
            taken = {span.span_id: held.spans.pop(span.span_id) for span in spans}
            held.cut |= {span.parent_id or "" for span in spans} - taken.keys()
            now = time.monotonic()
            held.divided, held.began, held.size = True, now, held.size - size
            part = PendingTrace(held.trace_id, now, now, held.owed, held.owner, held.tally)
            part.state, part.under_way, part.spans, part.size = State.SETTLING, {}, taken, size
            held.owed = 0
            self._admit(part, max(requests, 1))  # room or none: its bytes are held already

    def _admit(self, held: PendingTrace, owed: int) -> None:
        self._live[held] = self._open[held] = None
        self.owe(held, owed)

    def span_began(
        self, held: PendingTrace, span_id: str, read: Callable[[], Span] | None = None
    ) -> None:
        with self.lock:
            if held.is_open:
                held.under_way = held.under_way or {}
                held.under_way[span_id] = read
                held.state, held.touched = State.COLLECTING, time.monotonic()

    def span_ended(self, held: PendingTrace, span: Span, size: int, settle: float) -> None:
        with self.lock:
            if not held.is_open:
                return
            if held.under_way:
                held.under_way.pop(span.span_id, None)
            if span.is_local_root or held.state is State.SETTLING or held.under_way == {}:
                held.state, held.due = State.SETTLING, time.monotonic() + settle
            if span.span_id not in held.spans:
                held.spans[span.span_id] = span
                self._grow(held, size + _SPAN_OVERHEAD)

    def grow(self, held: PendingTrace, size: int) -> None:
        """Past the limit, the trace is dropped."""
        with self.lock:
            if held.is_open:
                self._grow(held, size)

    def _grow(self, held: PendingTrace, size: int) -> None:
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
                for held in list(self._open)
                if (held.state is State.SETTLING and held.due <= now)
                or held.hurried
                or self.timed_out(held)
            ]

    def worth_a_look(self) -> list[PendingTrace]:
        """Traces that go on, but may hold finished requests, or prove to hold none."""
        with self.lock:
            now, found = time.monotonic(), []
            for held in list(self._open):
                if held.next_look < math.inf and held.state is State.COLLECTING:
                    is_due = held.next_look <= now and held.looked <= held.touched
                    found += [held] * (is_due or not held.next_look or self.timed_out(held))
            return found

    def look_again(self, held: PendingTrace, began: float) -> None:
        """After a look that `began` then. Looks take a small share of the time, however large."""
        with self.lock:
            now = time.monotonic()
            held.looked, held.next_look = began, now + max(self.limits.settle, 10 * (now - began))
            self._changed.notify_all()

    def defer(self, held: PendingTrace) -> bool:
        """Wait for more spans, unless none can come or there is no more time."""
        with self.lock:
            if held.under_way == {} or held.hurried or self.timed_out(held):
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
                held.state, held.span_ids, held.spans = State.READ, list(held.spans), {}
                held.under_way = None
                del self._open[held]

    def owe(self, held: PendingTrace, outcomes: int, size: int | None = None) -> None:
        """Reading a trace has shown how many requests it holds, and how much is kept of them."""
        with self.lock:
            if held.state is State.DONE:  # it was dropped meanwhile, and counted as that
                return
            self._add(held.tally, "pending", outcomes - held.owed)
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
                self._add(held.tally, "pending", -1)
                self._add(held.tally, outcome, 1)
            if not held.owed:
                self.release(held)
                self.on_done(held)

    def release(self, held: PendingTrace) -> None:
        """Let go of it. What it still owes stays counted as pending."""
        with self.lock:
            if held in self._live:
                self.mark_read(held)
                held.state = State.DONE
                del self._live[held]
                self._bytes -= held.size
                self._changed.notify_all()

    def mark_spooled(self, held: PendingTrace) -> None:
        with self.lock:
            held.is_spooled = True
            self._changed.notify_all()

    def stall(self, held: PendingTrace) -> None:
        with self.lock:
            held.hurried, held.stalled = False, True
            self._changed.notify_all()

    def drop(self, held: PendingTrace) -> None:
        with self.lock:
            first = held in self._live and held.owed and not self._counts["dropped"]
            while held in self._live:
                self.resolve(held, "dropped")
        if first:
            _log.warning(
                "A request was dropped unscored: the judge is not keeping up, or time ran out. "
                "Lower sample_rate, or raise Limits. `counts` has the total."
            )

    def prompt(self, owner: Any) -> list[PendingTrace]:
        """Ask for a look at the traces that may hold finished requests under an open span."""
        with self.lock:
            chosen = [
                held
                for held in list(self._open)
                if held.owner is owner and held.next_look < math.inf and held.unfinished
            ]
            for held in chosen:
                held.next_look = 0
            return chosen

    def hurry(self, owner: Any = None, *, also_open: bool) -> list[PendingTrace]:
        """Mark the finished requests as awaited, and return them."""
        with self.lock:
            chosen = [
                held
                for held in list(self._live)
                if held.owner is owner and (also_open or held.state is not State.COLLECTING)
            ]
            for held in chosen:
                held.hurried, held.stalled = True, False
            return chosen

    def wait_for(
        self,
        awaited: Sequence[PendingTrace],
        is_over: Callable[[PendingTrace], object],
        timeout: float | None,
    ) -> None:
        left = list(awaited)

        def done() -> bool:
            while left and (left[-1].state is State.DONE or is_over(left[-1])):
                left.pop()
            return not left

        with self.lock:
            self._changed.wait_for(done, timeout)

    def _add(self, tally: Tally, name: str, change: int) -> None:
        self._counts[name] += change
        tally[name] += change
