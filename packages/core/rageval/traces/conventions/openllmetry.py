"""OpenLLMetry (Traceloop)."""

from typing import Any

from rageval.traces import inputs, messages, payloads
from rageval.traces.conventions import genai
from rageval.traces.conventions.flattened import under
from rageval.traces.documents import document_list
from rageval.traces.span import Span, Step


def read(span: Span) -> Step | None:
    attributes = span.attributes
    if (role := attributes.get("traceloop.span.kind")) is None:
        return None
    step = genai.read(span) or Step(span, "chain")
    given, returned = (
        payloads.parsed(attributes.get(f"traceloop.entity.{s}")) for s in ("input", "output")
    )
    step.cut |= payloads.is_cut(given) or payloads.is_cut(returned)
    step.metadata = under(attributes, "traceloop.association.properties.")
    if step.kind == "llm":
        if not step.prompt:
            step.prompt = messages.model_input(given)
        return step
    step.input, step.output = _inner(given, "inputs"), _inner(returned, "outputs", "output")
    owner = span.name.partition(".")[0]
    if role == "tool" or (owner.endswith("Tool") and "tool_name" in payloads.mapping(returned)):
        step.kind = "tool"
    elif step.kind == "retriever" or owner.endswith("Retriever"):
        step.kind, step.query = "retriever", inputs.question_in(step.input)
        step.documents = document_list(step.output)
    elif {"text", "logprobs", "delta"} <= payloads.mapping(returned).keys():  # a completion
        step.kind, step.reply = "llm", returned["text"]
        step.prompt = messages.model_input(step.input)
    # Its LangChain handler leaks the current span, so unrelated runs nest in one another.
    step.starts_request = role == "workflow" and "inputs" in payloads.mapping(given)
    return step


def _inner(value: Any, *keys: str) -> Any:
    """The payload without the envelope that the LangChain handler and the decorators add."""
    fields = payloads.mapping(value)
    if "kwargs" in fields:
        for key in keys:
            if key in fields:
                return fields[key]
        if "args" in fields:
            return fields["args"][0] if len(fields["args"] or ()) == 1 else fields["kwargs"]
    return value
