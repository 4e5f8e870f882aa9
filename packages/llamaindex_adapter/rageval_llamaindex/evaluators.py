"""rageval's metrics as LlamaIndex evaluators."""

import asyncio
import copy
import inspect
from collections.abc import Sequence
from functools import wraps
from typing import Any, ClassVar

from llama_index.core.evaluation import BaseEvaluator, EvaluationResult
from llama_index.core.prompts import BasePromptTemplate, PromptTemplate

from rageval import Sample, metrics
from rageval._util.docs import passes_on_to
from rageval._util.secrets import without_keys
from rageval._util.threads import run_sync
from rageval.datasets.columns import to_sample
from rageval.errors import InputError
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.judges.resolve import choose_judge
from rageval.metrics.registry import MetricLike, choose_metrics
from rageval.traits import worse_by
from rageval_llamaindex.responses import atext_of, contexts_of, text_of


class RagEvalEvaluator(BaseEvaluator):
    """Any `metric` as an evaluator, with `llm` and `embeddings` as in `evaluate`.

    `passing` is whether the score is no worse than `threshold`: by default 0.8, or where lower is
    better, a ceiling of 0.2.

    A sample that cannot be scored gives an `invalid_result` with the reason, never an exception.
    """

    def __init__(
        self,
        metric: MetricLike,
        *,
        llm: JudgeLike = None,
        embeddings: EmbedderLike = None,
        threshold: float | None = None,
    ) -> None:
        self.metric = copy.copy(choose_metrics([metric])[0])
        if threshold is None:
            threshold = 0.8 if self.metric.higher_is_better else 0.2
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold must lie between 0 and 1, as scores do, not {threshold}.")
        self.threshold = threshold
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
        """Score a `response` to a `query`, with its `contexts`, `reference` and other `columns`.

        It first waits for `sleep_time_in_seconds`.
        """
        await asyncio.sleep(sleep_time_in_seconds)
        row = {"question": query, "answer": response, "contexts": contexts, "reference": reference}
        try:
            result = await self._evaluated(to_sample({**columns, **row}))
        except Exception as error:
            result = _invalid(query, error)
        return self._concluded(result)

    async def _evaluated(self, sample: Sample) -> EvaluationResult:
        score = await self.metric.ascore(sample)
        value = None if score.value is None else self._scaled(score.value)
        return EvaluationResult(
            query=sample.question,
            response=sample.answer,
            contexts=None if sample.contexts is None else [str(each) for each in sample.contexts],
            score=value,
            passing=None if score.value is None else self._passes(score.value),
            feedback=score.explanation,
            invalid_result=score.value is None,
            invalid_reason=str(score) if score.value is None else None,
        )

    def _concluded(self, result: EvaluationResult) -> EvaluationResult:
        return result

    def _scaled(self, value: float) -> float:
        return value

    def _passes(self, value: float) -> bool | None:
        return worse_by(value, self.threshold, self.metric.higher_is_better) <= 0

    def evaluate_response(
        self, query: str | None = None, response: Any = None, **kwargs: Any
    ) -> EvaluationResult:
        try:
            text = text_of(response)
        except Exception as error:
            return _invalid(query, error)
        return self.evaluate(query, text, contexts_of(response), **kwargs)

    async def aevaluate_response(
        self, query: str | None = None, response: Any = None, **kwargs: Any
    ) -> EvaluationResult:
        try:
            text = await atext_of(response)
        except Exception as error:
            return _invalid(query, error)
        return await self.aevaluate(query, text, contexts_of(response), **kwargs)

    def _get_prompts(self) -> dict[str, BasePromptTemplate]:
        return {name: PromptTemplate(text) for name, text in self.metric.get_prompts().items()}

    def _update_prompts(self, prompts_dict: dict[str, BasePromptTemplate]) -> None:
        texts = {n: p if isinstance(p, str) else p.get_template() for n, p in prompts_dict.items()}
        current = self.metric.get_prompts()
        changed = {name: text for name, text in texts.items() if text != current.get(name)}
        self.metric = self.metric.with_prompts(**changed)


def _invalid(query: str | None, error: Exception) -> EvaluationResult:
    reason = without_keys(f"failed: {error}")
    asked = query if isinstance(query, str) else None
    return EvaluationResult(
        query=asked, feedback=reason, invalid_result=True, invalid_reason=reason
    )


class _ForOneMetric(RagEvalEvaluator):
    _kind: ClassVar[type[metrics.Metric]]

    def __init_subclass__(cls) -> None:
        if "_kind" in vars(cls):  # so that help() shows this metric's own settings

            @wraps(_ForOneMetric.__init__)
            def start(self: _ForOneMetric, *args: Any, **settings: Any) -> None:
                _ForOneMetric.__init__(self, *args, **settings)

            cls.__init__ = passes_on_to(cls._kind)(start)  # type: ignore[method-assign]
            cls.__doc__ = "\n\n".join(inspect.getdoc(each) or "" for each in (cls._kind, cls))

    def __init__(
        self,
        llm: JudgeLike = None,
        embeddings: EmbedderLike = None,
        *,
        threshold: float | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(
            self._kind(**settings), llm=llm, embeddings=embeddings, threshold=threshold
        )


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
