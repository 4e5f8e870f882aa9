"""LangSmith's OpenTelemetry export."""

from typing import Any

from rageval.traces import inputs, messages, payloads
from rageval.traces.conventions.flattened import under
from rageval.traces.documents import document_list
from rageval.traces.span import Kind, Span, Step

_KINDS: dict[str, Kind] = {"llm": "llm", "retriever": "retriever", "tool": "tool"}


def read(span: Span) -> Step | None:
    attributes = span.attributes
    if (kind := attributes.get("langsmith.span.kind")) is None:
        return None
    step = Step(span, _KINDS.get(str(kind).lower(), "chain"))
    step.input, step.output = _value(step, "gen_ai.prompt"), _value(step, "gen_ai.completion")
    step.metadata = under(attributes, "langsmith.metadata.")
    if step.kind == "llm":
        step.prompt = messages.model_input(step.input)
        step.replied(messages.model_output(step.output))
    elif step.kind == "retriever":
        step.query = inputs.question_in(step.input)
        step.documents = document_list(step.output)
    return step


def _value(step: Step, name: str) -> Any:
    value = payloads.parsed(step.span.attributes.get(name))
    if payloads.is_cut(value):
        step.cut = True
        return None
    # LangSmith wraps whatever is not a dict in one.
    fields = payloads.mapping(value)
    return next(iter(fields.values())) if fields.keys() in ({"input"}, {"output"}) else value
