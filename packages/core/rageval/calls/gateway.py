"""The one layer through which every paid request of a run passes."""

import asyncio
import contextlib
import copy
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from rageval.calls.cache import Cache
from rageval.calls.failures import TransientError
from rageval.calls.lanes import lane_for
from rageval.calls.ledger import Ledger
from rageval.calls.limits import Slots
from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import Usage
from rageval.errors import JudgeError, RunStoppedError

T = TypeVar("T")

_TRIES = 6
_TRIES_FOR = {None: 4, 429: 10}
"""By status: when the endpoint cannot be reached, and when it throttles."""
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 300
_HEAD_START = 5
_SLOW_FAILURE = 60
"""Seconds of failing after which patient work asks whether the endpoint is up at all."""
_GIVE_UP_AFTER = 32
"""Requests in a row that used up all their tries. By then the endpoint is down, not unlucky."""


@dataclass(frozen=True)
class Metered(Generic[T]):
    """A reply, with its tokens if the endpoint counted them."""

    value: T
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Request(NamedTuple, Generic[T]):
    """A call to make, and about what it should cost."""

    make: Callable[[], Awaitable[Metered[T]]]
    guess: Usage


@dataclass
class _Route:
    """What this run has learnt of one model."""

    tried: asyncio.Event = field(default_factory=asyncio.Event)
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    reached: bool = False
    failures_in_a_row: int = 0


@dataclass
class Gateway:
    """Concurrency, retries and stopping, on one event loop. Lanes and the ledger outlive it."""

    ledger: Ledger = field(default_factory=Ledger)
    cache: Cache | None = None
    max_workers: int = 16
    dry_run: bool = False
    """Callers count what a request would cost, and send none."""
    share: float = 1
    """This process's part of each rate limit."""
    patient: bool = False
    """The work can wait out an outage, so only a request's own fault may fail it."""
    stopped: RunStoppedError | None = None
    shared: dict[Hashable, Any] = field(default_factory=dict)
    """Work in progress that samples have in common."""

    def __post_init__(self) -> None:
        self._slots = Slots(self.max_workers)
        self._routes: dict[ModelInfo, _Route] = {}
        self._stopping = asyncio.Event()

    def recall(self, key: str) -> bytes | None:
        found = self.cache.get(key) if self.cache else None
        if found is not None:
            self.ledger.settle(Usage(cached=1))
        return found

    def remember(self, key: str, value: bytes) -> None:
        if self.cache:
            self.cache.put(key, value)

    def stop(self, error: RunStoppedError) -> RunStoppedError:
        """Send nothing more. Requests in flight are paid for, so they finish."""
        self.stopped = self.stopped or error
        self._stopping.set()
        return copy.copy(self.stopped)

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise copy.copy(self.stopped)

    def resume(self) -> None:
        self.stopped = None
        self._stopping.clear()
        self._routes.clear()  # so that one request tries the way before the others follow

    async def send(
        self, model: ModelInfo, request: Request[T], probe: Request[Any], order: int
    ) -> T:
        """Make a request, retrying while that may help.

        `probe` is a tiny one of the same kind. It tells the endpoint's faults from the request's.
        """
        # The first request goes alone, so a wrong key or a refused parameter is met once.
        if route := self._routes.get(model):
            await route.tried.wait()
        else:
            route = self._routes[model] = _Route()
            asyncio.get_running_loop().call_later(_HEAD_START, route.tried.set)
        try:
            async with self._slots.take(order):
                return await self._retried(model, route, request, probe)
        except RunStoppedError as error:
            if error.cause == "budget" and self.ledger.daily:
                raise  # a smaller request may fit, and tomorrow's will
            raise self.stop(error) from None
        finally:
            route.tried.set()

    async def _retried(
        self, model: ModelInfo, route: _Route, request: Request[T], probe: Request[Any]
    ) -> T:
        tries, began, was_up = 0, time.monotonic(), False
        while True:
            try:
                return await self._attempt(model, route, request)
            except TransientError as error:
                tries += 1
                wait = self._wait_after(error, model, tries)
                is_last = tries >= _TRIES_FOR.get(error.status, _TRIES)
                if self.patient and (is_last or time.monotonic() - began > _SLOW_FAILURE):
                    if error.status == 429 or not await self._is_up(model, route, probe):
                        raise _unavailable(error) from None
                    if was_up:  # it failed between two requests that did not
                        raise
                    was_up = True
                elif is_last:
                    route.failures_in_a_row += 1
                    is_down = not (route.reached or error.status)
                    if is_down or route.failures_in_a_row >= _GIVE_UP_AFTER:
                        raise _unavailable(error) from None
                    raise
                else:
                    await self._sleep(wait)

    async def _is_up(self, model: ModelInfo, route: _Route, probe: Request[Any]) -> bool:
        try:
            await self._attempt(model, route, probe)
        except JudgeError as error:
            return not isinstance(error, TransientError)
        return True

    async def _attempt(self, model: ModelInfo, route: _Route, request: Request[T]) -> T:
        guess = request.guess
        async with route.queue:
            self.raise_if_stopped()
            self.ledger.require(guess)  # before it takes a turn that another could use
            while wait := lane_for(model).take(1 / self.share, guess.tokens / self.share):
                await self._sleep(wait)
            while not self.ledger.reserve(guess):
                await self._sleep(0.02)
        used = Usage()
        try:
            reply = await request.make()
            prompt, completion = reply.prompt_tokens, reply.completion_tokens
            used = model.bill(
                guess.prompt_tokens if prompt is None else prompt,
                guess.completion_tokens if completion is None else completion,
            )
        finally:
            self.ledger.settle(used, guess)
        route.reached, route.failures_in_a_row = True, 0
        self._slots.succeeded()
        return reply.value

    def _wait_after(self, error: TransientError, model: ModelInfo, tries: int) -> float:
        """Seconds until the next try."""
        wait = error.wait or min(_FIRST_WAIT * 2.0 ** (tries - 1), 20) * random.uniform(1, 1.5)
        if wait > _LONGEST_WAIT:
            advice = f"It asks for a wait of {wait:.0f} s. Try again then."
            raise RunStoppedError(f"{error} {advice}", cause="unavailable")
        if error.status == 429 or error.wait:
            lane_for(model).pause(wait)
            self._slots.throttled(wait)
        return wait

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        self.raise_if_stopped()


def _unavailable(error: Exception) -> RunStoppedError:
    advice = "Check that the server is up, and its base URL."
    return RunStoppedError(f"{error} {advice}", cause="unavailable")
