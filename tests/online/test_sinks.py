import asyncio
import threading

import pytest
from langchain_core.runnables import RunnableLambda

from rageval import InputError, Sink, evaluate
from rageval.online import Limits, Scorer
from rageval_langchain import evaluate_chain
from support import eventually
from support.live import Given, ask


class Notes(Sink):
    def __init__(self, wait=lambda: None):
        self.events, self.wait = [], wait

    def add(self, row):
        self.wait()
        self.events.append(row.sample.answer)

    def flush(self, timeout=None):
        self.events.append("flush")

    def close(self):
        self.events.append("close")


def test_a_sink_gets_every_row_in_batch_and_online_whatever_another_raises(caplog):
    batch, online, broken = Notes(), Notes(), Notes(lambda: 1 / 0)
    evaluate([{"answer": "1"}] * 3, [Given], sinks=[broken, batch])
    with Scorer([Given], sinks=[broken, online]) as scorer:
        for _ in range(3):
            ask(scorer)
    assert batch.events == online.events == ["1", "1", "1", "flush", "close"]
    assert caplog.text.count("Notes failed") == 2


def test_a_slow_callback_or_sink_does_not_hold_up_the_judge():
    release, seen = threading.Event(), []
    slow, quick = Notes(release.wait), Notes()
    scorer = Scorer([Given], sinks=[slow, quick], on_result=lambda row: seen.append(release.wait()))
    for _ in range(50):
        ask(scorer)
    eventually(lambda: scorer.counts.scored == len(quick.events) == 50)
    assert not scorer.flush(0.05)
    release.set()
    assert scorer.flush() and len(seen) == slow.events.count("1") == 50


def test_a_stuck_sink_holds_a_bounded_number_of_rows(monkeypatch, caplog):
    monkeypatch.setattr("rageval.runs.sink._HUNG_SECONDS", 0)
    stuck = Notes((release := threading.Event()).wait)
    scorer = Scorer([Given], sinks=[stuck], max_workers=1, limits=Limits(max_pending=5))
    for count in range(1, 12):
        ask(scorer)
        eventually(lambda count=count: scorer.counts.scored == count)
    release.set()
    scorer.close()
    assert stuck.events.count("1") == 5 and "Notes is stuck" in caplog.text


def test_an_async_callback_is_awaited_on_one_loop():
    loops = []

    async def note(row):
        loops.append(asyncio.get_running_loop())

    with Scorer([Given], on_result=note) as scorer:
        ask(scorer), ask(scorer)
    assert len(loops) == 2 and loops[0] is loops[1]


@pytest.mark.parametrize(
    "option",
    [
        {"max_worker": 2},
        {"max_workers": 0},
        {"max_cost": 1},
        {"sinks": [1]},
        {"concurrency": 0},
        {"out": "taken"},
        {"out": "taken/below"},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_before_the_app_is_run(endpoint, tmp_path, monkeypatch, option):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("Something else.")
    asked = []
    with pytest.raises((InputError, TypeError)):
        evaluate_chain(RunnableLambda(asked.append), ["A?"], ["faithfulness"], llm="m", **option)
    assert not asked
