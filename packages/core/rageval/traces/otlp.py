"""Spans from the forms that OpenTelemetry writes them in."""

import base64
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import starmap
from typing import Any

from rageval.traces.payloads import parsed
from rageval.traces.service import of_resource
from rageval.traces.span import SCOPE, Span

Source = Mapping[str, Any]
"""What a span is given from its resource and its scope."""

_ERROR = 2
_REMOTE_PARENT = 0x300


def from_json(record: Any) -> Iterator[Span]:
    """The spans of an OTLP/JSON export or an MLflow trace, or the console exporter's one span."""
    if saved := record.get("spans") or (record.get("data") or {}).get("spans"):
        yield from _from_mlflow(saved, record)
        return
    if "context" in record:
        yield _from_console(record)
        return
    yield from starmap(from_json_span, json_spans(record))


def json_spans(export: Mapping[str, Any]) -> Iterator[tuple[Any, Source]]:
    for resource in _either(export, "resourceSpans", "resource_spans") or ():
        about = _json_attributes((resource.get("resource") or {}).get("attributes"))
        for scope in _either(resource, "scopeSpans", "scope_spans") or ():
            shared = source(about, (scope.get("scope") or {}).get("name"))
            yield from ((span, shared) for span in scope.get("spans") or ())


def source(resource: Mapping[str, Any], scope: str | None) -> Source:
    return of_resource(resource) | ({SCOPE: scope} if scope else {})


def json_ids(span: Mapping[str, Any]) -> tuple[str, str]:
    return _hex(_either(span, "traceId", "trace_id"), 16), _hex(
        _either(span, "spanId", "span_id"), 8
    )


def from_json_span(span: Mapping[str, Any], shared: Source | None = None) -> Span:
    return Span(
        *json_ids(span),
        _hex(parent, 8) if (parent := _either(span, "parentSpanId", "parent_span_id")) else None,
        str(span.get("name") or ""),
        int(_either(span, "startTimeUnixNano", "start_time_unix_nano") or 0),
        int(_either(span, "endTimeUnixNano", "end_time_unix_nano") or 0),
        {**(shared or {}), **_json_attributes(span.get("attributes"))},
        [
            (str(e.get("name") or ""), _json_attributes(e.get("attributes")))
            for e in span.get("events") or ()
        ],
        (span.get("status") or {}).get("code") in (_ERROR, "STATUS_CODE_ERROR"),
        int(_either(span, "droppedAttributesCount", "dropped_attributes_count") or 0),
        int(span.get("flags") or 0) & _REMOTE_PARENT == _REMOTE_PARENT,
    )


def from_protobuf_span(span: Any, shared: Source) -> Span:
    return Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex() or None,
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        {**shared, **protobuf_attributes(span.attributes)},
        [(event.name, protobuf_attributes(event.attributes)) for event in span.events],
        span.status.code == _ERROR,
        span.dropped_attributes_count,
        span.flags & _REMOTE_PARENT == _REMOTE_PARENT,
    )


def from_sdk_span(span: Any) -> Span:
    """From the SDK's `ReadableSpan`."""
    shared = source(span.resource.attributes, getattr(span.instrumentation_scope, "name", ""))
    return Span(
        f"{span.context.trace_id:032x}",
        f"{span.context.span_id:016x}",
        f"{span.parent.span_id:016x}" if span.parent else None,
        span.name,
        span.start_time or 0,
        span.end_time or 0,
        {**shared, **_sdk_attributes(span.attributes)},
        [(event.name, _sdk_attributes(event.attributes)) for event in span.events],
        span.status.status_code.value == _ERROR,
        span.dropped_attributes,
        bool(span.parent and span.parent.is_remote),
    )


def _from_mlflow(spans: Any, trace: Mapping[str, Any]) -> Iterator[Span]:
    about = trace.get("info") or trace
    noted = _either(about, "trace_metadata", "request_metadata") or {}
    session = {key: noted[key] for key in noted.keys() & {"mlflow.trace.session"}}
    for span in spans:
        older = {  # before MLflow 3
            **span.get("context", {}),
            "parent_span_id": span.get("parent_id"),
            "start_time_unix_nano": span.get("start_time"),
            "end_time_unix_nano": span.get("end_time"),
            "status": {"code": f"STATUS_CODE_{span.get('status_code')}"},
        }
        # It stores every value as JSON, also those of a span that came to it over OTLP.
        own = {
            k: v if k.startswith("mlflow.") else parsed(v) for k, v in span["attributes"].items()
        }
        yield from_json_span({**older, **span, "attributes": {**own, **session}})


def _from_console(span: Mapping[str, Any]) -> Span:
    attributes = span.get("attributes") or {}
    return Span(
        _hex(span["context"]["trace_id"], 16),
        _hex(span["context"]["span_id"], 8),
        _hex(span["parent_id"], 8) if span.get("parent_id") else None,
        span["name"],
        _nanoseconds(span["start_time"]),
        _nanoseconds(span["end_time"]),
        of_resource((span.get("resource") or {}).get("attributes") or {}) | attributes,
        [(event["name"], event.get("attributes") or {}) for event in span.get("events") or ()],
        (span.get("status") or {}).get("status_code") == "ERROR",
        # The console prints no count, so a span at the SDK's limit is taken to have lost some.
        int(len(attributes) == 128),
    )


def _either(fields: Mapping[str, Any], name: str, other: str) -> Any:
    return fields.get(name) or fields.get(other)


def _hex(identifier: str, size: int) -> str:
    """OTLP/JSON prescribes hex, but protobuf's own JSON writer gives base64."""
    digits = identifier.removeprefix("0x")
    raw = bytes.fromhex(digits) if len(digits) == 2 * size else base64.b64decode(identifier)
    if len(raw) != size:
        raise ValueError(f"{identifier[:40]!r} is no trace or span id")
    return raw.hex()


def _nanoseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1e6) * 1000


def _json_attributes(pairs: Any) -> dict[str, Any]:
    if isinstance(pairs, dict):  # as MLflow saves them
        return pairs
    named = (pair for pair in pairs or () if isinstance(pair.get("key"), str))
    return {pair["key"]: _json_value(pair.get("value") or {}) for pair in named}


def _json_value(value: Mapping[str, Any]) -> Any:
    for kind, inner in value.items():
        if kind.startswith("array"):
            return [_json_value(item) for item in inner.get("values") or ()]
        if kind.startswith("kvlist"):
            return _json_attributes(inner.get("values"))
        if kind.startswith("bytes"):
            return base64.b64decode(inner).decode(errors="replace")
        return int(inner) if kind.startswith("int") else inner
    return None


def protobuf_attributes(pairs: Any) -> dict[str, Any]:
    return {pair.key: _protobuf_value(pair.value) for pair in pairs}


def _protobuf_value(value: Any) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_protobuf_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return protobuf_attributes(value.kvlist_value.values)
        case "bytes_value":
            return value.bytes_value.decode(errors="replace")
        case kind:
            return getattr(value, kind)


def _sdk_attributes(attributes: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: _sdk_value(value) for key, value in (attributes or {}).items()}


def _sdk_value(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return _sdk_attributes(value)
    return [_sdk_value(item) for item in value] if isinstance(value, tuple | list) else value
