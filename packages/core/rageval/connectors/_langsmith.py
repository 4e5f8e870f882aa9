import contextlib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from rageval.connectors.base import PAGE, Connector, Listed
from rageval.connectors.notes import Note, settled_by
from rageval.errors import require
from rageval.sample import Sample
from rageval.traces.conventions import conversation_named
from rageval.traces.platforms import LangSmithRun
from rageval.traces.span import Span

_OF_A_ROOT = "id trace_id run_type start_time end_time extra".split()
_OF_A_RUN = [*_OF_A_ROOT, *"name parent_run_ids inputs outputs error".split()]
_ROUTES = "/runs/query", "/api/v2/runs/query"


class _Page(BaseModel):
    runs: list[LangSmithRun] = Field(validation_alias=AliasChoices("runs", "items"))
    cursor: str | None = Field(
        None, validation_alias=AliasChoices(AliasPath("cursors", "next"), "next_cursor")
    )


class LangSmith(Connector):
    """LangSmith, at LANGSMITH_ENDPOINT with LANGSMITH_API_KEY, or by your own `client`.

    The `project` is by default LANGSMITH_PROJECT. A score is feedback on a run.
    """

    _name = "LangSmith"

    def __init__(self, project: str | None = None, *, client: Any = None) -> None:
        self._utils = require("langsmith.utils", "langsmith", "LangSmith")
        super().__init__(project or self._utils.get_tracer_project())
        # Its own batches and sampling would lose feedback in silence.
        self._client = client or require("langsmith", "langsmith", "LangSmith").Client(
            auto_batch_tracing=False, tracing_sampling_rate=1
        )

    @cached_property
    def _project_id(self) -> str:
        return str(self._client.read_project(project_name=self.project).id)

    def _listed(self, since: datetime, until: datetime) -> Iterator[Listed]:
        for run in self._runs(since, None, _OF_A_ROOT):
            yield Listed(run.trace_id.replace("-", ""), conversation_named(run.metadata))

    def _spans(self, trace_ids: Sequence[str], since: datetime) -> Iterable[list[Span]]:
        for each in trace_ids:
            runs = self._runs(since, str(uuid.UUID(each)), _OF_A_RUN)
            yield [span for run in runs for span in run.spans()]

    def _runs(
        self, since: datetime, trace: str | None, fields: list[str]
    ) -> Iterator[LangSmithRun]:
        """Page by page, so that a 429 costs one page. With no `trace`, the roots."""
        cursor = None
        while True:
            page = self._ask(partial(self._page, since.isoformat(), trace, fields, cursor))
            yield from page.runs
            if not (cursor := page.cursor):
                return

    def _page(self, since: str, trace: str | None, fields: list[str], cursor: str | None) -> _Page:
        body: dict[str, Any] = {"cursor": cursor, "is_root": None if trace else True}
        if (self._client.info.instance_flags or {}).get("sdb_query_enabled"):
            route = self._client.api_url.removesuffix("/api/v1").removesuffix("/api") + _ROUTES[1]
            body |= {"project_ids": [self._project_id], "trace_id": trace, "page_size": PAGE}
            body |= {"min_start_time": since, "selects": [each.upper() for each in fields]}
        else:
            route = _ROUTES[0]
            body |= {"session": [self._project_id], "trace": trace, "limit": PAGE}
            body |= {"start_time": since, "select": [*fields, "parent_run_id"]}
        given = {"json": {key: value for key, value in body.items() if value is not None}}
        reply = self._client.request_with_retries("POST", route, request_kwargs=given)
        return _Page.model_validate(reply.json())

    def _settled(self, samples: Sequence[Sample]) -> set[tuple[str, str]]:
        ids = [_run_id(each.metadata.get("run_id"), each.span_id or "") for each in samples]
        found = self._ask(lambda: list(self._client.list_feedback(run_ids=ids)))
        return settled_by((f.key, f.feedback_source and f.feedback_source.metadata) for f in found)

    def _write(self, notes: Sequence[Note]) -> None:
        for note in notes:
            with contextlib.suppress(self._utils.LangSmithConflictError):  # it is there already
                self._client.create_feedback(
                    _run_id(note.run_id, note.span_id),
                    note.name,
                    score=note.value,
                    comment=note.explanation,
                    source_info=note.metadata,
                    feedback_source_type="model",
                    feedback_id=note.id,
                    session_id=self._project_id,
                    stop_after_attempt=1,
                    extend_trace_retention=False,  # its default moves the trace to a dearer tier
                )


def _run_id(given: str | None, span_id: str) -> uuid.UUID:
    """LangChain's own, or the one that LangSmith makes of an OpenTelemetry span's id."""
    try:
        return uuid.UUID(given)
    except (TypeError, ValueError):
        return uuid.UUID(span_id.zfill(32))
