"""Samples from trace files, or from any other source of spans."""

import contextlib
import marshal
import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from rageval.errors import InputError
from rageval.sample import Sample
from rageval.traces.assembler import Extract, Skipped, assemble
from rageval.traces.formats import Damage, read_spans
from rageval.traces.memory import Memory
from rageval.traces.span import Span


@dataclass
class Captured:
    """Traces' `samples`, oldest first, and the requests `skipped`. It iterates the samples."""

    samples: list[Sample] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __len__(self) -> int:
        return len(self.samples)


def read_traces(*paths: str | os.PathLike[str], extract: Extract | None = None) -> Captured:
    """Read OTLP/JSON, OTLP protobuf, MLflow or console-exporter files, gzipped or not.

    A trace may be spread over any number of lines and `paths`. `extract` is as in `Scorer`.
    """
    return samples_from((s for path in paths for s in read_spans(Path(path).expanduser())), extract)


@contextlib.contextmanager
def _temporary_store() -> Iterator[sqlite3.Connection]:
    try:
        # An empty name makes SQLite use a temporary file, and delete it afterwards.
        with contextlib.closing(sqlite3.connect("")) as store:
            yield store
    except sqlite3.OperationalError as error:
        folder = os.environ.get("SQLITE_TMPDIR") or os.environ.get("TMPDIR") or "/var/tmp"
        raise InputError(
            f"The spans cannot be sorted in {folder}: {error}. Set TMPDIR to another folder."
        ) from None


def samples_from(spans: Iterable[Span | Damage], extract: Extract | None = None) -> Captured:
    """The spans may come in any order, and need not fit in memory."""
    captured = Captured()
    for outcome, _ in outcomes_of(spans, extract):
        if isinstance(outcome, Sample):
            captured.samples.append(outcome)
        else:
            captured.skipped.append(outcome)
    return captured


def outcomes_of(
    spans: Iterable[Span | Damage], extract: Extract | None = None
) -> Iterator[tuple[Sample | Skipped, int]]:
    """Each request's, oldest first, with the time at which its trace started."""
    damaged, memory = dict[str, str](), Memory()
    with _temporary_store() as store:
        store.execute("CREATE TABLE spans (trace TEXT, start INTEGER, span BLOB)")
        for item in spans:
            if isinstance(item, Damage):
                yield Skipped(None, item.message, "damaged"), 0
                damaged |= dict.fromkeys(item.trace_ids, item.message)
            else:
                row = item.trace_id, item.start % (1 << 63), marshal.dumps(cast("Any", tuple(item)))
                store.execute("INSERT INTO spans VALUES (?, ?, ?)", row)
        store.execute("CREATE INDEX by_trace ON spans (trace, start)")
        for trace, start in store.execute(
            "SELECT trace, min(start) FROM spans GROUP BY trace ORDER BY 2, 1"
        ):
            if trace in damaged:
                yield Skipped(trace, f"part of it is lost: {damaged[trace]}", "damaged"), start
                continue
            rows = store.execute("SELECT span FROM spans WHERE trace = ?", (trace,))
            found = assemble((Span(*marshal.loads(raw)) for (raw,) in rows), extract, memory)
            yield from ((outcome, start) for outcome in found)
