"""Lists and objects that were spread over dotted attribute names."""

from collections.abc import Mapping
from typing import Any


def under(attributes: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The attributes whose names start with the prefix, without it."""
    return {
        key[len(prefix) :]: value for key, value in attributes.items() if key.startswith(prefix)
    }


def nested(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted names as objects within objects."""
    found: dict[str, Any] = {}
    for key, value in attributes.items():
        *path, last = key.split(".")
        inner = found
        for name in path:
            if not isinstance(inner.get(name), dict):
                inner[name] = {}
            inner = inner[name]
        inner[last] = value
    return found


def numbered(attributes: Mapping[str, Any], prefix: str) -> dict[int, dict[str, Any]]:
    """`prefix.N.rest` as {N: {rest: value}}, in the order of N."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in under(attributes, prefix + ".").items():
        number, _, rest = key.partition(".")
        if number.isdecimal():
            items.setdefault(int(number), {})[rest] = value
    return dict(sorted(items.items()))
