"""A forked child inherits every lock as it is, and none of the threads that would release it."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from traceback import walk_stack
from types import CodeType

LONGEST_WAIT = 30
"""Seconds for which one guard may hold up a fork."""
_PATIENCE = 2
"""Seconds after which a thread that imports nothing is taken to be waiting in some other way."""
_WAITING = {"_work", "wait", "select", "read", "readinto", "recv", "recv_into"}
"""Where a thread is while it waits for a job or for a reply."""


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
def _threads_at_rest() -> Iterator[None]:
    """Waits until ours only wait. At work, they may hold a lock of any library that they use."""
    start = time.monotonic()
    calm_from = start + _PATIENCE
    while (now := time.monotonic()) < start + LONGEST_WAIT:
        stacks = _our_stacks()
        # A module that is half imported could never be used in the child.
        if any(code.co_filename.startswith("<frozen importlib") for s in stacks for code in s):
            calm_from = now + _PATIENCE
        elif now > calm_from or all(stack[0].co_name in _WAITING for stack in stacks):
            break
        time.sleep(0.002)
    yield


def _our_stacks() -> list[list[CodeType]]:
    ours = {each.ident for each in threading.enumerate() if each.name.startswith("rageval-")}
    return [
        [frame.f_code for frame, _ in walk_stack(top)]
        for thread, top in sys._current_frames().items()
        if thread in ours and thread != threading.get_ident()
    ]


around_fork(_threads_at_rest)
