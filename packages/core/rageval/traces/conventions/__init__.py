"""One module for each way of naming span attributes. Its `read` explains a span, or passes."""

from rageval.traces.conventions import genai, langsmith, llamaindex, openinference, openllmetry
from rageval.traces.span import Span, Step

# GenAI comes after those that borrow some of its names and give them other meanings.
_CONVENTIONS = (openinference, langsmith, openllmetry, genai, llamaindex)
_MODEL = (openinference.MODEL, "gen_ai.request.model", "gen_ai.response.model")


def read_step(span: Span) -> Step:
    step = next(filter(None, (convention.read(span) for convention in _CONVENTIONS)), Step(span))
    step.model = next(
        (str(span.attributes[key]) for key in _MODEL if span.attributes.get(key)), None
    )
    return step
