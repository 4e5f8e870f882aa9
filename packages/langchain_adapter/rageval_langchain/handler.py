"""Translates LangChain's callbacks into spans."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config

from rageval.online.recording import added
from rageval.online.recording.guard import never_raises
from rageval.online.recording.recorder import Kind, Recorder
from rageval.online.scorer import Scorer
from rageval.traces.conventions import conversation_named
from rageval.traces.conventions.openinference import HAS_TOOLS, MODEL, PAUSES, RUN_ID, TOOL_NAME
from rageval_langchain.plain_values import describe


class RagEvalCallbackHandler(Scorer, BaseCallbackHandler):
    """Pass it in `config={"callbacks": [handler]}`. It takes the arguments of `Scorer`.

    One handler serves any number of chains and threads.
    """

    run_inline = True  # it only takes notes, which is quicker than a hop to another thread

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        # A stream's input is not known yet, and comes with its end.
        unknown = type(inputs) is dict and len(inputs) == 1 and _is_blank(inputs.get("input"))
        self._start("CHAIN", serialized, None if unknown else inputs, details)

    def on_retriever_start(self, serialized: Any, query: str, **details: Any) -> None:
        self._start("RETRIEVER", serialized, query, details)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        self._start("LLM", serialized, {"messages": messages[0]}, details)

    def on_llm_start(self, serialized: Any, prompts: list[str], **details: Any) -> None:
        self._start("LLM", serialized, {"messages": [["user", prompts[0]]]}, details)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        self._start("TOOL", serialized, details.get("inputs") or input_str, details)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id, outputs, details.get("inputs"))

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id, documents)

    def on_llm_end(self, response: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id, response)

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        self._end(run_id, output)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        # LangGraph raises these to pause a run, or to hand over to another agent.
        kinds = [kind.__name__ for kind in type(error).__mro__]
        if "GraphInterrupt" in kinds and (run := self._pipeline.recorder.runs.get(run_id.int)):
            run.attributes[PAUSES] = "true"
        self._end(run_id, None, details.get("inputs"), failed="GraphBubbleUp" not in kinds)

    on_retriever_error = on_llm_error = on_tool_error = on_chain_error

    @never_raises
    def _start(self, kind: Kind, serialized: Any, given: Any, details: dict[str, Any]) -> None:
        recorder, key, parent = (
            self._pipeline.recorder,
            details["run_id"].int,
            details.get("parent_run_id"),
        )
        parent = parent and parent.int  # a UUID is slow to hash
        if recorder.runs.get(parent, True) is None:
            recorder.ignore(key)
            return
        name = details.get("name") or (serialized or {}).get("name") or kind.lower()
        metadata = details.get("metadata") or {}
        conversation = None if parent in recorder.runs else conversation_named(metadata)
        if run := recorder.start(key, parent, name, kind, describe, conversation):
            recorder.note(run, "input.value", given)
            if kind == "LLM":
                recorder.note(run, MODEL, metadata.get("ls_model_name"))
                if (details.get("invocation_params") or {}).get("tools"):
                    run.attributes[HAS_TOOLS] = "true"
            elif kind == "TOOL":
                run.attributes[TOOL_NAME] = name
            if run.parent_id is None:
                run.attributes[RUN_ID] = str(details["run_id"])
                recorder.note(run, "metadata", metadata or None)

    @never_raises
    def _end(self, run_id: UUID, output: Any, given: Any = None, *, failed: bool = False) -> None:
        recorder, key = self._pipeline.recorder, run_id.int
        if run := recorder.runs.get(key):
            if given is not None:
                recorder.note(run, "input.value", given)
            if run.parent_id is None:
                # A stream that is closed early ends its chain as if all were well.
                unread = any(each.kind == "LLM" for each in list(run.request.open.values()))
                failed = (
                    failed
                    or (output is None and run.kind == "CHAIN")
                    or (unread and run.kind != "LLM")
                )
        recorder.end(key, output, failed=failed)


def _under_way() -> Iterator[tuple[Recorder, int]]:
    manager: Any = (var_child_runnable_config.get() or {}).get("callbacks")
    for handler in getattr(manager, "handlers", ()):
        if isinstance(handler, RagEvalCallbackHandler) and manager.parent_run_id:
            yield handler._pipeline.recorder, manager.parent_run_id.int


added.places.append(_under_way)


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value
