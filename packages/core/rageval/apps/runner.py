"""Runs an app over a list of questions, and scores what it did."""

import inspect
import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Protocol

from tqdm import tqdm

from rageval._util.secrets import without_keys
from rageval._util.threads import run_sync
from rageval.batch.evaluate import evaluate, planned
from rageval.datasets.dataset import Dataset, sources_of
from rageval.errors import InputError
from rageval.metrics.registry import MetricLike, choose_metrics
from rageval.runs.result import Result
from rageval.runs.sink import checked_sinks
from rageval.sample import Sample

_log = logging.getLogger("rageval")


class Target(Protocol):
    """An app under test. It is entered before the first question, and left after the last."""

    def __enter__(self) -> object: ...
    def __exit__(self, *error: object) -> None: ...
    def ask(self, asked: Sample) -> Sample | str:
        """What the app retrieved and answered, or why that is not known. Threads may share it."""


def evaluate_app(
    target: Target,
    questions: Any,
    metrics: Iterable[MetricLike] | None,
    concurrency: int,
    options: Mapping[str, Any],
) -> Result:
    if not (isinstance(concurrency, int) and concurrency >= 1):
        raise InputError(f"concurrency must be a whole number from 1 up, not {concurrency!r}.")
    options = dict(options)
    asked = _questions(questions, options.pop("column_map", None), options.pop("encoding", None))
    metrics = None if metrics is None else choose_metrics(metrics)
    options["sinks"] = checked_sinks(options.get("sinks"))
    run_sync(_refuse_bad_settings(asked, metrics, options))

    def one(sample: Sample) -> Sample:
        try:
            return _merged(sample, target.ask(sample))
        except Exception as error:
            return _merged(sample, without_keys(f"the app raised {type(error).__name__}: {error}"))

    with target, ThreadPoolExecutor(concurrency) as pool:
        shown, done = (
            options.get("show_progress"),
            (pool.map if concurrency > 1 else map)(one, asked),
        )
        samples = list(
            tqdm(done, "Asking", len(asked), disable=None if shown is None else not shown)
        )
    if missing := [each for each in samples if each.answer is None]:
        first = missing[0].metadata["problem"]
        if len(missing) == len(samples):
            raise InputError(f"No question gave a sample. For the first, {first}.")
        _log.warning(
            "%d of %d questions gave no sample; first, %s.", len(missing), len(asked), first
        )
    return evaluate(samples, metrics, **options)


def _questions(
    given: Any, column_map: Mapping[str, str] | None, encoding: str | None
) -> list[Sample]:
    if isinstance(given, Iterable) and not hasattr(given, "keys") and not isinstance(given, str):
        given = [{"question": each} if isinstance(each, str) else each for each in given]
    asked = list(Dataset(sources_of(given, None, encoding), column_map))
    if not asked or not all(each.has("question") for each in asked):
        raise InputError("Pass questions as a list of texts, or as rows that each have a question.")
    return asked


async def _refuse_bad_settings(
    asked: list[Sample], metrics: Any, options: Mapping[str, Any]
) -> None:
    """Before the app is run, which may cost money."""
    complete = [replace(each, contexts=[], answer="-") for each in asked]
    given = inspect.signature(evaluate).bind(complete, metrics, **options)
    given.apply_defaults()
    await (await planned(SimpleNamespace(**given.arguments))).check()


def _merged(asked: Sample, found: Sample | str) -> Sample:
    if isinstance(found, str):
        return replace(
            asked, contexts=None, answer=None, metadata={**asked.metadata, "problem": found}
        )
    own: dict[str, Any] = {
        "id": asked.id,
        "question": asked.question,
        "ground_truth": asked.ground_truth,
    }
    return replace(found, **own, metadata={**asked.metadata, **found.metadata})
