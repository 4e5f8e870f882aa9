"""Rolling means, and alerts when one has clearly got worse."""

import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rageval.errors import InputError
from rageval.online.groups import Group, Groups
from rageval.runs.result import Result
from rageval.score import Row
from rageval.stats import Estimate, mean_interval
from rageval.traits import worse_by

_log = logging.getLogger("rageval")
_LEAST_SCORES = 20
_CONFIDENCE = 0.9998
"""The window is looked at after every row, so each look must be far stricter than 95%."""


@dataclass(frozen=True)
class Alert:
    """The `recent` mean of a `metric` is past `threshold` by more than chance explains.

    `against_baseline` says that the threshold is a baseline run's mean. `labels` has the values of
    the scorer's `by` for the group that it is about, and is empty if it is about all requests.
    """

    metric: str
    recent: Estimate
    threshold: float
    against_baseline: bool = False
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        what = "the baseline's" if self.against_baseline else "the threshold of"
        side = "above" if self.recent.mean > self.threshold else "below"
        group = ", ".join(f"{name}={value}" for name, value in self.labels.items())
        return (
            f"{self.metric}{group and f' for {group}'} is {self.recent} "
            f"over the last {self.recent.n} scores, "
            f"{side} {what} {self.threshold:.3f}"
        )


class Limit(NamedTuple):
    metric: str
    threshold: float
    is_floor: bool
    margin: float = 0
    """The threshold's own margin of error."""
    of_baseline: bool = False


def alert_limits(
    higher_is_better: Mapping[str, bool],
    below: Mapping[str, float],
    above: Mapping[str, float],
    baseline: Result | None,
) -> list[Limit]:
    limits = [Limit(*each, is_floor=True) for each in below.items()]
    limits += [Limit(*each, is_floor=False) for each in above.items()]
    if not all(each.metric in higher_is_better and 0 <= each.threshold <= 1 for each in limits):
        names = ", ".join(higher_is_better)
        raise InputError(f"An alert needs one of the metrics ({names}) and a value in [0, 1].")
    for name in below.keys() - above.keys():
        if not higher_is_better[name]:  # not refused, which would keep an app from starting
            _log.warning("For %s lower is better. You may want alert_above (--alert-above).", name)
    if baseline is not None:
        if not (shared := [name for name in higher_is_better if baseline.get(name) is not None]):
            raise InputError("The baseline run has no score for any of these metrics.")
        for name in shared:
            known, up = (
                mean_interval(
                    (before := baseline.summary[name]).values, _CONFIDENCE, before._clusters
                ),
                higher_is_better[name],
            )
            limits.append(
                Limit(
                    name,
                    known.mean,
                    up,
                    known.mean - known.low if up else known.high - known.mean,
                    True,
                )
            )
    return limits


class Watch:
    def __init__(self, metrics: Iterable[str], window: int, limits: Sequence[Limit]) -> None:
        if not (isinstance(window, int) and window >= _LEAST_SCORES):
            raise InputError(f"window must be a whole number from {_LEAST_SCORES} up.")
        self._recent = {name: deque[float](maxlen=window) for name in metrics}
        self._clusters = {name: deque[str | None](maxlen=window) for name in self._recent}
        self._limits, self._lock = limits, threading.Lock()
        self._raised: set[Limit] = set()

    def rolling(self) -> dict[str, Estimate]:
        with self._lock:
            return {name: self._interval(name) for name, values in self._recent.items() if values}

    def _interval(self, name: str, confidence: float = 0.95) -> Estimate:
        return mean_interval(self._recent[name], confidence, self._clusters[name])

    def add(self, row: Row) -> list[Alert]:
        """The alerts that this row sets off. Each is raised again only after a recovery."""
        with self._lock:
            for name, score in row.scores.items():
                if score.value is not None:
                    self._recent[name].append(score.value)
                    self._clusters[name].append(row.sample._conversation)
        alerts = []
        for key in self._limits:
            name, threshold, is_floor, margin, of_baseline = key
            if len(self._recent[name]) < _LEAST_SCORES:
                continue
            strict = self._interval(name, _CONFIDENCE)
            doubt = (strict.high if is_floor else strict.low) - strict.mean
            gap, noise = worse_by(strict.mean, threshold, is_floor), math.hypot(doubt, margin)
            if gap <= noise / 4:
                self._raised.discard(key)
            elif gap > noise and key not in self._raised:
                self._raised.add(key)
                alerts.append(Alert(name, self._interval(name), threshold, of_baseline))
        return alerts


class Watches:
    """One over all rows, and one for each group."""

    def __init__(self, new: Callable[[], Watch], groups: Groups) -> None:
        self._new, self._groups = new, groups
        self.by_group: dict[Group, Watch] = {(): new()}

    def add(self, row: Row, group: Group) -> list[Alert]:
        alerts = self.by_group[()].add(row)
        if not group:
            return alerts
        if group not in self.by_group:
            kept = {key: w for key, w in self.by_group.items() if not key or key in self._groups}
            self.by_group = {**kept, group: self._new()}
        labels = dict(zip(self._groups.labels, group, strict=True))
        return alerts + [replace(each, labels=labels) for each in self.by_group[group].add(row)]
