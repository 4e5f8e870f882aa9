"""Copies what passes through a step as plain JSON values, before the app can change it."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from rageval._util.secrets import names_a_secret

Describe = Callable[[Any], Any]
"""An adapter's form for one of its framework's objects, or the object itself if it has none."""

_DEEPEST = 10
_MOST_VALUES = 200_000
_SHARED_FROM = 64


class TooLargeError(Exception):
    """Copying more would hold up the request."""


class Snapshots:
    """For one request. Strings are shared with the app, so each long one is counted once."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._counted: set[int] = set()
        self._values = 0
        self.size = 0

    def new_bytes(self) -> int:
        """Roughly how much memory was taken since the last call."""
        size, self.size = self.size, 0
        return size

    def of(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if kind is str:
            if len(value) < _SHARED_FROM:
                self.size += len(value)
            elif id(value) not in self._counted:
                self._counted.add(id(value))
                self.size += len(value) if value.isascii() else 2 * len(value)
            return value
        if value is None or kind is int or kind is bool:
            return value
        if depth > _DEEPEST:
            return None
        if kind is dict:
            if not value:
                return {}
            self._grow(len(value), 200)
            copy = {}
            for key, item in list(value.items()):
                if not names_a_secret(name := key if type(key) is str else str(key)):
                    if item is None or (type(item) is str and len(item) < _SHARED_FROM):
                        copy[name] = item
                    else:
                        copy[name] = self.of(item, depth + 1)
            return copy
        if kind is list or kind is tuple:
            if len(value) > 16 and isinstance(value[0], float):  # an embedding
                return None
            self._grow(len(value), 60)
            return [self.of(item, depth + 1) for item in value]
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else None
        described = self._describe(value)
        if described is value:
            return self.of(_plain(value), depth + 1)
        return self.of(described, depth + (type(described) is not dict))

    def _grow(self, items: int, overhead: int) -> None:
        self._values += items
        self.size += overhead + 48 * items
        if self._values > _MOST_VALUES:
            raise TooLargeError


def _plain(value: Any) -> Any:
    """Anything unknown is left out: printing it may be slow, or show a key."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple):
        return list(value)
    if names := getattr(type(value), "model_fields", None):
        return {name: getattr(value, name, None) for name in names}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    return str(value) if type(value).__module__ in ("uuid", "datetime", "decimal") else None
