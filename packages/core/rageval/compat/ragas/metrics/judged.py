"""The RAG metrics that need a judge or embeddings."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from rageval import InputError, Score, metrics
from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.dataset_schema import SingleTurnSample
from rageval.compat.ragas.metrics.base import MetricWithEmbeddings, MetricWithLLM, SingleTurnMetric


@dataclass
class _Judged(MetricWithLLM, SingleTurnMetric):
    pass


@dataclass
class Faithfulness(_Judged):
    name: str = "faithfulness"
    _needs = "user_input response retrieved_contexts"

    def _native(self) -> metrics.Metric:
        return metrics.Faithfulness()


@dataclass
class ResponseGroundedness(_Judged):
    name: str = "nv_response_groundedness"
    _needs = "response retrieved_contexts"

    def _native(self) -> metrics.Metric:
        return metrics.Faithfulness()


@dataclass
class LLMContextPrecisionWithReference(_Judged):
    name: str = "llm_context_precision_with_reference"
    _needs = "user_input retrieved_contexts reference"

    def _native(self) -> metrics.Metric:
        return metrics.ContextPrecision()


@dataclass
class ContextPrecision(LLMContextPrecisionWithReference):
    name: str = "context_precision"


@dataclass
class LLMContextPrecisionWithoutReference(_Judged):
    name: str = "llm_context_precision_without_reference"
    _needs = "user_input response retrieved_contexts"

    def _native(self) -> metrics.Metric:
        return metrics.ContextUtilisation()


@dataclass
class ContextUtilization(LLMContextPrecisionWithoutReference):
    name: str = "context_utilization"


@dataclass
class LLMContextRecall(_Judged):
    name: str = "context_recall"
    _needs = "user_input retrieved_contexts reference"

    def _native(self) -> metrics.Metric:
        return metrics.ContextRecall()


@dataclass
class ContextEntityRecall(_Judged):
    name: str = "context_entity_recall"
    _needs = "retrieved_contexts reference"

    def _native(self) -> metrics.Metric:
        return metrics.ContextEntityRecall()


@dataclass
class AnswerAccuracy(_Judged):
    name: str = "nv_accuracy"
    _needs = "user_input response reference"

    def _native(self) -> metrics.Metric:
        return metrics.AnswerCompleteness()


@dataclass
class ContextRelevance(_Judged):
    """Ragas rates the contexts together, so one that is useful is enough."""

    name: str = "nv_context_relevance"
    _needs = "user_input retrieved_contexts"

    def _native(self) -> metrics.Metric:
        return metrics.ContextRelevance()

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> float:
        return float(bool(score))


@dataclass
class ResponseRelevancy(_Judged, MetricWithEmbeddings):
    name: str = "answer_relevancy"
    strictness: int = 3
    _needs = "user_input response"

    def _native(self) -> metrics.Metric:
        return metrics.AnswerRelevancy(strictness=self.strictness)


@dataclass
class NoiseSensitivity(_Judged):
    name: str = "noise_sensitivity"
    mode: Any = "relevant"
    _needs = "user_input response retrieved_contexts reference"

    def _native(self) -> metrics.Metric:
        return metrics.NoiseSensitivity(mode=self.mode)


@dataclass
class FactualCorrectness(_Judged):
    """`atomicity` and `coverage` change nothing: every sentence is split into all its claims."""

    name: str = "factual_correctness"
    mode: str = "f1"
    beta: float = 1.0
    atomicity: str = "low"
    coverage: str = "low"
    language: str = "english"
    _needs = "response reference"

    def _native(self) -> metrics.Metric:
        by_mode = {
            "f1": metrics.FactualCorrectness(),
            "precision": metrics.AnswerCorrectness(weights=(0, 1)),
            "recall": metrics.AnswerCompleteness(),
        }
        if self.mode not in by_mode:
            raise InputError(f"mode must be 'f1', 'precision' or 'recall', not {self.mode!r}.")
        return by_mode[self.mode]

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> float:
        if self.mode != "f1" or self.beta == 1 or score.value in (0, 1):
            return round(score, 2)
        precision, recall = (
            fmean(bool(each.verdict) for each in score.evidence if each.about == about)
            for about in ("answer", "ground_truth")
        )
        weight = self.beta**2
        return round((1 + weight) * precision * recall / (weight * precision + recall), 2)


@dataclass
class SemanticSimilarity(MetricWithEmbeddings, SingleTurnMetric):
    name: str = "semantic_similarity"
    threshold: float | None = None
    _needs = "response reference"

    def _native(self) -> metrics.Metric:
        return metrics.AnswerSimilarity()

    def _on_its_scale(self, score: Score, sample: SingleTurnSample) -> float:
        return float(score >= self.threshold if self.threshold else score)


@dataclass
class AnswerSimilarity(SemanticSimilarity):
    name: str = "answer_similarity"


@dataclass
class AnswerCorrectness(_Judged, MetricWithEmbeddings):
    """`weights` are [factual, similarity], which is the reverse of rageval's own order."""

    name: str = "answer_correctness"
    weights: list[float] = field(default_factory=lambda: [0.75, 0.25])
    beta: float = 1.0
    answer_similarity: SemanticSimilarity | None = None
    _needs = "user_input response reference"

    def __post_init__(self) -> None:
        if self.answer_similarity and self.embeddings is None:
            self.embeddings = self.answer_similarity.embeddings
        self._native()

    def _native(self) -> metrics.Metric:
        if self.beta != 1:
            refuse("beta for AnswerCorrectness", "FactualCorrectness(beta=...) has one")
        if len(self.weights) != 2 or min(self.weights) < 0 or not any(self.weights):
            raise InputError("weights must be [factual, similarity]: not negative, not both 0.")
        return metrics.AnswerCorrectness(weights=self.weights[::-1], factual="f1")
