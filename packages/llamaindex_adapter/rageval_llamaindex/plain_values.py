"""LlamaIndex's objects as the plain values that go on spans."""

from typing import Any

from llama_index.core.base.llms.types import ChatMessage, ChatResponse, CompletionResponse
from llama_index.core.base.response.schema import PydanticResponse, Response
from llama_index.core.chat_engine.types import AgentChatResponse
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle
from llama_index.core.tools import ToolOutput
from llama_index.core.workflow import Event, StopEvent


def describe(value: Any) -> Any:
    if isinstance(value, NodeWithScore):
        value = value.node
    if isinstance(value, BaseNode):
        return {
            "id_": value.node_id,
            "text": value.get_content(),
            "metadata": shown_metadata(value),
        }
    if isinstance(value, QueryBundle):
        return value.query_str
    if isinstance(value, ChatResponse):
        return {**_message(value.message), "role": "assistant"}
    if isinstance(value, ChatMessage):
        return _message(value)
    if isinstance(value, CompletionResponse):
        return {"role": "assistant", "content": value.text}
    if isinstance(value, Response | PydanticResponse | AgentChatResponse):
        return {"response": value.response, "source_nodes": value.source_nodes}
    if isinstance(value, ToolOutput):
        return {
            "content": value.content,
            "raw_output": value.raw_output,
            "is_error": value.is_error,
        }
    if isinstance(value, Event):
        return _event(value)
    # The rest are models, indexes and stores, which are large and may hold keys.
    ours = any(k.__module__.startswith(("llama_index", "workflows")) for k in type(value).__mro__)
    return None if ours and not isinstance(value, str) else value


def _message(message: ChatMessage) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role.value, "content": message.content or ""}
    extra, blocks = message.additional_kwargs, message.blocks
    calls = [vars(each) for each in blocks if each.block_type == "tool_call"]
    if calls or extra.get("tool_calls"):
        fields["tool_calls"] = calls or extra["tool_calls"]
    if message.role == "tool":
        fields["tool_call_id"] = extra.get("tool_call_id")
        if len(blocks) > 1:
            fields["content"] = [{"text": getattr(each, "text", None)} for each in blocks]
    return fields


def shown_metadata(node: BaseNode) -> dict[str, Any]:
    hidden = node.excluded_llm_metadata_keys
    return {key: value for key, value in node.metadata.items() if key not in hidden}


def _event(event: Event) -> Any:
    if type(event) is StopEvent:
        return event.result
    named = {name: getattr(event, name) for name in type(event).model_fields if name != "raw"}
    return {**named, **dict(event.items())}
