"""Scores one sample, or a stream of them."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from statistics import fmean, stdev
from typing import Any, Protocol

from rageval._util.judge_flag import judging
from rageval._util.threads import in_thread
from rageval.calls.cache import Cache
from rageval.calls.failures import without_keys
from rageval.calls.gateway import Gateway, ModelInfo
from rageval.calls.usage import Budget
from rageval.engine.admission import Admission
from rageval.engine.case import Case
from rageval.engine.same_model_warning import SameModelWarning
from rageval.errors import InputError, JudgeError, RunStoppedError
from rageval.judges.base import Embedder, Inquiry, Judge, Task
from rageval.judges.llm.embeddings import RemoteEmbedder
from rageval.judges.local.embeddings import LocalEmbeddings
from rageval.judges.local.judge import LocalJudge
from rageval.judges.prompts import Prompts
from rageval.judges.resolve import choose_embedder, choose_judge, llm_judges
from rageval.sample import Sample
from rageval.score import Row, Score


class Scorable(Protocol):
    """What the engine needs of a metric."""

    name: str
    higher_is_better: bool
    llm: Any
    embeddings: Any
    prompts: Prompts

    @property
    def asks(self) -> Sequence[Task]: ...
    def settings(self) -> dict[str, Any]: ...
    async def _measure(self, case: Case) -> Score: ...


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

    def check_against(self, assignments: Sequence["BoundMetric"]) -> None:
        self.check_prices(terms for each in assignments for terms in each.paid_models())

    def gateway(self) -> Gateway:
        return Gateway(self.max_workers, Cache.default() if self.cache else None, self.budget)

    def check_prices(self, models: Iterable[ModelInfo]) -> None:
        for terms in models:
            if self.budget.cost is not None and terms.bill(0, 0).cost is None:
                raise InputError(
                    f"The price of {terms.model} is unknown, so a budget in dollars cannot be "
                    "kept. Give the model a price= (--price), or set the budget in tokens."
                )


@dataclass(frozen=True)
class BoundMetric:
    """A metric, with the models that answer its questions."""

    metric: Scorable
    judge: Judge
    embedder: Callable[[], Embedder]

    @property
    def needs_judge(self) -> bool:
        return any(task != "similarity" for task in self.metric.asks)

    @property
    def needs_embedder(self) -> bool:
        asks = self.metric.asks
        return "similarity" in asks or (
            "relevancy" in asks and self.judge.relevancy_needs_embeddings
        )

    @cached_property
    def prompts(self) -> Prompts:
        prompts = self.metric.prompts
        language = next((each.language for each in llm_judges(self.judge)), None)
        return prompts.adapt(language) if language and prompts.language == "english" else prompts

    @property
    def needs_local_models(self) -> bool:
        return (self.needs_judge and any(isinstance(j, LocalJudge) for j in self.judge.parts)) or (
            self.needs_embedder and isinstance(self.embedder(), LocalEmbeddings)
        )

    def paid_models(self) -> list[ModelInfo]:
        terms = [each.asker.terms for each in llm_judges(self.judge) if self.needs_judge]
        embedder = self.embedder() if self.needs_embedder else None
        return [*terms, embedder.terms] if isinstance(embedder, RemoteEmbedder) else terms

    def prepare(self) -> None:
        for task in self.metric.asks:
            self.judge.prepare(task)
        if self.needs_embedder:
            self.embedder().prepare()

    def settings(self) -> dict[str, Any]:
        found = self.metric.settings()
        if self.needs_judge:
            found["judge"] = self.judge.settings()
            if llm_judges(self.judge):
                prompts = self.prompts
                versions = {name: prompt.version for name, prompt in prompts.all().items()}
                found["prompts"] = {"language": prompts.language, **versions}
        if self.needs_embedder:
            found["embeddings"] = self.embedder().name
        return found


def assign(metrics: Sequence[Scorable], llm: Any, embeddings: Any) -> list[BoundMetric]:
    """Metrics that name the same model get the same judge, and so share its judgements."""
    chosen: dict[Hashable, Any] = {}

    def shared(choose: Callable[..., Any], model: Any, *others: Any) -> Any:
        key = (choose, model if isinstance(model, str) else id(model), *others)
        if key not in chosen:
            chosen[key] = choose(model, *others)
        return chosen[key]

    assignments = []
    for metric in metrics:
        judge = shared(choose_judge, llm if metric.llm is None else metric.llm)
        model = embeddings if metric.embeddings is None else metric.embeddings
        embedder = cache(partial(shared, choose_embedder, model, judge))
        assignments.append(BoundMetric(metric, judge, embedder))
    return assignments


class Engine:
    """One run's scoring, on one event loop."""

    def __init__(self, assignments: Sequence[BoundMetric], options: Options) -> None:
        self.assignments, self.options = assignments, options
        options.check_against(assignments)
        self.gateway = options.gateway()
        # The gateway bounds the judges. A custom metric may call anything, so it is bounded here.
        self._custom = asyncio.Semaphore(options.max_workers)
        self._admission = Admission(self.gateway)
        judges = (
            judge for each in assignments if each.needs_judge for judge in llm_judges(each.judge)
        )
        self._same_model = SameModelWarning(judge.asker.chat.name for judge in judges)

    async def prepare(self) -> None:
        for assignment in self.assignments:
            await in_thread(assignment.prepare)

    async def score(self, sample: Sample, order: int = 0) -> Row:
        """Every metric on one sample. Raises only if the whole run must stop."""
        self._same_model.check(sample)
        first = Inquiry(
            sample.question, self.gateway, sample.history, sample.rewritten_question, order=order
        )
        repeats = [replace(first, repeat=n, shared={}) for n in range(self.options.repeats)]
        marked = judging.set(True)
        try:
            async with self._admission.turn():
                work = [self._one(a, sample, each) for a in self.assignments for each in repeats]
                outcomes = await asyncio.gather(*work, return_exceptions=True)
        finally:
            judging.reset(marked)
        scores = iter([_unless_raised(outcome) for outcome in outcomes])
        return Row(
            sample,
            {each.metric.name: _mean([next(scores) for _ in repeats]) for each in self.assignments},
        )

    async def run(
        self, samples: Iterable[tuple[int, Sample]], on_row: Callable[[int, Row], None]
    ) -> None:
        """Score numbered samples, a bounded number at a time, reporting each as it finishes."""
        pending = iter(samples)

        async def work() -> None:
            for position, sample in pending:
                try:
                    on_row(position, await self.score(sample, position))
                except RunStoppedError as error:
                    self.gateway.stop(str(error))
                if self.gateway.stopped:
                    return

        width = self.options.batch_size or 4 * self.options.max_workers
        workers = [asyncio.create_task(work()) for _ in range(width)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        if self.gateway.stopped:
            raise RunStoppedError(self.gateway.stopped)

    async def _one(self, assignment: BoundMetric, sample: Sample, inquiry: Inquiry) -> Score:
        metric = assignment.metric
        inquiry = replace(inquiry, prompts=assignment.prompts)
        case = Case(sample, inquiry, assignment.judge, assignment.embedder)
        try:
            if metric.asks:
                return await metric._measure(case)
            async with self._custom:
                return await metric._measure(case)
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
