"""Ten minutes of a real app under gunicorn and uvicorn, with every kind of trouble.

    python soak.py [SECONDS]

Workers are recycled, servers are stopped with SIGTERM and killed, the judge comes and goes, and
the day's budget runs out. One more uvicorn is left alone, to show any growth. Needs Linux.
"""

import contextlib
import http.client
import itertools
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import HERE, Meter, print_table, resident_megabytes
from rageval import load_run
from rageval.online.sampling import Sampler

SECONDS = int(sys.argv[1]) if sys.argv[1:] else 600
RATE, WORKERS = 4, 5
"""Requests a second to each server, and the workers of them all."""
BUDGET = 6500 * SECONDS
RESTART_EVERY, JUDGE_UP, JUDGE_DOWN = 35, 45, 20
COMMANDS = {
    "gunicorn": "gunicorn soak_app:wsgi --preload --workers 2 --threads 2 --max-requests 60 "
    "--max-requests-jitter 20 --no-control-socket --bind fd://{}",
    "uvicorn": "uvicorn soak_app:asgi --workers 2 --limit-max-requests 80 --no-access-log --fd {}",
    "steady": "uvicorn soak_app:asgi --no-access-log --fd {}",
}


class Gate(BaseHTTPRequestHandler):
    """Before the meter. While the judge is down it hangs up, or in every other outage says 503."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        outage, moment = divmod(time.monotonic() - began, JUDGE_UP + JUDGE_DOWN)
        if moment > JUDGE_UP and not over.is_set():
            return self.send_error(503) if outage % 2 else None
        url = meter.environment["OPENAI_BASE_URL"] + self.path
        request = urllib.request.Request(
            url, body, {"Authorization": self.headers["Authorization"]}
        )
        with urllib.request.urlopen(request) as reply, contextlib.suppress(OSError):
            said = reply.read()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(said)
        return None

    def log_message(self, *given):
        pass


class Server:
    def __init__(self, name):
        self.name, self.listener = name, socket.create_server(("127.0.0.1", 0))
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", *COMMANDS[self.name].format(self.listener.fileno()).split()],
            cwd=folder,
            env=environment | {"SOAK_WARM_UP": "1" * (self.name == "gunicorn")},
            pass_fds=[self.listener.fileno()],
            stderr=log,
            start_new_session=True,
        )

    def stop(self, *, kill=False):
        if kill:
            os.killpg(self.process.pid, signal.SIGKILL)
            kills.append(time.monotonic())
        self.process.terminate()
        self.process.wait()

    def drive(self):
        for number in itertools.takewhile(lambda _: not over.wait(1 / RATE), itertools.count()):
            connection = http.client.HTTPConnection(*self.listener.getsockname(), timeout=60)
            with contextlib.closing(connection):
                try:
                    connection.request("GET", f"/{(question := f'{self.name}-{number}')}")
                    statuses[status := connection.getresponse().status] += 1
                except (OSError, http.client.HTTPException):
                    continue
                if status == 200:
                    answered[question] = time.monotonic()

    def restart_often(self):
        for number in itertools.takewhile(
            lambda _: not over.wait(RESTART_EVERY), itertools.count()
        ):
            self.stop(kill=number % 2)
            self.start()
            restarts[self.name] += 1


def resources(pid):
    entries = (len(os.listdir(f"/proc/{pid}/{what}")) for what in ("task", "fd"))
    return *entries, round(resident_megabytes(pid))


def outcomes():
    rows = Counter(row.sample.question for row in load_run(folder / "live.jsonl").rows)
    noted = [line.split() for line in (folder / "journal").read_text().splitlines()]
    spooled, refused = ({q for q, what in noted if what == w} for w in ("spooled", "over_budget"))
    return rows, spooled, refused - rows.keys()


answered, kills, statuses, restarts, over = {}, [], Counter(), Counter(), threading.Event()
with contextlib.ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    log = stack.enter_context((folder / "log").open("w"))
    meter = stack.enter_context(Meter(list_len=1, object_list_len=1, latency=0.3))
    gate = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Gate))
    threading.Thread(target=gate.serve_forever, daemon=True).start()
    environment = meter.environment | {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{gate.server_port}",
        "PYTHONPATH": os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")]),
        "RAGEVAL_CACHE_DIR": str(folder / "cache"),
        "SOAK_BUDGET": str(BUDGET),
    }
    began, servers, measured = time.monotonic(), list(map(Server, COMMANDS)), []
    for server in servers:
        stack.callback(server.stop)
    jobs = [each.drive for each in servers] + [each.restart_often for each in servers[:2]]
    for thread in (threads := [threading.Thread(target=job) for job in jobs]):
        thread.start()
    while time.monotonic() < began + SECONDS:
        time.sleep(1)
        measured.append(resources(servers[2].process.pid))
    over.set()
    for thread in threads:
        thread.join()
    for server in servers[:2]:
        server.stop()
    for _ in range(90):  # the one that is left takes up what the others spooled
        rows, spooled, refused = outcomes()
        if not spooled - rows.keys() - refused:
            break
        time.sleep(1)
    stats, run, said = meter.stats(), load_run(folder / "live.jsonl"), (folder / "log").read_text()

sampled = set(filter(Sampler(0.5, "rageval"), answered))
lost = sampled - rows.keys() - refused
gaps = [min((abs(kill - answered[each]) for kill in kills), default=SECONDS) for each in lost]
spent = sum(stats[f"{part}_tokens"] for part in ("prompt", "schema", "completion"))
one = spent // stats["chat_requests"]
print_table(
    ["", "Measured"],
    [
        ["Requests answered; errors of the app", f"{len(answered):,}; {statuses[500]}"],
        ["Worker processes", said.count("Booting worker") + said.count("Started server process")],
        ["Restarts, and of those by SIGKILL", f"{restarts.total()}, {len(kills)}"],
        ["Sampled", f"{len(sampled):,}"],
        ["Scored", f"{len(sampled & rows.keys()):,}"],
        ["Over budget", f"{len(sampled & refused):,}"],
        ["Killed before it was spooled", f"{len(lost)}, within {max(gaps, default=0):.2f} s"],
        ["Spooled and lost", len(spooled - rows.keys() - refused)],
        [
            "Scored twice; failed",
            f"{rows.total() - len(rows)}; {run.summary['faithfulness'].failed}",
        ],
        ["Tokens by the meter, of the budget", f"{spent:,} of {BUDGET:,}"],
    ],
)
thirds = [measured[len(measured) * n // 3 : len(measured) * (n + 1) // 3] for n in range(3)]
print_table(
    ["The most in each third", "Threads", "Descriptors", "Megabytes"],
    [[n, *map(max, zip(*third, strict=True))] for n, third in enumerate(thirds, 1)],
)
assert "Traceback" not in said, said
assert refused and spent <= BUDGET + WORKERS * one
assert not (lost & spooled or statuses[500]) and max(gaps, default=0) < 2
assert rows.total() == len(rows) and not run.summary["faithfulness"].failed
