"""Retries, limits, the cache and the bill."""

import asyncio
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from itertools import pairwise

import openai
import pytest

from rageval import InputError, RunStoppedError, estimate, evaluate, load_run
from rageval.calls.cache import Cache
from rageval.calls.limits import Slots
from rageval.judges import EndpointEmbeddings, LLMJudge
from rageval.judges.llm.forms import SUPPORT, Form, numbered
from rageval.metrics import faithfulness
from support import FIXTURES, TWO_OF_THREE, eventually, numbered_rows, write_jsonl
from support.endpoint import Endpoint, Reply, error, said

ONE = [TWO_OF_THREE]


def scored(result):
    return result.summary["faithfulness"].scored


def command(path, *more):
    return [
        sys.executable,
        "-m",
        "rageval",
        "score",
        path,
        "--metrics=faithfulness",
        "--llm=judge",
        *more,
    ]


@pytest.mark.parametrize(
    ("share", "fault"),
    [
        (0.2, error(429, "Slow down.", {"retry-after-ms": "10"})),
        (0.2, error(500, "Oops.")),
        (0.2, Reply(b"<html>Bad gateway</html>")),
        (0.1, said('{"S1": ["The', "length")),
    ],
)
def test_every_score_arrives_through_passing_faults(endpoint, quick_retries, share, fault):
    draws = random.Random(1)
    endpoint.script = lambda call: draws.random() < share and fault
    assert scored(evaluate(numbered_rows(80), [faithfulness], "judge", max_workers=1)) == 80
    assert len(endpoint.calls) > 80


def test_there_is_one_layer_of_retries(endpoint, quick_retries):
    endpoint.script = lambda call: error(500, "Oops.")
    client = openai.OpenAI(max_retries=5)
    with pytest.raises(RunStoppedError, match="HTTP 500"):
        evaluate(ONE, [faithfulness], LLMJudge("judge", client=client))
    assert len(endpoint.calls) == 6 + 1  # and the probe


def test_a_request_that_hangs_is_sent_again(endpoint, quick_retries):
    endpoint.script = lambda call: len(endpoint.calls) == 1 and endpoint.closing.wait() and None
    assert scored(evaluate(ONE, [faithfulness], LLMJudge("judge", timeout=1))) == 1


def test_a_server_that_is_not_there_stops_the_run(quick_retries):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        judge = LLMJudge("judge", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(RunStoppedError, match="server is up"):
            evaluate(numbered_rows(50), [faithfulness], judge)


def test_concurrency_backs_off_and_recovers():
    async def most_at_once(slots):
        active, peak = 0, 0

        async def one():
            nonlocal active, peak
            async with slots.take(0):
                active += 1
                peak = max(peak, active)
                await asyncio.sleep(0)
                active -= 1

        await asyncio.gather(*(one() for _ in range(40)))
        return peak

    slots = Slots(10)
    slots.throttled(60)
    slots.throttled(60)
    assert asyncio.run(most_at_once(slots)) == 7
    for _ in range(100):
        slots.succeeded()
    assert asyncio.run(most_at_once(slots)) == 10


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 120_000}])
def test_a_rate_limit_spaces_the_requests(endpoint, limit):
    start = time.monotonic()
    evaluate(numbered_rows(6), [faithfulness], LLMJudge("judge", **limit))
    assert endpoint.calls[-1].time - start >= 0.5


def test_a_wrong_key_stops_at_once_with_exit_3_and_is_never_shown(endpoint, cli, tmp_path):
    endpoint.script = lambda call: error(401, f"Incorrect API key provided: {endpoint.key}")
    ran = cli(*command(write_jsonl(tmp_path / "rows.jsonl", numbered_rows(50)))[3:])
    assert (ran.status, len(endpoint.calls)) == (3, 1)
    assert "refused the API key" in ran.err
    assert endpoint.key not in ran.out + ran.err


def test_no_key_reaches_the_run_file_or_the_cache(endpoint, tmp_path):
    endpoint.script = lambda c: "Crate 1 " in str(c.body) and error(400, f"Bad: {endpoint.key}")
    judge = LLMJudge("judge", base_url=endpoint.url.replace("//", "//user:hunter2pass@"))
    assert (
        scored(evaluate(numbered_rows(3), [faithfulness], judge, out=tmp_path / "run.jsonl")) == 2
    )
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert endpoint.key.encode() not in stored
    assert b"hunter2pass" not in stored


