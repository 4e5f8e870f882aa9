"""Scores LangChain and LangGraph apps."""

from rageval.errors import require

require("langchain_core", "langchain", "rageval_langchain")

from rageval_langchain.handler import RagEvalCallbackHandler  # noqa: E402
from rageval_langchain.retriever import evaluate_retriever  # noqa: E402
from rageval_langchain.target import evaluate_chain  # noqa: E402

__all__ = ["RagEvalCallbackHandler", "evaluate_chain", "evaluate_retriever"]
