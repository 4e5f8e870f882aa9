"""What the LangChain handler adds to a request, and what an in-process local judge does to p99."""

import statistics
import time

from langchain_core.callbacks import BaseCallbackHandler
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.sdk.trace import TracerProvider

from apps import chain
from common import print_table
from rageval_langchain import RagEvalCallbackHandler

ROUNDS, REQUESTS = 20, 150


class DoesNothing(BaseCallbackHandler):
    def on_chat_model_start(self, *given, **details):
        pass  # without it, LangChain would raise and fall back, and slow the baseline


def latencies(app, handler, count):
    times = []
    for number in range(count):
        start = time.perf_counter()
        app.invoke(f"Question {number}?", {"callbacks": [handler]})
        times.append(1000 * (time.perf_counter() - start))
    return times


def with_openinference(app):
    # With no exporter, which flatters it. Our figure includes reading the samples.
    (instrumentor := LangChainInstrumentor()).instrument(tracer_provider=TracerProvider())
    try:
        return latencies(app, DoesNothing(), REQUESTS)
    finally:
        instrumentor.uninstrument()


def added_latency():
    app = chain()
    unsampled, sampled = (RagEvalCallbackHandler([], sample_rate=rate) for rate in (0, 1))
    ways = {
        "A handler that does nothing": lambda: latencies(app, DoesNothing(), REQUESTS),
        "rageval, unsampled": lambda: latencies(app, unsampled, REQUESTS),
        "rageval, sampled": lambda: latencies(app, sampled, REQUESTS),
        "OpenInference": lambda: with_openinference(app),
    }
    means = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            means[name].append(statistics.fmean(way()))
            sampled.flush()
    assert sampled.counts.scored == unsampled.counts.not_sampled == ROUNDS * REQUESTS
    base, *_ = medians = [statistics.median(each) for each in means.values()]
    rows = ([n, f"{m:.3f} ms", f"{m / base - 1:+.1%}"] for n, m in zip(ways, medians, strict=True))
    print_table(["", "A request", "Added"], rows)


def with_the_local_judge():
    app, busy = chain(latency=0.02), RagEvalCallbackHandler(["faithfulness"])
    latencies(app, busy, 1)
    busy.flush()
    rows = []
    for name, handler in (("No judge", DoesNothing()), ("The local judge, kept busy", busy)):
        cuts = statistics.quantiles(latencies(app, handler, 1000), n=100)
        rows.append([name, f"{cuts[49]:.1f} ms", f"{cuts[98]:.1f} ms"])
    assert busy.counts.pending and busy.counts.scored > 1
    print_table(["A 20 ms model call with", "p50", "p99"], rows)
    busy.close(0)


added_latency()
with_the_local_judge()
