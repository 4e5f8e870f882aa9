"""The one background thread and event loop that all scorers of a process work on."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from rageval._util.forks import LONGEST_WAIT, after_fork, around_fork
from rageval._util.judge_flag import judging


class _Background:
    def __init__(self) -> None:
        self._inherited: list[object] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self.reset()

    def reset(self) -> None:
        # A forked child must never close its parent's loop: they share its descriptors.
        self._inherited += [self._loop, self._tasks]
        self._loop, self._tasks, self._starting = None, set(), threading.Lock()
        self.thread: threading.Thread | None = None

    def call(self, function: Callable[[], object]) -> None:
        """Soon, on the loop, and outside the context of the app's request."""
        with self._starting:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                self.thread = threading.Thread(
                    target=loop.run_forever, name="rageval-scorer", daemon=True
                )
                self.thread.start()
                self._loop = loop
        (context := contextvars.Context()).run(judging.set, True)
        self._loop.call_soon_threadsafe(function, context=context)

    def start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        def begin() -> None:
            self._tasks.add(task := asyncio.create_task(work()))
            task.add_done_callback(self._tasks.discard)

        self.call(begin)

    @contextmanager
    def parked(self) -> Iterator[None]:
        """Between two callbacks, where it holds no lock."""
        there, go_on = threading.Event(), threading.Event()

        def park() -> None:
            there.set()
            go_on.wait()

        if self._loop and self.thread is not threading.current_thread():
            self.call(park)
            there.wait(LONGEST_WAIT)
        try:
            yield
        finally:
            if self._loop and self.thread and self.thread.is_alive():
                go_on.set()


background = _Background()
around_fork(background.parked)
after_fork(background.reset)
