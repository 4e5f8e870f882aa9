"""An app in this process, whose spans tell what it did."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Generic, TypeVar

from rageval.apps.runner import Talk
from rageval.online.scorer import Scorer
from rageval.sample import Sample
from rageval.score import Row
from rageval.traces.assembler import Extract
from rageval.traces.request import Request

S = TypeVar("S", bound=Scorer)

_TAG = "rageval_position"


class TracedTarget(Generic[S]):
    """`call` puts one question to the app, with metadata that tells its request from the others."""

    def __init__(
        self,
        attach: Callable[..., S],
        call: Callable[[S, Sample, Talk, Mapping[str, Any]], object],
        extract: Extract | None,
    ) -> None:
        self._attach, self._call, self._extract = attach, call, extract
        self._numbers = itertools.count()
        self._found: dict[int, Sample | str] = {}

    def __enter__(self) -> None:
        self._scorer = self._attach(metrics=[], extract=self._seen, on_result=self._keep)

    def __exit__(self, *error: object) -> None:
        self._scorer.close()

    def ask(self, asked: Sample, talk: Talk) -> Sample | str:
        tags = {_TAG: (number := next(self._numbers)), "conversation_id": talk.id}
        self._call(self._scorer, asked, talk, tags)
        self._scorer.flush()
        return self._found.pop(number, "no request was recorded")

    def _seen(self, request: Request) -> Sample | Mapping[str, Any] | None:
        if request.problem and _TAG in request.found["metadata"]:
            self._found.setdefault(request.found["metadata"][_TAG], request.problem)
        if (own := self._extract(request) if self._extract else request.sample) is not None:
            return own
        if request.code not in ("no_lookup", "no_retrieval") or not request.found.get("answer"):
            return None
        # Where no tool was on offer, its search may be one that fires no callback.
        doubt = {"problem": request.problem} if request.code == "no_retrieval" else {}
        return {"contexts": [], "metadata": {**request.found["metadata"], **doubt}}

    def _keep(self, row: Row) -> None:
        metadata = dict(row.sample.metadata)
        if (number := metadata.pop(_TAG, None)) is not None:
            contexts = None if "problem" in metadata else row.sample.contexts
            self._found[number] = replace(row.sample, contexts=contexts, metadata=metadata)
