"""The online scorer, which stands behind every adapter, the span processor and the receiver."""

import os
import uuid
import weakref
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

from opentelemetry import trace

from rageval._util.forks import after_fork
from rageval._util.threads import in_thread
from rageval.batch.run import with_models_at_hand
from rageval.calls.cache import Cache, cache_key
from rageval.calls.ledger import Ledger
from rageval.calls.usage import Budget
from rageval.engine.binding import assign, describe
from rageval.engine.engine import Options
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.judges.local.runtimes import require_installed
from rageval.judges.resolve import endpoints
from rageval.metrics.registry import FIRST_FOUR, MetricLike, choose_metrics
from rageval.online import exits
from rageval.online.alerts import Alert, alert_limits
from rageval.online.groups import checked_labels
from rageval.online.intake import Intake, Rule
from rageval.online.limits import Counts, Limits
from rageval.online.pipeline import Pipeline
from rageval.online.recording.capture import Capture
from rageval.online.redaction import Redact
from rageval.online.sampling import Sampler
from rageval.online.settings import Settings, workers
from rageval.online.sinks import Outputs
from rageval.runs.file import new_header
from rageval.runs.result import Result, as_result
from rageval.runs.sink import Sink, Sinks, checked_sinks
from rageval.score import Row
from rageval.stats import Estimate
from rageval.traces.assembler import Extract, Skipped
from rageval.traces.service import service_of_process

_scorers: "weakref.WeakSet[Scorer]" = weakref.WeakSet()


class Scorer:
    """Scores requests on a background thread. It never raises into, or blocks, the app.

    Scorers with equal settings share one queue, cap and budget, so each request may have its own.

    Args:
        metrics: By default the first four. An empty list only captures.
        llm: The judge, as in `evaluate`.
        embeddings: Likewise.
        sample_rate: The share to score, chosen by a hash of the conversation's or trace's id.
        on_result: Called with each row, on a background thread.
        salt: Another salt draws another sample.
        rule: Given a sample, returns True to score it always, False never, None by the rate.
        max_per_minute: The most requests to score in any minute.
        daily_tokens: The most that the judge may use in a UTC day, in all processes of a machine.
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
        spool: Keep requests on disk until they are scored, so that the next start scores what
            this one left. True keeps them beside `out`, or in the cache folder; or give a path.
        by: Keys of the metadata, such as "service.version", to break metrics and alerts down by.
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
        spool: bool | str | os.PathLike[str] = False,
        by: str | Iterable[str] = (),
    ) -> None:
        metrics, sinks = None if metrics is None else choose_metrics(metrics), checked_sinks(sinks)
        by = checked_labels(by)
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
        if cache:
            Cache.default()  # which checks its size limit
        directions = {each.metric.name: each.metric.higher_is_better for each in bound}
        before = None if baseline is None else as_result(baseline)
        alerts = alert_limits(directions, alert_below or {}, alert_above or {}, before)
        described = describe(bound)
        keys = [each.key_digest for one in bound for each in endpoints(one.judge)]
        self._tracer_provider = tracer_provider
        self._settings = Settings(
            bound,
            new_header(described, kind="online"),
            (cache_key(described, keys), *(model for each in bound for model in each.models())),
            options,
            limits or Limits(),
            max_per_minute,
            None if out is None else Path(out).expanduser().absolute(),
            spool if isinstance(spool, bool) else Path(spool).expanduser().absolute(),
            window,
            tuple(alerts),
            by,
            (meter_provider, logger_provider),
            include_text,
        )
        self._renew()
        if keeper := self._pipeline.worker.keeper:
            keeper.spool  # noqa: B018  (a path that cannot be used is refused now)
        self._go_live()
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
        return self._pipeline.counts

    @property
    def rolling(self) -> dict[str, Estimate]:
        """Each metric's mean over the latest scores, with its 95% interval."""
        return self._pipeline.outputs.watches.by_group[()].rolling()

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
        """Take no more requests, and score those held. After `timeout`, the rest are dropped,
        or left in the spool."""
        self._pipeline.flush(timeout, closing=True)

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """For an ASGI `app`: `FastAPI(lifespan=scorer.lifespan)`.

        When the server stops, what any scorer holds is scored, within `Limits.exit_deadline`.
        """
        exits.server_starts()
        if self._pipeline.closed:  # tests start one app many times
            self._renew()
        self._go_live()
        try:
            yield
        finally:
            await in_thread(exits.server_stops, self.close, self._settings.limits)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await in_thread(self.close, self._settings.limits.exit_deadline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        return self  # frameworks copy their configs, and a copy's scores would be lost

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), self._token, self._given)

    def _renew(self) -> None:
        settings, given = self._settings, self._given
        sampler = Sampler(given["sample_rate"], given["salt"])
        shared = (worker := workers.of(settings)).shared
        provider = self._tracer_provider or trace.get_tracer_provider()
        own = (given[name] for name in ("rule", "extract", "redact"))
        intake = Intake(sampler, shared.cap, shared.said, *own)
        intake.service = service_of_process(provider)
        sinks, callbacks = given["sinks"], (given["on_result"], given["on_alert"])
        boxes = [
            shared.outbox(type(each).__name__, type(each), at) for at, each in enumerate(sinks)
        ]
        kinds = (getattr(each, "__code__", type(each)) for each in callbacks)
        is_queued = self._queues_callbacks and any(callbacks)
        outputs = Outputs(
            shared,
            deque(maxlen=settings.limits.keep_results),
            settings.new_watches(shared.groups),
            Sinks(sinks, boxes),
            shared.outbox("on_result or on_alert", *kinds) if is_queued else None,
            *callbacks,
        )
        # Where the arguments are the very same, so is the judge, with what it has learnt.
        asked = [*(given["metrics"] or ()), given["llm"], given["embeddings"]]
        shared.asked = shared.asked or asked
        is_same = all(
            a is b or (type(a) is str and a == b) for a, b in zip(asked, shared.asked, strict=False)
        )
        bound = shared.bound if is_same else settings.bound
        self._pipeline: Pipeline = Pipeline(worker, intake, outputs, bound)
        if self._scores_at_exit:
            exits.pipelines.add(self._pipeline)
        if self._tracer_provider is not None:
            self._pipeline.recorder.send_to(self._tracer_provider)

    def _go_live(self) -> None:
        self._pipeline.worker.bequeath(self._pipeline)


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
    exits.watch()


def _start_all_afresh() -> None:
    """In a forked child. The parent goes on with what it holds."""
    for worker in workers.in_use():
        if worker.keeper:
            worker.keeper.close()
    workers.reset()
    exits.reset()
    for scorer in list(_scorers):
        was_closed = scorer._pipeline.closed
        scorer._renew()
        scorer._pipeline.closed = was_closed
