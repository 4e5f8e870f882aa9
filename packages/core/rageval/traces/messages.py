"""Messages on spans, and the questions and answers in them, in each framework's form."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from rageval.traces.payloads import DEEPEST, mapping, spoken, unwrapped
from rageval.traces.span import Message

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_QUESTION_KEYS = (
    *("question", "user_question", "user_input", "user_query", "input", "query", "query_str"),
    *("str_or_query_bundle", "query_bundle", "message", "user_msg", "messages"),
)
_ANSWER_KEYS = (
    *("final_answer", "final_response", "answer", "generation", "structured_response", "result"),
    *("output", "output_text", "response", "reply", "message", "messages", "text", "content"),
)


def text_of(content: Any) -> str:
    """The text of a message's content, without reasoning, images or tool calls."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "".join(map(_block_text, content))


def message(value: Any) -> Message | None:
    """A message in any of the forms that LangChain, LlamaIndex, OpenAI and OTel give it."""
    if isinstance(value, list) and len(value) == 2 and isinstance(value[0], str):
        value = {"role": value[0], "content": value[1]}
    outer = mapping(value)
    fields = unwrapped(outer)
    kind = outer["id"][-1] if outer.get("lc") and isinstance(outer.get("id"), list) else None
    named = str(fields.get("role") or fields.get("type") or outer.get("type") or kind).lower()
    role = _ROLES.get(re.sub("message(chunk)?$", "", named)) or _ROLES.get(
        re.sub("message(chunk)?$", "", str(kind).lower())
    )
    content = next((fields[key] for key in ("content", "parts", "blocks") if key in fields), ...)
    if role is None or content is ...:
        return None
    blocks = content if isinstance(content, list) else ()
    if any(mapping(each).get("type") in ("tool_call_response", "tool_result") for each in blocks):
        role = "tool"
    return Message(role, text_of(content))


def messages(value: Any) -> list[Message]:
    """The messages in a list, or in a list that holds one list of them."""
    if not isinstance(value, list):
        return []
    if len(value) == 1 and isinstance(value[0], list) and message(value[0]) is None:
        value = value[0]
    return [found for found in map(message, value) if found]


def calls_tools(value: Any) -> bool:
    fields = unwrapped(mapping(value))
    blocks = fields.get("parts") or fields.get("blocks") or fields.get("content")
    kinds = (
        mapping(each).get("type") or mapping(each).get("block_type")
        for each in (blocks if isinstance(blocks, list) else ())
    )
    listed = fields.get("tool_calls") or mapping(fields.get("additional_kwargs")).get("tool_calls")
    return bool(listed) or any(kind in ("tool_call", "tool_use") for kind in kinds)


def model_input(value: Any) -> list[Message]:
    """The prompt in a model call's arguments."""
    fields = mapping(value)
    if found := messages(fields.get("messages", value)):
        return found
    prompts = fields.get("prompts") or [fields.get("prompt", value)]
    return [Message("user", each) for each in prompts[:1] if spoken(each)]


def model_output(value: Any) -> tuple[str | None, bool]:
    """The text of a model call's result, and whether it calls tools."""
    fields = mapping(value)
    for key in ("generations", "choices"):
        if key in fields:
            return model_output(fields[key])
    if isinstance(value, list):
        return model_output(value[0]) if value else (None, False)
    inner = fields.get("message", value)
    if found := message(inner):
        return found.text, calls_tools(inner)
    return spoken(fields.get("text", value)), False


def question_in(value: Any) -> str | None:
    """What was asked, if a request's input leaves no doubt."""
    if isinstance(value, list):
        said = messages(value)
        return next((each.text for each in reversed(said) if each.role == "user"), None)
    if found := message(value):
        return found.text if found.role == "user" else None
    if not isinstance(value, Mapping):
        return spoken(value)
    named = (question_in(value[key]) for key in _QUESTION_KEYS if key in value)
    return next(filter(None, named), None)


def history_in(value: Any) -> list[Message]:
    """The turns before the question, if a request's input has them."""
    fields = mapping(value)
    for key in ("chat_history", "history"):
        if isinstance(turns := fields.get(key), list) and turns:
            return messages(turns) or [
                Message(role, text)
                for pair in turns
                if isinstance(pair, list) and all(isinstance(text, str) for text in pair)
                for role, text in zip(("user", "assistant"), pair, strict=False)
            ]
    return before_last_question(messages(fields.get("messages", value)))


def before_last_question(said: list[Message]) -> list[Message]:
    return said[: max((at for at, each in enumerate(said) if each.role == "user"), default=0)]


def answers_in(value: Any, depth: int = 0) -> Iterator[str]:
    """The texts that a request's output calls its answer, the likeliest first."""
    if isinstance(value, list):
        value = (value or [None])[-1] if messages(value) else text_of(value)
    if found := message(value):
        if found.role == "assistant" and found.text.strip() and not calls_tools(value):
            yield found.text
    elif text := spoken(value):
        yield text
    elif isinstance(value, Mapping) and depth < DEEPEST:
        for key in _ANSWER_KEYS:
            if key in value:
                yield from answers_in(value[key], depth + 1)


def texts_in(value: Any, depth: int = 0) -> Iterator[str]:
    """Every text in a state, at any depth, but not in its lists."""
    if found := message(value):
        yield found.text
    elif text := spoken(value):
        yield text
    elif isinstance(value, Mapping) and depth < DEEPEST:
        for item in value.values():
            yield from texts_in(item, depth + 1)


def tool_text(value: Any) -> str | None:
    """What a tool's result puts before the model."""
    if found := message(value):
        return found.text
    fields = mapping(value)
    for key in ("blocks", "content"):
        if key in fields:
            return text_of(fields[key])
    if "source_nodes" in fields:
        return spoken(fields.get("response"))
    return tool_text(fields["output"]) if fields.keys() == {"output"} else spoken(value)


def _block_text(block: Any) -> str:
    if isinstance(block, str):
        return block
    fields = mapping(block)
    kind = fields.get("type") or fields.get("block_type")
    if kind in ("tool_call_response", "tool_result"):
        result = fields.get("response", fields.get("result", fields.get("content")))
        return text_of(result) or (json.dumps(result, ensure_ascii=False) if result else "")
    text = fields.get("text", fields.get("content"))
    return text if kind in ("text", "input_text", "output_text") and isinstance(text, str) else ""
