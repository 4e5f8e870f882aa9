"""The status and the provider's own words in an exception, however it was wrapped."""

import contextlib
import email.utils
import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_NETWORK = re.compile("Connect|Timeout|Transport|Protocol|ReadError")
_STATUS_IN_TEXT = re.compile(
    r"(?:status|error|http)[ _]?(?:code|response)?\W{0,3}([45]\d\d)\b", re.IGNORECASE
)
_STATUS_OF_CLASS = {
    "RateLimit|Throttl|ResourceExhausted": 429,
    "Authentication": 401,
    "PermissionDenied": 403,
    "ModelNotFound": 404,
    "ModelAPIError|ServiceUnavailable|Overloaded": 503,
}
_WAIT_IN_TEXT = re.compile(r"(?i)(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s)")
_TELLING = ("message", "Message", "msg", "detail", "error", "Error", "errors", "metadata", "raw")
_NAMING = ("param", "code", "Code", "type")
_DEEPEST = 8


class Said(NamedTuple):
    status: int | None
    words: str
    wait: float | None
    is_unreachable: bool
    timed_out: bool
    """After the request had been sent."""


def read_error(error: BaseException) -> Said:
    chain = list(_chain(error))
    replies = [getattr(each, "response", None) for each in chain]
    bodies = [*(getattr(each, "body", None) for each in chain), *map(_body, replies)]
    told = next(filter(None, (list(_words(each)) for each in bodies)), None)
    words = " | ".join(dict.fromkeys(told or filter(None, map(str, chain[:2]))))
    kinds = " ".join(kind.__name__ for each in chain for kind in type(each).__mro__)
    status = next(filter(None, map(_status, chain)), None)
    if not status and (found := _STATUS_IN_TEXT.search(words)):
        status = int(found[1])
    status = status or next((v for k, v in _STATUS_OF_CLASS.items() if re.search(k, kinds)), None)
    wait = next(filter(None, (retry_after(getattr(r, "headers", None)) for r in replies)), None)
    if not wait and (found := _WAIT_IN_TEXT.search(words)):
        wait = float(found[1]) / (1000 if found[2].lower() == "ms" else 1)
    timed_out = "Timeout" in kinds and not re.search("(?:Connect|Pool)Timeout", kinds)
    return Said(status, words, wait, bool(_NETWORK.search(kinds)), timed_out)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_DEEPEST):
        if error is None:
            return
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _status(error: BaseException) -> int | None:
    reply = getattr(error, "response", None)
    found = [
        getattr(error, name, None) for name in ("status_code", "http_status", "status", "code")
    ]
    if isinstance(reply, Mapping):  # botocore's
        found.append(reply.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    found.append(getattr(reply, "status_code", None))
    return next((int(each) for each in found if isinstance(each, int) and 400 <= each < 600), None)


def _body(reply: Any) -> Any:
    with contextlib.suppress(Exception):  # a stream that was never read raises
        return reply if isinstance(reply, Mapping) else reply.text
    return None


def _words(body: Any, depth: int = 0) -> Iterator[str]:
    """A proxy may hold its provider's whole reply as a text inside its own."""
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, Mapping | list) and depth < _DEEPEST:
        inner = body if isinstance(body, list) else map(body.get, (*_TELLING, *_NAMING))
        for each in inner:
            yield from _words(each, depth + 1)
    elif body:
        yield str(body)


def retry_after(headers: Any) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if headers and (value := headers.get(name)):
            try:
                seconds = float(value) * unit
            except ValueError:
                date = email.utils.parsedate_tz(value)
                seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
            if math.isfinite(seconds):
                return max(0, seconds)
    return None
