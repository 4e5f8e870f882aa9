"""Sorts an endpoint's errors by what to do next.

No list of wordings is complete. Those here only save requests: an error that none of them fits
is `RejectedError` or `TransientError`, and the gateway learns its meaning from how the endpoint
behaves.
"""

import re

from rageval._util.secrets import without_keys
from rageval.calls.error_reading import Said, read_error
from rageval.errors import Cause, JudgeError, RagEvalError, RunStoppedError

_NO_MONEY = re.compile(
    r"insufficient[_ ](?:quota|balance|credit|funds)|current quota|billing|credit|balance|arrear"
    r"|recharge|余额|欠费|充值",
    re.IGNORECASE,
)
_PASSES = re.compile(
    r"minute|second|\b[RT]PM\b|rate.?limit|token-limit|throttl|retry|later|稍后|频率|限流|并发",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"content[_ ](?:filter|policy|management)|data_inspection|invalid_prompt|was flagged|敏感",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[_ ]?(?:length|window|size|limit|overflow)|max(?:imum)? (?:model )?length"
    r"|too many tokens|(?:prompt|input|request) (?:is |was )?too (?:long|large)"
    r"|range of input length",
    re.IGNORECASE,
)
_NEVER_FITS = re.compile("request too large|must be reduced", re.IGNORECASE)
_KEY = re.compile(r"api.?key|auth|密钥|令牌", re.IGNORECASE)
_MODEL = re.compile("model|模型", re.IGNORECASE)


class TransientError(JudgeError):
    """Worth sending again. `status` is None if no reply came."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait
        self.timed_out = False
        self.passes = False
        """It speaks of a limit in time."""
        self.if_lasting: RunStoppedError | None = None
        """What it means if it does not pass in a few tries."""


class RejectedError(JudgeError):
    """The endpoint will not take the request, for a reason that is not known yet."""

    def __init__(self, message: str, said: str = "", cause: Cause = "other") -> None:
        super().__init__(message)
        self.said, self.cause = said, cause


class TooLongError(JudgeError):
    """The request is past the model's window, or may be: a shorter one is worth a try."""


class TruncatedError(JudgeError):
    """The reply stopped at the output limit."""


class UnusableReplyError(JudgeError):
    """The reply does not answer what was asked."""


def classify(error: Exception, who: str, *secrets: str) -> RagEvalError:
    """Our error for one from any client library."""
    if isinstance(error, RagEvalError):
        return error
    said = read_error(error)
    said = said._replace(words=without_keys(said.words, *secrets)[:500])
    if said.status:
        return _by_status(said, who)
    if said.is_unreachable:
        lost = TransientError(f"{who} could not be reached: {said.words or type(error).__name__}")
        lost.timed_out = said.timed_out
        return lost
    message = f"{who} raised {type(error).__name__}: {said.words}"
    if _TOO_LONG.search(f"{type(error).__name__} {said.words}"):
        return TooLongError(message)
    return RejectedError(message, said.words, _cause(said.words))


def _by_status(said: Said, who: str) -> RagEvalError:
    status, words = said.status or 0, said.words
    quoted = f"(HTTP {status}: {words})"
    no_quota = RunStoppedError(
        f"{who} has no quota left. Check the account's billing. {quoted}", cause="quota"
    )
    if status == 402:
        return no_quota
    if status == 401:
        advice = "Check OPENAI_API_KEY."
        return RunStoppedError(f"{who} refused the API key. {advice} {quoted}", cause="key")
    if status == 404:
        advice = "Check the model name and base URL."
        return RunStoppedError(f"{who} was not found. {advice} {quoted}", cause="model")
    if status == 413 or (_NEVER_FITS if status == 429 else _TOO_LONG).search(words):
        return TooLongError(f"too long for {who} {quoted}")
    if status != 429 and _FILTER.search(words):
        return JudgeError(f"filtered: a content filter of {who} blocked the prompt {quoted}")
    if status in (408, 409, 429) or status >= 500:
        error = TransientError(f"{who} kept failing {quoted}", status, said.wait)
        # Some providers throttle in the very words that others use for an empty account.
        error.passes = bool(said.wait or _PASSES.search(words))
        error.if_lasting = no_quota if _NO_MONEY.search(words) and not error.passes else None
        return error
    cause = _cause(words, "key" if status == 403 else "other")
    return RejectedError(f"{who} rejected the request {quoted}", words, cause)


def _cause(words: str, otherwise: Cause = "other") -> Cause:
    """If it proves to hold for every request."""
    signs: dict[Cause, re.Pattern[str]] = {"quota": _NO_MONEY, "key": _KEY, "model": _MODEL}
    return next((cause for cause, sign in signs.items() if sign.search(words)), otherwise)
