"""What a platform's client raised, as one kind of error that holds no key."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from rageval._util.secrets import names_a_secret, without_keys
from rageval.calls.error_reading import read_error
from rageval.errors import InputError, RagEvalError, RunStoppedError

T = TypeVar("T")

_TRIES, _THROTTLED_TRIES = 3, 10
_LONGEST_PAUSE = 120


class PlatformError(RagEvalError):
    """`status` is None if no reply came, and 422 if the reply could not be read."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait

    @property
    def may_pass(self) -> bool:
        return self.status in (None, 404, 408, 429) or (self.status or 0) >= 500

    def pause(self, tries: int) -> float:
        return min(self.wait or 0.5 * 2 ** min(tries - 1, 8), _LONGEST_PAUSE)


@contextlib.contextmanager
def translated(platform: str) -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except RagEvalError:
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise PlatformError(f"{platform}'s reply is odd at {where}: {fault['msg']}", 422) from None
    except Exception as error:
        said = read_error(error)
        status = getattr(error, "get_http_status_code", lambda: None)() or said.status
        status = None if said.is_unreachable and status in (None, 500) else status or 422
        keys = (value for name, value in os.environ.items() if names_a_secret(name) and value[7:])
        words = without_keys(said.words, *keys)[:300] or type(error).__name__
        what = "could not be reached" if status is None else f"answered HTTP {status}"
        raise PlatformError(f"{platform} {what} ({words})", status, said.wait) from None


def patiently(platform: str, read: Callable[[], T]) -> T:
    """For reading, which nothing can go on without."""
    tries = 0
    while True:
        try:
            with translated(platform):
                return read()
        except PlatformError as error:
            tries += 1
            if error.status == 404:
                raise InputError(f"{error}. Check the project's name and the address.") from None
            if error.status in (401, 403):
                raise RunStoppedError(f"{error}. Check its key.", cause="key") from None
            if not error.may_pass or tries >= (_THROTTLED_TRIES if error.status == 429 else _TRIES):
                raise RunStoppedError(f"{error}.", cause="unavailable") from None
            time.sleep(error.pause(tries))
