"""Under a budget, starts only as many samples as it can be expected to finish."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rageval.calls.ledger import Ledger
from rageval.calls.usage import Usage

_MARGIN = 1.25


class Admission:
    """Without it, a small budget would buy the first request of many samples and no score."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._active = self._finished = 0
        self._before = ledger.usage
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        while self._active and not self._affords_another():
            self._freed.clear()
            await self._freed.wait()
        if not self._finished:
            self._before = self._ledger.usage
        self._active += 1
        try:
            yield
        finally:
            self._active -= 1
            self._finished += 1
            self._freed.set()

    def _affords_another(self) -> bool:
        if not self._ledger.budget:
            return True
        if not self._finished:  # the first sample goes alone, to show what one costs
            return False
        each: Usage = (self._ledger.usage + self._before * -1) * (_MARGIN / self._finished)
        return self._ledger.affords(each * (self._active + 1))
