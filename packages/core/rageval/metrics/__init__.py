"""The metrics: a class for each, and a ready instance with the default settings."""

from rageval.engine.case import Case
from rageval.metrics._answer_completeness import AnswerCompleteness
from rageval.metrics._answer_correctness import AnswerCorrectness
from rageval.metrics._answer_relevancy import AnswerRelevancy
from rageval.metrics._answer_similarity import AnswerSimilarity
from rageval.metrics._context_precision import ContextPrecision
from rageval.metrics._context_recall import ContextRecall
from rageval.metrics._factual_correctness import FactualCorrectness
from rageval.metrics._faithfulness import Faithfulness
from rageval.metrics.base import Metric

faithfulness = Faithfulness()
answer_relevancy = AnswerRelevancy()
context_precision = ContextPrecision()
context_recall = ContextRecall()
answer_similarity = AnswerSimilarity()
answer_correctness = AnswerCorrectness()
answer_completeness = AnswerCompleteness()
factual_correctness = FactualCorrectness()

__all__ = [
    "AnswerCompleteness",
    "AnswerCorrectness",
    "AnswerRelevancy",
    "AnswerSimilarity",
    "Case",
    "ContextPrecision",
    "ContextRecall",
    "FactualCorrectness",
    "Faithfulness",
    "Metric",
    "answer_completeness",
    "answer_correctness",
    "answer_relevancy",
    "answer_similarity",
    "context_precision",
    "context_recall",
    "factual_correctness",
    "faithfulness",
]
