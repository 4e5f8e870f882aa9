"""What the LangChain handler adds to a request, and what an in-process local judge does to p99."""

import statistics
import time

from langchain_core.callbacks import BaseCallbackHandler
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.sdk.trace import TracerProvider

from apps import chain
from common import print_table
from rageval.online.loop import background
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


def against_nothing(app, handler):
    """The two take turns, request by request, so that drift in the machine's speed hits both."""
    nothing = DoesNothing()
    turns = [latencies(app, nothing, 1) + latencies(app, handler, 1) for _ in range(REQUESTS)]
    return [statistics.fmean(each) for each in zip(*turns, strict=True)]


def in_blocks(app, measure):
    """For a way that works between requests too, or that cannot be switched on for just one."""
    return [statistics.fmean(each) for each in (latencies(app, DoesNothing(), REQUESTS), measure())]


def undisturbed(app, handler):
    """With the scorer's thread held, which otherwise takes its turns at Python's one lock."""
    with background.parked():
        return against_nothing(app, handler)


def added_latency():
    app = chain()
    unsampled, sampled = (RagEvalCallbackHandler([], sample_rate=rate) for rate in (1e-12, 1))
    ways = {
        "rageval, unsampled": lambda: against_nothing(app, unsampled),
        "rageval, sampled": lambda: in_blocks(app, lambda: latencies(app, sampled, REQUESTS)),
        "of that, on the request's own path": lambda: undisturbed(app, sampled),
        "OpenInference": lambda: in_blocks(app, lambda: with_openinference(app)),
    }
    rounds = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            rounds[name].append(way())
            sampled.flush()
    assert sampled.counts.scored / 2 == unsampled.counts.not_sampled == ROUNDS * REQUESTS
    rows = []
    for name, pairs in rounds.items():
        base, added = (
            statistics.median(each) for each in zip(*((a, b - a) for a, b in pairs), strict=True)
        )
        rows.append([name, f"{base:.2f} ms", f"{added:.2f} ms", f"{added / base:.1%}"])
    print_table(["", "With a handler that does nothing", "Added", "Share"], rows)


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
