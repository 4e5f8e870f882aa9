"""The service on each row, and figures and alerts for each of a few labels."""

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import Resource

from rageval import InputError, evaluate
from rageval.online import Limits, RagEvalSpanProcessor, Scorer
from rageval.traces import read_traces
from support.live import Given, ask
from support.spans import as_json, as_protobuf, collecting, rag_request

RESOURCE = {"service.name": "desk", "service.version": "1.2", "deployment.environment.name": "prod"}
KEPT = {"service.name": "desk", "service.version": "1.2", "environment": "prod"}


@pytest.mark.parametrize("way", ["live", "json", "protobuf", "console"])
def test_a_row_keeps_its_service_and_the_session_of_the_span_around_it(way, tmp_path):
    provider, exporter = collecting(resource=Resource.create({**RESOURCE, "host.name": "h"}))
    provider.add_span_processor(processor := RagEvalSpanProcessor([]))
    tracer = provider.get_tracer("app")
    with tracer.start_as_current_span("POST /ask", attributes={"session.id": "s1"}):
        rag_request(tracer)
    processor.close()
    spans, sample = exporter.get_finished_spans(), processor.results[0].sample
    if way != "live":
        text = as_json(spans) if way == "json" else "\n".join(each.to_json() for each in spans)
        (tmp_path / "t").write_bytes(as_protobuf(spans) if way == "protobuf" else text.encode())
        (sample,) = read_traces(tmp_path / "t")
    assert sample.metadata == {**KEPT, "conversation_id": "s1"}


def test_with_no_tracer_the_usual_variables_name_the_service(monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "desk")
    monkeypatch.setenv(
        "OTEL_RESOURCE_ATTRIBUTES", "service.version=1.2,deployment.environment=prod"
    )
    with Scorer([]) as scorer:
        ask(scorer)
    assert scorer.results[0].sample.metadata == KEPT


def test_a_run_from_before_services_were_kept_is_resumed(tmp_path):
    row = {"answer": "1", "trace_id": "a" * 32}
    evaluate([row], [Given], out=tmp_path / "run")
    assert len(evaluate([row | KEPT], [Given], out=tmp_path / "run").rows) == 1


def test_a_bad_version_alerts_although_the_whole_is_well():
    alerts = []
    options = {"by": "version", "alert_below": {"given": 0.5}, "on_alert": alerts.append}
    with Scorer([Given], **options) as scorer:
        for n in range(120):
            ask(scorer, "1" if n % 4 else "0", version=1 if n % 4 else 2)
    assert [each.labels for each in alerts] == [{"version": "2"}]
    assert "given for version=2 is" in str(alerts[0])


def test_values_past_the_cap_are_other_until_an_old_one_is_stale(monkeypatch, caplog):
    reader, limits = InMemoryMetricReader(), Limits(max_groups=2)
    with Scorer(
        [Given], by=["user"], limits=limits, meter_provider=MeterProvider([reader])
    ) as scorer:
        for user in (None, "a", "b", "c", "a"):
            ask(scorer, user=user)
            scorer.flush()
        monkeypatch.setattr("rageval.online.groups._STALE_SECONDS", 0)
        ask(scorer, user="d")
    metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    points = next(each for each in metrics if each.name == "rageval.score").data.data_points
    counted = {each.attributes["user"]: each.count for each in points}
    assert counted == {"unknown": 1, "a": 2, "other": 2, "d": 1} and "'other'" in caplog.text
    with pytest.raises(InputError, match="at most 4"):
        Scorer([Given], by="a,b,c,d,e")
