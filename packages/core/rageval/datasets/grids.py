"""Rows from a grid of cells, as CSV files and spreadsheets hold them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rageval.datasets.layout import ColumnMap
from rageval.datasets.names import names_field, tidy
from rageval.datasets.tables import as_record
from rageval.errors import InputError

Line = tuple[int, Sequence[Any]]
"""A row's number in the file, and its cells."""

HEAD = 30
"""The header is looked for in this many rows."""


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if _width(line[1]))


def find_header(head: Sequence[Line], column_map: ColumnMap) -> tuple[int, int, int]:
    """How many fields the header names, how wide it is, and its place among the first rows."""
    if not head:
        return 0, 0, 0
    named = [len(set(_fields(_texts(cells), column_map)) - {None}) for _, cells in head]
    widths = [_width(cells) for _, cells in head]
    at = named.index(max(named))
    if named[at] < 2 and max(widths) > 1:  # one match may be a value, or a title
        at = next(n for n, width in enumerate(widths) if width >= max(max(widths) - 1, 2))
    return named[at], widths[at], at


def records(
    lines: Iterable[Line], column_map: ColumnMap, unit: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row under the header. Titles above it, blank rows and repeats of it are passed over."""
    rest = filled(lines)
    if not (head := list(itertools.islice(rest, HEAD))):
        return
    *_, at = find_header(head, column_map)
    header = _texts(head[at][1])
    names = list(as_record((h or f"column {n}" for n, h in enumerate(header, 1)), header))
    last = max(n for n, name in enumerate(header) if name)
    fields = enumerate(_fields(names, column_map), 1)
    least = max(
        (n for n, field in fields if field in ("question", "contexts", "answer")), default=1
    )
    rows = (line for line in itertools.chain(head[at + 1 :], rest) if _texts(line[1]) != header)
    for count, (number, cells) in enumerate(rows, 1):
        place = f"sample {count} ({unit} {number})"
        if unit == "line" and (len(cells) < least or _width(cells[len(header) :])):
            raise InputError(
                f"{place} has {len(cells)} cells under a header of {last + 1}. A cell that holds "
                "the separator or a line break must be in double quotes."
            )
        beyond = (f"column {n + 1}" for n in range(len(names), len(cells)))
        record = {
            name: None if cell == "" else cell
            for name, cell in itertools.zip_longest([*names, *beyond], cells)
            if cell not in ("", None) or name in header
        }
        for index in ("column 1", "Unnamed: 0"):  # the row numbers that pandas adds
            if str(record.get(index)).isdigit():
                del record[index]
        yield place, record


def _fields(headers: Sequence[str], column_map: ColumnMap) -> list[str | None]:
    mapped = {tidy(theirs): field for field, theirs in column_map}
    return [(mapped and mapped.get(tidy(each))) or names_field(each) for each in headers]


def _texts(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip() for cell in cells)


def _width(cells: Sequence[Any]) -> int:
    return sum(map(bool, _texts(cells)))
