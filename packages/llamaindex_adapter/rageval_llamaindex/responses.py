"""The whole text of any kind of response, streamed or not."""

from typing import Any

from llama_index.core.base.response.schema import AsyncStreamingResponse, StreamingResponse
from llama_index.core.chat_engine.types import StreamingAgentChatResponse

from rageval._util.threads import in_thread
from rageval.errors import InputError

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


def contexts_of(response: Any) -> list[Any] | None:
    """None, and not an empty list, for a response that does not say what it was shown."""
    nodes = getattr(response, "source_nodes", None)
    return None if nodes is None else [each.node for each in nodes]


def _kept(text: str | None) -> str:
    if not text:
        raise InputError(_READ_BEFORE)
    return text
