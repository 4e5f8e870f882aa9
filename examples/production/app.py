"""An app that knows nothing of rageval, and sends its traces to `rageval serve`.

pip install openinference-instrumentation-langchain opentelemetry-exporter-otlp-proto-http
rageval serve --metrics faithfulness --out live.jsonl &
python examples/production/app.py
curl -s localhost:4318/metrics | grep rageval_rolling
"""

import sys

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

SCRIPT = {
    "When does the first ferry leave?": "The first ferry leaves at 06:40.",
    "What does it cost to take a bicycle?": "Bicycles travel free.",
    "Can I eat on board?": "The ferry has a sushi bar.",
}

receiver = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:4318/v1/traces"
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(receiver)))
LangChainInstrumentor().instrument(tracer_provider=provider)


def search(question):
    return [Document("The first ferry leaves at 06:40."), Document("Bicycles travel free.")]


chain = (
    {"context": search, "question": RunnablePassthrough()}
    | PromptTemplate.from_template("{context}\n\nQuestion: {question}")
    | FakeListChatModel(responses=list(SCRIPT.values()))
)
for question in SCRIPT:
    print(question, chain.invoke(question).text)
provider.shutdown()
