import random
import subprocess
import sys
import threading
from datetime import date, timedelta

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from rageval import InputError, load_run
from rageval.judges import LLMJudge
from rageval.online import Counts, Limits, Scorer
from rageval.online.sampling import Sampler
from support import FERRY, eventually
from support.endpoint import Endpoint, error
from support.live import Given, Hung, adds_up, ask, run_script
from support.spans import collecting

try:
    from opentelemetry.sdk.logs import LoggerProvider
    from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
except ImportError:  # their names before OpenTelemetry 1.46
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor

HALF_TRUE = {"contexts": [FERRY], "answer": "Bicycles travel free. Ann Lee pays double."}


def test_a_block_captures_a_request_of_an_app_on_no_framework():
    with Scorer([]) as scorer:
        with scorer.capture(
            "And Sundays?", ground_truth="No.", history=[("user", "Hi")], team="b"
        ) as request:
            request.contexts = [{"id": "d1", "text": FERRY}, "More."]
            request.answer = "Never."
        with pytest.raises(KeyError), scorer.capture("Fails?") as request:
            request.contexts, request.answer = [], {}["no"]
        with scorer.capture("Forgot?") as request:
            request.answer = "The contexts were not set."
    (sample,) = (row.sample for row in scorer.results)
    assert (sample.question, sample.contexts, sample.answer) == (
        "And Sundays?",
        (FERRY, "More."),
        "Never.",
    )
    assert (sample.context_ids, sample.ground_truth, sample.metadata) == (
        ("d1", None),
        "No.",
        {"team": "b", "turn": 2},
    )
    assert sample.history == (("user", "Hi"),)
    assert scorer.counts == Counts(seen=3, scored=1, skipped=2)


def test_sampling_keeps_its_rate_within_the_tracers_own_sample_and_varies_with_the_salt():
    draws, theirs = random.Random(0), TraceIdRatioBased(0.1)
    ids = [draws.getrandbits(128) for _ in range(50_000)]
    traced = [
        f"{each:032x}" for each in ids if theirs.should_sample(None, each, "").decision.is_sampled()
    ]
    ours, salted = (set(filter(Sampler(0.1, salt), traced)) for salt in ("a", "b"))
    assert 0.085 < len(ours) / len(traced) < 0.115
    assert len(ours & salted) / len(ours) < 0.15
    assert ours <= set(filter(Sampler(0.2, "a"), traced))


def test_another_process_samples_the_same_traces():
    program = "from rageval.online.sampling import *\n"
    program += "print([Sampler(0.5, 's')(str(n)) for n in range(40)])"
    there = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert there.stdout.strip() == str([Sampler(0.5, "s")(str(n)) for n in range(40)])


@pytest.mark.parametrize(("rate", "scored"), [(0, ["vip"]), (1, ["vip", "plain"])])
def test_a_rule_overrides_the_rate(rate, scored):
    def rule(sample):
        return {"vip": True, "probe": False}.get(sample.metadata["who"])

    with Scorer([], sample_rate=rate, rule=rule) as scorer:
        for who in ("vip", "probe", "plain"):
            ask(scorer, who=who)
    assert [row.sample.metadata["who"] for row in scorer.results] == scored
    assert scorer.counts.not_sampled == 3 - len(scored)


def test_the_cap_per_minute():
    with Scorer([Given], max_per_minute=3) as scorer:
        for _ in range(5):
            ask(scorer)
    assert scorer.counts == Counts(seen=5, scored=3, over_budget=2)


def test_the_daily_budget_holds_until_the_next_day(endpoint, monkeypatch):
    scorer = Scorer(["faithfulness"], "judge", daily_tokens=1500)
    for n in range(20):
        ask(scorer, f"It leaves at {n}.")
    scorer.flush()
    counts = scorer.counts
    assert counts.scored >= 3 and counts.scored + counts.over_budget == 20
    assert 120 * len(endpoint.calls) <= 1500
    monkeypatch.setattr("rageval.calls.spending._today", lambda: date.today() + timedelta(days=2))
    ask(scorer, "It is tomorrow.")
    scorer.flush()
    assert scorer.counts.scored == counts.scored + 1


