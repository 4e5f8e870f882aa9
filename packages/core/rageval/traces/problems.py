"""Why a request gives no sample."""

from collections.abc import Sequence

from rageval.traces.library import Library
from rageval.traces.span import Step

EXTRACT = "pass extract= to say where it is"
_ADD = "if a search fired no callback, pass what it found to rageval.online.add_contexts()"


class UnclearError(Exception):
    """The spans do not tell. The message says what would, and `code` is that of `Skipped`."""

    def __init__(self, message: str, code: str = "unclear") -> None:
        super().__init__(message)
        self.code = code


def no_call(steps: Sequence[Step]) -> UnclearError:
    calls = [step for step in steps if step.kind == "llm"]
    if any(step.span.failed for step in steps):
        why = "a step failed before any model had answered"
    elif any(step.span.dropped for step in calls):
        why = "the tracer dropped attributes of the model call; raise OTEL_ATTRIBUTE_COUNT_LIMIT"
    elif any(not step.prompt for step in calls):
        why = (
            "the spans hold no message text; turn on the tracer's content capture, as with "
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY or "
            "HAYSTACK_CONTENT_TRACING_ENABLED=true"
        )
    elif calls:
        why = "the model's reply is in no span; use rageval's adapter for streamed answers"
    else:
        why = (
            "no model call is in this trace; pass the handler in config={'callbacks': [...]}, keep "
            "retrieval and generation under one span, or use rageval's adapter"
        )
    return UnclearError(why)


def no_contexts(steps: Sequence[Step], library: Library, *, was_sought: bool) -> UnclearError:
    # Some SDKs drop a span's first attributes, and with them what marked it as a retriever.
    cut = [step for step in steps if step.span.dropped]
    if not was_sought and all(step.kind == "llm" for step in cut):
        if any(step.has_tools or step.kind in ("agent", "tool") for step in steps):
            return UnclearError(
                f"the agent answered without looking anything up; {_ADD}", "no_lookup"
            )
        return UnclearError(
            "nothing was retrieved, so it is no RAG request; if it is, keep retrieval and "
            f"generation under one span, and {_ADD}",
            "no_retrieval",
        )
    if cut:
        why = "the tracer dropped some of the documents; raise OTEL_ATTRIBUTE_COUNT_LIMIT"
    elif library.lacks_text:
        why = "the spans do not hold the documents' text; record it, or use rageval's adapter"
    else:
        why = f"none of the retrieved documents is in any prompt; {EXTRACT}"
    return UnclearError(why)
