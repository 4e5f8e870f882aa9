"""Files whose rows are a platform's spans. They are read as traces."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from rageval.datasets.cells import plain
from rageval.datasets.files import read_file
from rageval.errors import InputError
from rageval.traces.span import Span

_KINDS = {
    "PhoenixSpan": ({"context.trace_id", "context.span_id", "span_kind"}, "parent_id"),
    "LangfuseObservation": ({"traceId", "type", "startTime"}, "parentObservationId"),
    "LangfuseTrace": ({"id", "timestamp", "observations"}, "observations"),
    "LangSmithRun": ({"id", "trace_id", "run_type"}, "parent_run_id child_runs"),
}
"""The columns of each, and those that show a tree. With only the roots, each row is a sample."""
_HEAD = 200


def spans_in(path: Path, encoding: str | None) -> Iterator[Span] | None:
    """None, if its rows are no spans."""
    first = next(_records(path, encoding), ("", {}))[1]
    for name, (columns, nesting) in _KINDS.items():
        if columns <= first.keys():
            head = (record for _, record in islice(_records(path, encoding), _HEAD))
            if any(_is_nested(record.get(key)) for record in head for key in nesting.split()):
                return _spans(name, _records(path, encoding))
    return None


def _is_nested(cell: Any) -> bool:
    if isinstance(cell, list):
        return any(isinstance(each, Mapping) for each in cell)
    return isinstance(cell, str) and bool(cell) and not cell.startswith("[")


def _records(path: Path, encoding: str | None) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    for place, row in read_file(path, encoding):
        page = row.get("data") if isinstance(row, Mapping) else None
        for each in page if isinstance(page, list) else [row]:
            yield place, each if isinstance(each, Mapping) else {}


def _spans(kind: str, records: Iterable[tuple[str, Mapping[Any, Any]]]) -> Iterator[Span]:
    from pydantic import ValidationError

    from rageval.traces import platforms

    for number, (place, record) in enumerate(records, 1):
        try:
            found = getattr(platforms, kind).model_validate(
                {k: plain(v) for k, v in record.items()}
            )
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{place}: its {fault['loc'][-1]}: {fault['msg']}.") from None
        for span in found.spans():  # with no times, the order is that of the file
            yield span if span.start else span._replace(start=number, end=number)
