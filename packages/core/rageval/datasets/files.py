"""Opens a data file and picks its reader."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from rageval.datasets.csv_files import read_csv
from rageval.datasets.excel_files import read_excel
from rageval.datasets.json_files import read_json
from rageval.datasets.layout import ColumnMap
from rageval.errors import InputError, require

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_GRID_SUFFIXES = (".csv", ".tsv", ".tab")
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "it is an old or a locked Excel file. Save it as xlsx, with no password.",
    b"\x1f\x8b": "it is gzipped. Unzip it first.",
    b'{"format": "rageval-run"': "it is a run file, not data. `rageval export` prints its samples.",
}


def read_file(
    path: Path, encoding: str | None = None, column_map: ColumnMap = ()
) -> Iterator[tuple[str, Any]]:
    """Each row of the file, after the words that say where it is."""
    try:
        for place, row in _rows(path, text_codec(encoding), column_map):
            yield f"{path}, {place}", row
    except UnicodeError:
        raise undecodable(path, encoding) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def text_codec(encoding: str | None) -> str:
    try:
        "".encode(encoding or "utf-8").decode(encoding or "utf-8")
        name = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise InputError(f"'{encoding}' is no encoding. Try gbk, utf-16 or cp1252.") from None
    return "utf-8-sig" if name == "utf-8" else name


def undecodable(path: Path, encoding: str | None) -> InputError:
    return InputError(
        f"{path} is not {encoding or 'UTF-8'} text. Name its encoding, as in --encoding gbk "
        "(encoding='gbk'), or save it as UTF-8."
    )


def _rows(path: Path, codec: str, column_map: ColumnMap) -> Iterator[tuple[str, Any]]:
    with path.open("rb") as binary:
        start = binary.read(32)
        if problem := next((_UNREAD[mark] for mark in _UNREAD if start.startswith(mark)), None):
            raise InputError(problem)
        if start.startswith((b"PK\x03\x04", b"PAR1\x15")) or path.suffix == ".parquet":
            yield from read_excel(binary, column_map) if start[:2] == b"PK" else _parquet(binary)
            return
    with path.open(encoding=codec, newline="") as file:
        suffix, bracketed = path.suffix.lower(), file.read(4096).lstrip().startswith(("{", "["))
        file.seek(0)
        if suffix in _JSON_SUFFIXES or (bracketed and suffix not in _GRID_SUFFIXES):
            yield from read_json(file)
        else:
            yield from read_csv(file, column_map)


def _parquet(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    parquet = require("pyarrow.parquet", "parquet", "A Parquet file")
    try:
        batches = parquet.ParquetFile(file, buffer_size=1 << 20).iter_batches(256)
        for number, row in enumerate((row for each in batches for row in each.to_pylist()), 1):
            row.pop("__index_level_0__", None)
            yield f"sample {number}", row
    except ValueError as error:
        raise InputError(f"it is no Parquet file, or is damaged ({error})") from None
