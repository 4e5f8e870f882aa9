"""OpenInference (Arize Phoenix), which rageval's own adapters also write."""

from collections.abc import Mapping
from typing import Any

from rageval.sample import Context
from rageval.traces import inputs, messages, payloads
from rageval.traces.conventions.flattened import nested, numbered
from rageval.traces.documents import document_list
from rageval.traces.span import Kind, Span, Step, ToolCall

KIND = "openinference.span.kind"
MODEL = "llm.model_name"
DECLARED = "rageval.shown_to_model"
HAS_TOOLS, PAUSES, RUN_ID = "rageval.has_tools", "rageval.pauses", "rageval.run_id"
TOOL_NAME, CONVERSATION = "tool.name", "session.id"

_RERANKER = "reranker.output_documents"
_RERANKED = f"{_RERANKER}.0.document.content"
_KINDS: dict[str, Kind] = {"LLM": "llm", "RETRIEVER": "retriever", "TOOL": "tool", "AGENT": "agent"}


def read(span: Span) -> Step | None:
    attributes = span.attributes
    if KIND not in attributes:
        return None
    step = Step(span, _KINDS.get(attributes[KIND], "chain"), declared=DECLARED in attributes)
    if attributes[KIND] == "EMBEDDING":
        return step
    step.input, step.output = _value(step, "input"), _value(step, "output")
    if metadata := attributes.get("metadata"):
        step.metadata = payloads.mapping(payloads.parsed(metadata))
    if variables := attributes.get("llm.prompt_template.variables"):
        step.variables = payloads.mapping(payloads.parsed(variables))
    if step.kind == "retriever":
        step.query = inputs.question_in(step.input)
        step.documents = document_list(step.output)
        if step.documents is None and not span.dropped:
            step.documents = _documents(attributes, "retrieval.documents")
    elif step.kind == "llm":
        _read_model_call(step)
    elif step.kind == "tool":
        given = payloads.arguments(payloads.parsed(step.input))
        step.calls = [ToolCall(attributes.get(TOOL_NAME, span.name), given)]
    elif _RERANKED in attributes and (reranked := _documents(attributes, _RERANKER)):
        step.output = {
            "documents": [{"page_content": each.text, "id": each.id} for each in reranked]
        }
    return step


def _value(step: Step, side: str) -> Any:
    value = step.span.attributes.get(f"{side}.value")
    if step.span.attributes.get(f"{side}.mime_type") != "application/json":
        return value
    if (found := payloads.parsed(value)) is value and payloads.is_cut(value):
        step.cut = True
        return None
    return found


def _read_model_call(step: Step) -> None:
    attributes = step.span.attributes
    step.prompt = messages.messages(payloads.mapping(step.input).get("messages"))
    if not (step.prompt or step.span.dropped):
        listed = numbered(attributes, "llm.input_messages").values()
        texts = [each.get("prompt.text") for each in numbered(attributes, "llm.prompts").values()]
        step.prompt = messages.messages(list(map(_message, listed))) or messages.model_input(
            {"prompts": attributes.get("llm.prompts") or texts}
        )
    step.prompt = step.prompt or messages.model_input(step.input)
    replied = numbered(attributes, "llm.output_messages").values()
    whole = messages.model_output(step.output)
    step.replied(messages.model_output(list(map(_message, replied))) or whole)
    step.calls = step.calls or (whole.calls if whole else ())


def _message(fields: Mapping[str, Any]) -> dict[str, Any]:
    blocks = [
        {"type": each.get("message_content.type"), "text": each.get("message_content.text")}
        for each in numbered(fields, "message.contents").values()
    ]
    calls = [
        nested(each).get("tool_call") for each in numbered(fields, "message.tool_calls").values()
    ]
    if name := fields.get("message.function_call_name"):
        calls.append({"name": name, "args": fields.get("message.function_call_arguments_json")})
    return {
        "role": fields.get("message.role", ""),
        "content": fields.get("message.content") or blocks or "",
        "tool_calls": calls,
        "tool_call_id": fields.get("message.tool_call_id"),
        "name": fields.get("message.name"),
    }


def _documents(attributes: Mapping[str, Any], prefix: str) -> list[Context] | None:
    items = [
        {key: each.get(f"document.{key}") for key in ("content", "id", "metadata")}
        for each in numbered(attributes, prefix).values()
    ]
    return document_list(items) if items else None
