"""The online scorer, which stands behind every adapter, the span processor and the receiver."""

import concurrent.futures.thread  # noqa: F401  (see `_prepare_for_exit`)
import os
import threading
import time
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from rageval._util.threads import after_fork, at_exit
from rageval.batch.run import with_models_at_hand
from rageval.calls.ledger import Ledger
from rageval.calls.usage import Budget
from rageval.engine.binding import assign, describe
from rageval.engine.engine import Options
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.judges.local.runtimes import require_installed
from rageval.metrics.registry import FIRST_FOUR, MetricLike, choose_metrics
from rageval.online.alerts import Alert, Watch, alert_limits
from rageval.online.backlog import Backlog, Counts, Limits
from rageval.online.intake import Intake, Rule
from rageval.online.pipeline import Pipeline
from rageval.online.recording.capture import Capture
from rageval.online.redaction import Redact
from rageval.online.sampling import MinuteCap, Sampler
from rageval.online.sinks import Outputs, SharedRunFile
from rageval.online.telemetry import Telemetry
from rageval.runs.file import new_header
from rageval.runs.result import Result, as_result
from rageval.runs.sink import Outbox, Sink, Sinks, checked_sinks
from rageval.score import Row
from rageval.stats import Estimate
from rageval.traces.assembler import Extract, Skipped

_scorers: "weakref.WeakSet[Scorer]" = weakref.WeakSet()


