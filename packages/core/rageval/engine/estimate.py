"""What a run would cost, found by running it with made-up replies in place of paid ones."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from rageval.calls.usage import Budget, Usage
from rageval.engine.binding import BoundMetric
from rageval.engine.engine import Engine, Options
from rageval.judges.base import Embedder, Inquiry
from rageval.sample import Sample

_log = logging.getLogger("rageval")


async def estimated_usage(
    assignments: Sequence[BoundMetric], options: Options, samples: Iterable[Sample]
) -> Usage:
    """Replies that are in the cache are free, and nothing is sent."""
    paid = []
    for each in assignments:
        if all(model.local for model in each.models()):
            continue
        if each.metric.asks:
            paid.append(_without_local_models(each))
        else:  # to run it could do anything, at any price
            _log.warning("%s declares no `asks`, so the estimate leaves it out.", each.metric.name)
    engine = Engine(paid, replace(options, budget=Budget(), raise_exceptions=False))
    engine.gateway.dry_run = True
    await engine.run(enumerate(samples), lambda position, row: None)
    return engine.ledger.usage


def _without_local_models(assignment: BoundMetric) -> BoundMetric:
    remote = assignment.needs_embedder and any(
        not model.local for model in assignment.embedder().models()
    )
    return assignment if remote else replace(assignment, embedder=_Free)


class _Free(Embedder):
    name = "none"

    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        return [[1.0]] * len(texts)
