"""One file or table, as samples."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from rageval._util.jsonable import to_json
from rageval.datasets.columns import to_sample
from rageval.datasets.conversations import rows_in
from rageval.datasets.layout import ColumnMap, Layout
from rageval.datasets.limits import within_limits
from rageval.datasets.nesting import is_conversation, wrapped_rows
from rageval.datasets.passage_rows import PassageRows
from rageval.errors import InputError
from rageval.sample import Sample, Turn

Rows = Callable[[ColumnMap], Iterable[tuple[str, Any]]]
"""Each row after the words that say where it is. It can be called more than once."""


class _Record(NamedTuple):
    place: str
    row: Mapping[Any, Any] | Sample
    follows: bool = False
    """It is the next turn after the row before."""


class Source:
    """Reads its rows anew for each pass, so a file is not held in memory."""

    def __init__(self, rows: Rows, column_map: ColumnMap, *, literal: bool) -> None:
        self._rows, self._map = rows, column_map
        self.name = ""
        records = (each.row for each in self._records() if not isinstance(each.row, Sample))
        self.layout = Layout(records, column_map, literal=literal)
        with _at(self.name):
            self.layout.refuse_doubt()
        self.passages = PassageRows(self.layout, (each for _, each in self._samples()), self.name)

    def __iter__(self) -> Iterator[Sample]:
        rows = self._samples()
        for place, sample in self.passages.gathered(rows) if self.passages.found else rows:
            with _at(place):
                checked = within_limits(sample)
            yield checked

    def _samples(self) -> Iterator[tuple[str, Sample]]:
        last = Sample()
        for place, row, follows in self._records():
            with _at(place):
                sample = row if isinstance(row, Sample) else to_sample(row, self.layout)
            if follows:
                said = last.answer or last.ground_truth or ""
                turns = (Turn("user", last.question or ""), Turn("assistant", said))
                sample = replace(sample, history=(*last.history, *turns))
            yield place, (last := sample)

    def _records(self) -> Iterator[_Record]:
        mapped = dict(self._map)
        for place, row in self._rows(self._map):
            self.name = self.name or place.rpartition(", ")[0].partition(", sheet '")[0]
            if isinstance(row, Sample):
                yield _Record(place, row)
                continue
            # Ragas's samples and DeepEval's test cases are pydantic models.
            record = row.model_dump(exclude_none=True) if hasattr(row, "model_dump") else row
            if not isinstance(record, Mapping):
                raise InputError(
                    f"{place}: it is a {type(row).__name__}. Each sample must be an object with "
                    "question, contexts and answer."
                )
            for where, each, follows in self._unwrapped(place, record):
                with _at(where):
                    turns = rows_in(each, mapped)
                yield from (_Record(where, turn, follows) for turn in turns)

    def _unwrapped(self, place: str, record: Mapping[Any, Any]) -> Iterator[tuple[str, Any, bool]]:
        starts = {theirs.partition(".")[0].partition("[")[0] for _, theirs in self._map}
        if not starts.isdisjoint(record) or not (rows := wrapped_rows(record)):
            yield place, record, False
        elif len(rows) > 1 and is_conversation(record):
            name = hashlib.sha256(to_json(rows).encode()).hexdigest()[:16]
            for at, row in enumerate(rows):
                yield place, {"conversation_id": name, "turn": at + 1, **row}, at > 0
        else:
            yield from ((f"{place}, item {at}", row, False) for at, row in enumerate(rows, 1))


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place or 'The data'}: {error}") from None
