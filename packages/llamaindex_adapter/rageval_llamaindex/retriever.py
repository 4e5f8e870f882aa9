"""Scores a retriever alone."""

from collections.abc import Iterable
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever

from rageval._util.docs import passes_on_to
from rageval.apps.retriever import Found, evaluate_search
from rageval.batch.evaluate import evaluate
from rageval.metrics.matching import Match
from rageval.metrics.registry import MetricLike
from rageval.runs.result import Result
from rageval.sample import Context


@passes_on_to(evaluate)
def evaluate_retriever(
    retriever: BaseRetriever,
    questions: Any,
    metrics: Iterable[MetricLike] | None = None,
    *,
    match: Match | None = None,
    concurrency: int = 1,
    **options: Any,
) -> Result:
    """Put each of the `questions` to the `retriever`, `concurrency` at a time, and score that.

    The `metrics` are by default hit_rate, mrr and recall_at_k, which need no model. A question has
    the passages that it should find (`reference_contexts`), their ids (`reference_context_ids`) or
    their documents (`reference_documents`). `match` is "text", "id" or "document": by default the
    first of them that the questions allow.
    """

    def search(question: str) -> list[Found]:
        nodes = (each.node for each in retriever.retrieve(question))
        return [Found(Context(n.get_content(), n.node_id), n.metadata, n.ref_doc_id) for n in nodes]

    return evaluate_search(search, questions, metrics, match, concurrency, options)
