"""The whole text of any kind of response, streamed or not."""

from collections.abc import Iterable
from typing import Any

from llama_index.core.agent.workflow import AgentOutput
from llama_index.core.base.response.schema import AsyncStreamingResponse, StreamingResponse
from llama_index.core.chat_engine.types import StreamingAgentChatResponse
from llama_index.core.schema import NodeWithScore
from llama_index.core.tools import ToolOutput

from rageval._util.threads import in_thread
from rageval.errors import InputError
from rageval.sample import Context
from rageval.traces import results
from rageval.traces.shown import facts_among
from rageval.traces.span import ToolCall
from rageval_llamaindex.plain_values import shown_metadata

_READ_BEFORE = (
    "the stream was already read, and its text was not kept; call get_response() or "
    "print_response_stream() on it, or pass the text to evaluate()"
)


def text_of(response: Any) -> str | None:
    """Reads a stream to its end. The response keeps the text, so the app can still show it."""
    if isinstance(response, AsyncStreamingResponse):
        str(response)
    if isinstance(response, StreamingResponse):
        response.get_response()
    if isinstance(response, StreamingResponse | AsyncStreamingResponse):
        return _kept(response.response_txt)
    if isinstance(response, StreamingAgentChatResponse):
        if not response.response:
            list(response.response_gen)
        return _kept(response.response)
    text = getattr(response, "response", response)
    return text if text is None or isinstance(text, str) else str(response)


async def atext_of(response: Any) -> str | None:
    if isinstance(response, AsyncStreamingResponse):
        return _kept((await response.get_response()).response)
    if isinstance(response, StreamingAgentChatResponse) and response.achat_stream is not None:
        if not response.response:
            async for _ in response.async_response_gen():
                pass
        return _kept(response.response)
    return await in_thread(text_of, response)


def contexts_of(response: Any) -> list[Context] | None:
    """None, and not an empty list, for a response that does not say what it was shown."""
    if isinstance(response, AgentOutput):
        outputs = (getattr(each, "tool_output", None) for each in response.tool_calls)
        return list(dict.fromkeys(c for each in outputs if each for c in _in_result(each)))
    nodes = getattr(response, "source_nodes", None)
    return None if nodes is None else _in_nodes(nodes)


def _in_result(output: ToolOutput) -> list[Context]:
    raw, call = output.raw_output, ToolCall(output.tool_name, output.raw_input.get("kwargs"))
    if isinstance(raw, list) and raw and all(isinstance(each, NodeWithScore) for each in raw):
        return _in_nodes(raw)
    if (behind := contexts_of(raw)) is not None:  # an inner engine's answer is no evidence
        return behind
    if output.is_error or results.is_own(output.content, call, [call.arguments]):
        return []
    return [each.shown for each in results.items(output.content)]


def _in_nodes(nodes: Iterable[NodeWithScore]) -> list[Context]:
    found = []
    for node in (each.node for each in nodes):
        if not (text := node.get_content()).startswith("Sub question: "):  # a model's answer
            shown = facts_among((key, str(value)) for key, value in shown_metadata(node).items())
            header = "".join(f"{key}: {value}\n" for key, value in shown)
            found.append(Context(header + text, node.node_id))
    return found


def _kept(text: str | None) -> str:
    if not text:
        raise InputError(_READ_BEFORE)
    return text
