import gzip
import json

import pytest
from opentelemetry.sdk.trace import SpanLimits

from rageval import InputError
from rageval.traces import formats, read_traces
from support.spans import as_json, as_protobuf, collecting, rag_request

QUESTIONS = [f"Question {n}?" for n in range(3)]


def recorded(contexts=("At six.",), **options):
    provider, exporter = collecting(**options)
    for question in QUESTIONS:
        rag_request(provider.get_tracer("app"), question, contexts)
    return list(exporter.get_finished_spans())


def questions(captured):
    return [sample.question for sample in captured]


def framed(spans):
    return b"".join(len(raw).to_bytes(4) + raw for raw in (as_protobuf([each]) for each in spans))


WRITERS = {
    "json lines": lambda spans: "".join(as_json([each]) + "\n" for each in spans).encode(),
    "windows": lambda spans: "".join(as_json([e]) + "\r\n\r\n" for e in spans).encode("utf-8-sig"),
    "indented": lambda spans: json.dumps(json.loads(as_json(spans)), indent=2).encode(),
    "protobuf": as_protobuf,
    "the collector's protobuf": framed,
    "console": lambda spans: "".join(f"app started\n{each.to_json()}\n" for each in spans).encode(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", WRITERS)
def test_each_form_is_read_with_traces_spread_over_files(tmp_path, form, pack):
    spans = recorded()
    for name, some in (("a", spans[::2]), ("b", spans[1::2])):
        (tmp_path / name).write_bytes(pack(WRITERS[form](some)))
    captured = read_traces(tmp_path / "b", tmp_path / "a")
    assert (questions(captured), captured.skipped) == (QUESTIONS, [])


def test_a_record_too_large_to_hold_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "_LARGEST_RECORD", 500)
    (tmp_path / "t").write_text(as_json(recorded()))
    assert questions(read_traces(tmp_path / "t")) == QUESTIONS


def test_a_broken_line_is_named_and_costs_only_its_own_trace(tmp_path):
    lines = WRITERS["json lines"](recorded()).splitlines()
    lines[3] = lines[3][:-60]
    (tmp_path / "t").write_bytes(b"\n".join(lines))
    captured = read_traces(tmp_path / "t")
    assert questions(captured) == QUESTIONS[::2]
    assert all("line 4" in each.reason for each in captured.skipped)
    assert len(captured.skipped) == 2


def test_a_cut_off_protobuf_file_keeps_its_whole_traces(tmp_path):
    spans = recorded()
    (tmp_path / "t").write_bytes(framed(spans[:7])[:-20])
    captured = read_traces(tmp_path / "t")
    assert questions(captured) == QUESTIONS[:2]
    assert "cut off" in captured.skipped[0].reason


@pytest.mark.parametrize("form", ["json lines", "protobuf", "console"])
def test_dropped_attributes_are_never_scored_as_complete(tmp_path, form):
    (tmp_path / "t").write_bytes(WRITERS[form](recorded([f"Crate {n:03}." for n in range(140)])))
    captured = read_traces(tmp_path / "t")
    assert not captured and len(captured.skipped) == len(QUESTIONS)
    assert all("OTEL_ATTRIBUTE_COUNT_LIMIT" in each.reason for each in captured.skipped)


def test_values_that_the_tracer_cut_short_are_never_scored(tmp_path):
    from rageval_langchain import RagEvalCallbackHandler
    from support.langchain_apps import SHAPES

    provider, exporter = collecting(span_limits=SpanLimits(max_span_attribute_length=100))
    with RagEvalCallbackHandler([], tracer_provider=provider) as handler:
        SHAPES["invoke"]({"callbacks": [handler]})
    assert len(handler.results) == 1
    (tmp_path / "t").write_bytes(as_protobuf(exporter.get_finished_spans()))
    (skipped,) = read_traces(tmp_path / "t").skipped
    assert "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" in skipped.reason


def test_two_requests_under_one_server_span_are_two_samples(tmp_path):
    provider, exporter = collecting()
    with (tracer := provider.get_tracer("app")).start_as_current_span("POST /ask"):
        for question in QUESTIONS:
            rag_request(tracer, question)
    (tmp_path / "t").write_bytes(as_protobuf(exporter.get_finished_spans()))
    assert questions(read_traces(tmp_path / "t")) == QUESTIONS


def test_a_file_of_something_else_is_refused(tmp_path):
    (tmp_path / "t").write_text("question,answer\n")
    with pytest.raises(InputError, match="is not OTLP"):
        read_traces(tmp_path / "t")
