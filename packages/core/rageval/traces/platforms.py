"""Spans from the records that tracing platforms give out, by their APIs or as files.

Each becomes the span that its own SDK would have exported, so that its convention reads it.
"""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from rageval._util.jsonable import to_json
from rageval.traces.conventions.flattened import under
from rageval.traces.conventions.openinference import KIND, RUN_ID
from rageval.traces.payloads import DEEPEST, mapping, printed
from rageval.traces.span import Span

OPEN = 0
"""The end of a span that has not ended."""


class Record(BaseModel):
    start_time: datetime | None = None
    end_time: datetime | None = None
    name: str | None = None

    def spans(self) -> Iterator[Span]:
        raise NotImplementedError

    def _span(self, *ids: Any, attributes: Mapping[str, Any], failed: bool) -> Span:
        known = {key: value for key, value in attributes.items() if value is not None}
        trace, span, parent = ids
        times = nanoseconds(self.start_time), nanoseconds(self.end_time)
        return Span(trace, span, parent or None, self.name or "", *times, known, failed=failed)


class PhoenixSpan(Record):
    """From its REST API, or a row of `get_spans_dataframe`."""

    model_config = ConfigDict(extra="allow")

    trace_id: str = Field(
        validation_alias=AliasChoices(AliasPath("context", "trace_id"), "context.trace_id")
    )
    span_id: str = Field(
        validation_alias=AliasChoices(AliasPath("context", "span_id"), "context.span_id")
    )
    parent_id: str | None = None
    span_kind: str
    status_code: str | None = None
    attributes: dict[str, Any] = {}

    def spans(self) -> Iterator[Span]:
        columns = under(self.model_extra or {}, "attributes.")
        given = {
            name: printed(cell) if isinstance(cell, str) and not name.endswith(".value") else cell
            for name, cell in columns.items()
        }
        found = dict(_flat({**given, **self.attributes}))
        if noted := under(found, "metadata."):
            found["metadata"] = to_json(noted)
        if variables := under(found, "llm.prompt_template.variables."):
            found["llm.prompt_template.variables"] = to_json(variables)
        if self.span_kind != "UNKNOWN":
            found[KIND] = self.span_kind
        ids = self.trace_id, self.span_id, self.parent_id
        yield self._span(*ids, attributes=found, failed=self.status_code == "ERROR")


class LangfuseObservation(Record):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    id: str
    trace_id: str
    parent_observation_id: str | None = None
    is_root_observation: bool | None = None
    type: str
    level: str | None = None
    model: str | None = None
    session_id: str | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None

    def spans(self) -> Iterator[Span]:
        own = {"type": self.type.lower(), "input": self.input, "output": self.output}
        own |= {"model.name": self.model}
        noted = mapping(self.metadata)
        own |= {f"metadata.{k}": v for k, v in noted.items() if not _is_otels(k)}
        attributes = {f"langfuse.observation.{key}": value for key, value in own.items()}
        attributes["langfuse.session.id"] = self.session_id or None
        ids = self.trace_id, self.id, self.parent_observation_id
        span = self._span(*ids, attributes=attributes, failed=self.level == "ERROR")
        end = span.end or span.start * (self.type == "EVENT")
        yield span._replace(end=end, remote_parent=bool(self.is_root_observation))


class LangfuseTrace(Record):
    """Before its SDK 3, the trace itself holds the question and the answer."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    id: str
    session_id: str | None = None
    input: Any = None
    output: Any = None
    observations: list[LangfuseObservation]

    def spans(self) -> Iterator[Span]:
        tops = [each for each in self.observations if not each.parent_observation_id]
        if len(tops) > 1:
            ends = [each.end_time for each in self.observations if each.end_time]
            starts = [each.start_time for each in self.observations if each.start_time]
            root = self.model_dump(exclude={"observations"}) | {
                "trace_id": self.id,
                "type": "CHAIN",
            }
            root |= {"start_time": min(starts, default=None), "end_time": max(ends, default=None)}
            yield from LangfuseObservation.model_validate(root).spans()
        for each in self.observations:
            parent = each.parent_observation_id or (self.id if len(tops) > 1 else None)
            known = {"parent_observation_id": parent, "session_id": self.session_id}
            yield from each.model_copy(update=known).spans()


class LangSmithRun(Record):
    id: str
    trace_id: str
    run_type: str
    parent_run_id: str | None = None
    parent_run_ids: list[str] | None = None
    session_id: str | None = Field(None, validation_alias=AliasChoices("session_id", "project_id"))
    inputs: Any = None
    outputs: Any = None
    error: str | None = None
    extra: dict[str, Any] | None = None
    child_runs: list[Self] | None = None

    @field_validator("parent_run_ids", "extra", "child_runs", mode="before")
    @classmethod
    def _from_a_cell(cls, value: Any) -> Any:
        return printed(value) if isinstance(value, str) else value

    @property
    def metadata(self) -> Mapping[str, Any]:
        return mapping(mapping(self.extra).get("metadata"))

    def spans(self) -> Iterator[Span]:
        attributes = {f"langsmith.metadata.{key}": value for key, value in self.metadata.items()}
        attributes |= {"gen_ai.prompt": self.inputs, "gen_ai.completion": self.outputs}
        attributes |= {"langsmith.span.kind": self.run_type, RUN_ID: self.id}
        attributes["gen_ai.request.model"] = self.metadata.get("ls_model_name")
        parent = self.parent_run_id or (self.parent_run_ids or [""])[-1]
        ids = (each.replace("-", "") for each in (self.trace_id, self.id, parent))
        span = self._span(*ids, attributes=attributes, failed=bool(self.error))
        paused = [("exception", {"exception.type": self.error[:200]})] if self.error else []
        yield span._replace(events=paused)
        for child in self.child_runs or ():
            yield from child.spans()


def nanoseconds(time: datetime | None) -> int:
    if time is None:
        return OPEN
    return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1e6) * 1000


def _is_otels(key: str) -> bool:
    return key.partition(".")[0] in ("attributes", "resourceAttributes", "scope")


def _flat(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Under dotted names, as OpenInference writes lists and records."""
    is_listed = isinstance(value, list) and any(isinstance(each, Mapping) for each in value)
    if path.endswith(".value") or depth > DEEPEST or not (is_listed or isinstance(value, Mapping)):
        yield path, value
        return
    for key, item in enumerate(value) if is_listed else value.items():
        yield from _flat(item, f"{path}.{key}" if path else str(key), depth + 1)
