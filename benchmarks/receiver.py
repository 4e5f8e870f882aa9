"""Spans a second that `rageval serve` takes at 1% sampling, with its judge on the meter."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request

from common import Meter, print_table, resident_megabytes
from spans import Traces

SECONDS, TRACES_A_BATCH = 30, 64
TYPES = {"protobuf": "application/x-protobuf", "json": "application/json"}


def health(port):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/health") as reply:
        return json.load(reply)


def load(form, traces, port, pid):
    connection, sent, memory = http.client.HTTPConnection("127.0.0.1", port), 0, []
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        body = traces.export(form, TRACES_A_BATCH)
        connection.request("POST", "/v1/traces", body, {"Content-Type": TYPES[form]})
        with connection.getresponse() as reply:
            reply.read()
        assert reply.status == 200
        sent += TRACES_A_BATCH
        memory.append(resident_megabytes(pid))
    while (counts := health(port)["counts"])["pending"]:
        time.sleep(0.5)
    assert counts["scored"] + counts["not_sampled"] == sent, (sent, counts)
    halves = memory[: len(memory) // 2], memory[len(memory) // 2 :]
    rate = f"{sent * traces.spans_each / elapsed:,.0f}"
    return [form, rate, counts["scored"], " and ".join(f"{max(half):.0f} MB" for half in halves)]


traces, rows = Traces(), []
for form in TYPES:
    with Meter(list_len=1, latency=0.2) as meter, tempfile.TemporaryDirectory() as folder:
        flags = "--port=0 --sample-rate=0.01 --metrics=faithfulness --llm=judge --no-cache"
        command = [sys.executable, "-m", "rageval", "serve", *flags.split(), f"--out={folder}/run"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=meter.environment, **pipes) as server:
            try:
                port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
                rows.append(load(form, traces, port, server.pid))
            finally:
                server.terminate()
print_table(["Format", "Spans a second", "Scored", "Peak memory in each half"], rows)
