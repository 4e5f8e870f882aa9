"""Strict JSON from values that users may have filled with anything."""

import json
import math
from collections.abc import Mapping
from typing import Any


def to_json(value: Any) -> str:
    """One line. What JSON has no form for becomes text, and NaN becomes null."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_stand_in)
    except (ValueError, TypeError):
        text = json.dumps(_cleaned(value), ensure_ascii=False, default=str)
    # Some readers end a line at these. The last step escapes half an emoji.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode(errors="backslashreplace").decode()


def _stand_in(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _cleaned(value: Any, depth: int = 0) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if depth > 32:
        return "..."
    if isinstance(value, Mapping):
        return {str(key): _cleaned(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, depth + 1) for item in value]
    return _cleaned(_stand_in(value), depth + 1)
