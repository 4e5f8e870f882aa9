"""Translates LlamaIndex's spans and events into ours."""

import inspect
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.base.response.schema import AsyncStreamingResponse, StreamingResponse
from llama_index.core.chat_engine.types import BaseChatEngine, StreamingAgentChatResponse
from llama_index.core.instrumentation.dispatcher import active_instrument_tags
from llama_index.core.response_synthesizers import BaseSynthesizer
from llama_index.core.schema import TransformComponent
from llama_index.core.tools import BaseTool
from llama_index.core.workflow import StopEvent, Workflow

from rageval.online.intake import Intake
from rageval.online.recording.guard import never_raises
from rageval.online.recording.recorder import Kind, Recorder, Run
from rageval.traces.conventions import conversation_named
from rageval.traces.conventions.openinference import MODEL, RUN_ID, TOOL_NAME
from rageval_llamaindex.conversations import conversation_of
from rageval_llamaindex.plain_values import describe
from rageval_llamaindex.streams import followed, is_followed, is_stream, streaming_for

_MODEL_CALLS = frozenset(
    prefix + verb for prefix in ("", "a", "stream_", "astream_") for verb in ("chat", "complete")
)
_ANSWERING = (BaseQueryEngine, BaseChatEngine, Workflow)
_STREAMED = (StreamingResponse, AsyncStreamingResponse)


@dataclass
class _Streams:
    """The streams of one request. A span that returned one ends when the last of them does."""

    open: set[str] = field(default_factory=set)
    waiting: list[tuple[str, Any]] = field(default_factory=list)
    text: str | None = None
    broken: bool = False
    lock: threading.RLock = field(default_factory=threading.RLock)


class Translator:
    def __init__(self, recorder: Recorder, intake: Intake) -> None:
        self.recorder, self._intake = recorder, intake

    def enter(
        self,
        span_id: str,
        parent: str | None,
        instance: Any,
        arguments: inspect.BoundArguments,
    ) -> None:
        recorder = self.recorder
        if parent not in recorder.runs and (stream := streaming_for.get()) in recorder.runs:
            parent = stream
        if recorder.runs.get(parent, True) is None:
            recorder.ignore(span_id)
            return
        name = span_id.partition("-")[0]
        owner: type = type(instance)
        kind, may_begin = _role(owner, name.rpartition(".")[2], parent is None)
        if kind is None or not (may_begin or parent in recorder.runs):
            recorder.ignore(span_id)
            return
        tags, conversation = active_instrument_tags.get(), None
        if parent not in recorder.runs:
            conversation = conversation_named(tags) or conversation_of(
                instance, arguments.arguments
            )
            converses = kind == "AGENT" or isinstance(instance, BaseChatEngine)
            if converses and not conversation:  # it will show only by its history
                self._intake.reads_all |= self._intake.sampler.is_partial
        if run := recorder.start(span_id, parent, name, kind, describe, conversation):
            recorder.note(run, "input.value", _input(kind, arguments.arguments))
            if kind == "LLM":
                recorder.note(run, MODEL, getattr(instance, "model", None))
            elif kind == "TOOL":
                run.attributes[TOOL_NAME] = instance.metadata.name
            if run.parent_id is None:
                run.request.notes = _Streams()
                run.attributes[RUN_ID] = str(tags.get("llamaindex.run_id", span_id))
                own = {k: v for k, v in tags.items() if not k.startswith("llamaindex.")}
                recorder.note(run, "metadata", own or None)

    def exit(self, span_id: str, result: Any) -> None:
        if not (run := self.recorder.runs.get(span_id)):
            self.recorder.end(span_id)
            return
        streams: _Streams = run.request.notes
        returned = result.result if type(result) is StopEvent else result
        with streams.lock:
            if run.kind == "LLM" and is_stream(result) and span_id in streams.open:
                return  # its reply comes in an event
            streams.open.discard(span_id)
            if isinstance(returned, _STREAMED) and not is_followed(returned.response_gen):
                streams.open.add(span_id)
                done = partial(self._stream_ended, streams, span_id)
                returned.response_gen = followed(returned.response_gen, span_id, done)
            if isinstance(returned, (*_STREAMED, StreamingAgentChatResponse)) or is_stream(
                returned
            ):
                streams.waiting.append((span_id, getattr(returned, "source_nodes", None)))
                self._release(streams)
            else:
                self.recorder.end(span_id, result, failed=_was_cancelled(run, result))

    def drop(self, span_id: str) -> None:
        self.model_ended(span_id, None)
        self.recorder.end(span_id, failed=True)

    def model_started(self, span_id: str | None, given: Mapping[str, Any]) -> None:
        """A model's callback decorator hides its arguments from the span, but not from this."""
        if span_id and (run := self.recorder.runs.get(span_id)) and run.kind == "LLM":
            self.recorder.note(run, "input.value", _input("LLM", given))
            run.request.notes.open.add(span_id)

    def model_ended(self, span_id: str | None, reply: Any) -> None:
        if (run := self.recorder.runs.get(span_id)) and run.kind == "LLM":
            streams: _Streams = run.request.notes
            with streams.lock:
                streams.open.discard(span_id)
                self.recorder.end(span_id, reply, failed=reply is None)
                self._release(streams)

    @never_raises
    def _stream_ended(self, streams: _Streams, span_id: str, text: str | None) -> None:
        with streams.lock:
            streams.open.discard(span_id)
            streams.text = text
            if text is None:
                streams.broken = True
                while streams.open:
                    self.recorder.end(streams.open.pop(), failed=True)
            self._release(streams)

    def _release(self, streams: _Streams) -> None:
        while streams.waiting and not streams.open:
            span_id, nodes = streams.waiting.pop(0)
            output = {"response": streams.text, "source_nodes": nodes}
            self.recorder.end(span_id, output, failed=streams.broken)


@lru_cache(maxsize=1024)
def _role(owner: type, method: str, at_top: bool) -> tuple[Kind | None, bool]:
    """A span's kind, or None for one to leave out, and whether it can begin a request."""
    if issubclass(owner, TransformComponent):  # embedders and splitters
        return None, False
    if issubclass(owner, BaseLLM):
        return "LLM" if method in _MODEL_CALLS else "CHAIN", False
    if issubclass(owner, BaseRetriever):
        return "RETRIEVER", at_top
    if issubclass(owner, BaseTool):
        return "TOOL", False
    if issubclass(owner, AgentWorkflow | BaseWorkflowAgent) and method == "run":
        return "AGENT", True
    if issubclass(owner, _ANSWERING):
        return "CHAIN", method == "run" or not issubclass(owner, Workflow)
    apps_own = not owner.__module__.startswith("llama_index")
    return "CHAIN", at_top and (apps_own or issubclass(owner, BaseSynthesizer))


def _input(kind: Kind, arguments: Mapping[str, Any]) -> Any:
    if kind == "LLM":
        said = [["user", arguments["prompt"]]] if "prompt" in arguments else None
        return {"messages": arguments.get("messages", said)}
    if kind == "TOOL":
        return {"args": (), "kwargs": {}, **arguments}
    return arguments["start_event"] if "start_event" in arguments else dict(arguments)


def _was_cancelled(run: Run, result: Any) -> bool:
    return result is None and run.name.endswith(".run")
