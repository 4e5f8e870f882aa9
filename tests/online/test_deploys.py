"""What is pending when a process stops is scored, by it or by the next."""

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import urllib.request

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from rageval import InputError, load_run
from rageval.online import Counts, Scorer
from support import FIXTURES, ROOT, eventually
from support.endpoint import error
from support.live import Given, ask

APP = """
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from rageval.online import Limits, Scorer
from support.live import ask

def new():
    return Scorer(["faithfulness"], "judge", out="run", spool={spool}, limits={limits})

async def answer(request):
    ask(new(), f"It leaves at {{request.url.path}}.", question=request.url.path)
    return Response()

app = Starlette(routes=[Route("/{{n}}", answer)], lifespan={lifespan})
"""


@pytest.fixture
def uvicorn(endpoint, tmp_path):
    @contextlib.contextmanager
    def serving(paths, spool=False, lifespan="new().lifespan", limits=None):
        (tmp_path / "site_app.py").write_text(APP.format(**locals()))
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            subprocess.Popen(
                [sys.executable, "-m", "uvicorn", "site_app:app", f"--fd={listener.fileno()}"],
                cwd=tmp_path,
                env={**os.environ, "PYTHONPATH": str(ROOT / "tests")},
                pass_fds=[listener.fileno()],
                stderr=subprocess.PIPE,
                text=True,
            ) as server,
        ):
            try:
                for path in paths:
                    url = f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
                    urllib.request.urlopen(url).close()
                yield server
            finally:
                server.terminate()
                server.said = server.communicate(timeout=60)[1]

    return serving


def questions(tmp_path):
    return sorted(row.sample.question for row in load_run(tmp_path / "run").rows)


def on_disk(tmp_path):
    # In another process, since closing a file would drop this one's SQLite locks on it.
    return subprocess.run(
        ["cat", *tmp_path.glob("run.spool-*")], capture_output=True, check=False
    ).stdout


def test_a_lifespan_scores_what_every_scorer_holds_at_sigterm(uvicorn, endpoint, tmp_path):
    endpoint.script = lambda call: endpoint.closing.wait(0.5) and None
    with uvicorn("abc") as server:
        pass
    assert questions(tmp_path) == ["/a", "/b", "/c"] and "lifespan=" not in server.said


@pytest.mark.parametrize(
    ("lifespan", "word"), [(None, "lifespan=scorer.lifespan"), ("new().lifespan", "stops: 1")]
)
def test_rows_are_never_lost_without_a_word(uvicorn, endpoint, lifespan, word):
    endpoint.script = lambda call: endpoint.closing.wait() and None
    with uvicorn("a", lifespan=lifespan, limits="Limits(exit_deadline=0.2)") as server:
        pass
    assert word in server.said


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_the_next_start_scores_what_was_spooled(uvicorn, endpoint, tmp_path, how):
    endpoint.script = lambda call: error(503, "Down.")
    with uvicorn("abc", spool=True) as server:
        eventually(lambda: b"leaves at /c" in on_disk(tmp_path))
        getattr(server, how)()
        server.wait(60)
    assert not questions(tmp_path)
    endpoint.script = lambda call: None
    with uvicorn("d", spool=True):
        eventually(lambda: len(questions(tmp_path)) == 4 and b"leaves" not in on_disk(tmp_path))
    assert questions(tmp_path) == ["/a", "/b", "/c", "/d"]


def test_a_running_process_takes_over_the_spool_of_one_that_ends(uvicorn, endpoint, tmp_path):
    endpoint.script = lambda call: error(503, "Down.")
    with uvicorn("a", spool=True) as old:
        eventually(lambda: b"leaves at /a" in on_disk(tmp_path))
        with Scorer(["faithfulness"], "judge", out=tmp_path / "run", spool=True) as new:
            assert new.flush() and new.counts == Counts()
            old.kill()
            endpoint.script = lambda call: None
            eventually(lambda: new.counts == Counts(seen=1, scored=1))


def test_a_spool_holds_only_redacted_text_and_outlasts_a_close(endpoint, tmp_path, caplog):
    endpoint.script = lambda call: error(401, "No.")
    options = {"spool": tmp_path / "run", "redact": lambda text: text.replace("Ann", "[name]")}
    first = Scorer(["faithfulness"], "judge", **options)
    ask(first, "Ann pays double.")
    assert not first.flush()
    first.close()
    assert first.counts == Counts(seen=1, pending=1) and "wait on disk" in caplog.text
    assert b"[name] pays" in on_disk(tmp_path) and b"Ann" not in on_disk(tmp_path)
    endpoint.script = lambda call: None
    with Scorer(["faithfulness"], "judge", **options) as second:
        pass
    assert [row.sample.answer for row in second.results] == ["[name] pays double."]


def test_a_spool_of_format_2_is_taken_up(tmp_path):
    shutil.copy(FIXTURES / "formats" / "spool-v2.sqlite", tmp_path / "run.spool-3")
    Scorer([], out=tmp_path / "run", spool=True).close()
    assert questions(tmp_path) == ["When?"]


def test_a_spool_that_cannot_be_made_is_refused_at_once(tmp_path):
    (tmp_path / "taken").write_text("A file.")
    with pytest.raises(InputError, match="taken"):
        Scorer([Given], spool=tmp_path / "taken" / "spool")


def test_an_app_can_be_started_again_as_in_its_own_tests():
    scorer = Scorer([Given])
    for _ in range(2):
        with TestClient(Starlette(lifespan=scorer.lifespan)):
            ask(scorer)
        assert scorer.counts == Counts(seen=1, scored=1)


def test_a_scorer_that_was_closed_at_once_can_be_flushed(tmp_path):
    first = Scorer([Given], spool=tmp_path / "run")
    first.close(0)
    with Scorer([Given], spool=tmp_path / "run"):
        assert first.flush()


def test_async_with_closes_the_scorer_off_the_apps_loop():
    async def app():
        async with Scorer([Given]) as scorer:
            ask(scorer)
        return scorer

    assert asyncio.run(app()).counts == Counts(seen=1, scored=1)
