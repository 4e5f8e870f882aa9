"""`evaluate`, `aevaluate` and `estimate`."""

import os
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

from rageval._util.docs import passes_on_to
from rageval._util.threads import in_thread, run_sync
from rageval.batch.ray_pool import Cluster
from rageval.batch.run import Batch, plan
from rageval.calls.usage import Budget, Usage
from rageval.datasets.dataset import Dataset, sources_of
from rageval.datasets.tables import is_ray_dataset
from rageval.engine.engine import Options
from rageval.engine.estimate import estimated_usage
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.metrics.registry import MetricLike
from rageval.runs.file import protect
from rageval.runs.result import Result
from rageval.runs.sink import Sink, checked_sinks

P = ParamSpec("P")
T = TypeVar("T")


async def aevaluate(
    dataset: Any,
    metrics: Iterable[MetricLike] | None = None,
    llm: JudgeLike = None,
    embeddings: EmbedderLike = None,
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
    sinks: Iterable[Sink] = (),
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
        sinks: Each gets the rows that this call scores, and is then flushed and closed.

    Raises:
        InputError: The data or a setting cannot be used. No judge has been called.
        RunStoppedError: A wrong key, an empty quota or the budget ended the run early.
    """
    return await (await planned(SimpleNamespace(**locals()))).run()


async def planned(given: SimpleNamespace) -> Batch:
    """The run that the arguments of `aevaluate` ask for."""
    workers, width = (given.max_workers, given.batch_size) if given.is_async else (1, 1)
    budget = Budget(given.max_tokens, given.max_cost)
    options = Options(workers, width, given.raise_exceptions, given.cache, given.repeats, budget)
    on_ray = given.ray_address or given.ray_workers or is_ray_dataset(given.dataset)
    cluster = Cluster(given.ray_address, given.ray_workers) if on_ray else None
    protect(given.dataset, given.out)
    sources = await in_thread(sources_of, given.dataset, None, given.encoding)
    data = await in_thread(Dataset, sources, given.column_map)
    bound = plan(data, given.metrics, given.llm, given.embeddings)
    sinks = checked_sinks(given.sinks)
    return Batch(
        data, bound, options, given.out, given.overwrite, given.show_progress, cluster, sinks
    )


@passes_on_to(aevaluate)
def estimate(
    dataset: Any,
    metrics: Iterable[MetricLike] | None = None,
    llm: JudgeLike = None,
    embeddings: EmbedderLike = None,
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
