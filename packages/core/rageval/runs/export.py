"""A run as flat rows, for other tools."""

import csv
import re
from typing import Any, TextIO

from rageval.jsonable import to_json
from rageval.runs.result import Result

# A quote that is already there gets another, so that reading takes off exactly what was added.
_RUNS_AS_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def write_jsonl(result: Result, out: TextIO) -> None:
    out.writelines(to_json(row) + "\n" for row in result.flat_rows())


def write_csv(result: Result, out: TextIO) -> None:
    """With the mark that tells Excel it is UTF-8, and no cell that it would run."""
    columns = list({column: None for row in result.flat_rows() for column in row})
    out.write("\ufeff")
    writer = csv.writer(out)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in result.flat_rows())


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return to_json(value)
    return f"'{value}" if isinstance(value, str) and _RUNS_AS_FORMULA.match(value) else value
