"""Requests under a span that stays open, such as a websocket's."""

import time

import pytest
from langchain_core.runnables import RunnableLambda
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.sdk.trace import TracerProvider

from rageval import load_run
from rageval.online import Counts, Limits, RagEvalSpanProcessor
from rageval.online.receiver.decoding import PROTOBUF, decode
from rageval.online.receiver.service import Receiver
from support import eventually
from support.langchain_parts import Model, lcel
from support.spans import as_protobuf, collecting, rag_request

KIND = "openinference.span.kind"


def attached(**limits):
    provider, processor = TracerProvider(), RagEvalSpanProcessor([], limits=Limits(**limits))
    provider.add_span_processor(processor)
    return provider.get_tracer("app"), processor


def loose_request(tracer, question):
    page = {"retrieval.documents.0.document.content": f"Page for {question}"}
    tracer.start_span("find", attributes={KIND: "RETRIEVER", "input.value": question, **page}).end()
    said = {"input.value": f"Page for {question}\n{question}", "output.value": "At six."}
    tracer.start_span("chat", attributes={KIND: "LLM", **said}).end()


def asked(processor):
    return [row.sample.question for row in processor.results]


def test_they_are_scored_while_it_is_open_and_each_is_counted_once():
    tracer, processor = attached(settle=0.05)
    with tracer.start_as_current_span("websocket", attributes={"session.id": "s1"}):
        for n in range(3):
            rag_request(tracer, f"Q{n}?")
        eventually(lambda: processor.counts == Counts(seen=3, scored=3))
        rag_request(tracer, "Q3?")
        rag_request(tracer, "Q4?", contexts=())
        assert processor.flush() and processor.counts.seen == 5
        tracer.start_span("ping").end()
    processor.close()
    assert asked(processor)[:4] == ["Q0?", "Q1?", "Q2?", "Q3?"]
    assert (processor.counts.seen, processor.counts.pending) == (5, 0)


@pytest.mark.parametrize("request_of", [rag_request, loose_request])
@pytest.mark.parametrize("before", [0, 1, 3])
def test_a_pause_past_the_timeout_loses_none(request_of, before):
    tracer, processor = attached(trace_timeout=0.3, settle=0.05)
    with tracer.start_as_current_span("websocket"):
        for n in range(before + 2):
            if n == before:
                eventually(lambda: not len(processor._pipeline.backlog))
            request_of(tracer, f"Q{n}?")
    processor.close()
    assert asked(processor) == [f"Q{n}?" for n in range(before + 2)]
    assert processor.counts.scored == before + 2 == processor.counts.seen - (not before)


def test_a_job_far_past_the_limits_of_size_and_age_is_scored_whole():
    tracer, processor = attached(max_bytes=200_000, max_age=2, settle=0.02)
    with tracer.start_as_current_span("nightly job"):
        for n in range(150):
            rag_request(tracer, f"Q{n}?", ["Page. " * 300])
            if n % 5 == 4:
                eventually(lambda n=n: processor.counts.scored == n + 1)
    processor.close()
    assert processor.counts == Counts(seen=150, scored=150)


def test_the_rest_of_a_request_that_timed_out_is_not_scored_as_if_it_were_whole():
    tracer, processor = attached(trace_timeout=0.2)
    with tracer.start_as_current_span("websocket"):
        with tracer.start_as_current_span("ask", attributes={KIND: "CHAIN", "output.value": "A."}):
            loose_request(tracer, "First hop?")
            eventually(lambda: processor.counts.skipped)
            loose_request(tracer, "Second hop?")
        rag_request(tracer, "Next?")
    processor.close()
    assert asked(processor) == ["Next?"]


def test_chains_inside_a_step_that_is_named_only_at_its_end_are_left_to_it():
    def outer(question):
        answers = [lcel(Model()).invoke(question) for _ in range(2)]
        time.sleep(0.4)
        processor.flush()
        pending.append(processor.counts)
        return answers[-1]

    provider, processor = TracerProvider(), RagEvalSpanProcessor([], limits=Limits(settle=0.05))
    provider.add_span_processor(processor)
    pending = []
    (instrumentor := LangChainInstrumentor()).instrument(tracer_provider=provider)
    try:
        with provider.get_tracer("app").start_as_current_span("POST /ask"):
            RunnableLambda(outer).invoke("When does the ferry leave?")
    finally:
        instrumentor.uninstrument()
    processor.close()
    assert pending == [Counts(seen=1, pending=1)] and processor.counts == Counts(seen=1, scored=1)


def test_the_receiver_scores_a_large_job_before_its_span_has_come(tmp_path):
    provider, exporter = collecting()
    receiver = Receiver([], out=tmp_path / "run", limits=Limits(max_bytes=200_000, settle=0.02))

    def send():
        receiver.accept(
            decode(as_protobuf(exporter.get_finished_spans()), PROTOBUF, "identity", 10**7)
        )
        exporter.clear()

    with (tracer := provider.get_tracer("app")).start_as_current_span("nightly job"):
        for n in range(60):
            rag_request(tracer, f"Q{n}?", ["Page. " * 300])
            if n % 5 == 4:
                send()
                eventually(lambda n=n: receiver.counts.scored == n + 1)
    send()
    assert receiver.stop() == 0
    assert (
        receiver.counts == Counts(seen=60, scored=60) and len(load_run(tmp_path / "run").rows) == 60
    )
