"""Scores one sample, or a stream of them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev

from rageval._util.judge_flag import judging
from rageval._util.secrets import without_keys
from rageval._util.threads import in_thread
from rageval.calls.cache import Cache
from rageval.calls.gateway import Gateway
from rageval.calls.ledger import Ledger
from rageval.calls.usage import Budget
from rageval.engine.admission import Admission
from rageval.engine.alternatives import best_of_alternatives
from rageval.engine.binding import BoundMetric
from rageval.engine.case import Case
from rageval.engine.same_model_warning import SameModelWarning
from rageval.errors import InputError, JudgeError, RunStoppedError
from rageval.judges.base import Inquiry
from rageval.sample import Sample
from rageval.score import Row, Score


@dataclass(frozen=True)
class Options:
    max_workers: int = 16
    batch_size: int | None = None
    raise_exceptions: bool = False
    cache: bool = True
    repeats: int = 1
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        for name in ("max_workers", "batch_size", "repeats"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= 1):
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")

    def gateway(self, ledger: Ledger | None = None) -> Gateway:
        cache = Cache.default() if self.cache else None
        return Gateway(ledger or Ledger(self.budget), cache, self.max_workers)


class Engine:
    """One run's scoring, on one event loop."""

    def __init__(
        self, assignments: Sequence[BoundMetric], options: Options, ledger: Ledger | None = None
    ) -> None:
        self.assignments, self.options = assignments, options
        self.gateway = options.gateway(ledger)
        self.ledger = self.gateway.ledger
        models = [model for each in assignments for model in each.models()]
        self.ledger.check_prices(models)
        # The gateway bounds the judges. A custom metric may call anything, so it is bounded here.
        self._custom = asyncio.Semaphore(options.max_workers)
        self._admission = Admission(self.ledger)
        self._same_model = SameModelWarning(model.name for model in models if model.language)

    async def prepare(self, own: Sequence[BoundMetric] | None = None) -> None:
        for assignment in own or self.assignments:
            await in_thread(assignment.prepare)

    async def score(
        self, sample: Sample, order: int = 0, own: Sequence[BoundMetric] | None = None
    ) -> Row:
        """Every metric on one sample. Raises only if the whole run must stop.

        `own` are the caller's objects for the same metrics, where callers share an engine.
        """
        if not (bound := own or self.assignments):
            return Row(sample, {})
        self._same_model.check(sample)
        first = Inquiry(
            sample.question, self.gateway, sample.history, sample.rewritten_question, order=order
        )
        repeats = [replace(first, repeat=n, shared={}) for n in range(self.options.repeats)]
        marked = judging.set(True)
        try:
            async with self._admission.turn():
                work = [self._one(a, sample, each) for a in bound for each in repeats]
                outcomes = await asyncio.gather(*work, return_exceptions=True)
        finally:
            judging.reset(marked)
        scores = iter([_unless_raised(outcome) for outcome in outcomes])
        return Row(
            sample,
            {each.metric.name: _mean([next(scores) for _ in repeats]) for each in bound},
        )

    async def run(
        self,
        samples: Iterable[tuple[int, Sample]],
        on_row: Callable[[int, Row], None],
        must_wait: Callable[[], bool] = bool,
    ) -> None:
        """Score numbered samples, a bounded number at a time, reporting each as it finishes."""
        pending = iter(samples)

        async def work() -> None:
            for position, sample in pending:
                while must_wait():
                    await asyncio.sleep(0.02)
                try:
                    on_row(position, await self.score(sample, position))
                except RunStoppedError as error:
                    self.gateway.stop(error)
                if self.gateway.stopped:
                    return

        width = self.options.batch_size or 4 * self.options.max_workers
        workers = [asyncio.create_task(work()) for _ in range(width)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        self.gateway.raise_if_stopped()

    async def _one(self, assignment: BoundMetric, sample: Sample, inquiry: Inquiry) -> Score:
        metric = assignment.metric
        inquiry = replace(inquiry, prompts=assignment.prompts)

        async def measure(version: Sample) -> Score:
            needs_contexts = "contexts" in metric.needs
            case = Case(version, inquiry, assignment.judge, assignment.embedder, needs_contexts)
            if metric.asks:
                return await metric._measure(case)
            async with self._custom:
                return await metric._measure(case)

        try:
            return await best_of_alternatives(metric, sample, measure)
        except RunStoppedError:
            raise
        except Exception as error:
            if self.options.raise_exceptions:
                raise
            kind = "" if isinstance(error, JudgeError) else f"{type(error).__name__}: "
            return Score.failed(without_keys(f"{kind}{error}"))


def _unless_raised(outcome: Score | BaseException) -> Score:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _mean(repeats: Sequence[Score]) -> Score:
    """The mean and spread of repeated scores, with the evidence of the first."""
    if broken := [score for score in repeats if score.status == "failed"]:
        return broken[0]
    scored = [score for score in repeats if score.value is not None]
    if len(repeats) == 1 or not scored:
        return repeats[0]
    values = [float(score) for score in scored]
    softs = [score.soft for score in scored if score.soft is not None]
    return replace(
        scored[0],
        value=fmean(values),
        soft=fmean(softs) if softs else None,
        spread=stdev(values) if len(values) > 1 else None,
        method=f"{scored[0].method or 'custom'}, mean of {len(values)} of {len(repeats)} repeats",
    )
