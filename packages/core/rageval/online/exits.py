"""Scores what is held when the process is about to end."""

import concurrent.futures.thread  # noqa: F401  (see `watch`)
import logging
import signal
import threading
import time
import weakref
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from rageval._util.threads import at_exit
from rageval.online.limits import Limits
from rageval.runs.sink import Outbox

if TYPE_CHECKING:
    from rageval.online.pipeline import Pipeline

_log = logging.getLogger("rageval")
_TO_CLOSE_SECONDS = 0.5
"""For sinks to be closed in, when the deadline has been used up."""

pipelines: "weakref.WeakSet[Pipeline]" = weakref.WeakSet()
"""A pipeline outlives its scorer for as long as it has a request pending."""
outboxes: "weakref.WeakKeyDictionary[Outbox, Limits]" = weakref.WeakKeyDictionary()


class _State:
    waited = 0.0
    """All scorers work at once, so the time waited for one counts for each."""
    is_told = False
    """A lifespan will say when the server stops, or the user has been told that none will."""


def grace(limits: Limits) -> float:
    return max(limits.exit_deadline - _State.waited, 0)


@cache
def watch() -> None:
    at_exit(lambda: finish(closing=True))
    # By `atexit` time thread pools refuse work, and models cannot load without them. This earlier
    # hook, which multiprocessing's children also run, precedes theirs if it is registered later.
    if register := getattr(threading, "_register_atexit", None):
        register(finish)


def reset() -> None:
    pipelines.clear()
    outboxes.clear()


def finish(*, closing: bool = False) -> None:
    start = time.monotonic() - _State.waited
    for pipeline in list(pipelines):
        pipeline.flush(pipeline.grace, closing=closing)
        _State.waited = time.monotonic() - start
    for outbox, limits in list(outboxes.items()):
        outbox.wait(grace(limits))
        _State.waited = time.monotonic() - start


def server_starts() -> None:
    _State.is_told, _State.waited = True, 0


def server_stops(close: Callable[[float], None], limits: Limits) -> None:
    """Scorers that no lifespan closes, such as a handler for each request, are waited for too."""
    finish()
    close(max(grace(limits), _TO_CLOSE_SECONDS))
    if left := sum(each.counts.pending for each in list(pipelines) if not each.worker.keeper):
        _log.warning("Requests lost as the server stops: %d. spool=True would keep them.", left)


def warn_if_abrupt() -> None:
    """Once it has stopped, uvicorn raises SIGTERM again, which ends Python with no exit hook."""
    handler = signal.getsignal(signal.SIGTERM)
    if not _State.is_told and str(getattr(handler, "__module__", "")).startswith("uvicorn"):
        _State.is_told = True
        _log.warning(
            "Under uvicorn, requests that are pending at SIGTERM are lost. Give the app "
            "lifespan=scorer.lifespan, or the scorer spool=True."
        )
