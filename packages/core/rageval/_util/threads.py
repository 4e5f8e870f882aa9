"""Runs blocking calls off the event loop, on threads that never hold up the process's exit."""

import asyncio
import atexit
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from rageval._util.forks import after_fork

T = TypeVar("T")

_IDLE_SECONDS = 30


class _Pool:
    # The standard executor joins its threads at exit, so a hung endpoint would hang Ctrl-C, and
    # it refuses work during exit, when the last scores are flushed. Callers bound concurrency.

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="rageval-call", daemon=True).start()
        self._jobs.put((future, job))
        return future

    def _work(self) -> None:
        while True:
            try:
                settle(*self._jobs.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return
            else:
                self._idle.release()


def settle(future: Future[T], job: Callable[[], T]) -> None:
    """Run the job, unless the future was cancelled, and put its outcome on the future."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)


def at_exit(finish: Callable[[], object], *, last: bool = False) -> None:
    """Have `finish` run when Python exits; with `last`, after all the others."""
    if not _exit_work:
        atexit.register(_finish_all)
    _exit_work.insert(len(_exit_work) if last else 0, finish)


def _finish_all() -> None:
    for finish in _exit_work:
        finish()


_exit_work: list[Callable[[], object]] = []
_pool = _Pool()
after_fork(_pool.reset)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    context = contextvars.copy_context()
    return await asyncio.wrap_future(_pool.submit(lambda: context.run(function, *args)))


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Finish a coroutine from blocking code, also where a loop is running, as in Jupyter.

    It gets a thread and a loop of its own, so the caller's loop is neither used nor patched.
    """
    started: Future[asyncio.Task[Any] | None] = Future()

    async def main() -> T:
        started.set_result(asyncio.current_task())
        return await work

    context = contextvars.copy_context()
    outcome = _pool.submit(lambda: context.run(asyncio.run, main()))
    try:
        while not wait([outcome], timeout=0.5).done:  # Windows ignores Ctrl-C in an endless wait
            pass
    except KeyboardInterrupt:
        if (task := started.result()) and not outcome.done():
            task.get_loop().call_soon_threadsafe(task.cancel)
            wait([outcome], timeout=5)
        raise
    return outcome.result()