def test_a_hung_judge_never_holds_the_app_and_the_counts_add_up():
    scorer = Scorer([hung := Hung()], sample_rate=0.5, limits=Limits(max_pending=50))
    for _ in range(3000):
        ask(scorer)
        assert adds_up(scorer.counts)
    assert not scorer.flush(0.05)
    counts = scorer.counts
    assert (counts.seen, counts.pending, counts.dropped + counts.not_sampled) == (3000, 50, 2950)
    hung.release.set()
    assert scorer.flush()
    assert (scorer.counts.scored, scorer.counts.pending, scorer._pipeline.backlog._bytes) == (
        50,
        0,
        0,
    )


def test_what_is_held_is_bounded_in_bytes_and_age():
    scorer = Scorer([hung := Hung()], max_workers=1, limits=Limits(max_bytes=100_000, max_age=0.5))
    for n in range(10):
        ask(scorer, contexts=[str(n) * 30_000])
    assert scorer.counts.dropped == 7
    eventually(lambda: scorer.counts.dropped == 9)
    hung.release.set()


def test_a_judgement_that_never_ends_fails_in_the_end():
    with Scorer([hung := Hung()], limits=Limits(score_timeout=0.05)) as scorer:
        ask(scorer)
    assert scorer.counts == Counts(seen=1, failed=1)
    hung.release.set()


def test_requests_wait_out_an_outage_and_are_scored_when_the_judge_is_back(quick_retries, caplog):
    with Endpoint() as gone:
        scorer = Scorer(["faithfulness"], LLMJudge("judge", base_url=gone.url))
    for n in range(5):
        ask(scorer, f"It leaves at {n}.")
    eventually(lambda: "paused" in caplog.text)
    assert scorer.counts == Counts(seen=5, pending=5)
    with Endpoint(gone.server_port):
        eventually(lambda: scorer.counts == Counts(seen=5, scored=5))


def test_a_flush_does_not_wait_out_a_wrong_key_and_scoring_resumes_after_it(endpoint):
    endpoint.script = lambda call: error(401, "No.")
    scorer = Scorer(["faithfulness"], "judge")
    for n in range(40):
        ask(scorer, f"It leaves at {n}.")
    assert scorer.flush(60)
    assert scorer.counts == Counts(seen=40, failed=40)
    assert "API key" in scorer.results[-1].scores["faithfulness"].reason
    assert len(endpoint.calls) <= 2
    endpoint.script = lambda call: None
    ask(scorer)
    assert scorer.flush(60) and scorer.counts.scored == 1


@pytest.mark.parametrize(
    ("option", "outcome"),
    [("on_result", "scored"), ("rule", "failed"), ("redact", "failed"), ("extract", "skipped")],
)
def test_a_users_function_that_raises_reaches_neither_the_app_nor_the_next_request(option, outcome):
    with Scorer([Given], **{option: lambda given: 1 / 0}) as scorer:
        ask(scorer)
        ask(scorer)
    assert scorer.counts == Counts(seen=2, **{outcome: 2})


def test_callbacks_run_off_the_requests_thread_and_may_flush():
    threads = []
    with Scorer(
        [Given], on_result=lambda row: threads.append((threading.current_thread(), scorer.flush()))
    ) as scorer:
        ask(scorer)
    assert threads[0][0] is not threading.current_thread()


def test_redact_runs_before_the_judge_and_every_sink(endpoint, tmp_path):
    def redact(text):
        return text.replace("Ann Lee", "[name]")

    with Scorer(
        ["faithfulness", "context_recall"], "judge", redact=redact, out=tmp_path / "run.jsonl"
    ) as scorer:
        ask(
            scorer,
            "Ann Lee pays.",
            "Ann Lee?",
            ["Ann Lee."],
            ground_truth="Ann Lee!",
            history=[("user", "Ann Lee")],
            user={"name": "Ann Lee"},
        )
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    everything = f"{endpoint.calls} {scorer.results} {stored}"
    assert "[name] pays" in everything and "Ann Lee" not in everything


