"""How many requests may be in flight."""

import asyncio
import heapq
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_BACK_OFF = 0.7


class Slots:
    """Requests in flight. The limit shrinks when the endpoint pushes back, and grows again.

    Earlier samples go first, so a run that stops has finished samples rather than half-done ones.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._taken = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._calm_from = 0.0

    @asynccontextmanager
    async def take(self, order: int) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (order, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._taken -= 1
                self._admit()

    def succeeded(self) -> None:
        self._limit = min(self._most, self._limit + 1 / self._limit)

    def throttled(self, seconds: float) -> None:
        # A burst of refusals is one signal, not one for each request that was in flight.
        if (now := time.monotonic()) >= self._calm_from:
            self._limit = max(1.0, self._limit * _BACK_OFF)
            self._calm_from = now + seconds

    def _admit(self) -> None:
        while self._waiting and self._taken < int(self._limit):
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)
