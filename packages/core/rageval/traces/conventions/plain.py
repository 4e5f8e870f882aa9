"""A step of a tracer that records no more than each call's kind, input and output."""

import re
from typing import Any

from rageval.traces import inputs, messages, payloads
from rageval.traces.documents import document_list
from rageval.traces.span import Kind, Span, Step, ToolCall

_NO_SEARCH = re.compile("history|messages|example|question|queries", re.IGNORECASE)


def read_call(span: Span, kind: Kind, given: Any, returned: Any, name: str = "") -> Step:
    """`given` and `returned` may be JSON text."""
    values = [payloads.parsed(each) for each in (given, returned)]
    step = Step(span, kind, cut=any(map(payloads.is_cut, values)))
    given, step.output = (None if payloads.is_cut(each) else each for each in values)
    step.input = payloads.arguments(given)
    if kind == "llm":
        step.prompt = messages.model_input(step.input)
        step.replied(messages.model_output(step.output))
    elif kind == "retriever":
        step.query = inputs.question_in(step.input)
        step.documents = document_list(step.output)
    elif kind == "tool":
        step.calls = [ToolCall(name or span.name, step.input)]
    return step


def read_function(span: Span, given: Any, returned: Any) -> Step:
    """An app's own function, of no stated kind. One that returns passages is a retriever."""
    step = read_call(span, "chain", given, returned)
    is_search = (
        isinstance(step.output, list)
        and not messages.messages(step.output)
        and not isinstance(step.input, list)
        and not _NO_SEARCH.search(span.name)
        and any(len(each.encode()) > 40 for each in document_list(step.output) or ())
    )
    return read_call(span, "retriever", given, returned) if is_search else step
