"""`evaluate`, `aevaluate` and `estimate`."""

import os
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from rageval._util.threads import in_thread, run_sync
from rageval.batch.ray_pool import Cluster
from rageval.batch.run import Batch, plan
from rageval.calls.usage import Budget, Usage
from rageval.datasets.dataset import Dataset, sources_of
from rageval.datasets.tables import is_ray_dataset
from rageval.engine.engine import Options
from rageval.engine.estimate import estimated_usage
from rageval.metrics.registry import MetricLike
from rageval.runs.result import Result

P = ParamSpec("P")
T = TypeVar("T")


async def aevaluate(
    dataset: Any,
    metrics: Iterable[MetricLike] | None = None,
    llm: Any = None,
    embeddings: Any = None,
    *,
    column_map: Mapping[str, str] | None = None,
    is_async: bool = True,
    max_workers: int = 16,
    batch_size: int | None = None,
    raise_exceptions: bool = False,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    cache: bool = True,
    repeats: int = 1,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    show_progress: bool | None = None,
    encoding: str | None = None,
    ray_address: str | None = None,
    ray_workers: int | None = None,
) -> Result:
    """Score every sample of a data set.

    Args:
        dataset: A path, a DataFrame, Hugging Face data, a dict of columns, or dicts or Samples.
        metrics: Metrics or their names. By default the first four, as far as the columns allow.
        llm: None for the local judge; a model's name on an OpenAI-compatible endpoint; a judge
            from `rageval.judges`; or a LangChain or LlamaIndex model.
        embeddings: Likewise, for the metrics that compare meanings.
        column_map: Our name to yours, as in `{"question": "user_query"}`.
        is_async: False scores one sample, with one request, at a time.
        max_workers: The most requests in flight.
        batch_size: The most samples in progress. By default four times `max_workers`.
        raise_exceptions: Raise a judge's first failure, instead of marking its score `failed`.
        out: A run file to write as samples finish, or to resume.
        overwrite: Replace `out`, whatever it holds.
        cache: False neither reads nor writes the cache of paid replies.
        repeats: Judge each sample this many times, for a mean and a spread.
        max_tokens: Stop before using more tokens than this.
        max_cost: Stop before spending more US dollars than this.
        show_progress: By default a bar is shown if stderr is a terminal.
        encoding: That of a text file, if it is not UTF-8.
        ray_address: A Ray cluster to score on. A Ray Dataset is scored on its own cluster.
        ray_workers: The number of Ray actors. By default one for every four CPUs.

    Raises:
        InputError: The data or a setting cannot be used. No judge has been called.
        RunStoppedError: A wrong key, an empty quota or the budget ended the run early.
    """
    if not is_async:
        max_workers = batch_size = 1
    budget = Budget(max_tokens, max_cost)
    options = Options(max_workers, batch_size, raise_exceptions, cache, repeats, budget)
    on_ray = ray_address or ray_workers or is_ray_dataset(dataset)
    cluster = Cluster(ray_address, ray_workers) if on_ray else None
    data = await in_thread(lambda: Dataset(sources_of(dataset, encoding=encoding), column_map))
    assignments = plan(data, metrics, llm, embeddings)
    return await Batch(data, assignments, options, out, overwrite, show_progress, cluster).run()


def estimate(
    dataset: Any,
    metrics: Iterable[MetricLike] | None = None,
    llm: Any = None,
    embeddings: Any = None,
    *,
    column_map: Mapping[str, str] | None = None,
    cache: bool = True,
    repeats: int = 1,
    encoding: str | None = None,
) -> Usage:
    """About how many requests, tokens and dollars `evaluate` would use. It sends nothing."""
    data = Dataset(sources_of(dataset, encoding=encoding), column_map)
    options = Options(cache=cache, repeats=repeats)
    return run_sync(estimated_usage(plan(data, metrics, llm, embeddings), options, data))


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The blocking twin of an async function, under its name without the leading "a"."""

    @wraps(function)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_sync(function(*args, **kwargs))

    twin.__name__ = twin.__qualname__ = function.__name__.removeprefix("a")
    return twin


evaluate = blocking(aevaluate)
