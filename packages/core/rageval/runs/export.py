"""A run as flat rows, for other tools."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TextIO

from rageval._util.jsonable import to_json
from rageval.datasets.csv_files import defused
from rageval.runs.diagnosis import fails
from rageval.runs.highlight import CONTROL, printable
from rageval.runs.result import Result

_OF_ONE_RUN = ("conversation_id", "turn", "problem")
Rows = Callable[[], Iterable[Mapping[str, Any]]]


def failing_rows(result: Result) -> Iterator[dict[str, Any]]:
    """Each stands alone, with its history, so that an app can be asked it again."""
    for row in result.rows:
        if fails(row, result.summary):
            kept = {k: v for k, v in row.sample.metadata.items() if k not in _OF_ONE_RUN}
            yield replace(row.sample, trace_id=None, span_id=None, metadata=kept).to_dict()


def write_jsonl(rows: Rows, out: TextIO) -> None:
    out.writelines(to_json(row) + "\n" for row in rows())


def write_csv(rows: Rows, out: TextIO) -> None:
    """With the mark that tells Excel it is UTF-8, no cell that it would run, and no control
    character that a terminal would obey."""
    columns = list({column: None for row in rows() for column in row})
    out.write("\ufeff")
    writer = csv.writer(out)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows())


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", to_json(value))
    return defused(printable(value.replace("\r\n", "\n"))) if isinstance(value, str) else value
