"""Scores LlamaIndex apps."""

from rageval.errors import require

require("llama_index.core", "llamaindex", "rageval_llamaindex")

from rageval_llamaindex.evaluators import (  # noqa: E402
    AnswerCompletenessEvaluator,
    AnswerCorrectnessEvaluator,
    AnswerRelevancyEvaluator,
    AnswerSimilarityEvaluator,
    ContextPrecisionEvaluator,
    ContextRecallEvaluator,
    FactualCorrectnessEvaluator,
    FaithfulnessEvaluator,
    RagEvalEvaluator,
)
from rageval_llamaindex.instrumentation import instrument  # noqa: E402
from rageval_llamaindex.target import evaluate_engine  # noqa: E402

__all__ = [
    "AnswerCompletenessEvaluator",
    "AnswerCorrectnessEvaluator",
    "AnswerRelevancyEvaluator",
    "AnswerSimilarityEvaluator",
    "ContextPrecisionEvaluator",
    "ContextRecallEvaluator",
    "FactualCorrectnessEvaluator",
    "FaithfulnessEvaluator",
    "RagEvalEvaluator",
    "evaluate_engine",
    "instrument",
]
