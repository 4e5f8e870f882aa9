import random

from opentelemetry.sdk.trace import TracerProvider

from rageval.metrics import Metric
from rageval.online import Counts, Limits, RagEvalSpanProcessor
from support import eventually
from support.live import Given
from support.spans import collecting, rag_request


def attached(metrics=(Given,), **options):
    provider, processor = TracerProvider(), RagEvalSpanProcessor(metrics, **options)
    provider.add_span_processor(processor)
    return provider, processor


def finished_spans(requests=1):
    provider, exporter = collecting()
    for n in range(requests):
        rag_request(provider.get_tracer("app"), f"Question {n}?", answer="0.25")
    return list(exporter.get_finished_spans())


def test_each_trace_is_counted_once_and_the_provider_flushes_it():
    provider, processor = attached(sample_rate=0.5)
    tracer = provider.get_tracer("app")
    for _ in range(100):
        rag_request(tracer, answer="0.25")
        tracer.start_span("GET /health").end()
    assert provider.force_flush()
    counts = processor.counts
    assert (counts.seen, counts.scored + counts.skipped + counts.not_sampled) == (200, 200)
    assert min(counts.scored, counts.skipped, counts.not_sampled) > 20
    assert processor.rolling["given"].mean == 0.25


def test_a_flush_leaves_a_request_that_is_under_way_alone():
    provider, processor = attached()
    with (tracer := provider.get_tracer("app")).start_as_current_span("POST /ask"):
        rag_request(tracer, answer="1")
        assert provider.force_flush() and processor.counts.pending == 1
        rag_request(tracer, answer="0")
    provider.shutdown()
    assert processor.counts == Counts(seen=2, scored=2)


def test_spans_in_any_order_are_gathered():
    spans, processor = finished_spans(20), RagEvalSpanProcessor([Given])
    random.Random(0).shuffle(spans)
    for span in spans:
        processor.on_end(span)
    processor.flush()
    assert processor.counts == Counts(seen=20, scored=20)


def test_children_that_come_long_after_their_root_are_waited_for():
    *children, root = finished_spans()
    processor = RagEvalSpanProcessor([Given], limits=Limits(settle=0))
    processor.on_end(root)
    (held,) = processor._pipeline.backlog._live
    eventually(lambda: held.due > held.touched + 1)
    for span in children:
        processor.on_end(span)
    eventually(lambda: processor.counts == Counts(seen=1, scored=1))


def test_a_trace_with_no_root_is_closed_by_timeout_and_its_late_root_counts_for_nothing():
    *children, root = finished_spans()
    processor = RagEvalSpanProcessor([Given], limits=Limits(trace_timeout=0.3))
    for span in children:
        processor.on_end(span)
    eventually(lambda: processor.counts.scored)
    processor.on_end(root)
    processor.close()
    assert processor.counts == Counts(seen=1, scored=1)
    assert processor.results[0].sample.question == "Question 0?"


def test_a_trace_that_outgrows_the_limit_is_dropped_whole():
    provider, processor = attached(limits=Limits(max_bytes=10_000))
    rag_request(provider.get_tracer("app"), contexts=["x" * 20_000], answer="1")
    provider.shutdown()
    assert processor.counts == Counts(seen=1, dropped=1)


def test_the_judges_own_spans_are_never_scored():
    class Traced(Metric):
        def _score(self, row):
            rag_request(provider.get_tracer("judge"))
            return 1

    provider, processor = attached([Traced])
    rag_request(provider.get_tracer("app"))
    processor.flush()
    processor.flush()
    assert processor.counts == Counts(seen=1, scored=1)
