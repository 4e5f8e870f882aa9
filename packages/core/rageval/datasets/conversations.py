"""Rows that hold a conversation as `messages`, and cells that hold tool calls."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from rageval._util.jsonable import to_json
from rageval.datasets import cells
from rageval.datasets.names import names_field, tidy
from rageval.datasets.paths import flattened
from rageval.errors import InputError
from rageval.sample import CARRIED, Context
from rageval.traces import messages, results
from rageval.traces.payloads import first_of, mapping, printed
from rageval.traces.span import Message, ToolCall

_TALKS = ("messages", "conversation", "conversations", "turns", "inputs.conversation")


def read_tool_calls(cell: Any) -> list[ToolCall]:
    """Names, or objects with a name and arguments in any provider's form."""
    value = printed(cell) if isinstance(cell, str) else cell
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    listed = value if isinstance(value, list | tuple) else [value]
    calls = [
        ToolCall(each) if isinstance(each, str) else messages.tool_call(each) for each in listed
    ]
    if not all(each.name for each in calls):
        raise InputError("A tool call has no name.")
    return calls


def rows_in(record: Mapping[Any, Any], column_map: Mapping[str, str]) -> list[Mapping[Any, Any]]:
    """The row itself, or if it has `messages` in place of a question, one for each turn.

    Its other fields, such as a ground truth, are the last turn's, which is then its only one.
    """
    header = next((each for each in record if tidy(each) in _TALKS), None)
    if header is None or cells.is_blank(cell := cells.plain(record[header])):
        return [record]
    others = {key: value for key, value in record.items() if key != header}
    if tidy(header) != "messages":
        if isinstance(cell := cells.unprinted(cell), Mapping):  # Azure's `conversation`
            others |= {key: value for key, value in cell.items() if key != "messages"}
            cell = cell.get("messages")
        if not messages.messages(cell):
            return [record]
    filled = [name for name, value in flattened(others).items() if value is not None]
    mapped = {f for f, theirs in column_map.items() if tidy(theirs) in map(tidy, filled)}
    own = {names_field(each) for each in filled if each in others} - {None} | mapped
    if "question" in own or ("answer" in own and not isinstance(cell, list)):
        return [record]
    rows = _turns_in(cell, others, last_only=bool(own - {"id", "reference_contexts"}))
    return [{k: v for k, v in row.items() if k not in own or k in others} for row in rows]


def _own_contexts(message: Mapping[str, Any]) -> list[Context] | None:
    for key, value in message.items():
        if value is not None and (key == "reference" or names_field(key) == "contexts"):
            return cells.read_contexts(value) if value else []
    return None


def _turns_in(cell: Any, others: Mapping[Any, Any], *, last_only: bool) -> list[dict[Any, Any]]:
    """A row for each of the user's messages, with the `others` of the conversation's own row."""
    listed = cells.plain(printed(cell) if isinstance(cell, str) else cell)
    said = messages.messages(listed)
    if not any(each.role == "user" for each in said):
        raise InputError("the 'messages' cell is no list of messages with one from the user.")
    given: dict[int, Any] = {}
    asked = 0
    for each in listed:
        asked += sum(one.role == "user" for one in messages.messages([each]))
        if (own := _own_contexts(mapping(each))) is not None:
            given[asked] = own
    named = first_of(others, "conversation_id", "id")
    name = named or hashlib.sha256(to_json(listed).encode()).hexdigest()[:16]
    turns = list(_turns(said, given))
    rows = []
    for number, turn in list(enumerate(turns, 1))[-1 if last_only else 0 :]:
        row = {**turn, "conversation_id": name, "turn": number, **others}
        if not last_only and len(turns) > 1 and others.get("id") is not None:
            row["id"] = f"{others['id']}-{number}"
        rows.append(row)
    return rows


def _turns(said: Sequence[Message], given: Mapping[int, Any]) -> Iterator[dict[str, Any]]:
    starts = [at for at, each in enumerate(said) if each.role == "user"]
    history: list[dict[str, str]] = [
        {"role": m.role, "content": m.text} for m in said[: starts[0]] if m.role == "assistant"
    ]
    earlier: list[Context] = []
    is_agent = any(each.calls for each in said)
    for number, (start, end) in enumerate(pairwise([*starts, len(said)]), 1):
        asked, *rest = said[start:end]
        calls = [call for each in rest if each.role == "assistant" for call in each.calls]
        fresh = [
            found.shown
            for each in rest
            if each.role == "tool" and not each.failed
            if not results.is_own(
                each.text, next(iter(each.calls), None), [c.arguments for c in calls]
            )
            for found in results.items(each.text)
        ]
        earlier = [each for each in earlier if each not in fresh]
        replies = [each.text for each in rest if each.role == "assistant" and not each.calls]
        turn: dict[str, Any] = {"question": asked.text, "history": list(history)}
        if replies:
            turn["answer"] = replies[-1]
            if number in given:
                turn["contexts"] = given[number]
            elif is_agent:
                turn |= {"contexts": earlier + fresh, CARRIED: list(range(len(earlier))) or None}
            if is_agent:
                turn["tool_calls"] = [{"name": c.name, "args": c.arguments or {}} for c in calls]
        yield turn
        history += [{"role": "user", "content": asked.text}]
        history += [{"role": "assistant", "content": text} for text in replies[-1:]]
        earlier += fresh
