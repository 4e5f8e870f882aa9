"""LangChain's objects as the plain values that go on spans."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ChatMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable

_ROLES = {"human": "user", "ai": "assistant", "function": "tool"}


def describe(value: Any) -> Any:
    if isinstance(value, Document):
        return {"page_content": value.page_content, "id": value.id, "metadata": value.metadata}
    if isinstance(value, BaseMessage):
        return _message(value)
    if isinstance(value, LLMResult):
        first = value.generations[0][0] if value.generations and value.generations[0] else None
        if isinstance(first, ChatGeneration):
            return {**_message(first.message), "role": "assistant"}
        return first and {"role": "assistant", "content": first.text}
    if isinstance(value, PromptValue):
        return value.to_messages()
    return None if isinstance(value, Runnable) else value


def _message(message: BaseMessage) -> dict[str, Any]:
    kind = message.role if isinstance(message, ChatMessage) else message.type
    kind = kind.lower().removesuffix("messagechunk")
    fields: dict[str, Any] = {"role": _ROLES.get(kind, kind), "content": str(message.text)}
    if calls := getattr(message, "tool_calls", None):
        fields["tool_calls"] = calls
    if isinstance(message, ToolMessage):
        fields |= {"tool_call_id": message.tool_call_id, "name": message.name}
        fields |= {"content": message.content, "status": message.status}
    if artifact := getattr(message, "artifact", None):
        fields["artifact"] = artifact
    return fields
