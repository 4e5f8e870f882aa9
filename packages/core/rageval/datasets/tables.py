"""Rows from a table in memory, whatever its shape."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rageval.datasets.cells import plain
from rageval.datasets.names import names_field
from rageval.datasets.nesting import holds_rows, wrapped_rows
from rageval.errors import InputError


def rows_of(table: Any) -> Iterable[Any]:
    """Dicts or Samples from a DataFrame, Hugging Face data, a dict of columns, or an iterable."""
    if is_ray_dataset(table):
        return (dict(row) for row in table.iter_rows())
    if hasattr(table, "itertuples"):
        return _from_frame(table)
    if hasattr(table, "to_pylist") or hasattr(table, "to_dicts"):  # Arrow, Polars
        return list(table.to_pylist() if hasattr(table, "to_pylist") else table.to_dicts())
    if isinstance(table, Mapping):
        return _from_mapping(table)
    if isinstance(table, bytes | str) or not isinstance(table, Iterable):
        raise InputError(
            f"A data set cannot be read from a {type(table).__name__}. Pass a path, a DataFrame, "
            "a Hugging Face Dataset, a dict of columns, or a list of dicts."
        )
    return table


def is_ray_dataset(table: Any) -> bool:
    return type(table).__module__.startswith("ray.data")


def as_record(headers: Iterable[Any], values: Iterable[Any]) -> dict[Any, Any]:
    """A row by header. A repeated header gains a space, so that both columns are seen."""
    record: dict[Any, Any] = {}
    for header, value in zip(headers, values, strict=False):
        key = header
        while key in record:
            key = f"{key} "
        record[key] = value
    return record


def _from_frame(frame: Any) -> Iterator[dict[Any, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    return (as_record(frame.columns, row) for row in frame.itertuples(index=False, name=None))


def _from_mapping(table: Mapping[Any, Any]) -> Iterable[Any]:
    values = list(table.values())
    if values and all(hasattr(each, "column_names") for each in values):  # a DatasetDict
        return ({"split": str(split), **row} for split, rows in table.items() for row in rows)
    if {"columns", "data"} <= table.keys():  # pandas' "split"
        return (as_record(table["columns"], row) for row in table["data"])
    if wrapped_rows(table):
        return [table]
    rest = (key for key, value in table.items() if not holds_rows(value) or len(values) > 1)
    names_fields = bool(set(map(names_field, rest)) - {"id", None})
    lists_of_rows = [each for each in values if holds_rows(each)]
    if not names_fields and len(lists_of_rows) == 1:  # pandas' "table", or {"samples": [...]}
        return list(lists_of_rows[0])
    if values and all(isinstance(each, Mapping) for each in values):
        if not names_fields and any(map(names_field, values[0])):  # pandas' "index"
            return values
        labels = dict.fromkeys(label for column in values for label in column)  # pandas' "columns"
        return ({name: column.get(label) for name, column in table.items()} for label in labels)
    columns = {name: plain(column) for name, column in table.items()}
    lists = {name: list(column) for name, column in columns.items() if _is_column(column)}
    if len(lists) < len(columns):
        return [table]
    return _from_columns(lists)


def _from_columns(columns: Mapping[Any, list[Any]]) -> Iterable[dict[Any, Any]]:
    lengths = Counter(len(column) for column in columns.values())
    if len(lengths) > 1:
        usual = max(lengths, key=lambda length: (lengths[length], length))
        odd = [f"'{name}' has {len(c)} values" for name, c in columns.items() if len(c) != usual]
        raise InputError(
            f"The columns differ in length: {' and '.join(odd)}, while the other columns have "
            f"{usual}. Give each column one value for each sample, with null where there is none."
        )
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
