"""Keeps our errors out of the app."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

P = ParamSpec("P")

_log = logging.getLogger("rageval")
_reported: set[str] = set()


def never_raises(function: Callable[P, object]) -> Callable[P, None]:
    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            function(*args, **kwargs)
        except Exception as error:
            report(function.__qualname__, error)

    return guarded


def report(place: str, error: BaseException) -> None:
    if place not in _reported:
        _reported.add(place)
        # The message is left out, since it may quote text that `redact` has not seen.
        _log.warning("%s raised %s. The app is not affected.", place, type(error).__name__)
