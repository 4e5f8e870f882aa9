"""Runs an app over a list of questions, and scores what it did."""

import logging
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from tqdm import tqdm

from rageval.batch.evaluate import evaluate
from rageval.batch.run import plan
from rageval.calls.failures import without_keys
from rageval.datasets.dataset import Dataset, sources_of
from rageval.errors import InputError
from rageval.metrics.registry import MetricLike
from rageval.online.scorer import Scorer
from rageval.runs.result import Result
from rageval.sample import Sample
from rageval.traces.assembler import Extract
from rageval.traces.request import Request

S = TypeVar("S", bound=Scorer)

POSITION = "rageval_position"
_log = logging.getLogger("rageval")


def evaluate_app(
    attach: Callable[..., S],
    ask: Callable[[S, Sample, Mapping[str, int]], object],
    questions: Any,
    metrics: Iterable[MetricLike] | None,
    extract: Extract | None,
    concurrency: int,
    options: Mapping[str, Any],
) -> Result:
    """`ask` puts one question to the app, with metadata that tells its request from the others."""
    options = dict(options)
    asked = _questions(questions, options.pop("column_map", None))
    metrics = None if metrics is None else list(metrics)
    _refuse_bad_settings(asked, metrics, options)
    captured: dict[int, Sample] = {}
    problems: dict[int, str] = {}

    def seen(request: Request) -> Sample | Mapping[str, Any] | None:
        if request.problem and POSITION in request.found["metadata"]:
            problems.setdefault(request.found["metadata"][POSITION], request.problem)
        return extract(request) if extract else request.sample

    def keep(row: Any) -> None:
        if POSITION in row.sample.metadata:
            captured[row.sample.metadata[POSITION]] = row.sample

    with attach(metrics=[], extract=seen, on_result=keep) as scorer:

        def one(position: int) -> None:
            try:
                ask(scorer, asked[position], {POSITION: position})
            except Exception as error:
                problems[position] = without_keys(f"the app raised {type(error).__name__}: {error}")
            scorer.flush()

        with ThreadPoolExecutor(concurrency) as pool:
            shown = options.get("show_progress")
            done = (pool.map if concurrency > 1 else map)(one, range(len(asked)))
            list(tqdm(done, "Asking", len(asked), disable=None if shown is None else not shown))
    samples = [_merged(each, captured.get(at), problems.get(at)) for at, each in enumerate(asked)]
    if missing := [each for each in samples if each.answer is None]:
        first = missing[0].metadata["problem"]
        if not captured:
            raise InputError(f"No question gave a sample. For the first, {first}.")
        _log.warning(
            "%d of %d questions gave no sample; first, %s.", len(missing), len(asked), first
        )
    return evaluate(samples, metrics, **options)


def _questions(given: Any, column_map: Mapping[str, str] | None) -> list[Sample]:
    if isinstance(given, Iterable) and not hasattr(given, "keys") and not isinstance(given, str):
        given = [{"question": each} if isinstance(each, str) else each for each in given]
    asked = list(Dataset(sources_of(given), column_map))
    if not asked or not all(each.has("question") for each in asked):
        raise InputError("Pass questions as a list of texts, or as rows that each have a question.")
    return asked


def _refuse_bad_settings(asked: list[Sample], metrics: Any, options: Mapping[str, Any]) -> None:
    """Before the app is run, which may cost money."""
    complete = [replace(each, contexts=[], answer="-") for each in asked]
    data = Dataset(sources_of(complete))
    for assignment in plan(data, metrics, options.get("llm"), options.get("embeddings")):
        assignment.prepare()


def _merged(asked: Sample, captured: Sample | None, problem: str | None) -> Sample:
    if captured is None:
        metadata = {**asked.metadata, "problem": problem or "no request was recorded"}
        return replace(asked, contexts=None, answer=None, metadata=metadata)
    return replace(
        captured,
        id=asked.id,
        question=asked.question,
        ground_truth=asked.ground_truth,
        metadata={
            k: v for k, v in {**asked.metadata, **captured.metadata}.items() if k != POSITION
        },
    )
