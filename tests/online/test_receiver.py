"""`rageval serve` as a process of its own, over real sockets."""

import contextlib
import gzip
import json
import re
import shutil
import socket
import subprocess
import sys
import urllib.error
import urllib.request
import zlib

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.sdk.resources import Resource
from opentelemetry.trace import set_span_in_context
from prometheus_client.parser import text_string_to_metric_families

from rageval import load_run
from rageval.online.receiver.decoding import decode
from rageval.online.receiver.service import Receiver
from support import FERRY, FIXTURES, ROOT, eventually
from support.endpoint import error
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


def test_deflate_is_taken_and_bounded(serve, out):
    served, packed = serve("--max-body=0.1"), zlib.compress(as_protobuf(spans()))
    for body, status in ((packed[:-9], 400), (zlib.compress(bytes(10**7)), 413), (packed, 200)):
        assert served.export(body, content_encoding="deflate")[0] == status
    served.stop()
    assert questions(out) == ["Q0?"]


def test_no_odd_value_anywhere_in_a_json_export_gets_a_500(serve, out):
    def variants(value):
        yield from (None, 7, -1e400, "x", [[]], {"a": {}}, True, 10**30)
        keys = (
            list(value)[:8]
            if isinstance(value, dict)
            else range(isinstance(value, list) and len(value[:1]))
        )
        for key in keys:
            for odd in variants(value[key]):
                (changed := value.copy())[key] = odd
                yield changed

    served, export = serve("--sample-rate=0.99"), json.loads(as_json(spans()))
    for number, odd in enumerate(variants(export)):
        body = re.sub(r'(?<="traceId": ")\w{32}', f"{number + 1:032x}", json.dumps(odd))
        assert served.export(body.encode(), JSON)[0] in (200, 400), odd
    served.stop()
    assert number > 100 and "Q0?" in questions(out)


def test_stalled_uploads_keep_no_other_out(serve):
    served = serve()
    head = f"POST /v1/traces HTTP/1.1\r\nHost: a\r\nContent-Type: {JSON}\r\n"
    head += "Content-Length: 99\r\n\r\n{"
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            address = "127.0.0.1", int(served.url.rpartition(":")[2])
            stack.enter_context(socket.create_connection(address)).sendall(head.encode())
        assert served.export(as_protobuf(spans()))[0] == 200


@pytest.mark.parametrize("kind", ["health checks", "a caller's parent", "plain model calls"])
def test_other_traffic_gives_up_its_place(serve, out, kind):
    provider, exporter = collecting()
    tracer, served = provider.get_tracer("app"), serve("--max-pending=10")
    call = {"openinference.span.kind": "LLM", "input.value": "Hi", "output.value": "Hello"}
    for _ in range(10):
        above = set_span_in_context(tracer.start_span("caller")) if "parent" in kind else None
        tracer.start_span("GET", above, attributes=call if "model" in kind else {}).end()
    assert served.export(as_protobuf(exporter.get_finished_spans()))[0] == 200
    eventually(lambda: served.export(as_protobuf(spans()))[0] == 200, 30)  # the timeout is 60
    eventually(lambda: questions(out) == ["Q0?"])


def test_text_leaves_the_spool_once_it_is_redacted(serve, endpoint, out):
    def stored():
        return b"".join(path.read_bytes() for path in out.parent.glob("*.spool-*"))

    endpoint.script = lambda call: error(503, "Down.")
    serve("--redact=builtins:str.upper").export(as_protobuf(spans(3)))
    eventually(lambda: b"TEA COSTS 2" in (text := stored()) and b"Tea costs" not in text)
    endpoint.script = lambda call: None
    eventually(lambda: len(questions(out)) == 3 and b"TEA" not in stored())


def test_health_fails_while_rows_cannot_be_written_and_none_is_lost(serve, out):
    served = serve()
    out.unlink()
    out.mkdir()
    served.export(as_protobuf(spans(2)))
    eventually(lambda: served.send("/health")[0] == 503)
    assert str(out) in json.loads(served.send("/health")[2])["problem"]
    assert served.figure("rageval_failing") == 1
    out.rmdir()
    eventually(lambda: served.figure("rageval_requests_total", outcome="scored") == 2)
    assert served.send("/health")[0] == 200 and questions(out) == ["Q0?", "Q1?"]


def test_series_and_alerts_are_broken_down_by_labels_up_to_a_cap(serve):
    served = serve("--by=service.version", "--max-groups=2", "--alert-below=faithfulness=0.5")
    for version, answer, count in (("1", FERRY, 40), ("2", "Tea is free.", 20), ("3", FERRY, 1)):
        provider, exporter = collecting(resource=Resource.create({"service.version": version}))
        for _ in range(count):
            rag_request(provider.get_tracer("app"), "Q?", [FERRY], answer)
        served.export(as_protobuf(exporter.get_finished_spans()))
        eventually(lambda: not served.figure("rageval_pending"))
    counted = [served.figure("rageval_score_count", service_version=v) for v in ("1", "2", "other")]
    assert counted == [40, 20, 1]
    assert served.figure("rageval_rolling", value="mean", service_version="1") == 1
    assert served.figure("rageval_alerts_total", service_version="2") == 1
    assert served.figure("rageval_alerts_total") == 1


def test_a_receiver_that_starts_takes_up_the_spans_of_any_that_stopped(serve, out):
    old, new, split = serve(), serve(), spans()
    new.export(as_protobuf(split[:1]))
    old.stop(), new.stop()
    (last := serve()).export(as_protobuf(split[1:]))
    last.stop()
    assert questions(out) == ["Q0?"]