def test_a_second_run_is_free_unless_the_cache_is_bypassed_or_cleared(endpoint, cli):
    def paid(**options):
        return evaluate(ONE, [faithfulness], "judge", **options).usage.requests

    assert [paid(), paid(), paid(cache=False)] == [1, 0, 1]
    assert "holds 1 replies" in cli("cache").out
    assert "holds 0 replies" in cli("cache", "clear").out
    assert paid() == 1


def test_the_cache_tells_endpoints_models_prompts_settings_and_inputs_apart(endpoint):
    evaluate(ONE, [faithfulness], "judge")
    with Endpoint() as other:
        for rows, metric, judge in [
            (ONE, faithfulness, LLMJudge("judge", base_url=other.url)),
            (ONE, faithfulness, "another"),
            (ONE, faithfulness.with_prompts(verify="Be strict."), "judge"),
            (ONE, faithfulness, LLMJudge("judge", parameters={"seed": 1})),
            ([{**TWO_OF_THREE, "contexts": ["Other."]}], faithfulness, "judge"),
        ]:
            assert evaluate(rows, [metric], judge).usage.requests


def test_a_damaged_cache_costs_no_score(endpoint, caplog):
    path = Cache.default().path
    path.parent.mkdir()
    path.write_bytes(b"not a database" * 100)
    assert scored(evaluate(ONE, [faithfulness], "judge")) == 1
    assert "cannot be used" in caplog.text


def test_a_cache_of_format_1_opens_whole_and_takes_more(endpoint):
    cache = Cache.default()
    cache.path.parent.mkdir()
    shutil.copy(FIXTURES / "formats" / "replies-v1.sqlite", cache.path)
    evaluate(ONE, [faithfulness], "judge")
    stored = cache.get("6c9fc8e4f72cca11db3bef508eb29946918f453ca06e1a32fb5e9fdf7e73f731")
    rulings = Form(numbered("C", 3, SUPPORT)).read(stored.decode()).values()
    assert [each.verdict for each in rulings] == [True, False, True] and cache.count() == 3


