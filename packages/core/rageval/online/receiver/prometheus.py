"""The receiver's figures, in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import asdict

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rageval.online.alerts import Alert
from rageval.online.receiver.service import Receiver
from rageval.online.telemetry import SCORE_BUCKETS
from rageval.score import Row


class Figures:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._scores = Histogram(
            "rageval_score", "Scores.", ["metric"], registry=registry, buckets=SCORE_BUCKETS
        )
        self._statuses = Counter(
            "rageval_outcomes", "Scores by status.", ["metric", "status"], registry=registry
        )
        self._alerts = Counter("rageval_alerts", "Alerts raised.", ["metric"], registry=registry)

    def watch(self, receiver: Receiver) -> None:
        self._registry.register(_Current(receiver))

    def add_row(self, row: Row) -> None:
        for name, score in row.scores.items():
            self._statuses.labels(name, score.status).inc()
            if score.value is not None:
                self._scores.labels(name).observe(score.value)

    def add_alert(self, alert: Alert) -> None:
        self._alerts.labels(alert.metric).inc()

    def text(self) -> bytes:
        return generate_latest(self._registry)


class _Current(Collector):
    def __init__(self, receiver: Receiver) -> None:
        self._receiver = receiver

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
        rolling = GaugeMetricFamily(
            "rageval_rolling", "Recent means, with 95% intervals.", labels=["metric", "value"]
        )
        for name, estimate in self._receiver.rolling.items():
            for part in ("mean", "low", "high"):
                rolling.add_metric([name, part], getattr(estimate, part))
        yield rolling
