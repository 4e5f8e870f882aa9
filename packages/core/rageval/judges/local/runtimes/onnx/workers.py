"""A thread for each core, which reads one input at a time.

That is faster than sharing the cores out within an input, and no input can change another's result.
"""

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from rageval._util.forks import after_fork, around_fork, holding
from rageval._util.threads import at_exit, settle

_MOST = 16


def _count() -> int:
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(wanted):
        return int(wanted)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST)


class _Workers:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._starting, self._running = threading.Lock(), list[threading.Lock]()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        with self._starting:
            for _ in range(0 if self._running else _count()):
                self._running.append(running := threading.Lock())
                threading.Thread(
                    target=self._work, args=[running], name="rageval-models", daemon=True
                ).start()
        self._jobs.put((future := Future[Any](), job))
        return future

    def halt(self) -> None:
        # The process aborts if Python shuts down while a daemon thread is inside onnxruntime.
        for running in self._running:
            running.acquire(timeout=30)

    def _work(self, running: threading.Lock) -> None:
        while True:
            job = self._jobs.get()
            with running:
                settle(*job)


workers = _Workers()
around_fork(lambda: holding(*workers._running))  # onnxruntime has locks of its own
after_fork(workers.reset)
at_exit(workers.halt, last=True)
