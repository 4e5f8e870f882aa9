"""Samples from any source, checked from first to last before any is scored."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rageval.datasets.columns import NAMES, ColumnMap, checked_map, fields_of, rows_in, to_sample
from rageval.datasets.files import read_file
from rageval.datasets.limits import within_limits
from rageval.datasets.replay import Replay
from rageval.datasets.tables import is_ray_dataset, rows_of
from rageval.errors import InputError
from rageval.sample import FIELDS, Sample
from rageval.traces.assembler import Extract, Skipped
from rageval.traces.files import read_traces
from rageval.traces.formats import holds_traces

_log = logging.getLogger("rageval")

Rows = Callable[[ColumnMap], Iterable[tuple[str, Any]]]
"""Each row after the words that say where it is. It can be called more than once."""


def sources_of(
    given: Any, extract: Extract | None = None, encoding: str | None = None
) -> list[Rows]:
    """A table, or one path or several."""
    if isinstance(given, str | os.PathLike):
        given = [given]
    table: Any = Replay(given) if isinstance(given, Iterator) else given
    if is_ray_dataset(table):
        table = table.materialize()  # so that each pass sees the same rows in the same order
        table.context.execution_options.preserve_order = True
    listed = isinstance(table, list | tuple | Replay)
    if listed and all(isinstance(each, str | os.PathLike) for each in table):
        return _files([Path(each).expanduser() for each in table], extract, encoding)
    return [partial(_numbered, table)]


def _numbered(table: Any, column_map: ColumnMap) -> Iterator[tuple[str, Any]]:
    return ((f"Sample {number}", row) for number, row in enumerate(rows_of(table), 1))


def _files(paths: list[Path], extract: Extract | None, encoding: str | None) -> list[Rows]:
    for path in paths:
        if path.is_fifo() or path.is_char_device():
            raise InputError(f"{path} is a pipe, and data is read twice. Save it to a file.")
    traces = [path for path in paths if holds_traces(path)]
    sources: list[Rows] = [partial(read_file, p, encoding) for p in paths if p not in traces]
    if traces:  # read together, because one trace may be spread over several
        captured = read_traces(*traces, extract=extract)
        by_reason: dict[str, list[Skipped]] = {}
        for skipped in captured.skipped:
            by_reason.setdefault(skipped.reason, []).append(skipped)
        for first, *more in by_reason.values():
            _log.warning("skipped %s%s", first, f" (and {len(more):,} more)" * bool(more))
        if not (captured.samples or sources):
            why = next(iter(by_reason), "no span is a model call or a retrieval")
            raise InputError(f"These traces give no sample: {why}.")
        sources.append(partial(_numbered, captured.samples))
    return sources


class Dataset:
    """Reads its sources anew for each pass, so a file is never held in memory."""

    def __init__(
        self, sources: Sequence[Rows], column_map: Mapping[str, str] | None = None
    ) -> None:
        self._sources, self._map = sources, checked_map(column_map)
        self.columns: dict[Any, None] = {}
        self.filled: set[str] = set()
        """The fields, and other columns, for which some sample has a value."""
        self.count = 0
        for record, sample in self._read():
            self.count += 1
            self.filled.update(filter(sample.has, (*FIELDS, "context_ids", *sample.metadata)))
            self.columns.update(dict.fromkeys(record))
        self._fields = fields_of(tuple(self.columns), self._map)
        for field, theirs in self._map:
            if self.count and field not in self._fields:
                raise InputError(f"The column map names '{theirs}', but {self._found()}.")

    def __iter__(self) -> Iterator[Sample]:
        return (sample for _, sample in self._read())

    def has_column(self, name: str) -> bool:
        return name in self._fields or name in self.columns or name in self.filled

    def explain_missing(self, field: str, who: str) -> str:
        accepted = " or ".join(f"'{name}'" for name in NAMES.get(field, [field]))
        remedy = f", or name yours with column_map={{'{field}': 'NAME'}} (--column {field}=NAME)"
        return (
            f"{who} needs the {field.replace('_', ' ')}, but {self._found()}. "
            f"Add a column called {accepted}{remedy if field in NAMES else ''}."
        )

    def _found(self) -> str:
        return "the columns are: " + ", ".join(f"'{name}'" for name in list(self.columns)[:40])

    def _read(self) -> Iterator[tuple[Iterable[Any], Sample]]:
        for source in self._sources:
            for place, row in source(self._map):
                try:
                    yield from self._samples(row)
                except InputError as error:
                    raise InputError(f"{place}: {error}") from None

    def _samples(self, row: Any) -> list[tuple[Iterable[Any], Sample]]:
        if isinstance(row, Sample):
            return [
                ([name for name in FIELDS if getattr(row, name) is not None], within_limits(row))
            ]
        # Ragas's samples and DeepEval's test cases are pydantic models.
        record = row.model_dump(exclude_none=True) if hasattr(row, "model_dump") else row
        if not isinstance(record, Mapping):
            raise InputError(
                f"it is a {type(row).__name__}. Each sample must be an object with question, "
                "contexts and answer."
            )
        rows = rows_in(record, self._map)
        return [(each, within_limits(to_sample(each, self._map))) for each in rows]
