"""The Vercel AI SDK's telemetry."""

from rageval.traces import messages, payloads
from rageval.traces.conventions.flattened import under
from rageval.traces.conventions.plain import read_call
from rageval.traces.span import Span, Step


def read(span: Span) -> Step | None:
    own = under(span.attributes, "ai.")
    if (operation := own.get("operationId")) is None:
        return None
    if operation == "ai.toolCall":
        given, returned, name = (own.get(f"toolCall.{each}") for each in ("args", "result", "name"))
        return read_call(span, "tool", given, returned, name or "")
    text = payloads.first_of(own, "response.text", "response.object")
    if operation.endswith((".doGenerate", ".doStream")):
        step = read_call(span, "llm", own.get("prompt.messages"), None)
        calls = payloads.parsed(own.get("response.toolCalls"))
        if text is not None or calls:
            step.replied(messages.message({"role": "ai", "content": text, "tool_calls": calls}))
        step.has_tools = "prompt.tools" in own
    else:
        step = read_call(span, "chain", own.get("prompt"), own.get("response.object"))
        step.output = step.output or text
    step.metadata, step.model = under(own, "telemetry.metadata."), own.get("model.id")
    return step
