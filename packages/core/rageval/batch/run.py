"""One batch run, from checked data to a result, with or without a run file."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rageval._util.progress import progress_bar
from rageval._util.threads import in_thread
from rageval.batch.ray_pool import Cluster
from rageval.calls.usage import Usage
from rageval.datasets.dataset import Dataset, columns_log
from rageval.engine.binding import BoundMetric, assign, describe
from rageval.engine.engine import Engine, Options
from rageval.errors import InputError, RunStoppedError
from rageval.judges.base import EmbedderLike, JudgeLike
from rageval.judges.local.runtimes import is_installed
from rageval.metrics._ranks import matched_alike
from rageval.metrics.registry import FIRST_FOUR, MetricLike, choose_metrics
from rageval.runs.file import RunWriter, StoredRun, new_header
from rageval.runs.result import Result, load_run
from rageval.runs.resume import resumable
from rageval.runs.sink import Outbox, Sink, Sinks
from rageval.sample import FIELDS
from rageval.score import Row

_log = logging.getLogger("rageval")
_MOST_QUEUED = 2000


def plan(
    data: Dataset, metrics: Iterable[MetricLike] | None, llm: JudgeLike, embeddings: EmbedderLike
) -> list[BoundMetric]:
    """The metrics to run and their judges. Everything that can be refused is refused here."""
    if not data.count:
        raise InputError("There are no samples to score.")
    data.announce()
    if metrics is None:
        possible = [metric for metric in FIRST_FOUR if data.filled.issuperset(metric.needs)]
        if not possible:
            lacking = "contexts" if "answer" in data.filled else "answer"
            raise InputError(data.explain_missing(lacking, "faithfulness"))
        _say_left_out(data)
        return with_models_at_hand(assign(possible, llm, embeddings))
    chosen = matched_alike(choose_metrics(metrics), data)
    if not chosen:
        raise InputError("No metric was named. Leave metrics out to get the first four.")
    for metric in chosen:
        for field in metric.needs:
            if not data.has_column(field):
                raise InputError(data.explain_missing(field, metric.name))
    return assign(chosen, llm, embeddings)


def _say_left_out(data: Dataset) -> None:
    for field in (each for each in FIELDS if each not in data.filled):
        names, hint = [m.name for m in FIRST_FOUR if field in m.needs], data.suggestion(field)
        columns_log.warning(
            "Left out for want of the %s: %s.%s", field.replace("_", " "), ", ".join(names), hint
        )


def with_models_at_hand(defaults: list[BoundMetric]) -> list[BoundMetric]:
    """Without a metric that nobody named and that has no embeddings to use."""
    unable = [
        each
        for each in defaults
        if each.needs_embedder
        and any(model.local for model in each.embedder().models())
        and not is_installed()
    ]
    if len(unable) == len(defaults):
        return defaults
    for each in unable:
        _log.warning(
            "%s is left out: it needs embeddings= (--embeddings) or the cpu extra.",
            each.metric.name,
        )
    return [each for each in defaults if each not in unable]


@dataclass
class Batch:
    data: Dataset
    assignments: list[BoundMetric]
    options: Options
    out: str | os.PathLike[str] | None = None
    overwrite: bool = False
    show_progress: bool | None = None
    cluster: Cluster | None = None
    sinks: Sequence[Sink] = ()

    async def check(self) -> None:
        """Refuse now what `run` would, for samples that are still to be made."""
        await self._prepare(Engine(self.assignments, self.options))
        if self.out is not None:
            path = Path(self.out).expanduser()
            if path.is_file() and path.stat().st_size and not self.overwrite:
                resumable(path, self._header(), None)
            was_there = path.exists()
            RunWriter(path).close()
            if not was_there:
                path.unlink()

    async def run(self) -> Result:
        self._sinks = Sinks(
            self.sinks, [Outbox(type(s).__name__, _MOST_QUEUED) for s in self.sinks]
        )
        try:
            return await self._run()
        finally:
            self._sinks.flush(None)
            self._sinks.close()
            for outbox in self._sinks.outboxes:
                await in_thread(outbox.wait, None)

    async def _run(self) -> Result:
        engine = Engine(self.assignments, self.options)
        header = self._header()
        if self.out is None:
            rows: dict[int, Row] = {}
            await self._prepare(engine)
            stop = await self._score(engine, rows.__setitem__)
            result = Result([rows[at] for at in sorted(rows)], header, engine.ledger.usage)
        else:
            path = Path(self.out).expanduser()
            stop = await self._score_into(path, engine, header)
            result = await in_thread(load_run, path)
        if stop:
            stop.result = result
            raise stop
        return result

    def _header(self) -> dict[str, Any]:
        details = {"kind": "batch", "repeats": self.options.repeats, "samples": self.data.count}
        return new_header(describe(self.assignments), **details)

    async def _prepare(self, engine: Engine) -> None:
        await (in_thread(self.cluster.connect) if self.cluster else engine.prepare())

    async def _score_into(
        self, path: Path, engine: Engine, header: dict[str, Any]
    ) -> RunStoppedError | None:
        if not path.exists():
            await self._prepare(engine)  # first, so that a bad setting leaves no file behind
        with contextlib.closing(RunWriter(path)) as writer, writer.locked(wait=False):
            stored = None
            if not (writer.is_empty or self.overwrite):
                stored = await in_thread(resumable, path, header, self.data)
                if len(stored) == self.data.count and not stored.failed:
                    return None
            await self._prepare(engine)
            if stored is None:
                writer.start(header)
            writer.mend_tail()
            try:
                return await self._score(
                    engine, lambda at, row: writer.add(row, position=at), stored
                )
            finally:
                grown = stored is not None and stored.expected != self.data.count
                if grown or engine.ledger.usage != Usage():
                    writer.add_usage(engine.ledger.usage, samples=self.data.count)

    async def _score(
        self, engine: Engine, keep: Callable[[int, Row], None], stored: StoredRun | None = None
    ) -> RunStoppedError | None:
        todo = (
            (at, sample)
            for at, sample in enumerate(self.data)
            if stored is None or not stored.has(at) or at in stored.failed
        )
        done = len(stored) - len(stored.failed) if stored else 0
        with progress_bar("Scoring", "sample", self.data.count, self.show_progress, done) as bar:

            def finished(position: int, row: Row) -> None:
                keep(position, row)
                self._sinks.add(row)
                bar.update()

            try:
                if self.cluster:
                    await in_thread(self.cluster.run, engine, todo, self.data.count, finished)
                else:
                    await engine.run(todo, finished, self._sinks.lag)
            except RunStoppedError as error:
                return error
            except asyncio.CancelledError:
                engine.gateway.stop(RunStoppedError(cause="interrupted"))  # for the thread on Ray
                raise
        return None
