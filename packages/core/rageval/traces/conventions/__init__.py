"""One module for each way of naming span attributes. Its `read` explains a span, or passes."""

from collections.abc import Mapping
from typing import Any

from rageval.traces import payloads
from rageval.traces.conventions import (
    genai,
    haystack,
    langfuse,
    langsmith,
    llamaindex,
    mlflow,
    openinference,
    openllmetry,
    vercel,
)
from rageval.traces.span import Span, Step

# GenAI comes after those that borrow some of its names and give them other meanings.
_CONVENTIONS = (
    *(openinference, langsmith, openllmetry, langfuse, mlflow, haystack, vercel),
    *(genai, llamaindex),
)
_MODEL = (openinference.MODEL, "gen_ai.request.model", "gen_ai.response.model")
_TOOLS = (openinference.HAS_TOOLS, "llm.tools.0.tool.json_schema", "gen_ai.tool.definitions")
CONVERSATION_KEYS = ("conversation_id", "thread_id", "session_id", "conversationId", "sessionId")
_CONVERSATION = {
    *("gen_ai.conversation.id", "session.id", "langfuse.session.id", "mlflow.trace.session"),
    *(
        prefix + key
        for prefix in (
            *("langsmith.metadata.", "traceloop.association.properties."),
            *("langfuse.observation.metadata.", "ai.telemetry.metadata."),
        )
        for key in CONVERSATION_KEYS
    ),
}


def read_step(span: Span) -> Step:
    step: Step
    for convention in _CONVENTIONS:
        if step := convention.read(span):
            break
    else:
        step = Step(span)
    attributes = span.attributes
    if step.kind == "llm":
        model = payloads.first_of(attributes, *_MODEL) or step.model
        step.model = str(model) if model else None
        offered = payloads.mapping(step.input).get("tools") or payloads.first_of(
            attributes, *_TOOLS
        )
        step.has_tools |= bool(offered)
    step.pauses = openinference.PAUSES in attributes
    for name, details in span.events:
        raised = f"{details.get('exception.type')} {details.get('exception.stacktrace')}"
        step.pauses |= name == "exception" and "GraphInterrupt" in raised
    return step


def conversation_named(metadata: Mapping[str, Any]) -> str | None:
    for key in CONVERSATION_KEYS:
        if (found := metadata.get(key)) is not None and found != "":
            return str(found)
    return None


def conversation_in(attributes: Mapping[str, Any]) -> str | None:
    """The conversation that a span says it belongs to."""
    if "metadata" not in attributes and _CONVERSATION.isdisjoint(attributes):
        return None
    found = payloads.first_of(attributes, *sorted(_CONVERSATION.intersection(attributes)))
    if found is None and isinstance(noted := attributes.get("metadata"), str) and "_id" in noted:
        found = conversation_named(payloads.mapping(payloads.parsed(noted)))
    return None if found in (None, "") else str(found).strip('"')
