"""Excel workbooks. A cell is read as it is shown: 007, 15% or a date."""

import contextlib
import datetime
import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from rageval.datasets import grids
from rageval.datasets.layout import ColumnMap
from rageval.errors import InputError

_log = logging.getLogger("rageval")
_LONGEST_CELL = 32_767


def read_excel(file: IO[bytes], column_map: ColumnMap) -> Iterator[tuple[str, Any]]:
    """The rows of each visible sheet that holds samples. If several do, `sheet` says which."""
    try:
        with _opened(file, values=True) as values, _opened(file, values=False) as formulas:

            def lines(name: str) -> Iterator[grids.Line]:
                return grids.filled(_lines(formulas[name], values[name]))

            named = {
                sheet.title: grids.find_header(
                    list(itertools.islice(lines(sheet.title), grids.HEAD)), column_map
                )[0]
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            }
            chosen = [name for name in named if named[name] > 1] or [
                max(named, key=named.__getitem__)
            ]
            for name in chosen:
                for place, record in grids.records(lines(name), column_map, "row"):
                    label = {"sheet": name} if len(chosen) > 1 else {}
                    yield f"sheet '{name}', {place}", label | record
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"it is no xlsx workbook, or is damaged ({error}).") from None


def _opened(file: IO[bytes], *, values: bool) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):
        return contextlib.closing(openpyxl.load_workbook(file, read_only=True, data_only=values))


def _lines(formulas: Any, values: Any) -> Iterator[grids.Line]:
    for sheet in (formulas, values):
        sheet.reset_dimensions()  # some writers state too small a size, which would hide rows
    results = enumerate(values.iter_rows(), 1)
    for number, row in enumerate(formulas.iter_rows(), 1):
        cells = row
        if any(cell.data_type == "f" for cell in row):
            # pandas saves text that starts with "=" as a formula, which then has no result.
            computed = next(found for at, found in results if at == number)
            cells = [a if b.value is None else b for a, b in zip(row, computed, strict=False)]
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        if len(value) == _LONGEST_CELL:
            _log.warning("Cell %s is as long as Excel allows. It may be cut.", cell.coordinate)
        return re.sub("_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, datetime.datetime | datetime.time):
        return str(value).removesuffix(" 00:00:00").removesuffix(":00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if percent := re.fullmatch(r"0(?:\.(0+))?%", cell.number_format):
        return f"{value:.{len(percent[1] or '')}%}"
    padded = re.fullmatch("00+", cell.number_format) and isinstance(value, int)
    return str(value).zfill(len(cell.number_format)) if padded else value
