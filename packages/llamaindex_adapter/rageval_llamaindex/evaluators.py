"""rageval's metrics as LlamaIndex evaluators."""

import asyncio
import copy
from collections.abc import Sequence
from typing import Any, ClassVar

from llama_index.core.evaluation import BaseEvaluator, EvaluationResult
from llama_index.core.prompts import BasePromptTemplate, PromptTemplate

from rageval import metrics
from rageval._util.threads import run_sync
from rageval.calls.failures import without_keys
from rageval.errors import InputError
from rageval.judges.resolve import choose_judge
from rageval.metrics.registry import MetricLike, choose_metrics
from rageval.sample import Context
from rageval_llamaindex.responses import atext_of, contexts_of, text_of


class RagEvalEvaluator(BaseEvaluator):
    """Any metric as an evaluator. `passing` is whether the score reaches `threshold`.

    A sample that cannot be scored gives an `invalid_result` with the reason, never an exception.
    """

    def __init__(
        self, metric: MetricLike, *, llm: Any = None, embeddings: Any = None, threshold: float = 0.8
    ) -> None:
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold must lie between 0 and 1, as scores do, not {threshold}.")
        self.metric, self.threshold = copy.copy(choose_metrics([metric])[0]), threshold
        llm = self.metric.llm if llm is None else llm
        # One judge for all calls, so that what it learns of its endpoint is learnt once.
        object.__setattr__(self.metric, "llm", choose_judge(llm))
        if embeddings is not None:
            object.__setattr__(self.metric, "embeddings", embeddings)

    def evaluate(
        self,
        query: str | None = None,
        response: str | None = None,
        contexts: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> EvaluationResult:
        return run_sync(self.aevaluate(query, response, contexts, **kwargs))

    async def aevaluate(
        self,
        query: str | None = None,
        response: str | None = None,
        contexts: Sequence[str] | None = None,
        reference: str | None = None,
        sleep_time_in_seconds: float = 0,
        **columns: Any,
    ) -> EvaluationResult:
        await asyncio.sleep(sleep_time_in_seconds)
        row = {"question": query, "answer": response, "contexts": contexts, "reference": reference}
        try:
            score = await self.metric.ascore({**columns, **row})
        except Exception as error:
            return _invalid(query, error)
        return EvaluationResult(
            query=query,
            response=response if response is None else str(response),
            contexts=None if contexts is None else [str(each) for each in contexts],
            score=score.value,
            passing=None if score.value is None else score.value >= self.threshold,
            feedback=score.explanation,
            invalid_result=score.value is None,
            invalid_reason=str(score) if score.value is None else None,
        )

    def evaluate_response(
        self, query: str | None = None, response: Any = None, **kwargs: Any
    ) -> EvaluationResult:
        try:
            text = text_of(response)
        except Exception as error:
            return _invalid(query, error)
        return self.evaluate(query, text, _passages(response), **kwargs)

    async def aevaluate_response(
        self, query: str | None = None, response: Any = None, **kwargs: Any
    ) -> EvaluationResult:
        try:
            text = await atext_of(response)
        except Exception as error:
            return _invalid(query, error)
        return await self.aevaluate(query, text, _passages(response), **kwargs)

    def _get_prompts(self) -> dict[str, BasePromptTemplate]:
        return {name: PromptTemplate(text) for name, text in self.metric.get_prompts().items()}

    def _update_prompts(self, prompts_dict: dict[str, BasePromptTemplate]) -> None:
        texts = {n: p if isinstance(p, str) else p.get_template() for n, p in prompts_dict.items()}
        current = self.metric.get_prompts()
        changed = {name: text for name, text in texts.items() if text != current.get(name)}
        self.metric = self.metric.with_prompts(**changed)


def _passages(response: Any) -> list[Context] | None:
    nodes = contexts_of(response)
    return None if nodes is None else [Context(each.get_content(), each.node_id) for each in nodes]


def _invalid(query: str | None, error: Exception) -> EvaluationResult:
    reason = without_keys(f"failed: {error}")
    return EvaluationResult(
        query=query, feedback=reason, invalid_result=True, invalid_reason=reason
    )


class _ForOneMetric(RagEvalEvaluator):
    """Takes the metric's own settings as well, such as `strictness` or `weights`."""

    _kind: ClassVar[type[metrics.Metric]]

    def __init__(
        self, llm: Any = None, embeddings: Any = None, *, threshold: float = 0.8, **settings: Any
    ) -> None:
        super().__init__(
            self._kind(**settings), llm=llm, embeddings=embeddings, threshold=threshold
        )


class FaithfulnessEvaluator(_ForOneMetric):
    _kind = metrics.Faithfulness


class AnswerRelevancyEvaluator(_ForOneMetric):
    _kind = metrics.AnswerRelevancy


class ContextPrecisionEvaluator(_ForOneMetric):
    _kind = metrics.ContextPrecision


class ContextRecallEvaluator(_ForOneMetric):
    _kind = metrics.ContextRecall


class AnswerSimilarityEvaluator(_ForOneMetric):
    _kind = metrics.AnswerSimilarity


class AnswerCorrectnessEvaluator(_ForOneMetric):
    """Its scores run from 0 to 1, where those of LlamaIndex's `CorrectnessEvaluator` run 1 to 5."""

    _kind = metrics.AnswerCorrectness


class AnswerCompletenessEvaluator(_ForOneMetric):
    _kind = metrics.AnswerCompleteness


class FactualCorrectnessEvaluator(_ForOneMetric):
    _kind = metrics.FactualCorrectness
