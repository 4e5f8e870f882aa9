"""Scores LlamaIndex apps."""

from rageval.errors import require

require("llama_index.core", "llamaindex", "rageval_llamaindex")

from llama_index.core.evaluation import BaseEvaluator, EvaluationResult  # noqa: E402, F401

from rageval_llamaindex.drop_ins import (  # noqa: E402
    AnswerRelevancyEvaluator,
    BatchEvalRunner,
    ContextRelevancyEvaluator,
    CorrectnessEvaluator,
    FaithfulnessEvaluator,
    GuidelineEvaluator,
    RelevancyEvaluator,
    SemanticSimilarityEvaluator,
)
from rageval_llamaindex.evaluators import (  # noqa: E402
    AnswerCompletenessEvaluator,
    AnswerCorrectnessEvaluator,
    AnswerSimilarityEvaluator,
    ContextPrecisionEvaluator,
    ContextRecallEvaluator,
    FactualCorrectnessEvaluator,
    RagEvalEvaluator,
)
from rageval_llamaindex.instrumentation import instrument  # noqa: E402
from rageval_llamaindex.retriever import evaluate_retriever  # noqa: E402
from rageval_llamaindex.target import evaluate_engine  # noqa: E402

# LlamaIndex's older names
ResponseEvaluator = FaithfulnessEvaluator
QueryResponseEvaluator = RelevanceEvaluator = RelevancyEvaluator

__all__ = [
    "AnswerCompletenessEvaluator",
    "AnswerCorrectnessEvaluator",
    "AnswerRelevancyEvaluator",
    "AnswerSimilarityEvaluator",
    "BatchEvalRunner",
    "ContextPrecisionEvaluator",
    "ContextRecallEvaluator",
    "ContextRelevancyEvaluator",
    "CorrectnessEvaluator",
    "FactualCorrectnessEvaluator",
    "FaithfulnessEvaluator",
    "GuidelineEvaluator",
    "RagEvalEvaluator",
    "RelevancyEvaluator",
    "SemanticSimilarityEvaluator",
    "evaluate_engine",
    "evaluate_retriever",
    "instrument",
]
