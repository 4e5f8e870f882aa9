"""CSV and TSV. Every cell stays text."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from typing import Any, TextIO

from rageval.datasets import grids
from rageval.datasets.layout import ColumnMap
from rageval.datasets.limits import MOST_CHARACTERS
from rageval.errors import InputError

_SEPARATORS = ",;\t|"
# A quote that is already there gets another, so that reading takes off exactly what was added.
_RUNS_AS_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def defused(text: str) -> str:
    """The text, with a leading quote if a spreadsheet would run it as a formula."""
    return f"'{text}" if _RUNS_AS_FORMULA.match(text) else text


def read_csv(file: TextIO, column_map: ColumnMap) -> Iterator[tuple[str, Any]]:
    """Each row, after the words that say where it is."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MOST_CHARACTERS))
    separator = max(_SEPARATORS, key=lambda each: _header_fit(file, each, column_map))
    exported = None
    for place, record in grids.records(_lines(file, separator), column_map, "line"):
        if exported is None:  # in any other file, a leading quote is the user's own
            exported = any(f"{name}_status" in record for name in record)
        yield place, {_restored(k): _restored(v) for k, v in record.items()} if exported else record


def _header_fit(file: TextIO, separator: str, column_map: ColumnMap) -> tuple[int, int]:
    head: list[grids.Line] = []
    with contextlib.suppress(InputError):  # under the wrong separator, quotes fall out of place
        head.extend(itertools.islice(grids.filled(_lines(file, separator)), grids.HEAD))
    named, width, at = grids.find_header(head, column_map)
    return named, width if named > 1 or not at else 0


def _lines(file: TextIO, separator: str, after: int = 0) -> Iterator[grids.Line]:
    """`after` is the line from which to allow spaces behind a quote, which takes longer."""
    file.seek(0)
    others = file.readline(4096).split(separator)[1:]
    spaced = bool(others) and all(cell.startswith(" ") for cell in others)  # typed as "a, b, c"
    file.seek(0)
    lines = _tightened(file, separator, spaced=spaced) if after else file
    reader, start = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=spaced), 1
    try:
        for cells in reader:
            if start >= after:
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if not after and "expected after" in str(error):
            yield from _lines(file, separator, start)
            return
        if "field limit" in str(error):
            raise InputError(
                f"line {start} has a cell past the limit of {MOST_CHARACTERS:,} characters."
            ) from None
        raise InputError(
            f"line {start} has a quoted cell that does not close properly ({error}). Inside "
            'quotes, write " as "". The file may have been cut off.'
        ) from None


def _tightened(lines: TextIO, separator: str, *, spaced: bool) -> Iterator[str]:
    """Without the spaces between a closing quote and the separator, at which `csv` stops."""
    between = re.escape(separator)
    quoted = re.compile(
        rf'(?:^|(?<={between})){" *" * spaced}"(?:[^"]++|"")*+(?:(") *(?={between}|\r|$)|\Z)'
    )
    is_open = False

    def closed(cell: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not cell[1]
        return cell[0] if is_open else cell[0].rstrip(" ")

    for line in lines:
        was_open = is_open
        yield quoted.sub(closed, '"' * was_open + line)[was_open:] if '"' in line else line


def _restored(cell: Any) -> Any:
    return cell[1:] if cell and cell[0] == "'" and _RUNS_AS_FORMULA.match(cell) else cell
