"""The JSON that frameworks put on spans."""

import json
import re
from collections.abc import Mapping
from typing import Any

_PRINTED_OBJECT = re.compile(
    r"<[\w.]+[ (].*>|[A-Z][a-z]+[A-Z]\w+\((?:\)|\w+=.*)|__REDACTED__", re.DOTALL
)
DEEPEST = 12


def parsed(value: Any) -> Any:
    """The value that JSON text holds. Anything else is returned as it is."""
    if isinstance(value, str) and value[:1] in ("{", "[", '"'):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def is_cut(value: Any) -> bool:
    """Whether a value that should be JSON stops short."""
    return (
        isinstance(value, str) and value.startswith(('{"', "[{", '["')) and parsed(value) is value
    )


def mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def spoken(value: Any) -> str | None:
    """The value if it is someone's words, and not blank or a printed Python object."""
    if isinstance(value, str) and value.strip() and not _PRINTED_OBJECT.fullmatch(value):
        return value
    return None


def unwrapped(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    if fields.get("lc") or fields.keys() == {"type", "data"}:
        return mapping(fields.get("kwargs") or fields.get("data"))
    return fields
