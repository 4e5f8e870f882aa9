"""Samples from any source, checked from first to last before any is scored."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from rageval.datasets.files import read_file
from rageval.datasets.layout import ColumnMap, checked_map, flag
from rageval.datasets.names import NAMES
from rageval.datasets.replay import Replay
from rageval.datasets.source import Rows, Source
from rageval.datasets.span_tables import spans_in
from rageval.datasets.tables import is_ray_dataset, rows_of
from rageval.errors import InputError
from rageval.sample import FIELDS, Sample
from rageval.traces.assembler import Extract, Skipped
from rageval.traces.files import samples_from
from rageval.traces.formats import holds_traces, read_spans

_log = logging.getLogger("rageval")
columns_log = logging.getLogger("rageval.columns")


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
    spans = {p: read_spans(p) if p in traces else spans_in(p, encoding) for p in paths}
    sources: list[Rows] = [partial(read_file, p, encoding) for p in paths if spans[p] is None]
    if found := [each for each in spans.values() if each is not None]:
        captured = samples_from(chain(*found), extract)  # one trace may be spread over several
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
    """The samples of several sources, each with its own columns."""

    def __init__(
        self,
        sources: Sequence[Rows],
        column_map: Mapping[str, str] | None = None,
        *,
        literal: bool = False,
    ) -> None:
        mapped = checked_map(column_map)
        self._sources = [Source(rows, mapped, literal=literal) for rows in sources]
        self._layouts = [source.layout for source in self._sources]
        self.columns = {name: None for each in self._layouts for name in each.headers}
        self._fields = {field for each in self._layouts for field in each.fields}
        for field, theirs in mapped:
            if self.columns and field not in self._fields:
                raise InputError(f"The column map names '{theirs}', but {self._found()}.")
        self.filled: set[str] = set()
        """The fields, and other columns, for which some sample has a value."""
        self.count = self._joined = 0
        for sample in self:
            self.count += 1
            self._joined += sample.contexts_joined
            self.filled.update(filter(sample.has, (*FIELDS, "context_ids", *sample.metadata)))
            self._fields.update(name for name in FIELDS if getattr(sample, name) is not None)

    def __iter__(self) -> Iterator[Sample]:
        return (sample for source in self._sources for sample in source)

    def has_column(self, name: str) -> bool:
        return name in self._fields or name in self.columns or name in self.filled

    def announce(self) -> None:
        """Say how the columns were read. It is a warning wherever the reading could be wrong."""
        for source in self._sources:
            layout, said = source.layout, source.layout.said()
            if not said:
                continue
            parts = [f"{field} from {columns}" for field, columns in said.items()]
            origin = f" as {layout.export.name} saves it" if layout.is_foreign else ""
            notes = [f"Read {source.name or 'the data'}{origin}: {'; '.join(parts)}."]
            if source.passages.found:
                notes.append("Each row is one passage of a sample.")
            elif self._joined and "contexts" in said and "contexts_joined" not in layout.fields:
                notes.append(_joined(self._joined, layout.fields["contexts"][0]))
            unused = {each: None for field in FIELDS for each in layout.lookalikes(field)}
            if unused:
                notes.append(f"Not read, though like one of these: {_listed(unused)}.")
            is_plain = len(notes) == 1 and all(map(layout.is_exact, said))
            columns_log.log(logging.INFO if is_plain else logging.WARNING, "%s", " ".join(notes))

    def suggestion(self, field: str) -> str:
        """The flag that would supply a field, if some unused column looks like it."""
        found = [each for layout in self._layouts for each in layout.lookalikes(field)]
        return f" If '{found[0]}' is that, pass {flag(field, found[0])}." if found else ""

    def explain_missing(self, field: str, who: str) -> str:
        accepted = " or ".join(f"'{name}'" for name in NAMES.get(field, [field]))
        remedy = f", or name yours with {flag(field, 'NAME')}"
        return (
            f"{who} needs the {field.replace('_', ' ')}, but {self._found()}. "
            f"Add a column called {accepted}{remedy if field in NAMES else ''}."
            f"{self.suggestion(field)}"
        )

    def _found(self) -> str:
        return f"the columns are: {_listed(self.columns or sorted(self._fields))}"


def _listed(names: Iterable[Any]) -> str:
    return ", ".join(f"'{name}'" for name in list(names)[:40])


def _joined(count: int, column: Any) -> str:
    name = column if str(column).isidentifier() else f'"{column}"'
    return (
        f"In {count:,} of the samples the contexts are one text that may be several passages, so "
        f"their ranks are not scored. Split it, as in --column \"contexts=split({name}, '---')\", "
        f"or call it one passage with --column 'contexts=[{name}]'."
    )
