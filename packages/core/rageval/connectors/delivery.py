"""Writes scores on a thread of its own, and holds them while the platform cannot take them."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from rageval.connectors.errors import PlatformError
from rageval.connectors.notes import Note

_log = logging.getLogger("rageval")
_MOST_HELD = 20_000
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30
_KEPT_SECONDS, _LONGEST_WRITE = 600, 90
_PATIENCE = 8
"""Seconds without progress, after which a flush with no timeout gives up."""


class Delivery:
    """`write` takes the notes of one request."""

    def __init__(self, write: Callable[[Sequence[Note]], None]) -> None:
        self._write, self._process = write, os.getpid()
        self._held: deque[tuple[float, Sequence[Note]]] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._resume = self._throttled = self._progress = self._sending = 0.0
        self._failures, self._said = 0, False
        self.written = self.unwritten = 0
        self.problem: str | None = None

    def add(self, notes: Sequence[Note]) -> None:
        if self._process != os.getpid():  # the parent writes what it holds
            Delivery.__init__(self, self._write)
        with self._changed:
            self.unwritten += len(notes)
            if len(self._held) >= _MOST_HELD:
                self._say("too many scores are waiting")
                return
            self._held.append((time.monotonic(), notes))
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._work, name="rageval-write", daemon=True
                )
                self._thread.start()

    def refuse(self, count: int, why: str) -> None:
        with self._changed:
            self.unwritten += count
            self._say(why)

    def flush(self, timeout: float | None) -> None:
        start = time.monotonic()
        with self._changed:
            self._resume, self._failures = self._throttled, 0
            self._changed.notify_all()
            while self._held:
                patience = max(start, self._progress, self._throttled) + _PATIENCE
                if 0 < self._sending < patience:  # a client may wait out a 429 by itself
                    patience = max(patience, self._sending + _LONGEST_WRITE)
                end = patience if timeout is None else min(start + timeout, patience)
                if (left := end - time.monotonic()) <= 0:
                    return
                self._changed.wait(left)

    def _work(self) -> None:
        while True:
            with self._changed:
                while self._held and (pause := self._resume - time.monotonic()) > 0:
                    self._changed.wait(pause)
                if not self._held:
                    self._thread = None
                    return
                (since, notes), self._sending = self._held[0], time.monotonic()
            try:
                self._write(notes)
                error = None
            except PlatformError as raised:
                error = raised
            with self._changed:
                self._held.popleft()
                self._sending = 0
                self._conclude(since, notes, error)
                self._changed.notify_all()

    def _conclude(self, since: float, notes: Sequence[Note], error: PlatformError | None) -> None:
        now = time.monotonic()
        if error is None:
            self.written, self.unwritten = self.written + len(notes), self.unwritten - len(notes)
            self._progress, self._failures = now, 0
            return
        self._failures += 1
        self.problem = str(error)
        if error.status == 429 and now - since < _KEPT_SECONDS:
            self._held.appendleft((since, notes))
            self._resume = self._throttled = now + error.pause(self._failures)
        elif error.may_pass and now - since < _KEPT_SECONDS:
            self._held.append((since, notes))
            # A trace that has not arrived yet must not hold up those that have.
            rounds = self._failures / len(self._held) if error.status == 404 else self._failures
            if rounds >= 1 and rounds == int(rounds):
                self._resume = now + min(_FIRST_WAIT * 2 ** min(rounds - 1, 9), _LONGEST_WAIT)
        else:
            self._say(str(error))

    def _say(self, problem: str) -> None:
        self.problem = problem
        if not self._said:
            self._said = True
            _log.warning("A score was not written: %s. Scoring goes on.", problem.rstrip("."))
