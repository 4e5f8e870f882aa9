"""A real Ray cluster on this machine."""

import os
import signal

import pytest
import ray

from rageval import InputError, RunStoppedError, evaluate
from rageval.batch.ray_start import _dead_end, init_ray
from rageval.judges import LLMJudge
from rageval.metrics import Metric
from support import numbered_rows, write_jsonl
from support.endpoint import error

ROWS = numbered_rows(96)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    _dead_end().listen()
    options = {"object_store_memory": 200 << 20, "_node_ip_address": "127.0.0.1"}
    init_ray("local", num_cpus=2, **options)
    yield
    ray.shutdown()


def test_rays_look_for_a_cloud_provider_stays_on_loopback():
    _dead_end().settimeout(60)
    with _dead_end().accept()[0] as connection:
        assert connection.recv(100).startswith(b"GET http://")


def test_two_workers_give_the_rows_of_one_process_though_one_is_killed(endpoint, tmp_path):
    class Fatal(Metric):
        needs = ("answer",)

        async def _ascore(self, row):
            (tmp_path / f"{os.getpid()}.pid").touch()
            if row.sample.id == "row-50" and (tmp_path / "armed").exists():
                (tmp_path / "armed").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            return len(row.answer) / 100

    metrics, run = ["faithfulness", Fatal()], tmp_path / "run.jsonl"
    alone = evaluate(ROWS, metrics, "judge", cache=False)
    (tmp_path / "armed").touch()
    spread = evaluate(ROWS, metrics, "judge", cache=False, ray_workers=2, out=run)
    assert not (tmp_path / "armed").exists() and len(list(tmp_path.glob("*.pid"))) >= 3
    assert list(spread.rows) == alone.rows
    assert run.read_text().count('"position"') == len(ROWS)


def test_a_ray_dataset_is_scored_in_order():
    result = evaluate(ray.data.from_items(ROWS), ["refusal_rate"])
    assert result.rows == evaluate(ROWS, ["refusal_rate"]).rows


def test_the_rate_limit_is_divided_among_workers(endpoint):
    judge = LLMJudge("judge", requests_per_minute=1200)
    evaluate(ROWS[:32], ["faithfulness"], judge, cache=False, ray_workers=2)
    times = [call.time for call in endpoint.calls]
    assert times[-1] - times[0] > 0.9 * (len(times) - 2) / 20  # a slow machine only helps


def test_a_wrong_key_stops_the_run(endpoint):
    endpoint.script = lambda call: error(401, "no")
    with pytest.raises(RunStoppedError, match="API key"):
        evaluate(ROWS, ["faithfulness"], "judge", cache=False, ray_workers=1)


def test_more_workers_than_cpus_are_refused(cli, tmp_path):
    with pytest.raises(InputError, match="2 CPUs"):
        evaluate(ROWS, ["refusal_rate"], ray_workers=3)
    data = write_jsonl(tmp_path / "data.jsonl", ROWS)
    assert cli("score", data, "--metrics", "refusal_rate", "--ray-workers", 0).status == 2
