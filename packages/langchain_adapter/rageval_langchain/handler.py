"""Translates LangChain's callbacks into spans."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config

from rageval.online.recording import added
from rageval.online.recording.guard import never_raises, report
from rageval.online.recording.recorder import Kind, Recorder, Run
from rageval.online.scorer import Scorer
from rageval.traces.conventions import conversation_named
from rageval.traces.conventions.openinference import HAS_TOOLS, MODEL, PAUSES, RUN_ID, TOOL_NAME
from rageval_langchain.plain_values import describe


class RagEvalCallbackHandler(Scorer, BaseCallbackHandler):
    """Pass it in `config={"callbacks": [handler]}`. It takes the arguments of `Scorer`.

    One handler serves any number of chains and threads.
    """

    run_inline = True  # it only takes notes, which is quicker than a hop to another thread

    # As plain attributes, which LangChain reads before every callback.
    ignore_chain = ignore_llm = ignore_chat_model = ignore_retriever = ignore_agent = False

    # Most requests are not sampled, so each callback first sees whether it can return at once.

    def on_chain_start(
        self,
        serialized: Any,
        inputs: Any,
        *,
        run_id: Any = None,
        parent_run_id: Any = None,
        **more: Any,
    ) -> None:
        runs = self._pipeline.recorder.runs
        if parent_run_id is not None and runs.get(parent_run_id.int, True) is None:
            runs[run_id.int] = None
            return
        # A stream's input is not known yet, and comes with its end.
        unknown = type(inputs) is dict and len(inputs) == 1 and _is_blank(inputs.get("input"))
        self._start("CHAIN", serialized, None if unknown else inputs, run_id, parent_run_id, more)

    def on_retriever_start(
        self,
        serialized: Any,
        query: str,
        *,
        run_id: Any = None,
        parent_run_id: Any = None,
        **more: Any,
    ) -> None:
        self._start("RETRIEVER", serialized, query, run_id, parent_run_id, more)

    def on_chat_model_start(
        self,
        serialized: Any,
        messages: Any,
        *,
        run_id: Any = None,
        parent_run_id: Any = None,
        **more: Any,
    ) -> None:
        self._start("LLM", serialized, {"messages": messages[0]}, run_id, parent_run_id, more)

    def on_llm_start(
        self,
        serialized: Any,
        prompts: list[str],
        *,
        run_id: Any = None,
        parent_run_id: Any = None,
        **more: Any,
    ) -> None:
        given = {"messages": [["user", prompts[0]]]}
        self._start("LLM", serialized, given, run_id, parent_run_id, more)

    def on_tool_start(
        self,
        serialized: Any,
        input_str: str,
        *,
        run_id: Any = None,
        parent_run_id: Any = None,
        **more: Any,
    ) -> None:
        given = more.get("inputs") or input_str
        self._start("TOOL", serialized, given, run_id, parent_run_id, more)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        if run := self._pipeline.recorder.runs.pop(run_id.int, None):
            self._end(run, outputs, details.get("inputs"))

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **details: Any) -> None:
        if run := self._pipeline.recorder.runs.pop(run_id.int, None):
            self._end(run, documents)

    def on_llm_end(self, response: Any, *, run_id: UUID, **details: Any) -> None:
        if run := self._pipeline.recorder.runs.pop(run_id.int, None):
            self._end(run, response)

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if run := self._pipeline.recorder.runs.pop(run_id.int, None):
            self._end(run, output)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if run := self._pipeline.recorder.runs.pop(run_id.int, None):
            # LangGraph raises these to pause a run, or to hand over to another agent.
            kinds = [kind.__name__ for kind in type(error).__mro__]
            if "GraphInterrupt" in kinds:
                run.attributes[PAUSES] = "true"
            self._end(run, None, details.get("inputs"), failed="GraphBubbleUp" not in kinds)

    on_retriever_error = on_llm_error = on_tool_error = on_chain_error

    def _start(
        self,
        kind: Kind,
        serialized: Any,
        given: Any,
        run_id: UUID,
        parent: Any,
        more: dict[str, Any],
    ) -> None:
        try:
            recorder, key = self._pipeline.recorder, run_id.int  # a UUID is slow to hash
            above = recorder.runs.get(parent := parent and parent.int, True)
            if above is None:
                recorder.runs[key] = None
                return
            name = more.get("name") or (serialized or {}).get("name") or kind.lower()
            metadata = more.get("metadata")
            conversation = conversation_named(metadata) if metadata and above is True else None
            if not (run := recorder.start(key, parent, name, kind, describe, conversation)):
                return
            tags = more.get("tags")
            handed_on = bool(tags and str(tags[-1]).startswith(("seq:step:", "map:key:")))
            recorder.note(run, "input.value", given, handed_on=handed_on)
            if kind == "LLM":
                recorder.note(run, MODEL, (metadata or {}).get("ls_model_name"))
                if (more.get("invocation_params") or {}).get("tools"):
                    run.attributes[HAS_TOOLS] = "true"
            elif kind == "TOOL":
                run.attributes[TOOL_NAME] = name
            if run.parent_id is None:
                run.attributes[RUN_ID] = str(run_id)
                recorder.note(run, "metadata", metadata or None)
        except Exception as error:
            report("Recording a step's start", error)

    @never_raises
    def _end(self, run: Run, output: Any, given: Any = None, *, failed: bool = False) -> None:
        recorder = self._pipeline.recorder
        if given is not None:
            recorder.note(run, "input.value", given)
        if run.parent_id is None:
            # A stream that is closed early ends its chain as if all were well.
            unread = any(each.kind == "LLM" for each in list(run.request.open.values()))
            is_empty = output is None and run.kind == "CHAIN"
            failed = failed or is_empty or (unread and run.kind != "LLM")
        recorder.finish(run, output, failed=failed)


def _under_way() -> Iterator[tuple[Recorder, int]]:
    manager: Any = (var_child_runnable_config.get() or {}).get("callbacks")
    for handler in getattr(manager, "handlers", ()):
        if isinstance(handler, RagEvalCallbackHandler) and manager.parent_run_id:
            yield handler._pipeline.recorder, manager.parent_run_id.int


added.places.append(_under_way)


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value
