"""The one layer through which every paid request of a run passes."""

import asyncio
import contextlib
import copy
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from rageval.calls.cache import Cache
from rageval.calls.failures import RejectedError, TooLongError, TransientError
from rageval.calls.lanes import lane_for
from rageval.calls.ledger import Ledger
from rageval.calls.limits import Slots
from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import Usage
from rageval.errors import JudgeError, RunStoppedError

T = TypeVar("T")

ADAPTED = object()
"""A probe's value when it has found out how to change the requests that were refused."""

_TRIES = 6
_TRIES_FOR = {None: 4, 429: 10}
"""By status: when the endpoint cannot be reached, and when it throttles."""
_FIRST_WAIT = 0.25
_LONGEST_WAIT = 300
_HEAD_START = 5
_SLOW_FAILURE = 60
"""Seconds of failing after which patient work asks whether the endpoint is up at all."""
_TRIES_IF_IT_SOUNDS_FINAL = 4
_GIVE_UP_AFTER = 3
"""Probes in a row that failed. By then the endpoint is down, not unlucky."""


@dataclass(frozen=True)
class Metered(Generic[T]):
    """A reply, with its tokens if the endpoint counted them."""

    value: T
    prompt_tokens: int | None = None
    completion_tokens: int | None = None

    @classmethod
    def of(cls, value: T, prompt: Any, completion: Any, total: Any = None) -> "Metered[T]":
        """Some providers bill a model's thinking, and show it only in the total."""
        prompt, completion, total = (
            each if isinstance(each, int) and each >= 0 else None
            for each in (prompt, completion, total)
        )
        if total and prompt is not None:
            completion = max(completion or 0, total - prompt)
        return cls(value, prompt, completion)


class Request(NamedTuple, Generic[T]):
    """A call to make, and about what it should cost."""

    make: Callable[[], Awaitable[Metered[T]]]
    guess: Usage
    room: int = 0
    """Its output limit, which counts against the model's window too."""

    @property
    def size(self) -> int:
        return self.guess.prompt_tokens + self.room


@dataclass
class _Route:
    """What this run has learnt of one model."""

    tried: asyncio.Event = field(default_factory=asyncio.Event)
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    probing: asyncio.Lock = field(default_factory=asyncio.Lock)
    is_troubled: bool = False
    successes: int = 0
    failed_probes: int = 0
    longest: int = 0
    """The most tokens, of prompt and output limit together, in a request that it took."""
    overrun: int = 0
    """By how many tokens its last reply was longer than was guessed, as when it thinks."""

    def let_others_in(self) -> None:
        """While the first request is only slow. If it is failing, they would fail too."""
        if not self.is_troubled:
            self.tried.set()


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
            asyncio.get_running_loop().call_later(_HEAD_START, route.let_others_in)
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
        tries, began, was_up, was_rejected = 0, time.monotonic(), False, False
        while True:
            successes = route.successes
            try:
                return await self._attempt(model, route, request)
            except RejectedError as error:
                route.is_troubled = True
                # The probe may show the model which of its options to leave out.
                if await self._check_set_up(model, route, probe, successes) and not was_rejected:
                    was_rejected = True
                    continue
                may_be_too_long = request.size > route.longest
                raise (TooLongError(str(error)) if may_be_too_long else error) from None
            except TransientError as error:
                tries, route.is_troubled = tries + 1, True
                wait = self._wait_after(error, model, tries)
                is_slow = self.patient and time.monotonic() - began > _SLOW_FAILURE
                if tries < _most_tries(error, route) and not is_slow:
                    await self._sleep(wait)
                    continue
                is_up = await self._is_up(model, route, probe)
                is_set_up = route.successes and not (error.if_lasting or self.patient)
                if not is_up and (not is_set_up or route.failed_probes >= _GIVE_UP_AFTER):
                    raise error.if_lasting or _unavailable(error) from None
                if error.status == 429:
                    may_fit_later = self.patient and error.passes
                    if is_up and request.size > route.longest and not may_fit_later:
                        raise TooLongError(str(error)) from None  # past the limit of any minute
                    if self.patient:
                        raise _unavailable(error) from None
                if was_up or not self.patient:  # it failed between two requests that did not
                    raise
                was_up = True

    async def _check_set_up(
        self, model: ModelInfo, route: _Route, probe: Request[Any], successes: int
    ) -> bool:
        """Stops the run if even the probe is refused. True if the request is worth a new try."""
        async with route.probing:
            if route.successes > successes:
                return False
            try:
                return await self._attempt(model, route, probe) is ADAPTED
            except RejectedError as error:
                advice = "It refuses even a tiny request. Check the key, the model and the account."
                raise self.stop(RunStoppedError(f"{error} {advice}", cause=error.cause)) from None
            except JudgeError:
                return False

    async def _is_up(self, model: ModelInfo, route: _Route, probe: Request[Any]) -> bool:
        try:
            await self._attempt(model, route, probe)
        except JudgeError as error:
            route.failed_probes += (is_down := isinstance(error, TransientError))
            return not is_down
        return True

    async def _attempt(self, model: ModelInfo, route: _Route, request: Request[T]) -> T:
        guess = request.guess + replace(model.bill(0, route.overrun), requests=0)
        async with route.queue:
            self.raise_if_stopped()
            self.ledger.require(guess)  # before it takes a turn that another could use
            while wait := lane_for(model).take(1 / self.share, guess.tokens / self.share):
                await self._sleep(wait)
            while not self.ledger.reserve(guess):
                await self._sleep(0.02)
        used, may_be_billed = Usage(), False
        try:
            reply = await request.make()
            prompt, completion = reply.prompt_tokens, reply.completion_tokens
            used = model.bill(
                guess.prompt_tokens if prompt is None else prompt,
                request.guess.completion_tokens if completion is None else completion,
            )
        except (TransientError, asyncio.CancelledError) as error:
            may_be_billed = getattr(error, "timed_out", True)
            raise
        finally:
            self.ledger.settle(used, guess, refund=not may_be_billed)
        route.successes, route.failed_probes = route.successes + 1, 0
        route.longest = max(route.longest, request.size)
        route.overrun = max(used.completion_tokens - request.guess.completion_tokens, 0)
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


def _most_tries(error: TransientError, route: _Route) -> int:
    if error.if_lasting:
        return _TRIES_IF_IT_SOUNDS_FINAL
    is_doubted = error.status == 429 and not (route.successes or error.passes)
    return _TRIES if is_doubted else _TRIES_FOR.get(error.status, _TRIES)


def _unavailable(error: Exception) -> RunStoppedError:
    advice = "Check that the server is up, and its base URL."
    return RunStoppedError(f"{error} {advice}", cause="unavailable")
