"""When to try again a judge that is down."""

import logging
import time

_FIRST_PAUSE, _LONGEST_PAUSE = 1, 30

_log = logging.getLogger("rageval")


class Outage:
    def __init__(self) -> None:
        self.reason: str | None = None
        """Why scoring is paused."""
        self._pause = self._until = 0.0

    @property
    def is_suspected(self) -> bool:
        """Nothing has been scored since the last pause."""
        return bool(self._pause)

    @property
    def is_confirmed(self) -> bool:
        """A try has failed since the last call of `hasten`."""
        return bool(self.reason and self._until)

    @property
    def is_due(self) -> bool:
        return bool(self.reason) and time.monotonic() >= self._until

    def begin(self, reason: str) -> None:
        if not self.reason:
            if not self._pause:
                _log.warning("Scoring is paused, and will be tried again. %s", reason)
            self.reason = reason
            self._pause = min(2 * self._pause or _FIRST_PAUSE, _LONGEST_PAUSE)
            self._until = time.monotonic() + self._pause

    def hasten(self) -> None:
        self._until = 0

    def end(self) -> None:
        if not self.reason:
            self._pause = 0
