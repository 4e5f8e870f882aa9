"""The kinds of question, and how many of each to write."""

import logging
import math
from collections.abc import Mapping
from numbers import Real

from rageval.errors import InputError

__all__ = ["multi_context", "reasoning", "simple", "unanswerable"]

simple = "simple"
"""One chunk states the answer."""
reasoning = "reasoning"
"""The answer takes several steps from what one chunk states."""
multi_context = "multi_context"
"""The answer needs two linked chunks."""
unanswerable = "unanswerable"
"""On the documents' subject, but they do not say. The right reply is a refusal."""

_KINDS = (simple, reasoning, multi_context, unanswerable)
_DEFAULT = {simple: 0.5, reasoning: 0.3, multi_context: 0.2}

_log = logging.getLogger("rageval")


def apportion(test_size: int, distributions: Mapping[str, float] | None) -> dict[str, int]:
    """Whole counts that add up to `test_size`. The largest remainders are rounded up."""
    if isinstance(test_size, bool) or not isinstance(test_size, int) or test_size < 1:
        raise InputError(f"test_size must be a whole number from 1 up, not {test_size!r}.")
    shares = distributions or _DEFAULT
    for kind, share in shares.items():
        if kind not in _KINDS:
            raise InputError(f"{kind!r} is no kind of question. Use {', '.join(_KINDS)}.")
        if not (isinstance(share, Real) and 0 <= share < math.inf):
            raise InputError(f"The proportion of {kind} must be 0 or more, not {share!r}.")
    if not (total := sum(shares.values())):
        raise InputError("Every proportion is 0. Give at least one kind of question a share.")
    exact = {kind: round(test_size * shares.get(kind, 0) / total, 9) for kind in _KINDS}
    counts = {kind: int(each) for kind, each in exact.items()}
    for kind in sorted(_KINDS, key=lambda k: -(exact[k] % 1))[: test_size - sum(counts.values())]:
        counts[kind] += 1
    counts = {kind: count for kind, count in counts.items() if count}
    if not math.isclose(total, 1):
        scaled = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        _log.warning("The proportions add up to %g, so they were scaled: %s.", total, scaled)
    return counts
