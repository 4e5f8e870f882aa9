"""Finds the JSON in what a model wrote. It repairs spelling, and never completes a cut-off."""

import json
import re
from typing import Any

from rageval.calls.failures import TruncatedError, UnusableReplyError

_THOUGHT_END = re.compile(r"</(?:think|thinking|reasoning)>")
_THOUGHT_START = re.compile(r"\s*<(?:think|thinking|reasoning)>")
_OPENER = re.compile(r"""\{\s*(?:["'“]|\w+\s*:)|\[\s*[\[{"']""")
_STRUCTURE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


def json_values(reply: str) -> list[Any]:
    """Each complete object or list in the reply, outside any think block."""
    try:
        return [_loads(reply)]
    except json.JSONDecodeError:
        pass
    text = _THOUGHT_END.split(reply, maxsplit=1)[-1]
    if _THOUGHT_START.match(text):
        raise TruncatedError("the reply ends inside its reasoning")
    values, position = [], 0
    while opener := _OPENER.search(text, position):
        position = _end_of_value(text, opener.start())
        values.append(_repaired(text[opener.start() : position]))
    return values


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for mark in _STRUCTURE.finditer(text, start):
        depth += (mark[0] in "[{") - (mark[0] in "]}")
        if not depth:
            return mark.end()
    raise TruncatedError("the reply ends inside its JSON")


def _repaired(text: str) -> Any:
    try:
        return _loads(text)
    except json.JSONDecodeError:
        import json_repair

        return json_repair.loads(text, skip_json_loads=True)


def _loads(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeats, strict=False)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if any(found[key] != value for key, value in pairs):
        raise UnusableReplyError("a key has two different values.")
    return found
