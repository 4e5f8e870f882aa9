"""Scores a retriever alone."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rageval._util.secrets import without_keys
from rageval.apps.questions import read_questions
from rageval.apps.runner import check_concurrency, each_of
from rageval.batch.evaluate import evaluate
from rageval.errors import InputError
from rageval.metrics._ranks import matched_alike
from rageval.metrics.matching import DOCUMENTS, Match, checked
from rageval.metrics.registry import MetricLike, choose_metrics
from rageval.runs.file import protect
from rageval.runs.result import Result
from rageval.sample import Context, Sample

_log = logging.getLogger("rageval")
_USUAL = ("hit_rate", "mrr", "recall_at_k")
_ORIGINS = ("source", "file_path", "file_name", "filename", "doc_id", "document_id", "url", "id")


class Found(NamedTuple):
    """A retrieved passage, and whatever may name the document that it was cut from."""

    context: Context
    metadata: Mapping[str, Any]
    document_id: str | None = None

    @property
    def documents(self) -> list[str]:
        names = (*map(self.metadata.get, _ORIGINS), self.document_id)
        return [str(each) for each in dict.fromkeys(names) if isinstance(each, str | int)]


def evaluate_search(
    search: Callable[[str], Sequence[Found]],
    questions: Any,
    metrics: Iterable[MetricLike] | None,
    match: Match | None,
    concurrency: int,
    options: dict[str, Any],
) -> Result:
    check_concurrency(concurrency)
    protect(questions, options.get("out"))
    chosen, match = choose_metrics(_USUAL if metrics is None else metrics), checked(match)
    if answering := [each.name for each in chosen if "answer" in each.needs]:
        raise InputError(f"{answering[0]} needs an answer, and a retriever gives none.")
    asked = read_questions(
        questions, options.pop("column_map", None), options.pop("encoding", None)
    )

    def ask(sample: Sample) -> Sample:
        noted = dict(sample.metadata)
        noted.pop("context_ids", None)
        if sample.contexts and sample.answer is None:  # they can only be what it should find
            noted.setdefault("reference_contexts", [str(each) for each in sample.contexts])
        bare = replace(sample, contexts=None, answer=None, contexts_joined=False, metadata=noted)
        try:
            found = search(sample.question or "")
        except Exception as error:
            problem = without_keys(f"the retriever raised {type(error).__name__}: {error}")
            return replace(bare, metadata={**noted, "problem": problem})
        noted[DOCUMENTS] = [each.documents for each in found]
        return replace(bare, contexts=[each.context for each in found], metadata=noted)

    samples = list(each_of(ask, asked, concurrency, options.get("show_progress")))
    if failed := [each.metadata["problem"] for each in samples if each.contexts is None]:
        if len(failed) == len(samples):
            raise InputError(f"No question gave a sample. For the first, {failed[0]}.")
        _log.warning("%d of %d questions failed; first, %s.", len(failed), len(samples), failed[0])
    return evaluate(samples, matched_alike(chosen, samples, match, of_a_retriever=True), **options)
