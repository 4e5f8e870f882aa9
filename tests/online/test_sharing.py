"""A scorer for each request, and budgets that outlast a process."""

import gc
import os
import shutil
import threading
from datetime import date

from langchain_core.runnables import RunnableLambda

from rageval import Sink, load_run
from rageval.judges import LLMJudge
from rageval.online import Counts, Limits, Scorer
from rageval_langchain import RagEvalCallbackHandler
from support import FIXTURES, eventually
from support.endpoint import error
from support.live import Given, Hung, ask, run_script


def test_a_scorer_for_each_request_adds_no_thread_or_descriptor():
    class Drain(Sink):
        def add(self, row):
            pass

    def serve(count):
        for _ in range(count):
            ask(Scorer([hung], on_result=lambda row: rows.append(row.time), sinks=[Drain()]))

    hung, rows = Hung(), []
    before = threading.active_count(), len(os.listdir("/dev/fd"))
    serve(300)
    gc.collect()
    hung.release.set()
    eventually(lambda: len(rows) == 300)
    assert threading.active_count() < before[0] + 25
    assert len(os.listdir("/dev/fd")) < before[1] + 15


def test_equal_settings_share_the_cap_and_the_queue_and_each_keeps_its_own_rows():
    scorers = [Scorer([Given], max_per_minute=3) for _ in range(5)]
    for number, scorer in enumerate(scorers):
        ask(scorer, f"0.{number}")
        scorer.close()
    assert [[row.scores["given"] for row in each.results] for each in scorers] == [
        *([0], [0.1], [0.2]),
        *([], []),
    ]
    assert scorers[4].counts == Counts(seen=1, over_budget=1)
    with Scorer([Given], max_per_minute=4) as other:
        ask(other)
    assert other.counts.scored == 1
    hung = Hung()
    waiting = [Scorer([hung], limits=Limits(max_pending=2)) for _ in range(3)]
    for scorer in waiting:
        ask(scorer)
    assert [each.counts.dropped for each in waiting] == [0, 0, 1]
    hung.release.set()


def test_each_request_is_judged_by_its_own_scorers_objects():
    class Secret(Given):
        def __init__(self, value):
            self._value = value

        def _score(self, row):
            return self._value

    scorers = [Scorer([Secret(value)]) for value in (0.25, 0.75)]
    for scorer in scorers:
        ask(scorer)
        scorer.flush()
    assert [each.results[0].scores["secret"] for each in scorers] == [0.25, 0.75]


def test_one_customers_wrong_key_does_not_pause_anothers_scoring(endpoint, caplog):
    endpoint.script = lambda call: error(401, "No.") if "wrong" in str(call.headers) else None
    bad, good = (Scorer(["faithfulness"], LLMJudge("m", api_key=key)) for key in ("wrong", "ok"))
    ask(bad, "At six.")
    eventually(lambda: "paused" in caplog.text)
    ask(good, "At six.")
    assert good.flush() and good.counts.scored == bad.counts.pending == 1
    bad.close(0)


def test_handlers_that_each_serve_one_request_still_alert():
    alerts = []
    for _ in range(25):
        with Scorer([Given], alert_below={"given": 0.8}, on_alert=alerts.append) as scorer:
            ask(scorer, "0")
    assert [each.recent.n for each in alerts] == [20]


def test_a_handler_that_is_gone_by_exit_has_its_row_written(tmp_path):
    run_script(f"ask(Scorer([Given], out={str(tmp_path / 'run')!r})); import gc; gc.collect()")
    assert len(load_run(tmp_path / "run").rows) == 1


def test_the_judge_does_not_run_in_the_context_of_the_request_that_woke_it():
    class Chained(Given):
        def _score(self, row):
            return RunnableLambda(lambda _, config: len(config["metadata"])).invoke(0)

    def app(question):
        ask(scorer)
        return question

    scorer = Scorer([Chained])
    config = {"callbacks": [RagEvalCallbackHandler([])], "metadata": {"user": "a"}}
    RunnableLambda(app).invoke("When?", config)
    assert scorer.flush() and scorer.results[0].scores["chained"] == 0


def test_processes_share_the_days_budget_at_once_and_in_turn(endpoint):
    run_script("""
for wave in range(2):
    for worker in range(3):
        if not os.fork():
            scorer = Scorer(["faithfulness"], "judge", daily_tokens=3000, cache=False)
            for n in range(20):
                ask(scorer, f"It leaves at {n}.")
            sys.exit()
    [os.wait() for _ in range(3)]
""")
    assert 1500 < 120 * len(endpoint.calls) <= 3000


def test_the_spending_of_format_1_is_counted(endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("rageval.calls.spending._today", lambda: date(2026, 12, 29))
    (tmp_path / "cache").mkdir()
    shutil.copy(FIXTURES / "formats" / "spending-v1.sqlite", tmp_path / "cache")
    judge = LLMJudge("judge", base_url="http://127.0.0.1:9/v1")
    with Scorer(["faithfulness"], judge, daily_tokens=5000) as scorer:
        ask(scorer, "At six.")
    assert scorer.counts == Counts(seen=1, over_budget=1)


def test_with_no_folder_to_write_to_the_budget_holds_for_the_process(endpoint, tmp_path, caplog):
    (tmp_path / "cache").write_text("A file is in the way.")
    with Scorer(["faithfulness"], "judge", daily_tokens=1500, cache=False) as scorer:
        for n in range(20):
            ask(scorer, f"It leaves at {n}.")
    assert scorer.counts.scored and 120 * len(endpoint.calls) <= 1500
    assert "budget of its own" in caplog.text


def test_what_one_handlers_judge_learnt_of_the_endpoint_serves_the_next(endpoint):
    endpoint.script = lambda call: "temperature" in call.body and error(400, "No temperature.")
    for n in range(3):
        with Scorer(["faithfulness"], "judge") as scorer:
            ask(scorer, f"It leaves at {n}.")
    assert len(endpoint.calls) == 3 + 1
