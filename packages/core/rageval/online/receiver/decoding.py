"""An export request's body, as spans that are converted only if they turn out to be sampled."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from rageval.traces import otlp
from rageval.traces.span import Span

PROTOBUF, JSON = "application/x-protobuf", "application/json"
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class RefusedError(Exception):
    """The request gets this status, and none of it counts as received."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Entry(NamedTuple):
    """`trace_id` is None for a span whose ids are not valid."""

    trace_id: str | None
    read: Callable[[], Span]


def _inflated(body: bytes, most: int) -> bytes:
    plain = (stream := zlib.decompressobj()).decompress(body, most)
    if len(plain) < most and not stream.eof:
        raise EOFError
    return plain


UNPACK: dict[str, Callable[[bytes, int], bytes]] = {
    "identity": lambda body, most: body,
    "gzip": lambda body, most: gzip.GzipFile(fileobj=io.BytesIO(body)).read(most),
    "deflate": _inflated,
}
UNPACK["zlib"] = UNPACK["deflate"]  # the Collector's other name for it


def too_large(limit: int) -> RefusedError:
    return RefusedError(413, f"The body is over {limit} bytes, unzipped. Send smaller batches.")


def decode(body: bytes, content_type: str, encoding: str, limit: int) -> list[Entry]:
    try:
        body = UNPACK[encoding](body, limit + 1)
        if len(body) > limit:
            raise too_large(limit)
        return list(_from_protobuf(body) if content_type == PROTOBUF else _from_json(body))
    except (*UNREADABLE, DecodeError, OSError, EOFError, zlib.error) as error:
        raise RefusedError(400, f"The body is no OTLP export: {type(error).__name__}.") from None


def _from_protobuf(body: bytes) -> Iterator[Entry]:
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        about = otlp.protobuf_attributes(resource.resource.attributes)
        scopes = ((otlp.source(about, each.scope.name), each) for each in resource.scope_spans)
        for shared, span in ((shared, s) for shared, each in scopes for s in each.spans):
            valid = len(span.trace_id) == 16 and len(span.span_id) == 8 and any(span.trace_id)
            yield Entry(
                span.trace_id.hex() if valid else None,
                partial(otlp.from_protobuf_span, span, shared),
            )


def _from_json(body: bytes) -> Iterator[Entry]:
    for span, shared in otlp.json_spans(json.loads(body)):
        try:
            trace_id = otlp.json_ids(span)[0]
        except UNREADABLE:
            trace_id = ""
        yield Entry(
            trace_id if trace_id.strip("0") else None, partial(otlp.from_json_span, span, shared)
        )
