"""Judges and embedding models, for when a model's name is not setting enough."""

from rageval.calls.model_info import ModelInfo
from rageval.judges.base import Embedder, Inquiry, Judge, Relevancy, SupportQuery
from rageval.judges.cascade import Cascade
from rageval.judges.llm.embeddings import EndpointEmbeddings
from rageval.judges.llm.judge import LLMJudge
from rageval.judges.local.embeddings import LocalEmbeddings
from rageval.judges.local.judge import LocalJudge
from rageval.text.claims import Claim

__all__ = [
    "Cascade",
    "Claim",
    "Embedder",
    "EndpointEmbeddings",
    "Inquiry",
    "Judge",
    "LLMJudge",
    "LocalEmbeddings",
    "LocalJudge",
    "ModelInfo",
    "Relevancy",
    "SupportQuery",
]
