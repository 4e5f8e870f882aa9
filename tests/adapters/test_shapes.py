"""Each shape of app on the real framework, checked against the prompt that its model received."""

import random

import pytest
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from opentelemetry.sdk.trace import TracerProvider

from rageval.online import Counts, RagEvalSpanProcessor
from rageval.traces import read_traces
from rageval_langchain import RagEvalCallbackHandler
from rageval_llamaindex import instrument
from support import langchain_apps, llamaindex_apps
from support.spans import as_json, as_protobuf, collecting

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SHAPES = [
    *(("langchain", name) for name in langchain_apps.SHAPES),
    *(("llamaindex", name) for name in llamaindex_apps.SHAPES),
]


def captured(framework, name, **options):
    attach = RagEvalCallbackHandler if framework == "langchain" else instrument
    with attach(metrics=[], **options) as scorer:
        if framework == "langchain":
            expected = langchain_apps.SHAPES[name]({"callbacks": [scorer]})
        else:
            expected = llamaindex_apps.SHAPES[name]()
        assert scorer.flush(60)
        assert not scorer.skipped
        assert scorer.counts == Counts(seen=len(expected), scored=len(expected))
        assert not scorer._pipeline.recorder.runs
    return [row.sample for row in scorer.results], expected


def check(samples, expected):
    assert len(samples) == len(expected)
    by_question = {sample.question: sample for sample in samples}
    for each in expected:
        each.check(by_question[each.question])


@pytest.mark.parametrize(("framework", "name"), SHAPES)
def test_the_adapter_captures_what_the_model_was_shown(framework, name):
    check(*captured(framework, name))


@pytest.mark.parametrize(("framework", "name"), SHAPES)
def test_its_spans_saved_in_any_order_give_the_same_samples(framework, name, tmp_path):
    provider, exporter = collecting()
    live, expected = captured(framework, name, tracer_provider=provider)
    check(live, expected)
    spans = list(exporter.get_finished_spans())
    assert not any(span.dropped_attributes for span in spans)
    (tmp_path / "all.pb").write_bytes(as_protobuf(spans))
    assert set(read_traces(tmp_path / "all.pb")) == set(live)
    random.Random(name).shuffle(spans)
    (tmp_path / "lines.jsonl").write_text("".join(as_json([span]) + "\n" for span in spans))
    assert set(read_traces(tmp_path / "lines.jsonl")) == set(live)


@pytest.mark.parametrize(("framework", "name"), SHAPES)
def test_the_processor_reads_the_same_from_openinference(framework, name):
    provider, processor = TracerProvider(), RagEvalSpanProcessor(metrics=[])
    provider.add_span_processor(processor)
    tracer = LangChainInstrumentor() if framework == "langchain" else LlamaIndexInstrumentor()
    tracer.instrument(tracer_provider=provider)
    try:
        apps = langchain_apps.SHAPES if framework == "langchain" else llamaindex_apps.SHAPES
        expected = apps[name]({}) if framework == "langchain" else apps[name]()
    finally:
        tracer.uninstrument()
    provider.shutdown()
    samples = [row.sample for row in processor.results]
    assert samples, processor.skipped
    check(samples, expected)
