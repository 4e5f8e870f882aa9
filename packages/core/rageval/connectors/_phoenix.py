import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from rageval.connectors.base import PAGE, Connector, Listed
from rageval.connectors.errors import PlatformError
from rageval.connectors.notes import SOURCE, Note, settled_by
from rageval.errors import require
from rageval.sample import Sample
from rageval.traces.platforms import PhoenixSpan
from rageval.traces.span import Span


class _Trace(BaseModel):
    trace_id: str
    start_time: datetime


class _Annotation(BaseModel):
    name: str
    metadata: dict[str, Any] | None = None


class Phoenix(Connector):
    """Arize Phoenix, at PHOENIX_COLLECTOR_ENDPOINT with PHOENIX_API_KEY, or by your own `client`.

    The `project` is by default PHOENIX_PROJECT_NAME. A score is an annotation on a span.
    """

    _name = "Phoenix"

    def __init__(self, project: str | None = None, *, client: Any = None) -> None:
        super().__init__(project or os.environ.get("PHOENIX_PROJECT_NAME") or "default")
        self._client = client or require("phoenix.client", "phoenix", "Phoenix").Client()
        self._in = {"project_identifier": quote(self.project or "", safe=""), "timeout": 60}

    def _listed(self, since: datetime, until: datetime) -> Iterator[Listed]:
        # The client hides its cursor, so each page starts at the time where the last one ended.
        seen: set[str] = set()
        while True:
            size = PAGE + len(seen)
            page = self._ask(partial(self._page, since, until, size))
            yield from (Listed(each.trace_id) for each in page if each.trace_id not in seen)
            if len(page) < size:
                return
            since = page[-1].start_time
            seen = {each.trace_id for each in page if each.start_time == since}

    def _page(self, since: datetime, until: datetime, size: int) -> list[_Trace]:
        found = self._client.traces.get_traces(
            start_time=since, end_time=until, sort="start_time", order="asc", limit=size, **self._in
        )
        return list(map(_Trace.model_validate, found))

    def _spans(self, trace_ids: Sequence[str], since: datetime) -> Iterable[list[Span]]:
        found: dict[str, list[Span]] = {each: [] for each in trace_ids}
        for span in self._ask(partial(self._of_traces, trace_ids)):
            found[span.trace_id].append(span)
        return found.values()

    def _of_traces(self, trace_ids: Sequence[str]) -> list[Span]:
        found = self._client.spans.get_spans(trace_ids=trace_ids, limit=sys.maxsize, **self._in)
        return [span for each in found for span in PhoenixSpan.model_validate(each).spans()]

    def _settled(self, samples: Sequence[Sample]) -> set[tuple[str, str]]:
        def read() -> list[_Annotation]:
            ids = [each.span_id for each in samples]
            found = self._client.spans.get_span_annotations(span_ids=ids, **self._in)
            return list(map(_Annotation.model_validate, found))

        return settled_by((each.name, each.metadata) for each in self._ask(read))

    def _write(self, notes: Sequence[Note]) -> None:
        try:
            self._annotate(notes[0].span_id, notes)
        except Exception as error:
            if getattr(getattr(error, "response", None), "status_code", None) != 404:
                raise
            # An adapter's own span is not exported. The app's span around it is.
            spans = self._of_traces([notes[0].trace_id])
            if not (roots := [each.span_id for each in spans if each.is_local_root]):
                raise PlatformError(f"Phoenix has no trace {notes[0].trace_id}", 404) from None
            is_there = any(each.span_id == notes[0].span_id for each in spans)
            self._annotate(notes[0].span_id if is_there else roots[0], notes)

    def _annotate(self, span_id: str, notes: Sequence[Note]) -> None:
        annotations = [
            {
                "span_id": span_id,
                "name": note.name,
                "annotator_kind": "LLM" if "LLM" in note.metadata["method"] else "CODE",
                "result": {"score": note.value, "explanation": note.explanation},
                "metadata": note.metadata,
                "identifier": f"{SOURCE}-{note.span_id}",
            }
            for note in notes
        ]
        self._client.spans.log_span_annotations(span_annotations=annotations, sync=True)
