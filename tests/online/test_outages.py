"""A judge or a disk that fails for a while, and forks at bad moments."""

import asyncio
import contextlib

import pytest

from rageval import load_run
from rageval.judges import LLMJudge
from rageval.online import Counts, Scorer
from rageval.runs.file import RunWriter
from support import eventually
from support.endpoint import Reply, error
from support.live import Given, ask, run_script


def hang_up(call):
    raise ConnectionError


@pytest.mark.parametrize(
    "fault",
    [
        hang_up,
        lambda call: error(503, "Restarting."),
        lambda call: error(429, "Slow down.", {"retry-after-ms": "1"}),
        lambda call: Reply(b"<html>Back soon</html>"),
    ],
    ids=["hangs up", "503", "429", "a page"],
)
def test_requests_wait_out_an_outage_after_a_good_reply(endpoint, quick_retries, caplog, fault):
    scorer = Scorer(["faithfulness"], "judge")
    ask(scorer, "At six.")
    scorer.flush()
    endpoint.script = fault
    for n in range(5):
        ask(scorer, f"It leaves at {n}.")
    eventually(lambda: "paused" in caplog.text)
    assert scorer.counts == Counts(seen=6, scored=1, pending=5)
    endpoint.script = lambda call: None
    eventually(lambda: scorer.counts == Counts(seen=6, scored=6))


@pytest.mark.parametrize("fault", ["times out", "500"])
def test_a_prompt_that_always_breaks_the_judge_fails_alone(endpoint, quick_retries, fault):
    def script(call):
        if "Poison" in str(call.body):
            return error(500, "Oops.") if fault == "500" else endpoint.closing.wait()
        return None

    endpoint.script = script
    scorer = Scorer(["faithfulness"], LLMJudge("judge", timeout=0.5))
    for answer in ("Poison is sold.", "At six.", "At seven."):
        ask(scorer, answer)
    eventually(lambda: scorer.counts == Counts(seen=3, scored=2, failed=1))


def test_rows_wait_for_a_run_file_that_cannot_be_written(tmp_path, caplog):
    seen, out = [], tmp_path / "run"
    scorer = Scorer([Given], out=out, on_result=seen.append)
    out.unlink()
    out.mkdir()
    ask(scorer), ask(scorer)
    assert not scorer.flush()
    eventually(lambda: len(seen) == 2)
    assert scorer.counts == Counts(seen=2, pending=2) and str(out) in caplog.text
    out.rmdir()
    assert scorer.flush() and len(load_run(out).rows) == len(seen) == 2


@pytest.mark.parametrize("busy", ["import slow_to_import", "with lock: time.sleep(0.7)"])
def test_a_fork_waits_until_the_scorer_holds_no_lock(tmp_path, busy):
    (tmp_path / "slow_to_import.py").write_text("import time\ntime.sleep(2.5)")
    printed, _ = run_script(f"""
import threading, time
sys.path.append({str(tmp_path)!r})
lock, begun = threading.Lock(), threading.Event()
class Lazy(Given):
    def _score(self, row):
        begun.set()
        {busy}
        return 1
ask(scorer := Scorer([Lazy]))
begun.wait()
if not os.fork():
    ask(scorer)
    print(scorer.flush(20), scorer.counts.scored, flush=True)
    os._exit(0)
os.wait()
""")
    assert printed == ["True", "1"]


@pytest.mark.models
def test_a_fork_while_the_local_judge_loads_leaves_a_child_that_scores():
    printed, _ = run_script("""
import time
ask(scorer := Scorer(["faithfulness"]), "The ferry leaves at six.")
time.sleep(0.5)
if not os.fork():
    ask(scorer, "The ferry leaves at seven.")
    print(scorer.flush(90), scorer.counts.scored, flush=True)
    os._exit(0)
os.wait()
""")
    assert printed == ["True", "1"]


def test_a_request_past_the_limit_of_any_minute_is_divided(endpoint, quick_retries):
    endpoint.script = lambda call: len(str(call.data)) > 3000 and error(429, "Zorp")
    with Scorer(["faithfulness"], "judge") as scorer:
        ask(scorer, "At six.", contexts=["Filler. " * 300, "At six. " * 300])
        ask(scorer, "At six.")
    assert scorer.counts == Counts(seen=2, scored=2)


def test_requests_that_time_out_count_against_the_budget(endpoint, quick_retries):
    endpoint.script = lambda call: "ferry" in str(call.body) and endpoint.closing.wait()
    with Scorer(["faithfulness"], LLMJudge("judge", timeout=0.2), daily_tokens=1200) as scorer:
        for n in range(5):
            ask(scorer, f"The ferry leaves at {n}.")
    assert scorer.counts.over_budget == 5 and len(endpoint.calls) <= 3


def test_a_stalled_holder_of_the_run_files_lock_holds_up_no_request(tmp_path):
    first = Scorer([Given], out=(out := tmp_path / "run"))
    with contextlib.closing(RunWriter(out)) as other, other.locked(wait=False):
        ask(second := Scorer([Given], out=out))
        assert not second.flush()
    assert second.flush() and first.flush() and len(load_run(out).rows) == 1


def test_rows_are_never_added_to_another_run_that_took_the_files_name(tmp_path):
    Scorer([Given], out=(out := tmp_path / "run.jsonl"))
    out.rename(tmp_path / "rotated")
    Scorer([], out=out)
    with Scorer([Given], out=out) as scorer:
        ask(scorer)
    (beside,) = tmp_path.glob("run.*.jsonl")
    assert (len(load_run(out).rows), load_run(beside)["given"]) == (0, 1)


def test_a_metric_that_cancels_itself_fails_its_request():
    class Cancelled(Given):
        asks = ()

        async def _ascore(self, row):
            raise asyncio.CancelledError

    ask(scorer := Scorer([Cancelled]))
    assert scorer.flush(30) and scorer.counts == Counts(seen=1, failed=1)
