"""The metrics: a class for each, and a ready instance with the default settings."""

from rageval.engine.case import Case
from rageval.metrics._answer_completeness import AnswerCompleteness
from rageval.metrics._answer_correctness import AnswerCorrectness
from rageval.metrics._answer_relevancy import AnswerRelevancy
from rageval.metrics._answer_similarity import AnswerSimilarity
from rageval.metrics._citation_accuracy import CitationAccuracy
from rageval.metrics._consistency import Consistency
from rageval.metrics._context_entity_recall import ContextEntityRecall
from rageval.metrics._context_precision import ContextPrecision
from rageval.metrics._context_recall import ContextRecall
from rageval.metrics._context_relevance import ContextRelevance
from rageval.metrics._context_utilisation import ContextUtilisation
from rageval.metrics._factual_correctness import FactualCorrectness
from rageval.metrics._faithfulness import Faithfulness
from rageval.metrics._noise_sensitivity import NoiseSensitivity
from rageval.metrics._ranks import MRR, NDCG, HitRate, PrecisionAtK, RecallAtK
from rageval.metrics._refusal_rate import RefusalRate
from rageval.metrics._rubric import Rubric
from rageval.metrics._tool_call_accuracy import ToolCallAccuracy
from rageval.metrics.base import Metric
from rageval.traits import Traits

faithfulness = Faithfulness()
answer_relevancy = AnswerRelevancy()
context_precision = ContextPrecision()
context_recall = ContextRecall()
answer_similarity = AnswerSimilarity()
answer_correctness = AnswerCorrectness()
answer_completeness = AnswerCompleteness()
factual_correctness = FactualCorrectness()
context_relevance = ContextRelevance()
context_utilisation = ContextUtilisation()
context_entity_recall = ContextEntityRecall()
noise_sensitivity = NoiseSensitivity()
citation_accuracy = CitationAccuracy()
refusal_rate = RefusalRate()
consistency = Consistency()
tool_call_accuracy = ToolCallAccuracy()
hit_rate = HitRate()
mrr = MRR()
ndcg = NDCG()
precision_at_k = PrecisionAtK()
recall_at_k = RecallAtK()
context_utilization = ContextUtilisation(name="context_utilization")  # as Ragas spells it

__all__ = [
    "MRR",
    "NDCG",
    "AnswerCompleteness",
    "AnswerCorrectness",
    "AnswerRelevancy",
    "AnswerSimilarity",
    "Case",
    "CitationAccuracy",
    "Consistency",
    "ContextEntityRecall",
    "ContextPrecision",
    "ContextRecall",
    "ContextRelevance",
    "ContextUtilisation",
    "FactualCorrectness",
    "Faithfulness",
    "HitRate",
    "Metric",
    "NoiseSensitivity",
    "PrecisionAtK",
    "RecallAtK",
    "RefusalRate",
    "Rubric",
    "ToolCallAccuracy",
    "Traits",
    "answer_completeness",
    "answer_correctness",
    "answer_relevancy",
    "answer_similarity",
    "citation_accuracy",
    "consistency",
    "context_entity_recall",
    "context_precision",
    "context_recall",
    "context_relevance",
    "context_utilisation",
    "context_utilization",
    "factual_correctness",
    "faithfulness",
    "hit_rate",
    "mrr",
    "ndcg",
    "noise_sensitivity",
    "precision_at_k",
    "recall_at_k",
    "refusal_rate",
    "tool_call_accuracy",
]
