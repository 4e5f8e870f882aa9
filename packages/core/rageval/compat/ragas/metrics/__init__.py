"""Ragas's metrics."""

from rageval.compat.ragas.metrics import collections
from rageval.compat.ragas.metrics.base import (
    Metric,
    MetricType,
    MetricWithEmbeddings,
    MetricWithLLM,
    SingleTurnMetric,
)
from rageval.compat.ragas.metrics.critics import (
    AspectCritic,
    InstanceRubrics,
    RubricsScore,
    SimpleCriteriaScore,
)
from rageval.compat.ragas.metrics.judged import (
    AnswerAccuracy,
    AnswerCorrectness,
    AnswerSimilarity,
    ContextEntityRecall,
    ContextPrecision,
    ContextRelevance,
    ContextUtilization,
    FactualCorrectness,
    Faithfulness,
    LLMContextPrecisionWithoutReference,
    LLMContextPrecisionWithReference,
    LLMContextRecall,
    NoiseSensitivity,
    ResponseGroundedness,
    ResponseRelevancy,
    SemanticSimilarity,
)
from rageval.compat.ragas.metrics.matched import (
    DistanceMeasure,
    ExactMatch,
    IDBasedContextPrecision,
    IDBasedContextRecall,
    NonLLMContextPrecisionWithReference,
    NonLLMContextRecall,
    NonLLMStringSimilarity,
    StringPresence,
)
from rageval.compat.ragas.metrics.prompted import (
    BaseMetric,
    DiscreteMetric,
    MetricResult,
    NumericMetric,
)

AnswerRelevancy = ResponseRelevancy
ContextRecall = LLMContextRecall

answer_correctness = AnswerCorrectness()
answer_relevancy = AnswerRelevancy()
answer_similarity = AnswerSimilarity()
context_entity_recall = ContextEntityRecall()
context_precision = ContextPrecision()
context_recall = ContextRecall()
context_utilization = ContextUtilization()
faithfulness = Faithfulness()

__all__ = [
    "AnswerAccuracy",
    "AnswerCorrectness",
    "AnswerRelevancy",
    "AnswerSimilarity",
    "AspectCritic",
    "BaseMetric",
    "ContextEntityRecall",
    "ContextPrecision",
    "ContextRecall",
    "ContextRelevance",
    "ContextUtilization",
    "DiscreteMetric",
    "DistanceMeasure",
    "ExactMatch",
    "FactualCorrectness",
    "Faithfulness",
    "IDBasedContextPrecision",
    "IDBasedContextRecall",
    "InstanceRubrics",
    "LLMContextPrecisionWithReference",
    "LLMContextPrecisionWithoutReference",
    "LLMContextRecall",
    "Metric",
    "MetricResult",
    "MetricType",
    "MetricWithEmbeddings",
    "MetricWithLLM",
    "NoiseSensitivity",
    "NonLLMContextPrecisionWithReference",
    "NonLLMContextRecall",
    "NonLLMStringSimilarity",
    "NumericMetric",
    "ResponseGroundedness",
    "ResponseRelevancy",
    "RubricsScore",
    "SemanticSimilarity",
    "SimpleCriteriaScore",
    "SingleTurnMetric",
    "StringPresence",
    "answer_correctness",
    "answer_relevancy",
    "answer_similarity",
    "collections",
    "context_entity_recall",
    "context_precision",
    "context_recall",
    "context_utilization",
    "faithfulness",
]