@pytest.mark.parametrize("include_text", [False, True])
def test_events_and_metrics_are_tied_to_the_span_and_hold_no_text_unless_asked(
    endpoint, include_text
):
    logs, events, reader = LoggerProvider(), InMemoryLogRecordExporter(), InMemoryMetricReader()
    logs.add_log_record_processor(SimpleLogRecordProcessor(events))
    providers = {"logger_provider": logs, "meter_provider": MeterProvider([reader])}
    with Scorer(
        ["faithfulness", "context_recall"], "judge", include_text=include_text, **providers
    ) as scorer:
        with collecting()[0].get_tracer("app").start_as_current_span("POST /ask") as span:
            ask(scorer, **HALF_TRUE)
        ask(scorer, contexts=None)
    scored, unscored = (each.log_record for each in events.get_finished_logs())
    assert scored.event_name == "gen_ai.evaluation.result"
    assert (scored.trace_id, scored.span_id) == (span.context.trace_id, span.context.span_id)
    assert scored.attributes["gen_ai.evaluation.name"] == "faithfulness"
    assert scored.attributes["gen_ai.evaluation.score.value"] == 0.5
    assert "gen_ai.evaluation.score.value" not in unscored.attributes
    assert ("Ann Lee" in str(dict(scored.attributes))) == include_text
    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name: metric.data.data_points for metric in scope.metrics}
    assert [(each.count, each.sum) for each in points["rageval.score"]] == [(1, 0.5)]
    outcomes = {
        each.attributes["rageval.outcome"]: each.value
        for each in points["rageval.requests"]
        if each.value
    }
    assert outcomes == {"scored": 1, "skipped": 1}


def test_forked_workers_score_their_own_requests_into_one_run_file(tmp_path):
    out = tmp_path / "run.jsonl"
    run_script(f"""
scorer = Scorer([Given], out={str(out)!r})
ask(scorer, worker="parent"); scorer.flush(); ask(scorer, worker="parent")
for worker in range(3):
    if not os.fork():
        for n in range(50):
            ask(scorer, contexts=["x" * 20_000], worker=worker)
        sys.exit(scorer.counts.seen != 50)
assert not any(os.wait()[1] for _ in range(3))
""")
    rows = load_run(out).rows
    workers = [row.sample.metadata["worker"] for row in rows]
    assert {each: workers.count(each) for each in workers} == {"parent": 2, 0: 50, 1: 50, 2: 50}
    assert len({row.sample.trace_id for row in rows}) == 152
    assert all(row.time for row in rows)


def test_exit_scores_what_is_held(endpoint):
    printed, _ = run_script(f"""
scorer = Scorer(["faithfulness"], "judge", on_result=lambda row: print(row.scores["faithfulness"]))
ask(scorer, **{HALF_TRUE})
""")
    assert printed == ["0.500"]


def test_exit_does_not_wait_for_a_hung_judge_past_the_deadline():
    _, warned = run_script("ask(scorer := Scorer([Hung], limits=Limits(exit_deadline=0.2)))")
    assert "dropped" in warned and "Traceback" not in warned


@pytest.mark.parametrize(
    "options",
    [{"sample_rate": 5}, {"metrics": ["nope"]}, {"alert_below": {"nope": 0.5}}, {"window": 1}],
)
def test_bad_settings_are_refused_at_once(options):
    with pytest.raises(InputError):
        Scorer(**{"metrics": [Given], **options})


def test_a_run_file_of_other_metrics_is_refused(tmp_path):
    Scorer([Given], out=tmp_path / "run.jsonl")
    with pytest.raises(InputError, match="different run"):
        Scorer([Hung], out=tmp_path / "run.jsonl")
