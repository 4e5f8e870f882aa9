"""Strict JSON from values that users may have filled with anything."""

import json
import math
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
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


def plain_value(value: Any, depth: int = 0) -> Any:
    """A setting as JSON. What has no lasting form, such as a client, becomes None."""
    if isinstance(value, Enum | re.Pattern | PurePath | Decimal | date):
        return value.pattern if isinstance(value, re.Pattern) else str(value)
    if isinstance(value, str | int | float) or depth > 32:
        return _cleaned(value, depth)
    if isinstance(value, Mapping):
        return {str(key): plain_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [plain_value(item, depth + 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    return (
        plain_value(value.tolist(), depth + 1)
        if type(value).__module__ == "numpy" and hasattr(value, "tolist")
        else None
    )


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
