"""An app that is a Python function."""

import inspect
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rageval._util.threads import run_sync
from rageval.apps.runner import LATENCY, Talk
from rageval.datasets.columns import to_sample
from rageval.sample import Sample


class FunctionTarget(nullcontext[None]):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self._function = function
        self._takes = inspect.signature(function).parameters

    def ask(self, asked: Sample, talk: Talk) -> Sample | str:
        known = {"history": [turn._asdict() for turn in asked.history], "conversation_id": talk.id}
        start = time.perf_counter()
        reply = self._function(
            asked.question, **{k: v for k, v in known.items() if k in self._takes}
        )
        if inspect.isawaitable(reply):
            reply = run_sync(_awaited(reply))
        found = _as_sample("".join(reply) if isinstance(reply, Iterator) else reply)
        if found.answer is None:
            return "the function returned no answer"
        noted = {**found.metadata, LATENCY: round(time.perf_counter() - start, 3)}
        return replace(found, metadata=noted)


async def _awaited(work: Awaitable[Any]) -> Any:
    return await work


def _as_sample(reply: Any) -> Sample:
    if isinstance(reply, Sample):
        return reply
    if isinstance(reply, tuple) and len(reply) == 2:
        reply = {"answer": reply[0], "contexts": reply[1]}
    elif not isinstance(reply, Mapping):
        reply = {"answer": reply, "contexts": getattr(reply, "source_nodes", None)}
    return to_sample(reply)
