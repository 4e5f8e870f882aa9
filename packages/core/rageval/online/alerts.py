"""Rolling means, and alerts when one has clearly fallen."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rageval.errors import InputError
from rageval.runs.result import Result
from rageval.score import Row
from rageval.stats import Estimate, mean_interval

_LEAST_SCORES = 20
_CONFIDENCE = 0.9998
"""The window is looked at after every row, so each look must be far stricter than 95%."""


@dataclass(frozen=True)
class Alert:
    """A metric's recent mean is below `threshold` by more than chance explains."""

    metric: str
    recent: Estimate
    threshold: float
    against_baseline: bool = False

    def __str__(self) -> str:
        what = "the baseline's" if self.against_baseline else "the threshold of"
        return (
            f"{self.metric} is {self.recent} over the last {self.recent.n} scores, "
            f"below {what} {self.threshold:.3f}"
        )


class Watch:
    def __init__(
        self,
        metrics: Iterable[str],
        window: int,
        below: Mapping[str, float],
        baseline: Result | None,
    ) -> None:
        if not (isinstance(window, int) and window >= _LEAST_SCORES):
            raise InputError(f"window must be a whole number from {_LEAST_SCORES} up.")
        self._recent = {name: deque[float](maxlen=window) for name in metrics}
        self._floors: list[tuple[str, float, float, bool]] = []
        """Metric, threshold, the threshold's own margin of error, and whether it is a baseline."""
        for name, threshold in below.items():
            if name not in self._recent or not 0 <= threshold <= 1:
                names = ", ".join(self._recent)
                raise InputError(
                    f"An alert needs one of the metrics ({names}) and a value in [0, 1]."
                )
            self._floors.append((name, threshold, 0, False))
        if baseline is not None:
            shared = [name for name in self._recent if baseline.get(name) is not None]
            if not shared:
                raise InputError("The baseline run has no score for any of these metrics.")
            for name in shared:
                known = mean_interval(baseline.summary[name].values, _CONFIDENCE)
                self._floors.append((name, known.mean, known.mean - known.low, True))
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._raised: set[tuple[str, bool]] = set()
        for values in self._recent.values():
            values.clear()

    def rolling(self) -> dict[str, Estimate]:
        with self._lock:
            return {name: mean_interval(values) for name, values in self._recent.items() if values}

    def add(self, row: Row) -> list[Alert]:
        """The alerts that this row sets off. Each is raised again only after a recovery."""
        with self._lock:
            for name, score in row.scores.items():
                if score.value is not None:
                    self._recent[name].append(score.value)
        alerts = []
        for name, threshold, margin, of_baseline in self._floors:
            if len(values := self._recent[name]) < _LEAST_SCORES:
                continue
            strict, key = mean_interval(values, _CONFIDENCE), (name, of_baseline)
            gap, noise = threshold - strict.mean, math.hypot(strict.high - strict.mean, margin)
            if gap <= noise / 4:
                self._raised.discard(key)
            elif gap > noise and key not in self._raised:
                self._raised.add(key)
                alerts.append(Alert(name, mean_interval(values), threshold, of_baseline))
        return alerts
