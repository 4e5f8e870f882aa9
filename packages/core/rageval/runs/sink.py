"""Places for scored rows to go, and the queue that keeps a slow one from holding up the judge."""

import asyncio
import inspect
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rageval._util.judge_flag import judging
from rageval.errors import InputError
from rageval.score import Row

_log = logging.getLogger("rageval")
_IDLE_SECONDS = _HUNG_SECONDS = 5


class Sink:
    """Gets each row as it is scored, on a thread of its own. Any object with these methods will do.

    What it raises is logged once, and costs no other sink its rows.
    """

    def add(self, row: Row) -> None:
        """Take one `row`."""
        raise NotImplementedError

    def flush(self, timeout: float | None = None) -> None:
        """Send on whatever is held, within `timeout` seconds."""

    def close(self) -> None:
        """The run or the scorer has ended."""


def checked_sinks(given: Any) -> list[Sink]:
    sinks = [given] if hasattr(given, "add") and not isinstance(given, set) else list(given or ())
    if not all(callable(getattr(each, "add", None)) for each in sinks):
        raise InputError("sinks= takes objects that have add(row), as rageval.Sink shows.")
    return sinks


class Outbox:
    """Makes one destination's calls in order. A call that finds `most` waiting is dropped."""

    def __init__(self, name: str, most: int) -> None:
        self._name, self._most = name, max(most, 1)
        self._calls: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._changed = threading.Condition()
        self._moved, self._made = 0.0, 0
        self._said: set[str] = set()
        self.thread: threading.Thread | None = None

    @property
    def lags(self) -> bool:
        """It is filling up but still at work, so waiting for it will lose nothing."""
        return 2 * len(self._calls) > self._most and time.monotonic() - self._moved < _HUNG_SECONDS

    def put(
        self, call: Callable[..., object] | None, *arguments: Any, always: bool = False
    ) -> None:
        with self._changed:
            if len(self._calls) >= self._most and not always:
                self._once("%s is stuck, so it misses rows.")
            elif call:
                self._moved = self._moved if self._calls else time.monotonic()
                self._calls.append((call, arguments))
                self._changed.notify_all()
                if self.thread is None:
                    self.thread = threading.Thread(
                        target=self._work, name="rageval-sink", daemon=True
                    )
                    self.thread.start()

    def wait(self, timeout: float | None) -> bool:
        """For the calls that it has now."""
        with self._changed:
            last = self._made + len(self._calls)
            return self._changed.wait_for(lambda: self._made >= last, timeout)

    def _work(self) -> None:
        judging.set(True)  # what a callback runs is not the app's traffic
        with asyncio.Runner() as runner:
            while True:
                with self._changed:
                    if not self._changed.wait_for(lambda: self._calls, _IDLE_SECONDS):
                        self.thread = None
                        return
                    call, arguments = self._calls[0]
                try:
                    if inspect.isawaitable(outcome := call(*arguments)):
                        runner.get_loop().run_until_complete(outcome)
                except BaseException:
                    self._once("%s failed.", trace=True)
                with self._changed:
                    self._calls.popleft()
                    self._moved, self._made = time.monotonic(), self._made + 1
                    self._changed.notify_all()

    def _once(self, message: str, *, trace: bool = False) -> None:
        if message not in self._said:
            self._said.add(message)
            _log.error(
                f"{message} Scoring goes on, and this is said once.", self._name, exc_info=trace
            )


class Sinks:
    """The user's sinks, each behind its outbox."""

    def __init__(self, sinks: Sequence[Any], outboxes: list[Outbox]) -> None:
        self._sinks, self.outboxes = list(zip(sinks, outboxes, strict=True)), outboxes

    def lag(self) -> bool:
        return any(each.lags for each in self.outboxes)

    def add(self, row: Row) -> None:
        for sink, outbox in self._sinks:
            outbox.put(sink.add, row)

    def flush(self, timeout: float | None) -> None:
        for sink, outbox in self._sinks:
            outbox.put(getattr(sink, "flush", None), timeout, always=True)

    def close(self) -> None:
        while self._sinks:
            sink, outbox = self._sinks.pop()
            outbox.put(getattr(sink, "close", None), always=True)
