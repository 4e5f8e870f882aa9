"""Where the settings of two runs differ in a way that can move a score."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rageval._util.secrets import storable
from rageval.judges.prompts import CUSTOM

_FROM_RAGEVAL = ("version", "heads", "revisions", "reader")
_LEFT_OUT_BY_0_1_0 = re.compile("key|token|secret|password|auth|url|_endpoint$", re.IGNORECASE)


class Change(NamedTuple):
    metric: str
    path: tuple[str, ...]
    before: Any
    after: Any

    @property
    def shipped(self) -> bool:
        """It came with an upgrade, and is no choice of the user's."""
        top, last = self.path[0], self.path[-1]
        if top == "prompts":
            return last != "language" and CUSTOM not in f"{self.before}{self.after}"
        return last in _FROM_RAGEVAL if top == "judge" else top == "higher_is_better"


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    """For the metrics that both headers have."""
    for name in (each for each in before["metrics"] if each in after["metrics"]):
        sides = (storable(header["metrics"][name]) for header in (before, after))
        for change in _compared(name, (), *sides):
            one, other = change.before, change.after
            unused = change.path[0] == "prompts" and change.shipped and None in (one, other)
            # Only 0.1.0 wrote no traits.
            unwritten = (
                one is None and "traits" not in before and _is_new(change.path, other)
            ) or (other is None and "traits" not in after and _is_new(change.path, one))
            if not (unused or unwritten):
                yield change


def _compared(metric: str, path: tuple[str, ...], one: Any, other: Any) -> Iterator[Change]:
    if isinstance(one, dict) and isinstance(other, dict):
        for key in {**one, **other}:
            yield from _compared(metric, (*path, key), one.get(key), other.get(key))
    elif one != other:
        yield Change(metric, path, one, other)


def _is_new(path: tuple[str, ...], value: Any) -> bool:
    """Whether 0.1.0 would have left this setting out."""
    if len(path) > 1:
        return path[-1] in ("revisions", "reader")
    return (
        isinstance(value, dict)
        or path == ("embeddings",)
        or bool(_LEFT_OUT_BY_0_1_0.search(path[0]))
    )
