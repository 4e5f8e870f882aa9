"""`evaluate` and `aevaluate`."""

import copy
import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

import rageval
from rageval.batch.evaluate import blocking
from rageval.compat.ragas import metrics as stock
from rageval.compat.ragas._modules import refuse
from rageval.compat.ragas.dataset_schema import OLD_NAMES, EvaluationDataset, EvaluationResult
from rageval.compat.ragas.embeddings import embedder_of
from rageval.compat.ragas.llms import judge_of
from rageval.compat.ragas.metrics.base import Metric
from rageval.compat.ragas.run_config import RunConfig

__all__ = ["EvaluationDataset", "EvaluationResult", "aevaluate", "evaluate"]

_log = logging.getLogger("rageval")


async def aevaluate(
    dataset: Any,
    metrics: Sequence[Metric] | None = None,
    llm: Any = None,
    embeddings: Any = None,
    experiment_name: str | None = None,
    callbacks: Any = None,
    run_config: RunConfig | None = None,
    token_usage_parser: Any = None,
    raise_exceptions: bool = False,
    column_map: Mapping[str, str] | None = None,
    show_progress: bool = True,
    batch_size: int | None = None,
    return_executor: bool = False,
    allow_nest_asyncio: bool = True,
) -> EvaluationResult:
    """Score a data set. A score that could not be made is NaN, and the log says why."""
    if return_executor:
        refuse("executor", "Run aevaluate as a task, and cancel that")
    if callbacks:
        _log.warning("callbacks= are not called. The evidence is in result.rageval.rows.")
    data = _as_dataset(dataset, column_map or {})
    if metrics is None:
        metrics = [stock.answer_relevancy, stock.context_precision]
        metrics += [stock.faithfulness, stock.context_recall]
    _check(metrics, data)
    ours = {m._key: m._bound(run_config) for m in metrics if not m._is_custom}
    result = None
    if ours:
        result = await rageval.aevaluate(
            [sample._native() for sample in data],
            list(ours.values()),
            judge_of(llm, run_config),
            embedder_of(embeddings),
            max_workers=_workers(run_config),
            batch_size=batch_size,
            raise_exceptions=raise_exceptions,
            show_progress=None if show_progress else False,
        )
        for name, summary in result.summary.items():
            for reason, count in summary.reasons.most_common(3):
                _log.warning("%s is NaN for %d of %d samples: %s", name, count, len(data), reason)
    own = {m._key: _lent(m, llm, embeddings, run_config) for m in metrics if m._is_custom}
    scores = [
        {
            metric._key: metric._number(result.rows[at].scores[metric._key], sample)
            if result is not None and metric._key in ours
            else await _custom(own[metric._key], sample, raise_exceptions)
            for metric in metrics
        }
        for at, sample in enumerate(data)
    ]
    return EvaluationResult(scores, data, result)


evaluate = blocking(aevaluate)


def _workers(run_config: RunConfig | None) -> int:
    return run_config.max_workers if run_config and run_config.max_workers > 0 else 16


def _as_dataset(given: Any, column_map: Mapping[str, str]) -> EvaluationDataset:
    if isinstance(given, EvaluationDataset):
        return given
    if hasattr(given, "to_evaluation_dataset"):
        return EvaluationDataset(given.to_evaluation_dataset().samples)
    names = OLD_NAMES | {theirs: OLD_NAMES.get(our, our) for our, theirs in column_map.items()}
    chosen = set(column_map.values())
    rows = given.to_dict("records") if hasattr(given, "itertuples") else given
    if isinstance(rows, Mapping | str):
        raise rageval.InputError("Pass an EvaluationDataset, or a Hugging Face Dataset.")
    return EvaluationDataset.from_list(
        # Of two columns for one field, the later wins: an old name, the new one, a mapped one.
        {names.get(k, k): row[k] for k in sorted(row, key=lambda k: (k in chosen, k not in names))}
        for row in rows
    )


def _check(metrics: Sequence[Metric], data: EvaluationDataset) -> None:
    if not len(data):
        raise rageval.InputError("There are no samples to score.")
    present, seen = set(data.features()), set()
    for metric in metrics:
        if not isinstance(metric, Metric):
            raise TypeError(
                f"{metric!r} is no metric object of rageval.compat.ragas.metrics, such as "
                "Faithfulness(). Those of `collections` are scored with their own ascore."
            )
        if metric._key in seen:
            raise rageval.InputError(f"Two metrics are called '{metric._key}'. Give one a name=.")
        seen.add(metric._key)
        if lacking := sorted(metric.required_columns["SINGLE_TURN"] - present):
            raise rageval.InputError(
                f"The metric [{metric.name}] needs the columns {lacking}, which the data set "
                f"lacks. It has {sorted(present)}."
            )


def _lent(metric: Metric, llm: Any, embeddings: Any, run_config: RunConfig | None) -> Metric:
    """A copy of the user's own metric that has the run's models."""
    twin = copy.copy(metric)
    for name, model in {"llm": llm, "embeddings": embeddings}.items():
        if getattr(twin, name, False) is None:
            setattr(twin, name, model)
    twin.init(run_config or RunConfig())
    return twin


async def _custom(metric: Metric, sample: Any, raise_exceptions: bool) -> Any:
    try:
        return await metric.single_turn_ascore(sample)
    except Exception as error:
        if raise_exceptions:
            raise
        _log.warning("%s is NaN for a sample: %r", metric.name, error)
        return math.nan
