"""The few labels by which figures and alerts are broken down."""

import logging
import time
from collections.abc import Callable, Iterable

from rageval.errors import InputError
from rageval.runs.highlight import one_line
from rageval.sample import Sample
from rageval.traces.service import NAMES, SESSION

Group = tuple[str, ...]
"""A value for each label."""

_KEYS = {**NAMES, SESSION: "conversation_id", "session": "conversation_id"}
_MOST_LABELS, _LONGEST_VALUE = 4, 80
_STALE_SECONDS = 3600

_log = logging.getLogger("rageval")


def checked_labels(by: str | Iterable[str]) -> tuple[str, ...]:
    named = by.split(",") if isinstance(by, str) else by
    labels = tuple(dict.fromkeys(filter(None, (str(each).strip() for each in named))))
    if len(labels) > _MOST_LABELS:
        raise InputError(f"by= (--by) takes at most {_MOST_LABELS} labels, not {len(labels)}.")
    return labels


class Groups:
    """At most `most`. One that has had no row for an hour, as an old version, makes room."""

    def __init__(self, labels: tuple[str, ...], most: int) -> None:
        self.labels, self._most, self._warned = labels, most, False
        self.on_forgotten: Callable[[Group], object] = bool
        self._last_seen: dict[Group, float] = {}

    def __contains__(self, group: Group) -> bool:
        return group in self._last_seen or set(group) == {"other"}

    def of(self, sample: Sample) -> Group:
        if not self.labels:
            return ()
        noted = sample.metadata
        values = (noted.get(name, noted.get(_KEYS.get(name, name))) for name in self.labels)
        group = tuple(
            "unknown" if each in (None, "") else one_line(str(each), _LONGEST_VALUE)
            for each in values
        )
        if self._last_seen.pop(group, None) is None and not self._makes_room():
            return ("other",) * len(group)
        self._last_seen[group] = time.monotonic()
        return group

    def _makes_room(self) -> bool:
        if len(self._last_seen) < self._most:
            return True
        oldest = next(iter(self._last_seen), None)
        if oldest and time.monotonic() - self._last_seen[oldest] > _STALE_SECONDS:
            del self._last_seen[oldest]
            self.on_forgotten(oldest)
            return True
        if not self._warned:
            self._warned = True
            _log.warning(
                "%s has more than %d values. Further ones are counted as 'other'.",
                ", ".join(self.labels),
                self._most,
            )
        return False
