"""Which requests are scored."""

import hashlib
import random
import time
from collections import deque

from rageval.errors import InputError


class Sampler:
    """Decides by a salted hash of the conversation's or trace's id, so that all processes agree.

    A tracer's ratio sampler reads the id's own bits. Unhashed, our 5% would lie within its 10%,
    and be half of what we see.
    """

    def __init__(self, rate: float, salt: str) -> None:
        if not (isinstance(rate, int | float) and 0 <= rate <= 1):
            raise InputError(f"The sample rate must lie between 0 and 1, not {rate!r}.")
        self._bound, self._salted = rate * 2**64, hashlib.sha256(f"{salt}:".encode())
        self._random = random.Random()
        self.is_partial = 0 < rate < 1

    def __call__(self, trace_id: str) -> bool:
        (salted := self._salted.copy()).update(trace_id.encode())
        return int.from_bytes(salted.digest()[:8]) < self._bound

    def by_chance(self) -> bool:
        """For a request with no id, on which nobody else has to agree. It spares the hash."""
        return self._random.getrandbits(64) < self._bound


class MinuteCap:
    """Allows so many in any 60 seconds."""

    def __init__(self, most: int | None) -> None:
        if most is not None and not (isinstance(most, int) and most >= 0):
            raise InputError(f"max_per_minute must be a whole number from 0 up, not {most!r}.")
        self._most = most
        self._times: deque[float] = deque()

    def take(self) -> bool:
        if self._most is None:
            return True
        now = time.monotonic()
        while self._times and self._times[0] <= now - 60:
            self._times.popleft()
        if allowed := len(self._times) < self._most:
            self._times.append(now)
        return allowed