class Scorer:
    """Scores requests on a background thread. It never raises into, or blocks, the app.

    Args:
        metrics: By default the first four. An empty list only captures.
        llm: The judge, as in `evaluate`.
        embeddings: Likewise.
        sample_rate: The share to score, chosen by a hash of the conversation's or trace's id.
        on_result: Called with each row, on a background thread.
        salt: Another salt draws another sample.
        rule: Given a sample, returns True to score it always, False never, None by the rate.
        max_per_minute: The most requests to score in any minute.
        daily_tokens: The most that the judge may use in a UTC day.
        daily_cost: Likewise, in US dollars.
        extract: Overrides how a sample is read from a request's spans.
        redact: Rewrites each text before any judge, file, span or callback gets it.
        out: A run file to append to. Several processes can share one.
        sinks: Each gets every row, and is flushed and closed with the scorer.
        window: How many of the latest scores make a rolling mean.
        alert_below: The lowest rolling mean that is no alert, by metric.
        alert_above: The highest, as where lower is better.
        baseline: A run to stay level with.
        on_alert: Called when a rolling mean is clearly past any of those.
        tracer_provider: Gets the spans that are recorded, with their text.
        meter_provider: Gets scores and counts. By default the global one.
        logger_provider: Gets an event for each score. Likewise.
        include_text: Put unsupported claims and reasons into the events.
        max_workers: The most requests to the judge in flight.
        cache: False neither reads nor writes the cache of paid replies.
        limits: Bounds on memory and waiting.
    """

    _scores_at_exit = _queues_callbacks = True

    def __init__(
        self,
        metrics: Iterable[MetricLike] | None = None,
        llm: JudgeLike = None,
        embeddings: EmbedderLike = None,
        *,
        sample_rate: float = 1.0,
        on_result: Callable[[Row], object] | None = None,
        salt: str = "rageval",
        rule: Rule | None = None,
        max_per_minute: int | None = None,
        daily_tokens: int | None = None,
        daily_cost: float | None = None,
        extract: Extract | None = None,
        redact: Redact | None = None,
        out: str | os.PathLike[str] | None = None,
        sinks: Iterable[Sink] = (),
        window: int = 200,
        alert_below: Mapping[str, float] | None = None,
        alert_above: Mapping[str, float] | None = None,
        baseline: Result | str | os.PathLike[str] | None = None,
        on_alert: Callable[[Alert], object] | None = None,
        tracer_provider: Any = None,
        meter_provider: Any = None,
        logger_provider: Any = None,
        include_text: bool = False,
        max_workers: int = 16,
        cache: bool = True,
        limits: Limits | None = None,
    ) -> None:
        metrics, sinks = None if metrics is None else choose_metrics(metrics), checked_sinks(sinks)
        self._given = {k: v for k, v in locals().items() if k != "self" and "_provider" not in k}
        self._token = uuid.uuid4().hex
        if metrics is None:
            bound = with_models_at_hand(assign(FIRST_FOUR, llm, embeddings))
        else:
            bound = assign(metrics, llm, embeddings)
        if any(each.needs_local_models for each in bound):
            require_installed()
        options = Options(max_workers, cache=cache, budget=Budget(daily_tokens, daily_cost))
        Ledger(options.budget).check_prices(model for each in bound for model in each.models())
        bounds = limits or Limits()
        directions = {each.metric.name: each.metric.higher_is_better for each in bound}
        before = None if baseline is None else as_result(baseline)
        alerts = alert_limits(directions, alert_below or {}, alert_above or {}, before)
        header, queued = new_header(describe(bound), kind="online"), self._queues_callbacks

        def new_pipeline(run_file: SharedRunFile | None) -> Pipeline:
            intake = Intake(
                Sampler(sample_rate, salt), MinuteCap(max_per_minute), rule, extract, redact
            )
            outputs = Outputs(
                deque(maxlen=bounds.keep_results),
                Watch(directions, window, alerts),
                Telemetry(meter_provider, logger_provider, include_text),
                run_file,
                Sinks(sinks, most := max(bounds.max_pending, 4 * max_workers)),
                Outbox("on_result or on_alert", most) if queued else None,
                on_result,
                on_alert,
            )
            return Pipeline(Backlog(bounds), intake, outputs, bound, options)

        self._assignments, self._new_pipeline, self._tracer_provider = (
            bound,
            new_pipeline,
            tracer_provider,
        )
        self._renew(None)  # first, so that a bad setting leaves no file behind
        self._pipeline.outputs.run_file = None if out is None else SharedRunFile(Path(out), header)
        _scorers.add(self)
        _prepare_for_exit()

    @property
    def results(self) -> list[Row]:
        """The most recent rows, in the order of their requests."""
        return sorted(self._pipeline.outputs.results.copy(), key=lambda row: row.time or 0)

    @property
    def skipped(self) -> list[Skipped]:
        """The most recent requests that gave no sample, each with its reason."""
        return list(self._pipeline.intake.skipped.copy())

    @property
    def counts(self) -> Counts:
        return self._pipeline.backlog.counts

    @property
    def rolling(self) -> dict[str, Estimate]:
        """Each metric's mean over the latest scores, with its 95% interval."""
        return self._pipeline.outputs.watch.rolling()

    @property
    def tracer_provider(self) -> Any:
        """Where recorded spans go: the provider that was given, or else a private one."""
        if self._tracer_provider is None:
            from opentelemetry.sdk.trace import TracerProvider

            self._tracer_provider = TracerProvider()
            self._pipeline.recorder.send_to(self._tracer_provider)
        return self._tracer_provider

    def capture(
        self, question: str, *, ground_truth: str | None = None, history: Any = (), **metadata: Any
    ) -> Capture:
        """A `with` block around one request of an app on no framework.

        `question`, `ground_truth`, `history` and any `metadata` become those of its sample.
        """
        return Capture(
            self._pipeline.recorder, question, history, {**metadata, "ground_truth": ground_truth}
        )

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until the requests that have ended are scored. False after `timeout` seconds."""
        return self._pipeline.flush(timeout)

    def close(self, timeout: float | None = None) -> None:
        """Take no more requests, and score those held. After `timeout`, the rest are dropped."""
        self._pipeline.flush(timeout, closing=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy their configs, and a copy's scores would be lost

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), self._token, self._given)

    def _renew(self, run_file: SharedRunFile | None) -> None:
        self._pipeline: Pipeline = self._new_pipeline(run_file)
        if self._tracer_provider is not None:
            self._pipeline.recorder.send_to(self._tracer_provider)


_unpickled_here: list[Scorer] = []


def _unpickled(kind: type[Scorer], token: str, given: Mapping[str, Any]) -> Scorer:
    """In its own process, the scorer itself. In another, one with its settings for all copies."""
    if found := next((each for each in list(_scorers) if each._token == token), None):
        return found
    _unpickled_here.append(scorer := kind(**given))
    scorer._token = token
    return scorer


@cache
def _prepare_for_exit() -> None:
    after_fork(_start_all_afresh)
    at_exit(lambda: _finish(Scorer.close))
    # By `atexit` time thread pools refuse work, and models cannot load without them. This earlier
    # hook, which multiprocessing's children also run, precedes theirs if it is registered later.
    if register := getattr(threading, "_register_atexit", None):
        register(lambda: _finish(Scorer.flush))


def _start_all_afresh() -> None:
    for scorer in list(_scorers):
        inherited = scorer._pipeline  # the parent goes on with what it holds
        scorer._renew(inherited.outputs.run_file)
        scorer._pipeline.closed = inherited.closed


def _finish(wait: Callable[[Scorer, float], object]) -> None:
    """All scorers work at once, so the time waited for one counts for each."""
    scorers = [scorer for scorer in list(_scorers) if scorer._scores_at_exit]
    for scorer in scorers:
        start = time.monotonic()
        wait(scorer, max(scorer._pipeline.grace, 0))
        for each in scorers:
            each._pipeline.grace -= time.monotonic() - start
