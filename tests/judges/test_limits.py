"""Rate limits and budgets hold however the judge is reached."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from rageval import InputError, RunStoppedError, estimate, evaluate, load_run
from rageval.calls.cache import Cache
from rageval.judges import LLMJudge, ModelInfo
from rageval.metrics import Metric, Rubric
from rageval.online import Scorer
from rageval.testing import ScriptedJudge
from rageval_llamaindex import RagEvalEvaluator
from support import TWO_OF_THREE, eventually, numbered_rows, write_jsonl
from support.endpoint import error
from support.live import ask


class Undeclared(Metric):
    async def _ascore(self, row):
        return all(each.verdict for each in await row.answer_vs_contexts())


async def gathered(calls):
    await asyncio.gather(*calls)


WAYS = {
    "score": lambda m, texts: [m().score(question="Q?", answer=text) for text in texts],
    "threads": lambda m, texts: list(
        ThreadPoolExecutor(4).map(lambda t: m().score(question="Q?", answer=t), texts)
    ),
    "ascore": lambda m, texts: asyncio.run(
        gathered(m().ascore(question="Q?", answer=text) for text in texts)
    ),
    "runs": lambda m, texts: [
        evaluate([{"question": "Q?", "answer": text}], [m()]) for text in texts
    ],
    "evaluator": lambda m, texts: asyncio.run(
        gathered(RagEvalEvaluator(m()).aevaluate("Q?", text) for text in texts)
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_rate_limit_holds_across_calls_loops_and_judges(endpoint, way):
    Rubric("Polite.", llm="warm-up").score(question="Q?", answer="Hello.")
    WAYS[way](lambda: Rubric("Polite.", llm=LLMJudge("judge", requests_per_minute=240)), "abcde")
    times = [call.time for call in endpoint.calls[1:]]
    assert len(times) == 5 and times[-1] - times[0] > 0.7


def test_one_runs_stop_does_not_end_the_next(endpoint):
    judge = LLMJudge("judge", requests_per_minute=6000)
    endpoint.script = lambda call: error(401, "No.")
    with pytest.raises(RunStoppedError) as stop:
        evaluate([TWO_OF_THREE], ["faithfulness"], judge)
    assert stop.value.cause == "key"
    endpoint.script = lambda call: None
    assert evaluate([TWO_OF_THREE], ["faithfulness"], judge)["faithfulness"]


def test_requests_that_ran_out_are_on_the_bill_after_a_quiet_spell(endpoint, monkeypatch, tmp_path):
    monkeypatch.setattr("rageval.online.worker._IDLE_SECONDS", 0)
    metrics = ["refusal_rate", "faithfulness"]  # the first one's request fits, and the other's not
    with Scorer(metrics, "judge", daily_tokens=600, out=tmp_path / "run") as scorer:
        for spell in range(8):
            ask(scorer, f"Crate {spell} is red.", contexts=["It is made of oak. " * 300])
            scorer.flush()
            eventually(lambda: not scorer._pipeline.worker.is_running)
    assert scorer.counts.over_budget == 8
    assert 0 < load_run(tmp_path / "run").usage.tokens == 120 * len(endpoint.calls) <= 600


def test_a_new_kind_of_judge_declares_its_model_and_its_price_is_checked():
    class Remote(ScriptedJudge):
        def models(self):
            return [ModelInfo("house-model")]

    with pytest.raises(InputError, match="--price house-model=IN,OUT"):
        evaluate([TWO_OF_THREE], ["faithfulness"], Remote(), max_cost=1)


def test_each_model_has_its_own_price(endpoint, cli, tmp_path):
    data, out = write_jsonl(tmp_path / "rows.jsonl", [TWO_OF_THREE]), tmp_path / "run"
    command = [
        "score",
        data,
        "--metrics=faithfulness,answer_similarity",
        "--max-cost=1",
        "--out",
        out,
    ]
    command += ["--llm=cheap", "--escalate-to=dear", "--embeddings=vectors", "--price=0,0"]
    assert "price of dear is unknown" in cli(*command).err
    assert "none of the models" in cli(*command, "--price=daer=1,1").err
    assert cli(*command, "--price=dear=10,50", "--price=vectors=100").status == 0
    assert load_run(out).usage.cost == pytest.approx((100 * 10 + 20 * 50 + 20 * 100) / 1e6)


def test_a_metric_that_declares_no_asks_is_priced_and_named_in_an_estimate(endpoint, caplog):
    with pytest.raises(InputError, match="price of judge is unknown"):
        evaluate(numbered_rows(3), [Undeclared()], "judge", max_cost=1)
    assert estimate(numbered_rows(3), [Undeclared()], "judge").requests == 0
    assert "undeclared declares no `asks`" in caplog.text and not endpoint.calls


def test_the_cache_keeps_to_its_size_by_forgetting_the_oldest(monkeypatch):
    monkeypatch.setenv("RAGEVAL_CACHE_MB", "1")
    cache = Cache.default()
    for number in range(400):
        cache.put(str(number), bytes(10_000))
    assert cache.get("0") is None and cache.get("399") and 70 < cache.count() < 110
    cache._database.close()
    assert cache.path.stat().st_size < 1.1 * 2**20
    monkeypatch.setenv("RAGEVAL_CACHE_MB", "lots")
    with pytest.raises(InputError, match="RAGEVAL_CACHE_MB"):
        Scorer([])
