"""`rageval serve` as a process of its own, over real sockets."""

import contextlib
import gzip
import json
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from google.rpc.status_pb2 import Status
from prometheus_client.parser import text_string_to_metric_families

from rageval import load_run
from rageval.online.receiver.decoding import decode
from rageval.online.receiver.service import Receiver
from support import FERRY, FIXTURES, ROOT, eventually
from support.spans import as_json, as_protobuf, collecting, rag_request, spans_in

PROTOBUF, JSON = "application/x-protobuf", "application/json"


class Served:
    def __init__(self, out, *flags):
        command = [
            "serve",
            "--port=0",
            "--metrics=faithfulness",
            "--llm=judge",
            "--settle=0",
            "--out",
            out,
        ]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "rageval", *command, *flags], stderr=subprocess.PIPE, text=True
        )
        self.url = re.search(r"http://[\d.:]+", self.process.stderr.readline())[0]

    def send(self, path, body=None, **headers):
        request = urllib.request.Request(
            self.url + path, body, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        try:
            reply = urllib.request.urlopen(request)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.headers, reply.read()

    def export(self, body, content_type=PROTOBUF, **headers):
        return self.send("/v1/traces", body, content_type=content_type, **headers)

    def figure(self, name, **labels):
        families = text_string_to_metric_families(self.send("/metrics")[2].decode())
        return sum(
            s.value
            for f in families
            for s in f.samples
            if s.name == name and labels.items() <= s.labels.items()
        )

    def stop(self):
        self.process.terminate()
        assert "Traceback" not in self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def serve(endpoint, out):
    with contextlib.ExitStack() as stack:

        def start(*flags):
            served = Served(out, *flags)
            stack.enter_context(served.process)
            stack.callback(served.process.kill)
            return served

        yield start


def spans(count=1, first=0):
    provider, exporter = collecting()
    for n in range(first, first + count):
        rag_request(
            provider.get_tracer("app"), f"Q{n}?", [FERRY], f"Bicycles travel free. Tea costs {n}."
        )
    return exporter.get_finished_spans()


def questions(out):
    return sorted(row.sample.question for row in load_run(out).rows)


def test_an_instrumented_app_in_another_process_is_scored(serve, out):
    served = serve()
    app = ROOT / "examples" / "production" / "app.py"
    subprocess.run(
        [sys.executable, app, f"{served.url}/v1/traces"], check=True, capture_output=True
    )
    eventually(lambda: served.figure("rageval_requests_total", outcome="scored") == 3)
    result = load_run(out)
    assert 0 < result["faithfulness"] < 1
    assert served.figure("rageval_score_sum") / 3 == pytest.approx(result["faithfulness"])
    assert served.figure("rageval_rolling", value="mean") == pytest.approx(result["faithfulness"])


def test_both_encodings_are_taken_plain_or_zipped_and_answered_in_kind(serve, out):
    served = serve()
    replies = [
        served.export(as_protobuf(spans(1, 0))),
        served.export(gzip.compress(as_protobuf(spans(1, 1))), content_encoding="gzip"),
        served.export(as_json(spans(1, 2)).encode(), f"{JSON}; charset=utf-8"),
        served.export(gzip.compress(as_json(spans(1, 3)).encode()), JSON, content_encoding="gzip"),
    ]
    said = [(status, headers["content-type"], body) for status, headers, body in replies]
    assert said == [(200, PROTOBUF, b"")] * 2 + [(200, JSON, b"{}")] * 2
    served.stop()
    assert questions(out) == ["Q0?", "Q1?", "Q2?", "Q3?"]


def test_bad_requests_get_the_status_that_otlp_names(serve):
    served = serve("--max-body=0.1")
    status, _, body = served.export(b"\xff\xff\xff")
    assert status == 400 and "no OTLP export" in Status.FromString(body).message
    assert served.export(b"[1]", JSON)[0] == 400
    assert served.export(b"plain", content_encoding="gzip")[0] == 400
    assert served.export(b"", "text/plain")[0] == 415
    assert served.export(b"", content_encoding="br")[0] == 415
    assert served.export(bytes(110_000))[0] == 413
    assert served.export(gzip.compress(bytes(50_000_000)), content_encoding="gzip")[0] == 413
    assert served.send("/v1/traces")[0] == 405
    assert served.export(b"")[0] == served.send("/health")[0] == 200


def test_a_malformed_span_is_a_partial_success(serve, out):
    served, export = serve(), json.loads(as_json(spans(2)))
    for span in spans_in(export)[3:]:
        span["traceId"] = "xyz"
    status, _, body = served.export(json.dumps(export).encode(), JSON)
    assert (status, json.loads(body)["partialSuccess"]["rejectedSpans"]) == (200, "3")
    served.stop()
    assert questions(out) == ["Q0?"]


def test_a_full_backlog_asks_for_a_retry_and_then_takes_the_batch(serve, endpoint, out):
    endpoint.script = lambda call: eventually(lambda: released) and None
    served, later, released = serve("--max-pending=2"), as_protobuf(spans(1, 2)), []
    assert served.export(as_protobuf(spans(2)))[0] == 200
    status, headers, _ = served.export(later)
    assert (status, int(headers["retry-after"]) > 0) == (503, True)
    released.append(True)
    eventually(lambda: served.export(later)[0] == 200)
    served.stop()
    assert questions(out) == ["Q0?", "Q1?", "Q2?"]


def test_a_resent_batch_is_not_scored_twice_even_after_a_restart(serve, out):
    served, batch = serve(), as_protobuf(spans(3))
    served.export(batch)
    served.export(batch)
    eventually(lambda: served.figure("rageval_requests_total", outcome="scored") == 3)
    served.export(batch)
    assert (
        served.figure("rageval_seen_total"),
        served.figure("rageval_spans_total", outcome="repeated"),
    ) == (3, 18)
    served.stop()
    again = serve()
    assert again.export(batch)[0] == 200
    again.stop()
    assert questions(out) == ["Q0?", "Q1?", "Q2?"]


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_what_was_acknowledged_is_scored_once_after_a_restart(serve, endpoint, out, how):
    served, split = serve("--exit-deadline=0.2"), spans(1, 3)
    served.export(as_protobuf(spans(1)))
    eventually(lambda: questions(out))
    endpoint.script = lambda call: endpoint.closing.wait() and None
    assert served.export(as_protobuf([*spans(2, 1), split[0]]))[0] == 200
    getattr(served.process, how)()
    served.process.wait(60)
    endpoint.script = lambda call: None
    (again := serve()).export(as_protobuf(split[1:]))
    again.stop()
    assert questions(out) == ["Q0?", "Q1?", "Q2?", "Q3?"]


def test_a_row_that_was_written_but_not_ticked_off_is_not_written_again(out):
    first = Receiver([], out=out)
    first._keeper.spool.remove = lambda key: None
    first.accept(decode(as_protobuf(spans(2)), PROTOBUF, "identity", 10**6))
    first.stop()
    second = Receiver([], out=out)
    second.begin()
    second.stop()
    assert second.counts.seen == 2
    assert questions(out) == ["Q0?", "Q1?"]


def test_a_spool_of_format_1_is_taken_up(out):
    shutil.copy(FIXTURES / "formats" / "spool-v1.sqlite", f"{out}.spool-0")
    (receiver := Receiver([], out=out)).begin()
    receiver.stop()
    assert questions(out) == ["When?"]


def test_two_receivers_share_a_run_file(serve, out):
    both = serve(), serve()
    for number, served in enumerate(both):
        served.export(as_protobuf(spans(1, number)))
    for served in both:
        served.stop()
    assert questions(out) == ["Q0?", "Q1?"]


def test_with_a_token_only_health_is_open(serve, monkeypatch):
    monkeypatch.setenv("RAGEVAL_SERVE_TOKEN", "open-sesame")
    served, batch = serve(), as_protobuf(spans())
    assert served.export(batch)[0] == served.send("/metrics")[0] == 401
    assert served.export(batch, authorization="Bearer wrong")[0] == 401
    assert json.loads(served.send("/health")[2]) == {"status": "ok"}
    assert served.export(batch, authorization="Bearer open-sesame")[0] == 200


def test_any_address_but_loopback_needs_a_token(cli, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *given, **named: pytest.fail("it listened"))
    ran = cli("serve", "--host", "0.0.0.0")
    assert ran.status == 2 and "RAGEVAL_SERVE_TOKEN" in ran.err
