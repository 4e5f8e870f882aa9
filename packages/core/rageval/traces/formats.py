"""Streams the spans out of a trace file, whatever its format, in constant memory."""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, cast

from rageval.errors import InputError
from rageval.traces import otlp
from rageval.traces.span import Span

_HEAD = 65536
_LARGEST_RECORD = 16 << 20
"""Bytes. Past this, JSON is parsed span by span, and an error costs the rest of the file."""

_JSON_TRACES = re.compile(
    rb'(?m)^\{\s*"resource_?[sS]pans"|^\{\s*"name": .*\s*"context": \{\s*"trace_id": "0x'
)
_MLFLOW = re.compile(
    rb'\s*(\[?)\s*\{\s*"(?:info|trace_id|request_id)".*mlflow\.(?:trace_schema|spanType)', re.DOTALL
)
_TRACE_ID = re.compile(rb'"trace_?[iI]d"\s*:\s*"(?:0x)?([0-9a-fA-F]{32})"')
_PROTOBUF = re.compile(
    rb"(?:[\x00-\x08].{3})?\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12][\x00-\xff]", re.DOTALL
)
_RESOURCE, _SCOPE, _SPAN = (1, 1), (1, 2, 1), (1, 2, 2)
_WRAPPERS = ((1,), (1, 2))
"""Paths of field numbers in an export. The wrappers are resource_spans and scope_spans."""


class Damage(NamedTuple):
    """A part of a file that cannot be read, and the traces known to have spans in it."""

    message: str
    trace_ids: frozenset[str] = frozenset()


def open_binary(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast("IO[bytes]", gzip.open(path)) if zipped else path.open("rb")


def holds_traces(path: Path) -> bool:
    return _format(path) is not None


def read_spans(path: Path) -> Iterator[Span | Damage]:
    if (read := _format(path)) is None:
        raise InputError(
            f"{path} is not OTLP/JSON, OTLP protobuf, MLflow's traces or console exporter output."
        )
    with open_binary(path) as file:
        try:
            yield from read(file, path)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            yield Damage(f"{path} is cut off or damaged after byte {file.tell()}; the rest is lost")


def _format(path: Path) -> Callable[[IO[bytes], Path], Iterator[Span | Damage]] | None:
    try:
        with open_binary(path) as file:
            head = file.read1(_HEAD)  # type: ignore[attr-defined]
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read: {getattr(error, 'strerror', None) or error}."
        ) from None
    if _PROTOBUF.match(head) and re.search(rb"[\x00-\x08\x0e-\x1a]", head):
        return _from_protobuf
    if saved := _MLFLOW.match(head := head.removeprefix(codecs.BOM_UTF8)):
        return _from_json_list if saved[1] else _from_json
    return _from_json if _JSON_TRACES.search(head) else None


def _from_json_list(file: IO[bytes], path: Path) -> Iterator[Span | Damage]:
    import ijson

    file.seek(len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8))
    try:
        for record in ijson.items(file, "item", use_float=True):
            yield from otlp.from_json(record)
    except (ijson.JSONError, ValueError, LookupError, TypeError, AttributeError):
        yield Damage(f"{path} is damaged near byte {file.tell()}; the rest is lost")


def _from_json(file: IO[bytes], path: Path) -> Iterator[Span | Damage]:
    """Records are single lines, or run from a "{" in the first column to a "}" there."""
    record: list[bytes] = []
    size = first_line = start = number = 0
    offset = file.seek(len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8))
    while line := file.readline(_LARGEST_RECORD + 1):
        number += 1
        if line.startswith(b"{"):
            if record:
                yield from _parsed(b"".join(record), path, first_line)
            record, size, first_line, start = [], 0, number, offset
        offset += len(line)
        if record or line.startswith(b"{"):
            record.append(line)
            if (size := size + len(line)) > _LARGEST_RECORD:
                file.seek(start)
                yield from _from_huge_json(file, path, first_line)
                return
            if line.startswith(b"}") or (len(record) == 1 and line.strip() != b"{"):
                yield from _parsed(b"".join(record), path, first_line)
                record = []
        elif b'"spanId"' in line or b'"span_id"' in line:  # other lines are the app's own prints
            yield from _parsed(line, path, number)
    if record:
        yield from _parsed(b"".join(record), path, first_line)


def _parsed(record: bytes, path: Path, line: int) -> Iterator[Span | Damage]:
    try:
        spans = list(otlp.from_json(json.loads(record)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = getattr(error, "msg", None) or f"{type(error).__name__}: {error}"
        trace_ids = frozenset(each.decode().lower() for each in _TRACE_ID.findall(record))
        yield Damage(f"{path}, line {line} cannot be read ({cause})", trace_ids)
    else:
        yield from spans


def _from_huge_json(file: IO[bytes], path: Path, line: int) -> Iterator[Span | Damage]:
    import ijson

    spans = ijson.items(
        file, "resourceSpans.item.scopeSpans.item.spans.item", multiple_values=True, use_float=True
    )
    try:
        yield from map(otlp.from_json_span, spans)
    except (ijson.JSONError, ValueError, LookupError, TypeError, AttributeError):
        yield Damage(
            f"{path} is damaged in or after the huge record on line {line}; the rest is lost"
        )


def _from_protobuf(file: IO[bytes], path: Path) -> Iterator[Span | Damage]:
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
    from opentelemetry.proto.resource.v1.resource_pb2 import Resource
    from opentelemetry.proto.trace.v1.trace_pb2 import Span as SpanMessage

    resource: otlp.Source = {}
    shared: otlp.Source = {}
    try:
        while first := file.read(1):
            # The Collector's file exporter puts four bytes of length before each export.
            if first == b"\n":
                found, resource = _nested(file, _varint(file), _WRAPPERS[0]), {}
            else:
                found = _nested(file, int.from_bytes(first + _exactly(file, 3)), ())
            for field, raw in found:  # a resource and a scope come before their spans
                if field == _SPAN:
                    yield otlp.from_protobuf_span(SpanMessage.FromString(raw), shared)
                elif field == _RESOURCE:
                    resource = otlp.protobuf_attributes(Resource.FromString(raw).attributes)
                    shared = otlp.source(resource, None)
                elif field == _SCOPE:
                    shared = otlp.source(resource, InstrumentationScope.FromString(raw).name)
    except DecodeError:
        raise EOFError from None


def _nested(
    file: IO[bytes], size: int, above: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], bytes]]:
    """The fields within the next `size` bytes, each after its path, looking into wrappers."""
    end = file.tell() + size
    while file.tell() < end:
        number, wire_type = divmod(_varint(file), 8)
        length = _varint(file)
        if wire_type != 2 or file.tell() + length > end:  # these levels hold nothing else
            raise EOFError
        if (path := (*above, number)) in _WRAPPERS:
            yield from _nested(file, length, path)
        else:
            yield path, _exactly(file, length)


def _varint(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 35, 7):
        (byte,) = _exactly(file, 1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise EOFError


def _exactly(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError
    return data
