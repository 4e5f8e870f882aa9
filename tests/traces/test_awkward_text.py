"""Runs of one sign, which a model that is stuck writes. benchmarks/trace_fuzz.py times them.

At this size, work that grew with the square would run into the suite's time limit.
"""

import pytest

from rageval.online import RagEvalSpanProcessor
from support.spans import collecting, rag_request


@pytest.mark.parametrize("unit", ["\\", "{", '{"', "}", " ", "_", "\nObservation: a"])
@pytest.mark.parametrize("opening", ["{", "Thought:"])
def test_a_very_long_run_is_read_like_any_other_text(opening, unit):
    provider, _ = collecting()
    provider.add_span_processor(processor := RagEvalSpanProcessor([]))
    text = f"{opening}{unit * (1_000_000 // len(unit))}x"
    rag_request(provider.get_tracer("app"), contexts=["It leaves at six."], answer=text)
    processor.close()
    assert processor.results[0].sample.answer == text
