"""Follows a streamed answer, which is written after the call that asked for it has returned."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any

streaming_for: ContextVar[str | None] = ContextVar("rageval_streaming_for", default=None)
"""The span whose stream is being advanced. The model may not be called until then."""

Done = Callable[[str | None], None]
"""Gets the whole text, or None if the stream broke or was abandoned."""


def followed(stream: Any, span_id: str, done: Done) -> Any:
    """A generator of the same kind, with the same items."""
    follow = _follow_async if hasattr(stream, "__anext__") else _follow
    return follow(stream, span_id, done)


def is_followed(stream: Any) -> bool:
    code = getattr(stream, "gi_code", None) or getattr(stream, "ag_code", None)
    return code in (_follow.__code__, _follow_async.__code__)


def is_stream(value: Any) -> bool:
    return inspect.isgenerator(value) or inspect.isasyncgen(value)


def _follow(stream: Iterator[Any], span_id: str, done: Done) -> Iterator[Any]:
    pieces, text = [], None
    try:
        while True:
            token = streaming_for.set(span_id)
            try:
                piece = next(stream)
            except StopIteration:
                break
            finally:
                streaming_for.reset(token)
            pieces.append(piece)
            yield piece
        text = _joined(pieces)
    finally:
        done(text)
        if inspect.isgenerator(stream):
            stream.close()


async def _follow_async(stream: AsyncIterator[Any], span_id: str, done: Done) -> AsyncIterator[Any]:
    pieces, text = [], None
    try:
        while True:
            token = streaming_for.set(span_id)
            try:
                piece = await anext(stream)
            except StopAsyncIteration:
                break
            finally:
                streaming_for.reset(token)
            pieces.append(piece)
            yield piece
        text = _joined(pieces)
    finally:
        done(text)
        if inspect.isasyncgen(stream):
            await stream.aclose()


def _joined(pieces: list[Any]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))
