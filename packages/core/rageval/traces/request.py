"""Finds the question, contexts and answer of one request, or the reason why it cannot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rageval._util.secrets import names_a_secret
from rageval.sample import Sample, Turn
from rageval.traces import messages
from rageval.traces.contexts import Library, Shown, is_verdict, prompt_text
from rageval.traces.history import Conversation
from rageval.traces.shown import letters
from rageval.traces.span import Span, Step

_EXTRACT = "pass extract= to say where it is"
_FRAMEWORKS_OWN = re.compile(
    r"ls_|lc_|langgraph_|checkpoint_|llamaindex\.|_|LANGSMITH_|LANGCHAIN_|OTEL_|revision_id"
)
_THINKING = re.compile(r"\AThought:.*?\n(?:Final )?Answer:\s*", re.DOTALL)
"""What a ReAct agent writes before its answer, and keeps from the user."""


class UnclearError(Exception):
    """The spans do not tell. The message says what would."""

    code = "unclear"


class _NoRetrievalError(UnclearError):
    code = "no_retrieval"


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


def read_request(root: Step) -> Request:
    steps = list(root.walk())
    request = Request([step.span for step in steps], root.input, root.output)
    metadata = {
        key: value
        for key, value in root.metadata.items()
        if not (_FRAMEWORKS_OWN.match(key) or names_a_secret(key))
    }
    truth = metadata.pop("ground_truth", None) or metadata.pop("reference", None)
    request.found = {
        "trace_id": root.span.trace_id,
        "span_id": root.span.span_id,
        "ground_truth": None if truth is None else str(truth),
        "metadata": metadata,
    }
    try:
        _Reader(root, steps, request.found).read()
    except UnclearError as error:
        request.problem, request.code = str(error), error.code
    return request


def model_calls(steps: Sequence[Step]) -> list[Step]:
    """The calls that finished, oldest first. Wrappers around one call count once."""
    calls = [
        step
        for step in steps
        if step.kind == "llm" and step.prompt and not step.span.failed
        if step.reply is not None or step.calls_tools
    ]
    wrappers = {each for call in calls for each in call.ancestors() if each.kind == "llm"}
    return sorted(
        (call for call in calls if call not in wrappers), key=lambda call: call.span.start
    )


class _Reader:
    def __init__(self, root: Step, steps: list[Step], found: dict[str, Any]) -> None:
        self.root, self.steps, self.found = root, steps, found
        self.calls = model_calls(steps)
        self.outer_calls = [call for call in self.calls if not call.inside("tool", "retriever")]
        self.asked = messages.question_in(root.input)
        if self.calls[1:] and self.calls[0].reply == self.asked:  # a rewrite, not the user's words
            self.asked = None
        self.history = messages.history_in(root.input)
        others = [self.asked or "", *(turn.text for turn in self.history)]
        self.library = Library(steps, self.calls, others)

    def read(self) -> None:
        if self.root.span.failed:
            raise UnclearError("the request failed or was abandoned, so the user got no answer")
        self.found["question"] = self.asked
        self.found["answer"] = next(messages.answers_in(self.root.output), None)
        call, shown = self._without_a_call() or self._with_a_call()
        self.found |= {"contexts": shown.contexts, "contexts_joined": shown.joined}
        if call and call.model and call.model != "unknown":
            self.found["metadata"].setdefault("model", call.model)
        talk = Conversation(self.root, self.calls, self.library.retrievals, call, shown.contexts)
        if (question := self.asked or talk.question()) is None:
            raise UnclearError(f"the spans do not tell what the user asked; {_EXTRACT}")
        said = self.history or talk.history(question)
        turns = [Turn(*each) for each in said if each.role in ("user", "assistant") and each.text]
        rewritten = talk.rewritten(question, has_history=bool(turns))
        self.found |= {"question": question, "history": turns, "rewritten_question": rewritten}

    def _without_a_call(self) -> tuple[None, Shown] | None:
        """The app declared its contexts, or is an agent whose model's calls were not traced."""
        declared = [step for step in self.steps if step.declared]
        if declared:
            if not (self.found["answer"] and self.asked and declared[-1].documents is not None):
                raise UnclearError("the question, the contexts or the answer was not set")
            return None, Shown(list(declared[-1].documents))
        untraced = self.root.kind == "agent" and not any(s.kind == "llm" for s in self.steps)
        shown = self.library.tool_results() if untraced and self.found["answer"] else None
        return (None, shown) if shown else None

    def _with_a_call(self) -> tuple[Step, Shown]:
        if any(step.cut for step in self.steps):
            raise UnclearError(
                "the tracer cut attribute values short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
            )
        if not self.outer_calls:
            raise UnclearError(self._why_no_call())
        informed = {call: self.library.shown_to(call) for call in self.outer_calls}
        if not any(informed.values()):
            raise UnclearError(self._why_no_contexts())
        self.found["answer"], call = self._answer([c for c, shown in informed.items() if shown])
        if (shown := informed[call]) is None:
            raise UnclearError(
                f"the model that wrote the answer was shown none of what was retrieved; {_EXTRACT}"
            )
        return call, shown

    def _answer(self, informed: list[Step]) -> tuple[str, Step]:
        """What the user got, and the call that wrote it."""
        graders = [call for call in self.outer_calls if self._grades(call, informed)]
        writers = [call for call in self.outer_calls if call not in graders and call.reply]
        output = self.root.output
        grades = [call.reply for call in graders if isinstance(output, dict)]
        answer = next((text for text in messages.answers_in(output) if text not in grades), None)
        if answer is None:
            return self._unlabelled_answer(
                [c for c in writers if c in informed and not c.calls_tools]
            )
        wanted = letters(answer)
        replies = [(call, letters(call.reply or "")) for call in writers]
        same = [call for call, reply in replies if reply == wanted]
        alike = [
            call
            for call, reply in replies
            if call in informed
            and (wanted in reply or (reply in wanted and not is_verdict(call.reply)))
        ]
        # Failing those, the app rewrote the reply in code, or the model gave it as a tool call.
        rest = [call for call in informed if call not in graders]
        rest = [call for call in rest if not is_verdict(call.reply)] or rest[-1:]
        if not (same or alike or len(rest) == 1):
            raise UnclearError(f"the answer matches none of the models' replies; {_EXTRACT}")
        return answer, (same or alike or rest)[-1]

    def _unlabelled_answer(self, writers: list[Step]) -> tuple[str, Step]:
        in_state = {text.strip() for text in messages.texts_in(self.root.output)}
        candidates = [call for call in writers if (call.reply or "").strip() in in_state]
        if not candidates:
            if self.root.output is None and self.root.input is not None and self._outlived(writers):
                raise UnclearError("the stream was abandoned, so the user got no whole answer")
            # A stream's text is on no span but the model's. Drafts that fed it are not rivals.
            prompts = letters("".join(map(prompt_text, writers[1:])))
            drafts = [
                c for c in writers[:-1] if letters(c.reply or "") in prompts or is_verdict(c.reply)
            ]
            candidates = [call for call in writers if call not in drafts]
        if len({call.reply for call in candidates}) != 1:
            raise UnclearError(f"the spans do not tell which text is the answer; {_EXTRACT}")
        return _THINKING.sub("", candidates[-1].reply or ""), candidates[-1]

    def _outlived(self, calls: list[Step]) -> bool:
        return any(call.span.end > self.root.span.end for call in calls)

    def _grades(self, call: Step, informed: list[Step]) -> bool:
        """Whether a call passes a verdict on another's answer."""
        if not is_verdict(call.reply) or (call.calls_tools and call is self.outer_calls[-1]):
            return False
        prompt = prompt_text(call)
        return any(
            other.span.end <= call.span.start
            and not is_verdict(other.reply)
            and str(other.reply).strip() in prompt
            for other in informed
        )

    def _why_no_call(self) -> str:
        calls = [step for step in self.steps if step.kind == "llm"]
        if any(step.span.failed for step in self.steps):
            return "a step failed before any model had answered"
        if any(step.span.dropped for step in calls):
            return (
                "the tracer dropped attributes of the model call; raise OTEL_ATTRIBUTE_COUNT_LIMIT"
            )
        if any(not step.prompt for step in calls):
            return (
                "the spans hold no message text; turn on the tracer's content capture, as with "
                "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
            )
        if calls:
            return "the model's reply is in no span; use rageval's adapter for streamed answers"
        return (
            "no model call is in this trace; pass the handler in config={'callbacks': [...]}, keep "
            "retrieval and generation under one span, or use rageval's adapter"
        )

    def _why_no_contexts(self) -> str:
        # Some SDKs drop a span's first attributes, and with them what marked it as a retriever.
        cut = [step for step in self.steps if step.span.dropped]
        if not self.library.is_rag and all(step.kind == "llm" for step in cut):
            raise _NoRetrievalError(
                "nothing was retrieved, so it is no RAG request; if it is, keep retrieval and "
                "generation under one span"
            )
        if cut:
            return "the tracer dropped some of the documents; raise OTEL_ATTRIBUTE_COUNT_LIMIT"
        if self.library.lacks_text:
            return "the spans do not hold the documents' text; record it, or use rageval's adapter"
        return f"none of the retrieved documents is in any prompt; {_EXTRACT}"
