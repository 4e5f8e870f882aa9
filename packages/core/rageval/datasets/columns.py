"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any

from rageval.datasets import cells
from rageval.datasets.conversations import read_tool_calls, turns_in
from rageval.errors import InputError
from rageval.sample import Context, Sample

NAMES: dict[str, tuple[str, ...]] = {
    "question": ("question", "user_input", "input"),
    "contexts": ("contexts", "retrieved_contexts", "retrieval_context"),
    "answer": ("answer", "response", "actual_output"),
    "ground_truth": ("ground_truth", "reference", "expected_output", "ground_truths"),
    "id": ("id",),
    "context_ids": ("context_ids", "retrieved_context_ids", "retrieved_ids"),
    "reference_context_ids": ("reference_context_ids", "relevant_ids", "expected_ids"),
    "tool_calls": ("tool_calls", "tools_called"),
    "expected_tool_calls": ("expected_tool_calls", "reference_tool_calls", "expected_tools"),
    "history": ("history", "chat_history"),
    "rewritten_question": ("rewritten_question",),
    "contexts_joined": ("contexts_joined",),
    "trace_id": ("trace_id",),
    "span_id": ("span_id",),
}
_CALLS = ("tool_calls", "expected_tool_calls")
_FIELD_OF = {name: field for field, names in NAMES.items() for name in names}


def _calls(cell: Any) -> Any:
    """A column of this name may be something else, such as a count, and then stays as it is."""
    try:
        return [{"name": c.name, "args": c.arguments or {}} for c in read_tool_calls(cell)]
    except InputError:
        return cell


_READERS: dict[str, Callable[[Any], Any]] = {
    "contexts": cells.read_contexts,
    "context_ids": cells.read_ids,
    "reference_context_ids": cells.read_grades,
    "ground_truth": cells.read_texts,
    "history": cells.read_history,
    **dict.fromkeys(_CALLS, _calls),
    "id": lambda value: value if type(value) is int else cells.read_text(value) or None,
    "contexts_joined": lambda value: str(value).lower() == "true",
}
_LIST_READERS = {"ground_truths": cells.read_list, "retrieval_context": cells.read_pipe_joined}
"""For headers whose text is a list in a form of its own."""

ColumnMap = tuple[tuple[str, str], ...]


def checked_map(column_map: Mapping[str, str] | None) -> ColumnMap:
    pairs = []
    for ours, theirs in (column_map or {}).items():
        if (field := _FIELD_OF.get(tidy(ours))) is None:
            raise InputError(
                f"The column map has '{ours}' on its left, where one of our names belongs: "
                f"{', '.join(list(NAMES)[:8])}. Your column's name "
                "goes on the right, as in {'question': 'user_query'}."
            )
        pairs.append((field, theirs))
    return tuple(pairs)


@lru_cache(maxsize=1024)
def tidy(header: Hashable) -> str:
    """A header without differences of case, width or spacing."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(header)).strip().casefold())


@lru_cache(maxsize=256)
def fields_of(headers: tuple[Any, ...], column_map: ColumnMap = ()) -> dict[str, list[Any]]:
    """The headers that name each field."""
    found: dict[str, list[Any]] = {}
    for field, theirs in column_map:
        exact = [header for header in headers if header == theirs]
        found[field] = exact or [header for header in headers if tidy(header) == tidy(theirs)]
    mapped, taken = set(found), {header for some in found.values() for header in some}
    for header in headers:
        if (named := _FIELD_OF.get(tidy(header))) and named not in mapped and header not in taken:
            found.setdefault(named, []).append(header)
    return {field: some for field, some in found.items() if some}


def rows_in(record: Mapping[Any, Any], column_map: ColumnMap) -> list[Mapping[Any, Any]]:
    """The row itself, or if it has `messages` in place of a question, one for each turn.

    Its other fields, such as a ground truth, are the last turn's, which is then its only one.
    """
    header = next((each for each in record if tidy(each) == "messages"), None)
    if header is None or cells.plain(record[header]) in (None, ""):
        return [record]
    others = {key: value for key, value in record.items() if key != header}
    named = fields_of(tuple(others), column_map)
    own = {
        field
        for field, some in named.items()
        if any(cells.plain(others[h]) is not None for h in some)
    }
    if "question" in own or ("answer" in own and not isinstance(record[header], list)):
        return [record]
    rows = turns_in(record[header], others, last_only=bool(own - {"id"}))
    return [{k: v for k, v in row.items() if k not in own or k in others} for row in rows]


def to_sample(record: Mapping[Any, Any], column_map: ColumnMap = ()) -> Sample:
    """A row as a sample. Columns that name no field become its metadata."""
    values: dict[str, Any] = {}
    rest = {header: cells.plain(value) for header, value in record.items()}
    for field, headers in fields_of(tuple(record), column_map).items():
        cells_here = {header: cells.plain(record[header]) for header in headers}
        values[field] = _agreed(field, cells_here)
        if field != "history" or values[field] is not None:  # else the column is something else
            for header in headers:
                rest.pop(header, None)
    ids = values.pop("context_ids", None)
    if ids and (contexts := values.get("contexts")) is not None:
        if len(ids) != len(contexts):
            raise InputError(f"there are {len(contexts)} contexts but {len(ids)} context ids.")
        values["contexts"] = [Context(c, i or None) for c, i in zip(contexts, ids, strict=True)]
    elif ids is not None and not values.get("contexts"):
        rest["context_ids"] = ids
    if (grades := values.pop("reference_context_ids", None)) is not None:
        rest["reference_context_ids"] = list(grades) if set(grades.values()) <= {1} else grades
    rest |= {name: values.pop(name) for name in _CALLS if name in values}
    nested = rest.pop("metadata") if isinstance(rest.get("metadata"), Mapping) else {}
    metadata = {str(k): v for k, v in {**nested, **rest}.items() if v is not None}
    return Sample(**{k: v for k, v in values.items() if v is not None}, metadata=metadata)


def _agreed(field: str, given: Mapping[Any, Any]) -> Any:
    read = {}
    for header, cell in given.items():
        if cell is None or (len(given) > 1 and cell == ""):
            continue
        try:
            if isinstance(cell, str) and (as_list := _LIST_READERS.get(tidy(header))):
                cell = as_list(cell)  # noqa: PLW2901
            read[header] = (_READERS.get(field) or cells.read_text)(cell)
        except InputError as error:
            raise InputError(f"the '{header}' cell {error}") from None
    first = next(iter(read), None)
    for other, value in read.items():
        if value != read[first]:
            raise InputError(
                f"'{first}' and '{other}' both name the {field.replace('_', ' ')}, and they "
                f"differ. Pick one with column_map={{'{field}': '{other}'}} "
                f"(--column {field}={other})."
            )
    return read.get(first)
