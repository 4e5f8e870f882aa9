import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from rageval.connectors.base import PAGE, Connector, Listed
from rageval.connectors.notes import Note, settled_by
from rageval.errors import InputError, require
from rageval.sample import Sample
from rageval.traces.platforms import LangfuseObservation, LangfuseTrace
from rageval.traces.span import Span

_FIELDS = "core,basic,io,metadata,model"


class _Meta(BaseModel):
    cursor: str | None = None
    pages: int = Field(0, alias="totalPages")


class _Page(BaseModel):
    data: list[dict[str, Any]]
    meta: _Meta


class _Trace(BaseModel):
    id: str
    session: str | None = Field(None, alias="sessionId")


class _Score(BaseModel):
    name: str
    metadata: dict[str, Any] | None = None


class Langfuse(Connector):
    """Langfuse, at LANGFUSE_BASE_URL, with LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY.

    The keys decide the `project`, so its name is not needed. A score is a score of its trace.
    """

    _name = "Langfuse"

    def __init__(self, project: str | None = None) -> None:
        super().__init__(project)
        api = require("langfuse.api", "langfuse", "Langfuse")
        public, secret = (os.environ.get(f"LANGFUSE_{k}_KEY") for k in ("PUBLIC", "SECRET"))
        if not (public and secret):
            raise InputError("Set LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY.")
        address = os.environ.get("LANGFUSE_BASE_URL") or os.environ.get("LANGFUSE_HOST")
        address = (address or "https://cloud.langfuse.com").rstrip("/")
        self._http = require("httpx", "langfuse", "Langfuse").Client(
            base_url=address, auth=(public, secret), timeout=60
        )
        # Not the `Langfuse` class, which would take over the process's tracer provider.
        self._api = api.LangfuseAPI(
            base_url=address, username=public, password=secret, httpx_client=self._http, timeout=60
        )
        self._request = api.scores.CreateScoreRequest
        self._is_version_3: bool | None = None

    def _is_older(self) -> bool:
        """Whether it is a server of version 3, whose routes the client no longer has."""
        if self._is_version_3 is None:
            reply = self._http.get("/api/public/v2/observations", params={"limit": 1})
            if reply.status_code not in (404, 405, 501):
                reply.raise_for_status()
            self._is_version_3 = not reply.is_success
        return self._is_version_3

    def _listed(self, since: datetime, until: datetime) -> Iterator[Listed]:
        if self._ask(self._is_older):
            window = {"fromTimestamp": since.isoformat(), "toTimestamp": until.isoformat()}
            for each in self._numbered("traces", **window):
                trace = self._ask(partial(_Trace.model_validate, each))
                yield Listed(trace.id, trace.session)
            return
        window_ = {"from_start_time": since, "to_start_time": until}
        for root in self._observations(is_root_observation=True, fields="core,basic", **window_):
            yield Listed(root.trace_id, root.session_id)

    def _spans(self, trace_ids: Sequence[str], since: datetime) -> Iterable[list[Span]]:
        def whole(trace_id: str) -> list[Span]:
            return list(LangfuseTrace.model_validate(self._get(f"traces/{trace_id}")).spans())

        for trace_id in trace_ids:
            if self._is_version_3:
                yield self._ask(partial(whole, trace_id))
            else:
                found = self._observations(trace_id=trace_id, fields=_FIELDS)
                yield [span for each in found for span in each.spans()]

    def _settled(self, samples: Sequence[Sample]) -> set[tuple[str, str]]:
        traces = {each.trace_id: None for each in samples if each.trace_id}
        if self._is_version_3:
            found: Iterable[Any] = (
                score
                for each in traces
                for score in self._ask(partial(self._get, f"traces/{each}")).get("scores", ())
            )
        else:
            found = self._paged(
                self._api.scores.get_many, trace_id=",".join(traces), fields="details"
            )
        scores = (self._ask(partial(_Score.model_validate, each)) for each in found)
        return settled_by((each.name, each.metadata) for each in scores)

    def _write(self, notes: Sequence[Note]) -> None:
        scores = [
            self._request(
                id=str(note.id),
                trace_id=note.trace_id,
                name=note.name,
                value=note.value,
                comment=note.explanation,
                metadata=note.metadata,
                data_type="NUMERIC",
            )
            for note in notes
        ]
        # One at a time: every version takes that, and a batch can be half accepted.
        for score in scores:
            self._http.post("/api/public/scores", json=score.dict()).raise_for_status()

    def _observations(self, **query: Any) -> Iterator[LangfuseObservation]:
        for each in self._paged(self._api.observations.get_many, **query):
            yield self._ask(partial(LangfuseObservation.model_validate, each))

    def _paged(self, route: Callable[..., Any], **query: Any) -> Iterator[dict[str, Any]]:
        def read(cursor: str | None) -> _Page:
            once = {"max_retries": 0}
            found = route(limit=PAGE, cursor=cursor, request_options=once, **query)
            return _Page.model_validate(found.dict())

        cursor = None
        while True:
            page = self._ask(partial(read, cursor))
            yield from page.data
            if not (cursor := page.meta.cursor):
                return

    def _numbered(self, route: str, **query: Any) -> Iterator[dict[str, Any]]:
        def read(number: int) -> _Page:
            return _Page.model_validate(self._get(route, page=number, limit=PAGE, **query))

        number, last = 0, 1
        while (number := number + 1) <= last:
            page = self._ask(partial(read, number))
            yield from page.data
            last = page.meta.pages

    def _get(self, route: str, **query: Any) -> Any:
        return self._http.get(f"/api/public/{route}", params=query).raise_for_status().json()
