"""Ragas's RAG workflow, under Ragas's names. docs/from-ragas.md is the guide."""

from rageval.compat.ragas import _modules, cost, embeddings, llms, metrics, testset
from rageval.compat.ragas.dataset_schema import EvaluationDataset, SingleTurnSample
from rageval.compat.ragas.evaluation import aevaluate, evaluate
from rageval.compat.ragas.run_config import RunConfig

__version__ = "0.4.3"
"""That of the Ragas which this follows."""

__all__ = [
    "EvaluationDataset",
    "RunConfig",
    "SingleTurnSample",
    "aevaluate",
    "cost",
    "embeddings",
    "evaluate",
    "llms",
    "metrics",
    "testset",
]

_modules.register(__name__)
