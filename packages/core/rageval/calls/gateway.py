"""The one layer through which every paid request of a run passes."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from rageval.calls.cache import Cache
from rageval.calls.failures import TransientError
from rageval.calls.limits import Pace, Slots
from rageval.calls.usage import Budget, Price, Usage, list_price, one_request
from rageval.errors import InputError, RunStoppedError

T = TypeVar("T")

BUDGET_USED_UP = "The budget is used up. Raise it to go on."

_TRIES = 6
_TRIES_WHEN_THROTTLED = 10
_TRIES_WHEN_UNREACHABLE = 4
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 300
_HEAD_START = 5
_GIVE_UP_AFTER = 32
"""Requests in a row that used up all their tries. By then the endpoint is down, not unlucky."""


@dataclass(frozen=True)
class ModelInfo:
    """A remote model's name, price and rate limits."""

    model: str
    price: Price | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None

    def __post_init__(self) -> None:
        for limit in (self.requests_per_minute, self.tokens_per_minute):
            if limit is not None and not limit > 0:
                raise InputError(f"A rate limit must be above 0, not {limit}.")
        if self.price is not None:
            if len(self.price) != 2 or not all(part >= 0 for part in self.price):
                raise InputError("A price is (prompt, completion), in dollars per million tokens.")
            object.__setattr__(self, "price", tuple(self.price))

    def bill(self, prompt_tokens: int, completion_tokens: int) -> Usage:
        return one_request(prompt_tokens, completion_tokens, self.price or list_price(self.model))


@dataclass(frozen=True)
class Metered(Generic[T]):
    """A reply, with its tokens if the endpoint counted them."""

    value: T
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


@dataclass
class _Lane:
    requests: Pace
    tokens: Pace
    tried: asyncio.Event | None = None
    paused_until: float = 0.0
    reached: bool = False
    failures_in_a_row: int = 0


@dataclass
class Gateway:
    """Concurrency, pacing, retries, cache and budget, for one run on one event loop."""

    max_workers: int = 16
    cache: Cache | None = None
    budget: Budget = field(default_factory=Budget)
    dry_run: bool = False
    """Callers count what a request would cost, and send none."""
    share: float = 1
    """This process's part of each rate limit."""
    usage: Usage = field(default_factory=Usage)
    stopped: str | None = None
    shared: dict[Hashable, Any] = field(default_factory=dict)
    """Work in progress that samples have in common."""

    def __post_init__(self) -> None:
        self._slots = Slots(self.max_workers)
        self._lanes: dict[ModelInfo, _Lane] = {}
        self._in_flight: list[Usage] = []
        self._stopping = asyncio.Event()

    def recall(self, key: str) -> bytes | None:
        found = self.cache.get(key) if self.cache else None
        if found is not None:
            self.usage += Usage(cached=1)
        return found

    def remember(self, key: str, value: bytes) -> None:
        if self.cache:
            self.cache.put(key, value)

    def stop(self, reason: str) -> RunStoppedError:
        """Send nothing more. Requests in flight are paid for, so they finish."""
        self.stopped = self.stopped or reason
        self._stopping.set()
        return RunStoppedError(self.stopped)

    def resume(self) -> None:
        self.stopped = None
        self._stopping.clear()
        self._lanes.clear()  # so that one request tries the way before the others follow

    async def send(
        self,
        terms: ModelInfo,
        request: Callable[[], Awaitable[Metered[T]]],
        guess: Usage,
        order: int,
    ) -> T:
        """Make a request that should cost about `guess`, retrying while that may help."""
        if terms not in self._lanes:
            self._lanes[terms] = _Lane(
                Pace(terms.requests_per_minute), Pace(terms.tokens_per_minute)
            )
        lane = self._lanes[terms]
        # The first request goes alone, so a wrong key or a refused parameter is met once.
        if lane.tried is None:
            lane.tried = asyncio.Event()
            asyncio.get_running_loop().call_later(_HEAD_START, lane.tried.set)
        else:
            await lane.tried.wait()
        try:
            async with self._slots.take(order):
                return await self._until_answered(terms, lane, request, guess)
        except RunStoppedError as error:
            raise self.stop(str(error)) from None
        finally:
            lane.tried.set()

    async def _until_answered(
        self,
        terms: ModelInfo,
        lane: _Lane,
        request: Callable[[], Awaitable[Metered[T]]],
        guess: Usage,
    ) -> T:
        tries = 0
        while True:
            await self._sleep(
                max(lane.requests.book(1 / self.share), lane.tokens.book(guess.tokens / self.share))
            )
            while (pause := lane.paused_until - time.monotonic()) > 0:
                await self._sleep(pause)
            try:
                reply = await self._within_budget(request, guess)
            except TransientError as error:
                tries += 1
                await self._sleep(self._wait_after(error, lane, tries))
                continue
            lane.reached, lane.failures_in_a_row = True, 0
            self._slots.succeeded()
            self.usage += terms.bill(
                guess.prompt_tokens if reply.prompt_tokens is None else reply.prompt_tokens,
                guess.completion_tokens
                if reply.completion_tokens is None
                else reply.completion_tokens,
            )
            return reply.value

    async def _within_budget(self, request: Callable[[], Awaitable[T]], guess: Usage) -> T:
        while self.budget and not self.budget.allows(sum(self._in_flight, self.usage + guess)):
            if not self._in_flight:
                raise RunStoppedError(BUDGET_USED_UP)
            await self._sleep(0.02)  # those in flight may cost less than was set aside for them
        self._in_flight.append(guess)
        try:
            return await request()
        finally:
            self._in_flight.remove(guess)

    def _wait_after(self, error: TransientError, lane: _Lane, tries: int) -> float:
        """Seconds until the next try. Raises if there should be none."""
        wait = error.wait or min(_FIRST_WAIT * 2.0 ** (tries - 1), 20) * random.uniform(1, 1.5)
        if wait > _LONGEST_WAIT:
            raise RunStoppedError(f"{error} It asks for a wait of {wait:.0f} s. Try again then.")
        if error.status == 429 or error.wait:
            lane.paused_until = max(lane.paused_until, time.monotonic() + wait)
            self._slots.throttled(wait)
        allowed = {None: _TRIES_WHEN_UNREACHABLE, 429: _TRIES_WHEN_THROTTLED}
        if tries < allowed.get(error.status, _TRIES):
            return wait
        lane.failures_in_a_row += 1
        if lane.failures_in_a_row >= _GIVE_UP_AFTER or not (lane.reached or error.status):
            raise RunStoppedError(f"{error} Check that the server is up, and its base URL.")
        raise error

    async def _sleep(self, seconds: float) -> None:
        if seconds > 0:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), seconds)
        if self.stopped:
            raise RunStoppedError(self.stopped)