def test_processes_can_share_the_cache(endpoint, tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", numbered_rows(30))
    running = [subprocess.Popen(command(path), stderr=subprocess.PIPE, text=True) for _ in range(3)]
    assert not any("cache" in each.communicate()[1] or each.returncode for each in running)
    assert Cache.default().count() == 30


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("with_run_file", [False, True])
def test_after_a_kill_only_the_requests_in_flight_are_paid_again(
    endpoint, tmp_path, how, with_run_file
):
    out = tmp_path / "run.jsonl"
    again = command(write_jsonl(tmp_path / "rows.jsonl", numbered_rows(120)))
    again += ["--out", out] if with_run_file else []
    endpoint.script = lambda call: (
        endpoint.calls.index(call) >= 70 and endpoint.closing.wait() and None
    )
    with subprocess.Popen(again, stderr=subprocess.PIPE, text=True) as first:
        eventually(lambda: len(endpoint.calls) >= 70 + 16)
        first.send_signal(how)
        assert "Traceback" not in first.communicate()[1]
    endpoint.script = lambda call: None
    subprocess.run(again, check=True, capture_output=True)
    assert len(endpoint.calls) == 120 + 16
    if with_run_file:
        assert [row.sample.id for row in load_run(out).rows] == [f"row-{n}" for n in range(120)]
        assert out.read_text().count('"position"') == 120


def test_the_bill_uses_the_list_price_or_the_users(endpoint):
    usage = evaluate(ONE, [faithfulness], LLMJudge("judge", price=(2, 10))).usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (100, 20)
    assert usage.cost == pytest.approx(0.0004)
    assert evaluate(ONE, [faithfulness], "gpt-4o-mini").usage.cost > 0
    assert evaluate(ONE, [faithfulness], "my-own-model").usage.cost is None


def test_a_dry_run_counts_the_requests_and_sends_none(endpoint, cli, tmp_path):
    rows = [{**row, "ground_truth": row["contexts"][0] + " Yes."} for row in numbered_rows(5)]
    path = write_jsonl(tmp_path / "rows.jsonl", rows)
    ran = cli("score", path, "--llm", "gpt-4o-mini", "--dry-run", "--out", tmp_path / "run.jsonl")
    assert "about 15 requests" in ran.out and "$" in ran.out
    assert not endpoint.calls and not (tmp_path / "run.jsonl").exists()
    assert Cache.default().count() == 0
    evaluate(rows[:2], [faithfulness], "judge")
    assert estimate(rows, [faithfulness], "judge").requests == 3


def test_a_budget_stops_with_whole_rows_and_the_run_resumes(endpoint, cli, tmp_path):
    out = tmp_path / "run.jsonl"
    again = command(write_jsonl(tmp_path / "rows.jsonl", numbered_rows(40)), "--out", out)[3:]
    ran = cli(*again, "--max-tokens", 3000)
    assert ran.status == 3 and "budget" in ran.err
    part = load_run(out)
    assert part.usage.tokens <= 3000
    assert scored(part) == len(part.rows) >= 9
    assert cli(*again).status == 0
    assert (scored(load_run(out)), len(endpoint.calls)) == (40, 40)


def test_repeats_give_a_mean_and_spread_and_are_each_paid_for_once(endpoint):
    yes = said('{"S1": true, "S2": true, "S3": true}')
    endpoint.script = lambda call: len(endpoint.calls) == 1 and yes
    for _ in range(2):
        found = evaluate(ONE, [faithfulness], "judge", repeats=3, max_workers=1).rows[0].scores
        assert found["faithfulness"].value == pytest.approx(7 / 9)
        assert found["faithfulness"].spread == pytest.approx(0.19245, abs=1e-4)
        assert len(endpoint.calls) == 3


@pytest.mark.parametrize(
    ("author", "warned"), [("openai/GPT-4o-2024-08-06", 1), ("gpt-4o-mini", 0)]
)
def test_a_judge_of_its_own_answers_is_warned_of_once(endpoint, caplog, author, warned):
    evaluate([{**row, "model": author} for row in numbered_rows(3)], [faithfulness], "gpt-4o")
    assert caplog.text.count("also their judge") == warned


def test_embeddings_are_batched_across_samples_within_the_servers_limit(endpoint):
    endpoint.script = lambda call: len(call.body["input"]) > 64 and error(400, "Too many inputs.")
    rows = [{"answer": f"a {n}", "ground_truth": f"b {n}"} for n in range(200)]
    rows.append({"answer": "long " * 5000, "ground_truth": "long"})
    result = evaluate(rows, ["answer_similarity"], embeddings=EndpointEmbeddings("embedder"))
    assert result.summary["answer_similarity"].scored == 201
    assert len(endpoint.calls) < 60
    assert max(len(text) for call in endpoint.calls for text in call.body["input"]) <= 4000


def test_chinese_prompts_ship_and_other_languages_are_translated_once(endpoint):
    evaluate(ONE, [faithfulness.adapt("chinese")], "judge")
    assert all("陈述" in call.instructions for call in endpoint.calls)
    for rows in pairwise(numbered_rows(3)):
        evaluate(rows, [faithfulness], LLMJudge("judge", language="German"))
    assert len(endpoint.of_kind("translate")) == 3
    assert endpoint.calls[-1].instructions.startswith("[german]")


def test_a_replaced_prompt_is_sent_and_recorded(endpoint):
    result = evaluate(ONE, [faithfulness.with_prompts(verify="Be {strict}.")], "judge")
    assert "\nBe {strict}.\n" in endpoint.calls[0].instructions
    assert result.settings["metrics"]["faithfulness"]["prompts"]["verify"].startswith("custom-")
    with pytest.raises(InputError, match="no prompt 'verfy'"):
        faithfulness.with_prompts(verfy="")


@pytest.mark.parametrize("client", [openai.AzureOpenAI, openai.AsyncAzureOpenAI])
def test_an_azure_client_is_used_as_it_is(endpoint, client):
    azure = client(
        azure_endpoint=endpoint.url.removesuffix("/v1"), api_key="k", api_version="2024-10-21"
    )
    assert scored(evaluate(ONE, [faithfulness], LLMJudge("my-deployment", client=azure))) == 1
    assert "/deployments/my-deployment/chat/completions?api-version=" in endpoint.calls[0].path
