"""One module for each way of naming span attributes. Its `read` explains a span, or passes."""

from rageval.traces.conventions import genai, langsmith, llamaindex, openinference, openllmetry
from rageval.traces.span import Span, Step

# GenAI comes after those that borrow some of its names and give them other meanings.
_CONVENTIONS = (openinference, langsmith, openllmetry, genai, llamaindex)


def read_step(span: Span) -> Step:
    return next(filter(None, (convention.read(span) for convention in _CONVENTIONS)), Step(span))
