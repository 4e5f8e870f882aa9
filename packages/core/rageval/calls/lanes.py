"""How fast requests to a model may start. It holds for the process: all runs, loops and threads."""

import threading
import time
from collections.abc import Hashable

from rageval._util.forks import after_fork
from rageval.calls.model_info import ModelInfo

_OVERSLEPT = 0.02
"""Seconds of lateness that are made up for, so that a fast pace is not slowed by its own timers."""


class Lane:
    """Spreads requests and tokens evenly over the minute. Nothing is booked ahead, so a run that
    stops leaves no debt to the next."""

    def __init__(self, model: ModelInfo) -> None:
        limits = model.requests_per_minute, model.tokens_per_minute
        self._a_request, self._a_token = (60 / limit if limit else 0 for limit in limits)
        self._free_from = 0.0
        self._lock = threading.Lock()

    def take(self, requests: float, tokens: float) -> float:
        """0 if this much may start now. Else the seconds after which to ask again."""
        with self._lock:
            if (late := time.monotonic() - self._free_from) < 0:
                return -late
            self._free_from += max(requests * self._a_request, tokens * self._a_token)
            self._free_from += late if late > _OVERSLEPT else 0
            return 0

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._free_from = max(self._free_from, time.monotonic() + seconds)


_lanes: dict[Hashable, Lane] = {}
after_fork(_lanes.clear)


def lane_for(model: ModelInfo) -> Lane:
    key = model.address, model.name, model.requests_per_minute, model.tokens_per_minute
    return _lanes.get(key) or _lanes.setdefault(key, Lane(model))
