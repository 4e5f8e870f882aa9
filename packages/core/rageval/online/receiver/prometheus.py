"""The receiver's figures, in Prometheus's text format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rageval.errors import InputError
from rageval.online.alerts import Alert
from rageval.online.groups import Group
from rageval.online.receiver.service import Receiver
from rageval.online.telemetry import SCORE_BUCKETS
from rageval.score import Row


class Figures:
    """It has to be given its receiver, with `watch`, before any row."""

    def __init__(self, by: Sequence[str]) -> None:
        self._registry = registry = CollectorRegistry()
        self._names = labels = _label_names(by)
        self._scores = Histogram(
            "rageval_score",
            "Scores.",
            ["metric", *labels],
            registry=registry,
            buckets=SCORE_BUCKETS,
        )
        self._statuses = Counter(
            "rageval_outcomes",
            "Scores by status.",
            ["metric", "status", *labels],
            registry=registry,
        )
        self._alerts = Counter(
            "rageval_alerts", "Alerts raised.", ["metric", *labels], registry=registry
        )
        self._series: dict[Group, set[tuple[Any, tuple[str, ...]]]] = {}

    def watch(self, receiver: Receiver) -> None:
        self._groups = receiver.groups
        self._groups.on_forgotten = self._forget
        self._registry.register(_Current(receiver, self._names))

    def add_row(self, row: Row) -> None:
        group = self._groups.of(row.sample)
        for name, score in row.scores.items():
            self._of(self._statuses, group, name, score.status).inc()
            if score.value is not None:
                self._of(self._scores, group, name).observe(score.value)

    def add_alert(self, alert: Alert) -> None:
        group = tuple(alert.labels.values()) or ("",) * len(self._names)
        self._of(self._alerts, group, alert.metric).inc()

    def _of(self, family: Any, group: Group, *first: str) -> Any:
        self._series.setdefault(group, set()).add((family, (*first, *group)))
        return family.labels(*first, *group)

    def _forget(self, group: Group) -> None:
        for family, values in self._series.pop(group, ()):
            family.remove(*values)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class _Current(Collector):
    def __init__(self, receiver: Receiver, names: Sequence[str]) -> None:
        self._receiver, self._names = receiver, names

    def collect(self) -> Iterator[Metric]:
        counts = asdict(self._receiver.counts)
        yield CounterMetricFamily("rageval_seen", "Requests seen.", counts.pop("seen"))
        yield GaugeMetricFamily(
            "rageval_pending", "Requests with no outcome.", counts.pop("pending")
        )
        for what, totals in (("requests", counts), ("spans", dict(self._receiver.spans))):
            family = CounterMetricFamily(
                f"rageval_{what}", f"What became of the {what}.", labels=["outcome"]
            )
            for outcome, total in totals.items():
                family.add_metric([outcome], total)
            yield family
        yield GaugeMetricFamily(
            "rageval_failing", "1 while rows cannot be stored.", bool(self._receiver.problem)
        )
        labels = ["metric", "value", *self._names]
        rolling = GaugeMetricFamily(
            "rageval_rolling", "Recent means, with 95% intervals.", labels=labels
        )
        for group, watch in self._receiver.watches.items():
            for name, estimate in watch.rolling().items() if len(group) == len(self._names) else ():
                for part in ("mean", "low", "high"):
                    rolling.add_metric([name, part, *group], getattr(estimate, part))
        yield rolling


def _label_names(by: Sequence[str]) -> list[str]:
    names = [re.sub(r"\W", "_", each, flags=re.ASCII) for each in by]
    for given, name in zip(by, names, strict=True):
        if not name[0].isalpha() or [*names, "metric", "status", "value", "le"].count(name) > 1:
            raise InputError(f"--by {given} would be '{name}', which cannot be a label here.")
    return names
