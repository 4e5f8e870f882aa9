"""What a run would cost, found by running it with made-up replies in place of paid ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from rageval.calls.usage import Budget, Usage
from rageval.engine.engine import BoundMetric, Engine, Options
from rageval.judges.base import Embedder, Inquiry
from rageval.judges.llm.embeddings import RemoteEmbedder
from rageval.sample import Sample


async def estimated_usage(
    assignments: Sequence[BoundMetric], options: Options, samples: Iterable[Sample]
) -> Usage:
    """Replies that are in the cache are free, and nothing is sent."""
    paid = [_without_local_models(each) for each in assignments if each.paid_models()]
    engine = Engine(paid, replace(options, budget=Budget(), raise_exceptions=False))
    engine.gateway.dry_run = True
    await engine.run(enumerate(samples), lambda position, row: None)
    return engine.gateway.usage


def _without_local_models(assignment: BoundMetric) -> BoundMetric:
    remote = assignment.needs_embedder and isinstance(assignment.embedder(), RemoteEmbedder)
    return assignment if remote else replace(assignment, embedder=_Free)


class _Free(Embedder):
    name = "none"

    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        return [[1.0]] * len(texts)
