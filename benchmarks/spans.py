"""Any number of traces, copied from one that OpenInference recorded of the benchmarks' app."""

import base64
import json
import random

from google.protobuf.json_format import MessageToDict
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from apps import chain


class Traces:
    def __init__(self):
        provider, exporter = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        LangChainInstrumentor().instrument(tracer_provider=provider)
        chain().invoke("When is the ferry?")
        spans = exporter.get_finished_spans()
        self.spans_each, self._id = len(spans), spans[0].context.trace_id.to_bytes(16)
        self._protobuf = encode_spans(spans).SerializeToString()
        export = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
        for span in export["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = base64.b64decode(span[key]).hex()
        self._json = json.dumps(export["resourceSpans"][0]).encode()
        self._draws = random.Random(0)

    def export(self, form, count):
        """One export request that holds `count` new traces."""
        ids = [self._draws.randbytes(16) for _ in range(count)]
        if form == "protobuf":
            return b"".join(self._protobuf.replace(self._id, each) for each in ids)
        copies = (self._json.replace(self._id.hex().encode(), each.hex().encode()) for each in ids)
        return b'{"resourceSpans": [' + b", ".join(copies) + b"]}\n"
