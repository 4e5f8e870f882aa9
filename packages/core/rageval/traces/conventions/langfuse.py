"""Langfuse's SDK, from version 3."""

from rageval.traces import payloads
from rageval.traces.conventions.flattened import under
from rageval.traces.conventions.plain import read_call, read_function
from rageval.traces.span import Kind, Span, Step

_KINDS: dict[str, Kind] = {"generation": "llm", "retriever": "retriever", "tool": "tool"}


def read(span: Span) -> Step | None:
    own, trace = (under(span.attributes, f"langfuse.{each}.") for each in ("observation", "trace"))
    if (kind := own.get("type")) is None:
        return None
    if kind == "embedding":
        return Step(span, "chain")
    given, returned = (own.get(side, trace.get(side)) for side in ("input", "output"))
    if kind == "span":
        step = read_function(span, given, returned)
    else:
        step = read_call(span, _KINDS.get(kind, "chain"), given, returned)
    listed = {**under(trace, "metadata."), **under(own, "metadata.")}
    step.metadata = {k: payloads.parsed(v) for k, v in listed.items() if k != "is_langchain_root"}
    step.model = own.get("model.name")
    return step
