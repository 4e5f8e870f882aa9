"""LlamaIndex's own OpenTelemetry integration, which puts everything on span events."""

from collections.abc import Mapping
from typing import Any

from rageval.traces import messages, payloads
from rageval.traces.documents import document_list
from rageval.traces.span import Span, Step

_QUERY_KEYS = ("query", "query.query_str", "str_or_query_bundle", "str_or_query_bundle.query_str")


def read(span: Span) -> Step | None:
    # "QueryStartEvent" and "QueryEndEvent" describe one thing, so they are read as one.
    events: dict[str, dict[str, Any]] = {}
    for name, details in span.events:
        if name.endswith(("StartEvent", "EndEvent")):
            events.setdefault(name.removesuffix("StartEvent").removesuffix("EndEvent"), {}).update(
                details
            )
    if call := events.get("LLMChat") or events.get("LLMCompletion"):
        return _model_call(span, call)
    if found := events.get("Retrieval"):
        step = Step(span, "retriever", query=_query(found))
        step.documents = document_list(_json(step, found, "nodes"))
        return step
    if found := events.get("Query") or events.get("Synthesize"):
        step = Step(span, "chain", input=_query(found))
        nodes = _json(step, found, "response.source_nodes")
        step.output = {"response": found.get("response.response"), "source_nodes": nodes}
        return step
    owner, _, method = span.name.partition(".")
    if owner.endswith("Tool") and method in ("call", "acall", "__call__"):
        return Step(span, "tool")
    return None


def _model_call(span: Span, call: Mapping[str, Any]) -> Step:
    step = Step(span, "llm")
    given = {"messages": _json(step, call, "messages"), "prompt": call.get("prompt")}
    step.prompt = messages.model_input(given)
    step.reply = call.get("response.text")
    if blocks := _json(step, call, "response.message.blocks"):
        step.replied(messages.message({"role": "assistant", "blocks": blocks}))
    return step


def _query(details: Mapping[str, Any]) -> str | None:
    return next((details[key] for key in _QUERY_KEYS if payloads.spoken(details.get(key))), None)


def _json(step: Step, details: Mapping[str, Any], key: str) -> Any:
    value = payloads.parsed(details.get(key))
    step.cut |= payloads.is_cut(value)
    return value
