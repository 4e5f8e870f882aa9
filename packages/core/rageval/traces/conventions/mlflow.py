"""MLflow Tracing. Each of its attributes is JSON."""

from rageval.traces import payloads
from rageval.traces.conventions.plain import read_call, read_function
from rageval.traces.span import Kind, Span, Step

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("LLM", "CHAT_MODEL"), "llm"),
    "RETRIEVER": "retriever",
    "TOOL": "tool",
}


def read(span: Span) -> Step | None:
    attributes = span.attributes
    if (kind := payloads.parsed(attributes.get("mlflow.spanType"))) is None:
        return None
    if kind == "EMBEDDING":
        return Step(span, "chain")
    given, returned = attributes.get("mlflow.spanInputs"), attributes.get("mlflow.spanOutputs")
    if kind == "UNKNOWN":
        step = read_function(span, given, returned)
    else:
        step = read_call(span, _KINDS.get(str(kind), "chain"), given, returned)
    step.metadata = payloads.mapping(payloads.parsed(attributes.get("metadata")))
    step.model = payloads.parsed(attributes.get("mlflow.llm.model"))
    return step
