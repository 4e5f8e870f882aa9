"""Sorts an endpoint's errors by what to do next."""

import email.utils
import math
import re
import time
from collections.abc import Mapping
from typing import Any

from rageval._util.secrets import without_keys
from rageval.errors import JudgeError, RagEvalError, RunStoppedError

_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credit|funds)|billing_|credit balance|arrearage|余额不足",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"content[_ ](?:filter|policy|management)|data_inspection|invalid_prompt", re.IGNORECASE
)
_TOO_LONG = re.compile(
    r"context[_ ](?:length|window|size)|maximum (?:model )?length|too many tokens"
    r"|(?:prompt|input|request) (?:is |was )?too (?:long|large)|range of input length",
    re.IGNORECASE,
)
_NETWORK = re.compile("Connect|Timeout|Transport|Protocol|ReadError")


class TransientError(JudgeError):
    """Worth sending again."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait


class RejectedError(JudgeError):
    """The endpoint will not take the request as it is."""


class TooLongError(JudgeError):
    """The request is past the model's window."""


class TruncatedError(JudgeError):
    """The reply stopped at the output limit."""


class UnusableReplyError(JudgeError):
    """The reply does not answer what was asked."""


def classify(error: Exception, who: str, *secrets: str) -> RagEvalError:
    """Our error for one from any client library. They differ in class, but not in attributes."""
    if isinstance(error, RagEvalError):
        return error
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    detail = without_keys(_detail(getattr(error, "body", None)) or str(error), *secrets)[:400]
    if isinstance(status, int):
        return _by_status(status, who, detail, getattr(response, "headers", None) or {})
    if any(_NETWORK.search(kind.__name__) for kind in type(error).__mro__):
        return TransientError(f"{who} could not be reached: {detail or type(error).__name__}")
    kind = TooLongError if _TOO_LONG.search(detail) else JudgeError
    return kind(f"{who} raised {type(error).__name__}: {detail}")


def _by_status(status: int, who: str, detail: str, headers: Mapping[str, str]) -> RagEvalError:
    said = f"(HTTP {status}: {detail})"
    if status == 402 or _QUOTA.search(detail):
        return RunStoppedError(
            f"{who} has no quota left. Check the account's billing. {said}", cause="quota"
        )
    if _FILTER.search(detail):
        return JudgeError(f"filtered: a content filter of {who} blocked the prompt {said}")
    if status in (401, 403):
        return RunStoppedError(
            f"{who} refused the API key. Check OPENAI_API_KEY. {said}", cause="key"
        )
    if status == 404:
        return RunStoppedError(
            f"{who} was not found. Check the model name and base URL. {said}", cause="model"
        )
    if status == 413 or _TOO_LONG.search(detail):
        return TooLongError(f"too long for {who} {said}")
    if status in (408, 409, 429) or status >= 500:
        return TransientError(f"{who} kept failing {said}", status, _retry_after(headers))
    return RejectedError(f"{who} rejected the request {said}")


def _detail(body: Any) -> str:
    if not isinstance(body, Mapping):
        return str(body or "")
    if isinstance(body.get("error"), Mapping):
        return _detail(body["error"])
    parts = (body.get(key) for key in ("message", "detail", "error", "param", "code", "type"))
    return " | ".join(dict.fromkeys(str(part) for part in parts if part))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if value := headers.get(name):
            try:
                seconds = float(value) * unit
            except ValueError:
                date = email.utils.parsedate_tz(value)
                seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
            if math.isfinite(seconds):
                return max(0, seconds)
    return None
