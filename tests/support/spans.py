"""Real SDK spans, saved as the exporters save them."""

import base64
import json

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


def collecting(provider=None, **options):
    provider, exporter = provider or TracerProvider(**options), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def as_protobuf(spans):
    return encode_spans(spans).SerializeToString()


def as_json(spans):
    export = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for span in spans_in(export):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(export)


def spans_in(export):
    return [s for r in export["resourceSpans"] for scope in r["scopeSpans"] for s in scope["spans"]]


def rag_request(tracer, question="When?", contexts=("At six.",), answer="At six."):
    """The three spans of an app that someone instrumented with OpenInference by hand."""

    def span(kind, **attributes):
        named = {key.replace("__", "."): value for key, value in attributes.items()}
        return tracer.start_as_current_span(
            kind.lower(), attributes={"openinference.span.kind": kind, **named}
        )

    documents = {f"retrieval.documents.{n}.document.content": t for n, t in enumerate(contexts)}
    with span("CHAIN", input__value=question, output__value=answer) as root:
        with span("RETRIEVER", input__value=question, **documents):
            pass
        with span("LLM", input__value="\n".join([*contexts, question]), output__value=answer):
            pass
    return root.get_span_context()
