"""Messages on spans, in the forms of LangChain, LlamaIndex, Haystack, OTel and the providers."""

import re
from collections.abc import Mapping
from typing import Any

from rageval._util.jsonable import to_json
from rageval.traces.payloads import first_of, mapping, parsed, spoken, unwrapped
from rageval.traces.span import Message, ToolCall

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_SPEAKERS = ("user", "assistant", "system")
_SIGNS = frozenset(("role", "_role", "type", "lc", "call_id"))
_CLASS_NAME = re.compile("message(chunk)?$")
_TEXTS = ("text", "input_text", "output_text")
_CALLS = ("tool_call", "tool-call", "tool_use", "toolUse", "function_call")
_RESULTS = (
    *("tool_call_response", "tool_result", "tool-result", "toolResult", "tool_call_result"),
    *("function_call_output", "function_response"),
)
_CALL_ID = ("tool_call_id", "call_id", "toolCallId", "tool_use_id", "toolUseId")
_NAME = ("name", "tool_name", "toolName")


def text_of(content: Any) -> str:
    """The text of a message's content, without reasoning, images or tool calls."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "".join(_block_text(each) or "" for each in content)


def message(value: Any) -> Message | None:
    return said[0] if type(value) is not str and (said := _said(value)) else None


def messages(value: Any) -> list[Message]:
    """The messages in a list, or in a list that holds one list of them."""
    if not isinstance(value, list):
        return []
    if len(value) == 1 and isinstance(value[0], list) and message(value[0]) is None:
        value = value[0]
    found, calls = [], dict[str | None, ToolCall]()
    for each in (one for item in value for one in _said(item)):
        if each.role == "tool" and each.calls and each.calls[0].id in calls:
            found.append(each._replace(calls=(calls[each.calls[0].id],)))
        else:
            found.append(each)
            calls |= {call.id: call for call in each.calls if call.id}
    return found


def tool_call(value: Any) -> ToolCall:
    outer = mapping(value)
    fields = {**outer, **mapping(outer.get("function"))}
    keys = ("arguments", "args", "input", "tool_kwargs", "input_parameters", "parameters")
    name, identifier = first_of(fields, *_NAME), first_of(fields, *_CALL_ID, "id")
    return ToolCall(
        str(name or ""), parsed(first_of(fields, *keys)), identifier and str(identifier)
    )


def model_input(value: Any) -> list[Message]:
    """The prompt in a model call's arguments."""
    fields = mapping(value)
    system = text_of(first_of(fields, "system", "instructions", "system_prompt"))
    before = [Message("system", system)] if system else []
    given = first_of(fields, "messages", "input", "contents", "prompts", "prompt") or value
    texts = given[:1] if isinstance(given, list) else [given]
    found = messages(given) or [Message("user", each) for each in texts if spoken(each)]
    return before + found if found else []


def model_output(value: Any) -> Message | None:
    """What a model call's result says, with the tools that it calls."""
    fields = mapping(value)
    keys = ("generations", "choices", "candidates", "replies", "output")
    if (inner := first_of(fields, *keys)) is not None:
        return model_output(inner)
    if isinstance(value, list):
        # The Responses API lists a reply's text and each of its calls apart.
        if len(parts := messages(value)) > 1 and any(each.calls for each in parts[1:]):
            calls = tuple(call for each in parts for call in each.calls)
            return Message("assistant", "".join(each.text for each in parts), calls)
        return next(filter(None, map(model_output, value)), None)
    found = message(fields.get("message", value)) or message(fields.get("content"))
    text = spoken(fields.get("text", value))
    return found or (Message("assistant", text) if text else None)


def tool_text(value: Any) -> str | None:
    """What a tool's result puts before the model."""
    if found := message(value):
        return found.text
    fields = mapping(value)
    if "goto" in fields:  # LangGraph's Command
        said = messages(mapping(fields.get("update")).get("messages"))
        return next((each.text for each in reversed(said) if each.role == "tool"), None)
    if "blocks" in fields or "raw_output" in fields:
        return text_of(first_of(fields, "blocks", "content"))
    if "source_nodes" in fields:
        return spoken(fields.get("response"))
    if fields.keys() == {"output"}:
        return tool_text(fields["output"])
    return spoken(_result_text(value))


def _said(value: Any) -> list[Message]:
    """One message, unless it holds the results of several tools."""
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str):
        value = {"role": value[0], "content": value[1]}
    if not (outer := mapping(value)):
        return []
    if len(outer) == 2 and type(outer.get("content")) is str and outer.get("role") in _SPEAKERS:
        return [Message(outer["role"], outer["content"])]  # nearly all, and so worth its own way
    if _SIGNS.isdisjoint(outer):
        return []
    fields = unwrapped(outer)
    if "call_id" in fields and "role" not in fields:  # an item of the Responses API
        fields = {"role": "assistant", "content": [fields]}
    kind = outer["id"][-1] if outer.get("lc") and isinstance(outer.get("id"), list) else None
    names = (first_of(fields, "role", "_role", "type") or outer.get("type"), kind)
    role = next(
        filter(None, (_ROLES.get(_CLASS_NAME.sub("", str(n).lower())) for n in names)), None
    )
    keys = ("content", "_content", "parts", "blocks", "tool_calls")
    if role is None or fields.keys().isdisjoint(keys):
        return []
    content, extra = first_of(fields, *keys[:-1]), mapping(fields.get("additional_kwargs"))
    blocks = [_block(each) for each in content] if isinstance(content, list) else []
    if results := [_result(block) for kind, block in blocks if kind in _RESULTS]:
        return results + [Message(role, text) for text in [text_of(content)] if text.strip()]
    if role == "tool":
        # Langfuse lists the tools that are on offer as such messages.
        is_offer = "function" in mapping(content) or "input_schema" in mapping(content)
        return [] if is_offer else [_result({**extra, **fields, "id": None, "content": content})]
    listed = fields.get("tool_calls") or extra.get("tool_calls")
    calls = [block for kind, block in blocks if kind in _CALLS]
    calls = listed if isinstance(listed, list) and listed else calls
    return [Message(role, text_of(content), tuple(map(tool_call, calls)))]


def _block(block: Any) -> tuple[Any, Mapping[str, Any]]:
    """Its kind, which is a field's value or its only key, and its fields."""
    fields = mapping(block)
    if kind := fields.get("type") or fields.get("block_type"):
        return kind, fields
    kind = next((key for key in (*_CALLS, *_RESULTS, "text") if fields.get(key) is not None), None)
    return kind, mapping(fields.get(kind or "")) or fields


def _block_text(block: Any) -> str | None:
    if isinstance(block, str):
        return block
    kind, fields = _block(block)
    text = fields.get("text", fields.get("content"))
    return text if kind in _TEXTS and isinstance(text, str) else None


def _result(fields: Mapping[str, Any]) -> Message:
    text = _result_text(first_of(fields, "response", "result", "output", "content"))
    kind = str(mapping(fields.get("output")).get("type"))
    failed = "error" in (fields.get("status"), kind[:5]) or first_of(fields, "is_error", "error")
    return Message("tool", text, (tool_call(fields.get("origin") or fields),), bool(failed))


def _result_text(value: Any) -> str:
    if mapping(value).keys() == {"type", "value"}:
        return _result_text(value["value"])
    if isinstance(value, list) and value:
        typed = ({"type", "block_type"} & mapping(b).keys() or len(mapping(b)) == 1 for b in value)
        if all(typed) and (texts := list(filter(None, map(_block_text, value)))):
            value = texts if len(texts) > 1 else texts[0]
    return "" if value is None else value if isinstance(value, str) else to_json(value)
