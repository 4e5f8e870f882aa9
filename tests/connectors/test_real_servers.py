"""A real LangChain app, traced into a real Phoenix and a real MLflow by their own tracers."""

import contextlib
import subprocess
import sys
import threading
import uuid

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from rageval import connectors
from rageval.online import RagEvalSpanProcessor
from rageval.testing import ScriptedJudge
from rageval_langchain import RagEvalCallbackHandler
from support import crates, eventually, servers

pytestmark = [pytest.mark.servers, pytest.mark.timeout(400)]
SCORE = ("--metrics", "faithfulness,context_precision", "--llm", "m", "--no-cache")


class Phoenix:
    def __init__(self, url, project):
        from phoenix.client import Client

        self.url, self.project, self.client = url, project, Client(base_url=url)

    @contextlib.contextmanager
    def tracing(self):
        from openinference.instrumentation.langchain import LangChainInstrumentor

        provider = TracerProvider(resource=Resource({"openinference.project.name": self.project}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{self.url}/v1/traces")))
        LangChainInstrumentor().instrument(tracer_provider=provider)
        try:
            yield provider
        finally:
            LangChainInstrumentor().uninstrument()
            provider.force_flush()

    def roots(self):
        with contextlib.suppress(Exception):  # the project is made with its first span
            spans = self.client.spans
            return spans.get_spans(project_identifier=self.project, parent_id="null", limit=999)
        return []

    def scores(self):
        asked = {s["context"]["span_id"]: s["attributes"].get("input.value") for s in self.roots()}
        found = self.client.spans.get_span_annotations(
            span_ids=asked, project_identifier=self.project
        )
        return [
            (asked[a["span_id"]], a["name"], a["result"]["score"], a["result"]["explanation"])
            for a in found
        ]


class MLflow:
    def __init__(self, url, project):
        import mlflow

        self.project, self.mlflow = project, mlflow
        mlflow.set_tracking_uri(url)
        self.experiment = mlflow.set_experiment(project).experiment_id

    @contextlib.contextmanager
    def tracing(self):
        self.mlflow.langchain.autolog()
        try:
            yield None
        finally:
            self.mlflow.langchain.autolog(disable=True)
            self.mlflow.flush_trace_async_logging()

    def roots(self):
        return self.mlflow.search_traces(locations=[self.experiment], return_type="list")

    def scores(self):
        return [
            (trace.data.request.strip('"'), each.name, each.value, each.rationale)
            for trace in self.roots()
            for each in trace.info.assessments
        ]


@pytest.fixture(scope="module", params=[Phoenix, MLflow], ids=lambda kind: kind.__name__)
def server(request, tmp_path_factory):
    with servers.started(request.param.__name__.lower(), tmp_path_factory.mktemp("server")) as url:
        yield request.param, url


@pytest.fixture
def platform(server, monkeypatch):
    kind, url = server
    addresses = dict.fromkeys(("PHOENIX_COLLECTOR_ENDPOINT", "MLFLOW_TRACKING_URI"), url)
    for name, value in (servers.QUIET | addresses).items():
        monkeypatch.setenv(name, value)
    found = kind(url, f"help desk {uuid.uuid4().hex[:6]}")
    found.name = f"{kind.__name__.lower()}:{found.project}"
    return found


def traced(platform, count):
    asked = [crates.question(number) for number in range(count)]
    with platform.tracing():
        for each in asked:
            crates.chain.invoke(each)
    eventually(lambda: len(platform.roots()) == count)
    return sorted((each, crates.faithfulness(each)) for each in asked)


def faithfulness_in(platform):
    return sorted((q, value) for q, name, value, _ in platform.scores() if name == "faithfulness")


def test_one_command_scores_the_traces_and_the_platform_shows_it(
    cli, platform, endpoint, monkeypatch
):
    for module in ("_phoenix", "_mlflow"):
        monkeypatch.setattr(f"rageval.connectors.{module}.PAGE", 4)
    expected = traced(platform, 10)
    assert cli("score", platform.name, *SCORE).status == 0 and not platform.scores()
    ran = cli("score", platform.name, "--since", "1d", *SCORE, "--write-back")
    assert ran.status == 0 and faithfulness_in(platform) == expected, ran
    assert any("Not supported: Crate 3 is red" in each[3] for each in platform.scores())
    paid = len(endpoint.calls)
    assert cli("score", platform.name, *SCORE, "--write-back").status == 0
    assert (len(platform.scores()), len(endpoint.calls)) == (20, paid)
    assert cli("score", f"{platform.name}?", *SCORE).status == 2


@pytest.mark.parametrize("keeps_a_run_file", [False, True])
def test_a_kill_halfway_leaves_each_score_once(cli, platform, endpoint, tmp_path, keeps_a_run_file):
    expected, is_killed = traced(platform, 12), threading.Event()
    command = ["score", platform.name, *SCORE, "--write-back", "--max-workers", "1"]
    command += ["--out", str(tmp_path / "run.jsonl")] * keeps_a_run_file
    endpoint.script = lambda call: len(endpoint.calls) > 12 and is_killed.wait(200) and None
    process = subprocess.Popen([sys.executable, "-m", "rageval", *command])
    eventually(platform.scores)
    process.kill()
    process.wait()
    is_killed.set()
    assert len(platform.scores()) < 24
    assert cli(*command).status == 0
    assert faithfulness_in(platform) == expected and len(platform.scores()) == 24


def test_a_live_scorer_writes_to_a_trace_that_arrives_after_its_score(platform):
    sink = getattr(connectors, type(platform).__name__)(platform.project)
    options = {"metrics": ["faithfulness"], "llm": ScriptedJudge("red"), "sinks": [sink]}
    with platform.tracing() as provider:
        if provider:
            provider.add_span_processor(scorer := RagEvalSpanProcessor(**options))
        else:
            scorer = RagEvalSpanProcessor(**options)
            platform.mlflow.tracing.provider.provider.get_or_init_tracer("x")
            platform.mlflow.tracing.provider.provider.get().add_span_processor(scorer)
        crates.chain.invoke(crates.question(3))
        eventually(lambda: sink.written == 1)
    scorer.close()
    assert faithfulness_in(platform) == [(crates.question(3), 0.5)]


@pytest.mark.parametrize("server", [MLflow], indirect=True)
def test_another_tracers_spans_are_read_out_of_mlflow(cli, platform, server, monkeypatch):
    headers = f"x-mlflow-experiment-id={platform.experiment}"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", headers)
    with Phoenix(server[1], "unused").tracing():
        crates.chain.invoke(crates.question(1))
    (row,) = cli("samples", platform.name).rows
    assert (row["answer"], len(row["contexts"])) == ("Crate 1 holds lanterns.", 2)


@pytest.mark.parametrize("server", [Phoenix], indirect=True)
def test_a_handlers_score_lands_on_the_apps_span_around_it(platform):
    sink = connectors.Phoenix(platform.project)
    handler = RagEvalCallbackHandler(["faithfulness"], ScriptedJudge("red"), sinks=[sink])
    with platform.tracing() as provider, provider.get_tracer("app").start_as_current_span("GET /"):
        crates.chain.invoke(crates.question(3), {"callbacks": [handler]})
    eventually(lambda: sink.written == 1)
    handler.close()
    assert faithfulness_in(platform) == [(None, 0.5)]
