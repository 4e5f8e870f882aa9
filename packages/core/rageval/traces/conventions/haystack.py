"""Haystack's own tracer, with HAYSTACK_CONTENT_TRACING_ENABLED=true."""

from typing import Any

from rageval.traces import payloads
from rageval.traces.conventions.flattened import under
from rageval.traces.conventions.plain import read_call
from rageval.traces.span import Kind, Span, Step

_OPERATIONS: dict[str, Kind] = {
    "agent": "agent",
    "agent.step.llm": "llm",
    "agent.step.tool": "tool",
}


def read(span: Span) -> Step | None:
    if not span.name.startswith("haystack."):
        return None
    operation = span.name.removeprefix("haystack.").removesuffix(".run").replace("async_", "")
    own = under(span.attributes, f"haystack.{operation}.")
    if operation == "pipeline":
        step = read_call(span, "chain", own.get("input_data"), own.get("output_data"))
        step.input, step.output = _merged(step.input), _merged(step.output) or None
        step.metadata = payloads.mapping(payloads.parsed(own.get("metadata")))
        return step
    kind, component = _OPERATIONS.get(operation, "chain"), str(own.get("type"))
    if component.endswith("Generator"):
        kind = "llm"
    elif component.endswith(("Retriever", "WebSearch")):
        kind = "retriever"
    name = span.attributes.get("haystack.tool.name", "")
    return read_call(span, kind, own.get("input"), own.get("output"), name)


def _merged(by_component: Any) -> dict[str, Any]:
    """A pipeline's values lie under the names of its components."""
    merged: dict[str, Any] = {}
    for name, values in payloads.mapping(by_component).items():
        merged = {**(payloads.mapping(values) or {name: values}), **merged}
    if isinstance(answers := merged.get("answers"), list) and answers:  # from an AnswerBuilder
        fields = payloads.mapping(answers[0])
        merged["answers"] = payloads.mapping(fields.get("init_parameters", fields)).get("data")
    return merged
