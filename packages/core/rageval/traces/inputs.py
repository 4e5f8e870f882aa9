"""The question, history and answer in a request's input and output."""

from collections.abc import Iterator, Mapping
from typing import Any

from rageval.traces.messages import message, messages, text_of
from rageval.traces.payloads import DEEPEST, mapping, spoken
from rageval.traces.span import Message

_QUESTION_KEYS = (
    *("question", "user_question", "user_input", "user_query", "input", "query", "query_str"),
    *("str_or_query_bundle", "query_bundle", "message", "user_msg", "messages"),
    "prompt",
)
_ANSWER_KEYS = (
    *("final_answer", "final_response", "answer", "generation", "structured_response", "result"),
    *("output", "output_text", "response", "reply", "message", "messages", "text", "content"),
    *("answers", "replies", "last_message"),
)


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
        if found.role == "assistant" and found.text.strip() and not found.calls:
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
