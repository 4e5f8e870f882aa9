"""Pairs each metric with its models, and gives the one account of what makes a run."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property, partial
from typing import Any, Protocol, get_args

from rageval._util.jsonable import to_json
from rageval._util.secrets import storable
from rageval.calls.model_info import ModelInfo
from rageval.engine.case import Case
from rageval.judges.base import Embedder, Judge, Task
from rageval.judges.prompts import Prompts
from rageval.judges.resolve import choose_embedder, choose_judge
from rageval.score import Score
from rageval.traits import Traits


class Scorable(Protocol):
    """What the engine needs of a metric."""

    name: str
    higher_is_better: bool
    traits: Any
    llm: Any
    embeddings: Any
    prompts: Prompts

    @property
    def needs(self) -> Sequence[str]: ...
    @property
    def asks(self) -> Sequence[Task]: ...
    @property
    def _undeclared(self) -> bool: ...
    def settings(self) -> dict[str, Any]: ...
    async def _measure(self, case: Case) -> Score: ...


@dataclass(frozen=True)
class BoundMetric:
    """A metric, with the models that answer its questions."""

    metric: Scorable
    judge: Judge
    embedder: Callable[[], Embedder]

    @cached_property
    def tasks(self) -> Sequence[Task]:
        """What it may ask. For a metric that does not say, that is everything."""
        return get_args(Task) if self.metric._undeclared else self.metric.asks

    @property
    def needs_judge(self) -> bool:
        return any(task != "similarity" for task in self.tasks)

    @property
    def needs_embedder(self) -> bool:
        for_relevancy = "relevancy" in self.tasks and self.judge.relevancy_needs_embeddings
        return for_relevancy or "similarity" in self.tasks

    @property
    def needs_local_models(self) -> bool:
        return bool(self.metric.asks) and any(each.local for each in self.models())

    @cached_property
    def prompts(self) -> Prompts:
        prompts = self.metric.prompts
        language = next((each.language for each in self.judge.models() if each.language), None)
        return prompts.adapt(language) if language and prompts.language == "english" else prompts

    def models(self) -> list[ModelInfo]:
        judging = self.judge.models() if self.needs_judge else ()
        return [*judging, *(self.embedder().models() if self.needs_embedder else ())]

    def prepare(self) -> None:
        """What a metric did not declare is loaded on use."""
        for task in self.metric.asks:
            self.judge.prepare(task)
        if self.metric.asks and self.needs_embedder:
            self.embedder().prepare()

    def settings(self) -> dict[str, Any]:
        found = dict(self.metric.settings())
        if not self.metric.higher_is_better:
            found["higher_is_better"] = False
        if self.needs_judge:
            found["judge"] = self.judge.settings()
            if any(each.language for each in self.judge.models()):
                found["prompts"] = {
                    "language": self.prompts.language,
                    **self.prompts.versions(self.tasks),
                }
        if self.needs_embedder:
            found["embeddings"] = self.embedder().name
            if address := next((each.address for each in self.embedder().models()), None):
                found["embeddings_endpoint"] = address
        return dict(storable(json.loads(to_json(found))))


def describe(bound: Sequence[BoundMetric]) -> dict[str, Any]:
    """The part of a run's header that says what its numbers are."""
    # A metric from before there were traits may use that name for a setting.
    traits = {each.metric.name: each.metric.traits for each in bound}
    return {
        "metrics": {each.metric.name: each.settings() for each in bound},
        "traits": {
            name: asdict(t if isinstance(t, Traits) else Traits()) for name, t in traits.items()
        },
    }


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
