"""A recorded step's attributes, as an OpenTelemetry span can hold them."""

from collections.abc import Mapping
from typing import Any

from rageval._util.jsonable import to_json
from rageval.traces import messages
from rageval.traces.conventions.openinference import KIND
from rageval.traces.documents import document_list

_MOST_LISTED = 40
"""The SDK keeps 128 attributes. The whole list is in `input.value` or `output.value`."""


def span_attributes(recorded: Mapping[str, Any]) -> dict[str, Any]:
    """The essentials come last, because past its limit the SDK drops the earliest."""
    attributes = _for_viewers(recorded)
    for name, value in recorded.items():
        if name.endswith(".value") and not isinstance(value, str):
            attributes[name.replace(".value", ".mime_type")] = "application/json"
        attributes[name] = value if isinstance(value, str) else to_json(value)
    return attributes


def _for_viewers(recorded: Mapping[str, Any]) -> dict[str, Any]:
    listed: dict[str, Any] = {}
    output = recorded.get("output.value")
    if recorded[KIND] == "RETRIEVER":
        for at, document in enumerate((document_list(output) or [])[:_MOST_LISTED]):
            listed[f"retrieval.documents.{at}.document.content"] = document.text
            if document.id:
                listed[f"retrieval.documents.{at}.document.id"] = document.id
    elif recorded[KIND] == "LLM":
        prompt = messages.model_input(recorded.get("input.value"))
        for at, message in enumerate(prompt[-_MOST_LISTED:]):
            listed[f"llm.input_messages.{at}.message.role"] = message.role
            listed[f"llm.input_messages.{at}.message.content"] = message.text
        if (reply := messages.model_output(output)) and not reply.calls:
            listed["llm.output_messages.0.message.role"] = "assistant"
            listed["llm.output_messages.0.message.content"] = reply.text
    return listed
