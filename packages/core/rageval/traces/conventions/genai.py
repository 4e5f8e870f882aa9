"""OpenTelemetry's own conventions for generative AI."""

from collections.abc import Mapping
from typing import Any

from rageval.traces import messages, payloads
from rageval.traces.conventions.flattened import numbered, under
from rageval.traces.documents import document_list
from rageval.traces.span import Kind, Span, Step, ToolCall

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "completion", "generate_content"), "llm"),
    **dict.fromkeys(("retrieval", "vector_db_retrieve"), "retriever"),
    "execute_tool": "tool",
    "invoke_agent": "agent",
}
_JSON = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.retrieval.documents")


def read(span: Span) -> Step | None:
    attributes = dict(span.attributes)
    for name, details in span.events:  # content may be recorded on an event instead
        if name == "gen_ai.client.inference.operation.details":
            attributes = {**details, **attributes}
    operation = attributes.get("gen_ai.operation.name")
    if operation is None and "gen_ai.tool.name" in attributes:  # Pydantic AI's older spans
        operation = "execute_tool"
    if operation is None and "gen_ai.prompt.0.content" not in attributes:
        return None
    step = Step(span, KINDS.get(operation or "chat", "chain"))
    step.input, step.output, documents = (payloads.parsed(attributes.get(key)) for key in _JSON)
    step.cut = any(map(payloads.is_cut, (step.input, step.output, documents)))
    step.variables = under(attributes, "gen_ai.prompt.variable.")
    if step.kind == "llm":
        system = messages.text_of(payloads.parsed(attributes.get("gen_ai.system_instructions")))
        said = _listed(step.input, attributes, "gen_ai.prompt")
        step.prompt = messages.messages([["system", system], *said] if system else said)
        listed = _listed(step.output, attributes, "gen_ai.completion")
        replies = [
            {**payloads.mapping(each), "role": "assistant"} for each in listed
        ]  # or "unknown"
        step.replied(messages.model_output(replies[:1]))
    elif step.kind == "retriever":
        step.query = payloads.spoken(attributes.get("gen_ai.retrieval.query.text"))
        step.documents = document_list(documents)
    elif step.kind == "tool":
        given = payloads.first_of(attributes, "gen_ai.tool.call.arguments", "tool_arguments")
        result = payloads.first_of(attributes, "gen_ai.tool.call.result", "tool_response")
        step.output = payloads.parsed(result)
        step.calls = [ToolCall(attributes.get("gen_ai.tool.name", ""), payloads.parsed(given))]
    elif step.output is None:
        step.output = payloads.parsed(attributes.get("final_result"))  # Pydantic AI's
    return step


def _listed(messages: Any, attributes: Mapping[str, Any], older_prefix: str) -> list[Any]:
    if isinstance(messages, list):
        return messages
    return [
        {
            "role": "assistant",
            "content": "",
            **each,
            "tool_calls": list(numbered(each, "tool_calls").values()),
        }
        for each in numbered(attributes, older_prefix).values()
    ]
