"""Finds the rows inside what a tool wraps around them."""

from collections.abc import Iterator, Mapping
from typing import Any

from rageval.datasets.exports import EXPORTS, export_of
from rageval.datasets.names import OURS, names_field, tidy
from rageval.datasets.paths import flattened, search
from rageval.sample import FIELDS

_DEEPEST = 4


def wrapped_rows(record: Mapping[Any, Any]) -> list[Mapping[Any, Any]]:
    """The rows that a page of an API or a file of results holds. None, if it is a row itself."""
    if not any(isinstance(each, list | Mapping) for each in record.values()):
        return []
    if any(_is_its_own(k, v) for k, v in record.items()):
        return []
    for export in EXPORTS:
        if export.rows and holds_rows(rows := search(export.rows, record)):
            return list(rows)
    lists = dict(_lists(record, 0))
    if len(lists) > 1:
        return [{"split": name, **row} for name, rows in lists.items() for row in rows]
    return next(iter(lists.values()), [])


def is_conversation(record: Mapping[Any, Any]) -> bool:
    """Whether the rows that it wraps are one conversation's turns."""
    return any(str(key).lower().endswith("turns") for key in record)


def _lists(record: Mapping[Any, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    # In SQuAD's shape, one context stands beside the list of its questions.
    shared = {
        k: v for k, v in record.items() if isinstance(v, str) and names_field(k) == "contexts"
    }
    for key, value in record.items():
        if isinstance(value, Mapping) and _is_keyed_by_id(value):
            yield str(key), [{"id": name, **row} for name, row in value.items()]
        elif isinstance(value, Mapping) and depth < _DEEPEST:
            yield from _lists(value, depth + 1)
        elif holds_rows(value) and any(map(_is_sample, value[:20])):
            yield str(key), [{**shared, **row} for row in value]
        elif holds_rows(value) and depth < _DEEPEST:
            inside = [row for each in value for _, rows in _lists(each, depth + 1) for row in rows]
            if inside:
                yield str(key), inside


def _is_its_own(key: Any, value: Any) -> bool:
    field = names_field(key)
    return (field == "question" and not holds_rows(value)) or (
        field == "answer" and isinstance(value, str) and tidy(key) in OURS
    )


def _is_keyed_by_id(value: Mapping[Any, Any]) -> bool:
    rows = list(value.values())
    return holds_rows(rows) and all("question" in map(names_field, row) for row in rows[:20])


def _is_sample(row: Mapping[Any, Any]) -> bool:
    cells = flattened(row)
    fields = {names_field(column) for column in cells}.intersection(FIELDS)
    is_talk = isinstance(row.get("messages"), list)
    return "question" in fields or len(fields) > 1 or is_talk or export_of(cells) is not None


def holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, Mapping) for x in value)
