"""The same scoring on Ray Data: this process reads and writes, and a pool of actors judges."""

import asyncio
import itertools
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rageval.batch.ray_start import init_ray
from rageval.calls.gateway import Gateway
from rageval.calls.usage import Budget, Usage
from rageval.engine.binding import BoundMetric
from rageval.engine.engine import Engine, Options
from rageval.errors import InputError, require
from rageval.sample import Sample
from rageval.score import Row

_CPUS_A_WORKER = 4
_PARCELS_A_WORKER = 8
_LARGEST_PARCEL = 256


@dataclass(frozen=True)
class Cluster:
    """`address` is that of `ray.init`; None uses the cluster that Ray is already connected to."""

    address: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, int) and self.workers >= 1):
            raise InputError(f"ray_workers must be a whole number from 1 up, not {self.workers!r}.")

    def connect(self) -> Any:
        require("ray.data", "ray", "Scoring on Ray")
        import ray

        if not ray.is_initialized():
            try:
                init_ray(self.address)
            except (ConnectionError, ValueError) as error:
                raise InputError(f"No Ray cluster answers at '{self.address}': {error}") from None
        return ray

    def run(
        self,
        engine: Engine,
        samples: Iterable[tuple[int, Sample]],
        count: int,
        on_row: Callable[[int, Row], None],
    ) -> None:
        """As `Engine.run`, but blocking. A parcel whose worker dies is scored again by another."""
        import pyarrow

        ray = self.connect()
        workers, resources = self._pool(ray, engine.assignments)
        work = _packed(ray, engine.assignments, _share(engine.options, workers))
        size = min(max(count // (workers * _PARCELS_A_WORKER), 1), _LARGEST_PARCEL)
        blocks = [
            ray.put(pyarrow.table({"parcel": [pickle.dumps(parcel)]}))
            for parcel in _parcels(samples, size)
        ]
        if not blocks:
            return
        parcels = ray.data.from_arrow_refs(blocks)
        parcels.context.enable_progress_bars = parcels.context.print_on_execution_start = False
        scored = parcels.map_batches(
            _Worker,
            batch_size=None,
            batch_format="pyarrow",
            fn_constructor_args=(work, workers),
            compute=ray.data.ActorPoolStrategy(size=workers),
            **resources,
        )
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        for outcome in scored.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for each in outcome["outcome"].to_pylist():
                _take(engine.gateway, on_row, *pickle.loads(each))

    def _pool(self, ray: Any, assignments: Sequence[BoundMetric]) -> tuple[int, dict[str, Any]]:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cpus = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        workers = self.workers or sum(max(each // _CPUS_A_WORKER, 1) for each in cpus)
        if not 0 < workers <= sum(cpus):
            raise InputError(f"The cluster has {sum(cpus)} CPUs, and each worker needs one.")
        if not any(each.needs_local_models for each in assignments):
            return workers, {"num_cpus": 1}
        widest = max(n for n in range(1, max(cpus) + 1) if sum(c // n for c in cpus) >= workers)
        if sum(node.get("GPU", 0) for node in nodes) >= workers:
            return workers, {"num_cpus": 1, "num_gpus": 1}
        return workers, {"num_cpus": widest}


class _Worker:
    """One engine on one loop for the actor's life, so models load once and pacing carries over."""

    def __init__(self, work: bytes, workers: int) -> None:
        self._work, self._workers = work, workers
        self._loop = asyncio.new_event_loop()
        self._engine: Engine | None = None

    def __call__(self, block: Any) -> dict[str, list[bytes]]:
        import pyarrow

        parcels = (pickle.loads(each) for each in block["parcel"].to_pylist())
        outcomes = [self._loop.run_until_complete(self._score(parcel)) for parcel in parcels]
        table: dict[str, list[bytes]] = pyarrow.table(
            {"outcome": list(map(pickle.dumps, outcomes))}
        )
        return table

    async def _score(self, parcel: list[tuple[int, Sample]]) -> tuple[Any, ...]:
        rows: dict[int, Row] = {}
        error = None
        try:
            await (await self._ready()).run(parcel, rows.__setitem__)
        except Exception as raised:
            error = raised
        return rows, self._engine.ledger.take_unreported() if self._engine else Usage(), error

    async def _ready(self) -> Engine:
        if self._engine is None:
            try:
                models, options = pickle.loads(self._work)
            except ImportError as error:
                raise InputError(f"A Ray worker lacks a module ({error}). Install it.") from None
            engine = Engine([_assignment(*each) for each in models], options)
            engine.gateway.share = 1 / self._workers
            await engine.prepare()
            self._engine = engine
        return self._engine


def _assignment(metric: Any, judge: Any, embedder: Any) -> BoundMetric:
    return BoundMetric(metric, judge, lambda: embedder)


def _packed(ray: Any, assignments: Sequence[BoundMetric], options: Options) -> bytes:
    models = [(each.metric, each.judge, each.embedder()) for each in assignments]
    try:
        return bytes(ray.cloudpickle.dumps((models, options)))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"A metric or a model cannot be sent to Ray's workers ({error}). Give a model by its "
            "name, or as LLMJudge(name, base_url=...), not with a client of its own."
        ) from None


def _share(options: Options, workers: int) -> Options:
    tokens, cost = options.budget.tokens, options.budget.cost
    budget = Budget(tokens and tokens // workers, cost and cost / workers)
    return replace(options, max_workers=max(options.max_workers // workers, 1), budget=budget)


def _parcels(samples: Iterable[tuple[int, Sample]], size: int) -> Iterator[list[Any]]:
    rest = iter(samples)
    while parcel := list(itertools.islice(rest, size)):
        yield parcel


def _take(
    gateway: Gateway,
    on_row: Callable[[int, Row], None],
    rows: dict[int, Row],
    usage: Usage,
    error: Exception | None,
) -> None:
    gateway.ledger.settle(usage)
    for position, row in rows.items():
        on_row(position, row)
    if error:
        raise error
    gateway.raise_if_stopped()
    gateway.ledger.require(Usage())  # a restarted worker starts its share anew
