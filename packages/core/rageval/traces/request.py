"""Finds the question, contexts and answer of one request, or the reason why it cannot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rageval._util.secrets import names_a_secret
from rageval.sample import CARRIED, Sample
from rageval.traces import inputs, messages, problems
from rageval.traces.answers import Answers
from rageval.traces.contexts import Shown, Sources
from rageval.traces.conventions.openinference import RUN_ID
from rageval.traces.history import Conversation
from rageval.traces.library import Library
from rageval.traces.memory import Memory
from rageval.traces.payloads import mapping
from rageval.traces.problems import EXTRACT, UnclearError
from rageval.traces.replies import said_by
from rageval.traces.span import Span, Step, all_above
from rageval.traces.turns import Thread

_FRAMEWORKS_OWN = re.compile(
    r"ls_|lc_|langgraph_|checkpoint_|llamaindex\.|_|LANGSMITH_|LANGCHAIN_|OTEL_|revision_id"
)


@dataclass
class Request:
    """What was `found` in a request's `spans`. `problem` and `code` say why some is missing.

    `input` and `output` are those of its outermost span.
    """

    spans: Sequence[Span]
    input: Any = None
    output: Any = None
    found: dict[str, Any] = field(default_factory=dict)
    """Fields of `Sample`."""
    problem: str | None = None
    code: str = "unclear"

    @property
    def sample(self) -> Sample | None:
        return None if self.problem else Sample(**self.found)


def read_request(root: Step, memory: Memory) -> Request:
    root.make_root()
    thread = Thread(root, memory)
    root = thread.continued()
    steps = list(root.walk())
    request = Request([step.span for step in steps], root.input, root.output)
    metadata = {
        key: value
        for key, value in root.metadata.items()
        if not (_FRAMEWORKS_OWN.match(key) or names_a_secret(key))
    }
    truth = metadata.pop("ground_truth", None) or metadata.pop("reference", None)
    known = {"conversation_id": thread.id, "run_id": root.span.attributes.get(RUN_ID)}
    request.found = {
        "trace_id": root.span.trace_id,
        "span_id": root.span.span_id,
        "ground_truth": None if truth is None else str(truth),
        "metadata": {**{key: value for key, value in known.items() if value}, **metadata},
    }
    try:
        _Reader(root, steps, request.found, thread).read()
    except UnclearError as error:
        request.problem, request.code = str(error), error.code
    thread.note(root, request.found, is_over=request.code != "paused")
    return request


def model_calls(steps: Sequence[Step]) -> list[Step]:
    """The calls that finished, oldest first. Wrappers around one call count once."""
    calls = [
        step
        for step in steps
        if step.kind == "llm" and step.prompt and not step.span.failed
        if step.reply is not None or step.calls_tools
    ]
    inner = (call for call in calls if call.inside("llm"))
    wrappers = all_above(inner)
    return sorted(
        (call for call in calls if call not in wrappers), key=lambda call: call.span.start
    )


class _Reader:
    def __init__(
        self, root: Step, steps: list[Step], found: dict[str, Any], thread: Thread
    ) -> None:
        self.root, self.steps, self.found, self.thread = root, steps, found, thread
        self.calls, self.library = model_calls(steps), Library(steps)
        self.outer_calls = [call for call in self.calls if not call.within]
        self.asked = inputs.question_in(root.input)
        is_rewrite = self.calls[1:] and self.calls[0].reply == self.asked
        is_prompt = any(
            len(text) > 30 and text in (self.asked or "") and text != self.asked
            for step in self.library.retrievals
            if step.query != self.asked
            for text in step.documents or ()
        )
        self.asked = None if is_rewrite or is_prompt else self.asked
        self.history = inputs.history_in(root.input)
        others = [self.asked or "", *(turn.text for turn in self.history if turn.role != "tool")]
        self.sources = Sources(steps, self.calls, self.library, others, thread.memory, thread.id)

    def read(self) -> None:
        if self.root.span.failed:
            raise UnclearError("the request failed or was abandoned, so the user got no answer")
        self.found["question"] = self.asked
        self.found["answer"] = next(inputs.answers_in(self.root.output), None)
        if self.thread.is_paused(self.root, has_answer=self.found["answer"] is not None):
            raise UnclearError(
                "the run is paused, and is scored when it has been resumed", "paused"
            )
        try:
            calls, shown = self._without_a_call() or self._with_a_call()
        except UnclearError as error:
            if error.code in ("no_lookup", "no_retrieval"):
                last = self.outer_calls[-1]
                self.found["answer"] = self.found["answer"] or said_by(last) or None
                self._describe([last], Shown())
            raise
        self.found |= {"contexts": shown.contexts, "contexts_joined": shown.joined}
        self._describe(calls, shown)
        if self.found["question"] is None:
            raise UnclearError(f"the spans do not tell what the user asked; {EXTRACT}")

    def _describe(self, calls: Sequence[Step], shown: Shown) -> None:
        call, metadata = calls[-1] if calls else None, self.found["metadata"]
        if call and call.model and call.model != "unknown":
            metadata.setdefault("model", call.model)
        if shown.carried:
            metadata[CARRIED] = shown.carried
        if (made := self._tool_calls(calls)) is not None:
            metadata.setdefault("tool_calls", made)
        seen = call or (self.outer_calls[-1] if self.outer_calls else None)
        talk = Conversation(self.root, self.calls, self.library.retrievals, seen, shown.contexts)
        if (question := self.asked or talk.question()) is not None:
            said = self.history or talk.history(question)
            summaries = self.sources.summaries(seen) if seen else []
            kept = [each for each in said if each.text not in summaries]
            turns = self.thread.history(kept, seen, is_cut=bool(summaries))
            rewritten = talk.rewritten(question, has_history=bool(turns))
            self.found |= {"question": question, "history": turns, "rewritten_question": rewritten}
        self.sources.remember(seen)

    def _tool_calls(self, answering: Sequence[Step]) -> list[dict[str, Any]] | None:
        """None if it is no agent. A call that only gave the answer its form is none."""
        asked = [each for call in self.outer_calls if call not in answering for each in call.calls]
        forms = {each.name for call in answering for each in call.calls}
        tools = [step for step in self.steps if step.kind == "tool" and not step.within]
        tools = [step for step in tools if forms.isdisjoint(each.name for each in step.calls)]
        made = [each for each in asked if each.name and tools] or [
            c for s in tools for c in s.calls
        ]
        if not (
            made
            or self.root.kind == "agent"
            or any(c.has_tools and not c.calls for c in self.outer_calls)
        ):
            return None
        return [{"name": each.name, "args": each.arguments or {}} for each in made]

    def _without_a_call(self) -> tuple[list[Step], Shown] | None:
        """No call of the request's own wrote the answer, or none was traced."""
        declared, answer = [step for step in self.steps if step.declared], self.found["answer"]
        if declared:
            if not (answer and self.asked and declared[-1].documents is not None):
                raise UnclearError("the question, the contexts or the answer was not set")
            return [], Shown(list(declared[-1].documents))
        if not self.outer_calls or self.outer_calls[-1].calls_tools:
            said = messages.messages(mapping(self.root.output).get("messages"))
            direct = said[-1].text if said and said[-1].role == "tool" else answer
            if direct and (shown := self.sources.result(direct)):  # return_direct
                self.found["answer"] = direct
                return [], shown
        searches = self.library.retrievals
        kept_none = mapping(self.root.output).get("source_nodes") == []
        if answer and searches and (kept_none or all(each.documents == [] for each in searches)):
            end = max(each.span.end for each in searches)
            if all(step.kind != "llm" or step.span.start < end for step in self.steps):
                return [], Shown()
        untraced = self.root.kind == "agent" and not any(s.kind == "llm" for s in self.steps)
        shown = self.sources.of_tools() if untraced and answer else None
        return ([], shown) if shown else None

    def _with_a_call(self) -> tuple[list[Step], Shown]:
        if any(step.cut for step in self.steps):
            raise UnclearError(
                "the tracer cut attribute values short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
            )
        if not self.outer_calls:
            raise problems.no_call(self.steps)
        if not any(map(self.sources.informs, self.outer_calls)):
            raise problems.no_contexts(
                self.steps, self.library, was_sought=self.sources.any_was_sought
            )
        self.found["answer"], calls = Answers(self.root, self.outer_calls, self.sources).find()
        if not any(map(self.sources.informs, calls)):
            raise UnclearError(
                f"the model that wrote the answer was shown none of what was retrieved; {EXTRACT}"
            )
        if (shown := self.sources.shown_to(calls)) is None:
            raise UnclearError(
                "the model was shown another model's answer, and the sources of that are in no "
                "span; trace the inner calls too, and score a conversation in one process"
            )
        return calls, shown
