import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from rageval import load_run
from support import ROOT

APP = """
import os
from rageval.online import Scorer
from support.live import ask

scorer = Scorer(["faithfulness"], "judge", out="run.jsonl")
ask(scorer, "At six.", path="warm-up")  # so the fork comes after the thread and a connection
scorer.flush()

def app(environ, start_response):
    ask(scorer, "At six.", question=environ["PATH_INFO"], path=environ["PATH_INFO"])
    start_response("204 No Content", [])
    return []
"""


def test_every_request_to_preloaded_workers_is_scored_once_by_the_time_they_stop(
    endpoint, tmp_path
):
    def get(path):
        connection = HTTPConnection(*listener.getsockname(), timeout=120)
        connection.request("GET", path)
        return connection.getresponse().status

    (tmp_path / "site_app.py").write_text(APP)
    paths = [f"/{number}" for number in range(30)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        flags = f"--preload --workers 2 --no-control-socket --bind fd://{listener.fileno()}"
        with subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *flags.split(), "site_app:app"],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT / "tests")},
            pass_fds=[listener.fileno()],
        ) as server:
            try:
                with ThreadPoolExecutor(4) as clients:
                    assert set(clients.map(get, paths)) == {204}
            finally:
                server.terminate()
    rows = load_run(tmp_path / "run.jsonl").rows
    assert sorted(row.sample.metadata["path"] for row in rows) == sorted([*paths, "warm-up"])
    assert all(row.scores["faithfulness"] == 1 for row in rows)
