"""A forked child inherits every lock as it is, and none of the threads that would release it."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from traceback import walk_stack

LONGEST_WAIT = 30
"""Seconds for which one guard may hold up a fork."""


def after_fork(reset: Callable[[], object]) -> None:
    """Have `reset` run in a forked child."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def around_fork(guard: Callable[[], AbstractContextManager[object]]) -> None:
    """Have each fork happen inside `guard()`. The guard that was added last is entered first."""
    entered = threading.local()

    def enter() -> None:
        entered.stack = ExitStack()
        entered.stack.enter_context(guard())

    def leave() -> None:
        entered.stack.close()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=enter, after_in_parent=leave, after_in_child=leave)


@contextmanager
def holding(*locks: threading.Lock) -> Iterator[None]:
    """A guard. The child finds the locks free, even those that could not be had in time."""
    parent, end = os.getpid(), time.monotonic() + LONGEST_WAIT
    taken = [lock.acquire(timeout=max(end - time.monotonic(), 0)) for lock in locks]
    try:
        yield
    finally:
        for lock, was_taken in zip(locks, taken, strict=True):
            if was_taken or (os.getpid() != parent and lock.locked()):
                lock.release()


@contextmanager
def _no_import_under_way() -> Iterator[None]:
    """A module that one of our threads has half imported could never be used in the child."""
    end = time.monotonic() + LONGEST_WAIT
    while _is_importing() and time.monotonic() < end:
        time.sleep(0.01)
    yield


def _is_importing() -> bool:
    ours = {each.ident for each in threading.enumerate() if each.name.startswith("rageval-")}
    return any(
        frame.f_code.co_filename.startswith("<frozen importlib")
        for thread, top in sys._current_frames().items()
        if thread in ours and thread != threading.get_ident()
        for frame, _ in walk_stack(top)
    )


around_fork(_no_import_under_way)
