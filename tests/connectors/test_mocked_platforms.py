"""Langfuse and LangSmith: the real clients and tracers, against stand-ins for their servers."""

import itertools
import threading

import pytest

from rageval import connectors, evaluate, load_run
from rageval.testing import ScriptedJudge
from rageval_langchain import RagEvalCallbackHandler
from support import crates, eventually, numbered_rows
from support.platforms import KEY, LangfuseServer, LangSmithServer

SERVERS = {
    "langfuse": lambda: LangfuseServer(4),
    "langfuse 3": lambda: LangfuseServer(3),
    "langsmith": lambda: LangSmithServer({"sdb_query_enabled": True}),
    "langsmith on ClickHouse": lambda: LangSmithServer({}),
}
SCORE = ("--metrics", "faithfulness,context_precision", "--llm", "m", "--no-cache")
ASKED = [crates.question(number) for number in range(7)]


@pytest.fixture(params=SERVERS)
def platform(request, monkeypatch, endpoint):
    from langsmith.utils import get_env_var

    monkeypatch.setattr("rageval.connectors.delivery._PATIENCE", 1.5)
    with SERVERS[request.param]() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        get_env_var.cache_clear()
        server.name = f"{request.param.split()[0]}:desk"
        for each in ASKED:
            server.trace(crates.chain, each)
        yield server
    get_env_var.cache_clear()


def writes(path, body):
    return path.endswith(("/scores", "/feedback")) and body


def faithfulness_in(platform):
    return sorted((q, value) for q, name, value, _ in platform.scores() if name == "faithfulness")


def expected(asked):
    return [(each, crates.faithfulness(each)) for each in asked]


def test_each_trace_gets_each_score_once_and_is_paid_for_once(cli, platform, endpoint):
    assert cli("score", platform.name, *SCORE).status == 0 and not platform.scores()
    assert cli("score", platform.name, *SCORE, "--write-back").status == 0
    assert faithfulness_in(platform) == expected(ASKED) and len(platform.scores()) == 14
    assert any("Not supported: Crate 3 is red" in each[3] for each in platform.scores())
    paid = len(endpoint.calls)
    platform.trace(crates.chain, crates.question(8))
    again = cli("score", platform.name, *SCORE, "--write-back")
    assert "1 new, 7 scored before" in again.err and len(platform.scores()) == 16
    assert len(endpoint.calls) == paid + 2


def test_an_unfinished_trace_is_left_for_later_and_an_old_one_alone(cli, platform):
    platform.reopen()
    found = cli("samples", platform.name)
    assert [row["question"] for row in found.rows] == ASKED[:-1] and "not finished" in found.err
    assert found.rows[0]["contexts"] == ["Crate 0 holds lanterns.", "Barrels hold tar."]
    assert "no finished request" in cli("score", platform.name, "--since", "0s", *SCORE).out


def test_a_sample_is_the_same_each_time(cli, platform):
    some = [cli("samples", platform.name, "--sample-rate", rate).rows for rate in (0, 0.5, 0.5, 1)]
    assert (some[0], some[1], len(some[3])) == ([], some[2], 7)


def test_being_throttled_loses_nothing(cli, platform):
    turns = itertools.count()
    throttled = 429, {"message": "slow down"}, ("Retry-After", "0")
    platform.script = lambda path, body: throttled if next(turns) % 9 == 4 else None
    assert cli("score", platform.name, *SCORE, "--write-back").status == 0
    assert faithfulness_in(platform) == expected(ASKED)


def test_what_could_not_be_written_is_counted_and_sent_later(cli, platform, endpoint, tmp_path):
    out = tmp_path / "run.jsonl"
    platform.script = lambda path, body: writes(path, body) and (400, {"message": f"no {KEY}"})
    ran = cli("score", platform.name, *SCORE, "--write-back", "--out", out)
    assert ran.status == 3 and "14 scores were not written" in ran.err and "faithfulness" in ran.out
    assert KEY not in ran.err + ran.out + out.read_text()
    platform.script, paid = lambda path, body: None, len(endpoint.calls)
    for _ in range(2):
        assert cli("export", out, "--write-to", platform.name).status == 0
    assert len(platform.scores()) == 14 and len(endpoint.calls) == paid


def test_a_run_file_grows_from_pass_to_pass_even_after_a_kill(cli, platform, endpoint, tmp_path):
    out = tmp_path / "run.jsonl"
    assert cli("score", platform.name, *SCORE, "--out", out).status == 0
    lines = out.read_text().splitlines(keepends=True)
    out.write_text("".join(each for each in lines if '"position": 2,' not in each))
    paid = len(endpoint.calls)
    assert cli("score", platform.name, *SCORE, "--out", out, "--write-back").status == 0
    assert sorted(row.sample.question for row in load_run(out).rows) == ASKED
    assert len(platform.scores()) == 14 and len(endpoint.calls) == paid + 2


def test_one_trace_that_cannot_be_read_costs_only_itself(cli, platform):
    route, spans = platform.route, getattr(platform, "runs", None) or platform.observations
    broken = spans[0].get("trace_id") or spans[0]["traceId"]
    platform.route = lambda *call: (400, {}) if broken in str(call) else route(*call)
    found = cli("samples", platform.name)
    assert [row["question"] for row in found.rows] == ASKED[1:] and "skipped 1" in found.err


def test_a_wrong_key_or_an_odd_reply_stops_it_with_the_cause(cli, platform):
    platform.script = lambda path, body: (401, {"message": f"bad key {KEY}"})
    ran = cli("score", platform.name, *SCORE)
    assert ran.status == 3 and "Check its key" in ran.err and KEY not in ran.err
    platform.script = lambda path, body: path not in ("/info", "/sessions") and (200, {"data": 7})
    assert cli("score", platform.name, *SCORE).status == 3


def test_a_live_scorer_goes_on_while_the_platform_hangs(platform):
    is_back = threading.Event()
    platform.script = lambda path, body: is_back.wait(60) and None
    sink = getattr(connectors, type(platform).__name__.removesuffix("Server"))("desk")
    handler = RagEvalCallbackHandler(["faithfulness"], ScriptedJudge(), sinks=[sink])
    for each in ASKED:
        crates.chain.invoke(each, {"callbacks": [handler]})
    eventually(lambda: len(handler.results) == sink.unwritten == 7)
    is_back.set()
    eventually(lambda: (sink.written, sink.unwritten) == (7, 0))
    handler.close()


def test_a_row_from_no_trace_is_counted(platform, caplog):
    sink = getattr(connectors, type(platform).__name__.removesuffix("Server"))("desk")
    evaluate(numbered_rows(2), ["faithfulness"], ScriptedJudge(), sinks=[sink])
    assert (sink.written, sink.unwritten) == (0, 2) and "from no trace" in caplog.text
