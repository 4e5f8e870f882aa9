"""Captures of real apps under each convention, each with what truly happened."""

import json
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rageval.traces import read_traces
from rageval.traces.assembler import assemble
from rageval.traces.formats import read_spans
from support import FIXTURES

FILES = sorted(p for p in (FIXTURES / "traces").glob("*/*") if "expected" not in p.name)


def truth_of(path):
    name = path.name.partition(".")[0]
    return json.loads(path.with_name(f"{name}.expected.json").read_text("utf-8"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_each_request_is_exact_or_partly_scored_or_skipped_with_a_reason(path):
    truths, captured = truth_of(path), read_traces(path)
    by_question = {sample.question: sample for sample in captured}
    assert len(by_question) == len(captured), "a request came out twice"
    assert by_question.keys() <= {truth["question"] for truth in truths}, "a request was invented"
    for truth in truths:
        sample = by_question.get(truth["question"])
        if truth["recoverable"]:
            assert sample, captured.skipped
            assert (list(sample.contexts), sample.answer) == (truth["contexts"], truth["answer"])
            assert sample.rewritten_question == truth.get("rewritten_question")
            assert not sample.contexts_joined
        elif sample and list(sample.contexts) != truth["contexts"]:
            assert sample.contexts_joined and sample.answer == truth["answer"]
            assert all(text in "".join(sample.contexts) for text in truth["contexts"])
    if len(captured) < max(len(truths), 1):
        assert captured.skipped
    else:
        assert not captured.skipped


@given(st.sampled_from(FILES), st.integers())
def test_the_order_of_spans_and_repeats_of_them_change_nothing(path, seed):
    spans = list(read_spans(path))
    spans = [span for span in spans if span.trace_id == spans[0].trace_id]
    shuffled = spans + spans[::3]
    random.Random(seed).shuffle(shuffled)
    assert assemble(shuffled) == assemble(spans)


@given(st.sampled_from(FILES), st.integers())
def test_a_lost_span_never_gives_a_wrong_answer_or_an_error(path, seed):
    spans = list(read_spans(path))
    lost = random.Random(seed).choice(spans)
    left = [span for span in spans if span.trace_id == lost.trace_id and span is not lost]
    for outcome in assemble(left) if left else ():
        assert "could not be read" not in getattr(outcome, "reason", "")
        if hasattr(outcome, "answer") and not (lost.is_local_root or "agent" in path.name):
            assert outcome.answer in {truth["answer"] for truth in truth_of(path)}


def test_extract_overrides_some_fields_or_all_or_skips():
    path = FIXTURES / "traces/openinference/lc_lcel.otlp.jsonl"
    (plain,) = read_traces(path)
    (some,) = read_traces(path, extract=lambda request: {"answer": request.output.upper()})
    assert some == replace(plain, answer=plain.answer.upper())
    assert read_traces(path, extract=lambda request: request.sample).samples == [plain]
    assert (
        "extract returned None" in read_traces(path, extract=lambda request: None).skipped[0].reason
    )


def test_extract_can_rescue_a_request_that_would_be_skipped():
    path = FIXTURES / "traces/openinference/lc_not_rag.otlp.jsonl"
    assert not read_traces(path)
    (sample,) = read_traces(path, extract=lambda r: {"question": r.input, "contexts": ["Hello."]})
    assert (sample.answer, sample.contexts) == ("Hello there.", ("Hello.",))
