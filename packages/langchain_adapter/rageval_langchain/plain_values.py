"""LangChain's objects as the plain values that go on spans."""

from functools import singledispatch
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ChatMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable

_ROLES = {"human": "user", "ai": "assistant", "function": "tool"}


# By dispatch and `vars`, since pydantic's models are slow to say what they are not, or lack.
@singledispatch
def describe(value: Any) -> Any:
    return value


describe.register(Runnable, lambda value: None)
describe.register(PromptValue, lambda value: value.to_messages())


@describe.register
def _document(value: Document) -> dict[str, Any]:
    return {"page_content": value.page_content, "id": value.id, "metadata": value.metadata}


@describe.register
def _result(value: LLMResult) -> Any:
    first = value.generations[0][0] if value.generations and value.generations[0] else None
    if isinstance(first, ChatGeneration):
        return {**describe(first.message), "role": "assistant"}
    return first and {"role": "assistant", "content": first.text}


@describe.register
def _message(message: BaseMessage) -> dict[str, Any]:
    own, kind = vars(message), message.type.lower().removesuffix("messagechunk")
    text = message.content if type(message.content) is str else str(message.text)
    fields: dict[str, Any] = {"role": _ROLES.get(kind, kind), "content": text}
    for name in ("tool_calls", "artifact"):
        if own.get(name):
            fields[name] = own[name]
    return fields


@describe.register
def _chat_message(message: ChatMessage) -> dict[str, Any]:
    role = message.role.lower()
    return _message(message) | {"role": _ROLES.get(role, role)}


@describe.register
def _tool_message(message: ToolMessage) -> dict[str, Any]:
    names = ("tool_call_id", "name", "content", "status")
    return _message(message) | {name: getattr(message, name) for name in names}
