"""Makes a sample of a row."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from rageval.datasets import cells
from rageval.datasets.conversations import read_tool_calls
from rageval.datasets.layout import GROUPING, Layout, flag
from rageval.datasets.names import tidy
from rageval.datasets.paths import flattened
from rageval.errors import InputError
from rageval.sample import ALTERNATIVES, Context, Sample

_PROMPTFOO_VERDICT = re.compile(
    r"^\[(?:PASS|FAIL)\] (?:\([^()]*\) )?|\n\n(?:Pass|Fail) Reason: .*", re.DOTALL
)
_CALLS = ("tool_calls", "expected_tool_calls")


def _calls(cell: Any) -> Any:
    """A column of this name may be something else, such as a count, and then stays as it is."""
    try:
        return [{"name": c.name, "args": c.arguments or {}} for c in read_tool_calls(cell)]
    except InputError:
        return cell


def _truths(cell: Any) -> Any:
    listed = cells.unprinted(cell)
    if isinstance(listed, Mapping) and listed.keys() == {"any_of"}:
        return tuple(cells.read_several(cells.plain(listed["any_of"])))
    return cells.read_several(cell)


_READERS: dict[str, Callable[[Any], Any]] = {
    "question": cells.read_question,
    "answer": cells.read_answer,
    "contexts": cells.read_contexts,
    "context_ids": cells.read_ids,
    "reference_context_ids": cells.read_grades,
    "reference_contexts": lambda value: value,
    "ground_truth": _truths,
    "alternatives": cells.read_several,
    "history": cells.read_history,
    **dict.fromkeys(_CALLS, _calls),
    "id": lambda value: value if type(value) is int else cells.read_text(value) or None,
    "contexts_joined": lambda value: str(value).lower() == "true",
}
_LIST_READERS = {"groundtruths": cells.read_list, "retrievalcontext": cells.read_pipe_joined}
"""For headers whose text is a list in a form of its own."""


def to_sample(record: Mapping[Any, Any], layout: Layout | None = None) -> Sample:
    """A row as a sample. Columns that name no field become its metadata."""
    layout, flat = layout or Layout([record], literal=True), flattened(record)
    given = {
        field: {column: layout.cell(record, flat, column) for column in columns}
        for field, columns in layout.fields.items()
        if field not in GROUPING
    }
    if layout.series:
        listed = [flat.get(each) for each in layout.series]
        given["contexts"] = {layout.series[0]: [c for c in listed if not cells.is_blank(c)]}
    values = {field: _agreed(field, some, layout) for field, some in given.items()}
    truth = next(iter(given.get("ground_truth", {}).values()), None)
    if isinstance(truth, str) and str(values.get("answer")).startswith("["):
        values["ground_truth"] = [truth]  # the system was asked for a list
    rest = _unused(record, flat, layout, values)
    if len(values.get("contexts") or ()) == 1 and "contexts_joined" not in values:
        values["contexts_joined"] = any(map(cells.may_be_joined, given["contexts"].values()))
    if values.get("history") is None and (asked := given.get("question")):
        values["history"] = next(filter(None, map(cells.earlier_turns, asked.values())), None)
    rest |= _ground_truths(values, layout) | _ids(values)
    rest |= {name: values.pop(name) for name in (*_CALLS, "reference_contexts") if name in values}
    nested = rest.pop("metadata") if isinstance(rest.get("metadata"), Mapping) else {}
    metadata = {str(k): v for k, v in {**nested, **rest}.items() if v is not None}
    return Sample(**{k: v for k, v in values.items() if v is not None}, metadata=metadata)


def _unused(
    record: Mapping[Any, Any], flat: Mapping[Any, Any], layout: Layout, values: Mapping[str, Any]
) -> dict[Any, Any]:
    used = layout.consumed
    if values.get("history") is None:  # then that column is something else
        used = used.difference(layout.fields.get("history", ()))
    rest = {header: flat[header] for header in record if header not in used}
    for header in layout.opened.intersection(record):
        rest.pop(header, None)
        rest |= {
            name: value
            for name, value in flat.items()
            if layout.has_child(header, [name]) and name not in used
            if isinstance(value, str | int | float)
        }
    return rest


def _ground_truths(values: dict[str, Any], layout: Layout) -> dict[str, Any]:
    """Leaves one ground truth among the `values`, and returns the others as metadata."""
    parts, others = values.get("ground_truth") or [], values.pop("alternatives", None) or []
    if isinstance(parts, tuple):
        parts, others = [], [*parts, *others]
    if len(set(parts)) > 1 and layout.may_list_alternatives:
        column = layout.fields["ground_truth"][0]
        raise InputError(
            f"the '{column}' cell lists several answers. If any one of them is right, pass "
            f"{flag('alternatives', column)}. If they are parts of one, "
            f"{flag('ground_truth', column)}."
        )
    whole = "\n".join(parts if layout.is_exact("ground_truth") else dict.fromkeys(parts))
    first, *more = [t for t in dict.fromkeys([whole, *others]) if t.strip()] or [whole]
    values["ground_truth"] = first if parts or others else None
    return {ALTERNATIVES: more or None}


def _ids(values: dict[str, Any]) -> dict[str, Any]:
    """Gives the contexts their ids, and returns the other ids as metadata."""
    rest: dict[str, Any] = {}
    ids = values.pop("context_ids", None)
    if ids and (contexts := values.get("contexts")) is not None:
        if len(ids) != len(contexts):
            raise InputError(f"there are {len(contexts)} contexts but {len(ids)} context ids.")
        values["contexts"] = [Context(c, i or None) for c, i in zip(contexts, ids, strict=True)]
    elif ids is not None and not values.get("contexts"):
        rest["context_ids"] = ids
    if (grades := values.pop("reference_context_ids", None)) is not None:
        rest["reference_context_ids"] = list(grades) if set(grades.values()) <= {1} else grades
    return rest


def _agreed(field: str, given: Mapping[Any, Any], layout: Layout) -> Any:
    if len(given) == 1:
        ((column, cell),) = given.items()
        return None if cell is None else _read(field, column, cell, layout)
    filled = {c: v for c, v in given.items() if v is not None and v != ""}
    read = {
        c: _read(field, c, v, layout) for c, v in filled.items() if not layout.has_child(c, filled)
    }
    first = next(iter(read), None)
    for other, value in read.items():
        if value != read[first]:
            raise InputError(
                f"'{first}' and '{other}' both name the {field.replace('_', ' ')}, and they "
                f"differ. Pick one with {flag(field, other)}."
            )
    return read.get(first)


def _read(field: str, column: Any, cell: Any, layout: Layout) -> Any:
    try:
        return (_READERS.get(field) or cells.read_text)(_prepared(field, column, cell, layout))
    except InputError as error:
        remedy = f" Give a path, as in {flag(field, f'{column}.KEY')}."
        is_record = isinstance(cells.unprinted(cell), Mapping)
        raise InputError(f"the '{column}' cell {error}{remedy * is_record}") from None


def _prepared(field: str, column: Any, cell: Any, layout: Layout) -> Any:
    if field == "question" and layout.export.quotes_text and field not in layout.mapped:
        cell = cells.unprinted(cell)  # its input is a function's arguments
    if isinstance(cell, str):
        if field == "answer" and str(column).startswith("["):
            cell = _PROMPTFOO_VERDICT.sub("", cell)
        if layout.export.quotes_text:
            cell = cells.unquoted(cell)
        if as_list := _LIST_READERS.get(tidy(column)):
            cell = as_list(cell)
    return cell
