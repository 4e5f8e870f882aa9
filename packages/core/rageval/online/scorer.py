"""The online scorer, which stands behind every adapter, the span processor and the receiver."""

import concurrent.futures.thread  # noqa: F401  (see `_prepare_for_exit`)
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from rageval._util.threads import after_fork, at_exit
from rageval.batch.run import with_models_at_hand
from rageval.calls.usage import Budget
from rageval.engine.engine import Options, assign
from rageval.judges.local.lazy_model import require_installed
from rageval.metrics.registry import FIRST_FOUR, MetricLike, choose_metrics
from rageval.online.alerts import Alert, Watch
from rageval.online.backlog import Backlog, Counts, Limits, PendingTrace
from rageval.online.intake import Intake, Rule
from rageval.online.recording.capture import Capture
from rageval.online.recording.recorder import Recorder
from rageval.online.redaction import Redact
from rageval.online.sampling import MinuteCap, Sampler
from rageval.online.sinks import Outputs, SharedRunFile
from rageval.online.telemetry import Telemetry
from rageval.online.worker import Worker
from rageval.runs.file import new_header
from rageval.runs.result import Result, load_run
from rageval.score import Row
from rageval.stats import Estimate
from rageval.traces.assembler import Extract, Skipped

_scorers: "weakref.WeakSet[Scorer]" = weakref.WeakSet()


class Scorer:
    """Scores requests on a background thread. It never raises into, or blocks, the app.

    Args:
        metrics: By default the first four. An empty list only captures.
        llm: The judge, as in `evaluate`. `embeddings`, `max_workers` and `cache` are likewise.
        sample_rate: The share of traces to score, chosen by a hash of `salt` and the trace id.
        on_result: Called with each row, on the background thread.
        rule: Given a sample, returns True to score it always, False never, None by the rate.
        max_per_minute: The most requests to score in any minute.
        daily_tokens: The most that the judge may use in a UTC day; `daily_cost` is in US dollars.
        extract: Overrides how a sample is read from a request's spans.
        redact: Rewrites each text before any judge, file, span or callback gets it.
        out: A run file to append to. Several processes can share one.
        window: How many of the latest scores make a rolling mean.
        alert_below: A threshold for each metric to watch; `baseline` is a run to stay level with.
        on_alert: Called when a rolling mean has clearly fallen below either.
        tracer_provider: Gets the spans that are recorded, with their text.
        meter_provider: Gets scores and counts; `logger_provider`, events. By default the global.
        include_text: Put unsupported claims and reasons into the events.
        limits: Bounds on memory and waiting.
    """

    _scores_at_exit = True

    def __init__(
        self,
        metrics: Iterable[MetricLike] | None = None,
        llm: Any = None,
        embeddings: Any = None,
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
        window: int = 200,
        alert_below: Mapping[str, float] | None = None,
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
        if metrics is None:
            self._assignments = with_models_at_hand(assign(FIRST_FOUR, llm, embeddings))
        else:
            self._assignments = assign(choose_metrics(metrics), llm, embeddings)
        if any(each.needs_local_models for each in self._assignments):
            require_installed()
        self._options = Options(max_workers, cache=cache, budget=Budget(daily_tokens, daily_cost))
        self._options.check_against(self._assignments)
        self._limits = limits or Limits()
        self._intake = Intake(
            Sampler(sample_rate, salt), MinuteCap(max_per_minute), rule, extract, redact
        )
        settings = {each.metric.name: each.settings() for each in self._assignments}
        if isinstance(baseline, str | os.PathLike):
            baseline = load_run(baseline)
        self._outputs = Outputs(
            deque(maxlen=self._limits.keep_results),
            Watch(settings, window, alert_below or {}, baseline),
            Telemetry(meter_provider, logger_provider, include_text),
            None if out is None else SharedRunFile(Path(out), new_header(settings, kind="online")),
            on_result,
            on_alert,
        )
        self._tracer_provider, self._closed = tracer_provider, False
        self._start_afresh()
        _scorers.add(self)
        _prepare_for_exit()

    @property
    def results(self) -> list[Row]:
        """The most recent rows, in the order of their requests."""
        return sorted(self._outputs.results.copy(), key=lambda row: row.time or 0)

    @property
    def skipped(self) -> list[Skipped]:
        """The most recent requests that gave no sample, each with its reason."""
        return list(self._intake.skipped.copy())

    @property
    def counts(self) -> Counts:
        return self._backlog.counts

    @property
    def rolling(self) -> dict[str, Estimate]:
        """Each metric's mean over the latest scores, with its 95% interval."""
        return self._outputs.watch.rolling()

    @property
    def tracer_provider(self) -> Any:
        """Where recorded spans go: the provider that was given, or else a private one."""
        if self._tracer_provider is None:
            from opentelemetry.sdk.trace import TracerProvider

            self._tracer_provider = TracerProvider()
            self._recorder.send_to(self._tracer_provider)
        return self._tracer_provider

    def capture(
        self, question: str, *, ground_truth: str | None = None, history: Any = (), **metadata: Any
    ) -> Capture:
        """A `with` block around one request of an app on no framework."""
        return Capture(
            self._recorder, question, history, {**metadata, "ground_truth": ground_truth}
        )

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until the requests that have ended are scored. False if time ran out first."""
        return self._wait_for(self._backlog.hurry(also_open=False), timeout)

    def close(self, timeout: float | None = None) -> None:
        """Take no more requests, and score those held. After `timeout`, the rest are dropped."""
        self._closed = True
        awaited = self._backlog.hurry(also_open=True)
        self._wait_for(awaited, timeout)
        for held in awaited:
            self._backlog.drop(held)
        self._outputs.publish(self._backlog)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy their configs, and a copy's scores would be lost

    def _start_afresh(self) -> None:
        """Also in a forked child, whose parent goes on with what it held."""
        self._backlog, self._grace = Backlog(self._limits), self._limits.exit_deadline
        self._outputs.results.clear()
        self._outputs.watch.reset()
        self._outputs.telemetry.reset()
        self._intake.skipped.clear()
        self._worker = Worker(
            self._backlog, self._intake, self._outputs, self._assignments, self._options
        )
        self._recorder = Recorder(self._backlog, self._begin, self._intake.redact)
        if self._tracer_provider is not None:
            self._recorder.send_to(self._tracer_provider)

    def _begin(self, trace_id: str, late: bool = False) -> PendingTrace | None:
        """Count a new request, and return the place for its spans if it is to be scored."""
        if self._closed:
            return None
        held = None
        if self._intake.wants(trace_id):
            held = self._backlog.open(trace_id, late=late)
        elif not late:
            self._backlog.count("not_sampled")
        if self._worker.thread is None:
            self._worker.ensure_running()
        return held

    def _wait_for(self, awaited: list[PendingTrace], timeout: float | None) -> bool:
        if threading.current_thread() is self._worker.thread:  # called from on_result
            return False
        if awaited:
            self._worker.wake()
        done = self._backlog.wait_for(awaited, timeout)
        self._outputs.publish(self._backlog)
        return done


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
        scorer._start_afresh()


def _finish(wait: Callable[[Scorer, float], object]) -> None:
    """All scorers work at once, so the time waited for one counts for each."""
    scorers = [scorer for scorer in list(_scorers) if scorer._scores_at_exit]
    for scorer in scorers:
        start = time.monotonic()
        wait(scorer, max(scorer._grace, 0))
        for each in scorers:
            each._grace -= time.monotonic() - start
