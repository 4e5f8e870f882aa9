"""Judges and embedding models, for when a model's name is not setting enough."""

from rageval.judges.base import Embedder, Inquiry, Judge, Relevancy
from rageval.judges.llm.embeddings import EndpointEmbeddings
from rageval.judges.llm.judge import LLMJudge
from rageval.judges.local.judge import LocalEmbeddings, LocalJudge
from rageval.text.claims import Claim

__all__ = [
    "Claim",
    "Embedder",
    "EndpointEmbeddings",
    "Inquiry",
    "Judge",
    "LLMJudge",
    "LocalEmbeddings",
    "LocalJudge",
    "Relevancy",
]
