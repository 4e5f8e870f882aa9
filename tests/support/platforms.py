"""Small stand-ins for Langfuse and LangSmith, which their real clients talk to.

Routes, parameters and bodies follow the clients, which are generated from each maker's OpenAPI
specification. Langfuse's client validates what is served here, and what is posted is validated
with the clients' own models. Langfuse 3's routes follow its public API reference.
"""

import json
import threading
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY = "platform-key-0123456789"
PROJECT = str(uuid.UUID(int=7))


class Server(ThreadingHTTPServer):
    """`route(method, path, query, body)` gives a status and a body. `script` may come before it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.script = [], lambda path, body: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that was killed, or that timed out


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        body, parts = json.loads(raw or "null"), urlsplit(self.path)
        self.server.calls.append((parts.path, body, dict(self.headers)))
        query = {k: v if k == "run" else v[0] for k, v in parse_qs(parts.query).items()}
        status, reply, *headers = self.server.script(parts.path, body) or self.server.route(
            self.command, parts.path, query, body
        )
        is_stream = hasattr(reply, "__next__")
        self.send_response(status)
        kind = "text/event-stream" if is_stream else "application/json"
        for name, value in {"Content-Type": kind, **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in reply if is_stream else [json.dumps(reply, ensure_ascii=False).encode()]:
            self.wfile.write(piece)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


def _page(items, cursor, size=3):
    start = int(cursor or 0)
    return items[start : start + size], str(start + size) if items[start + size :] else None


def _is_since(item, key, since):
    return not since or datetime.fromisoformat(item[key]) >= datetime.fromisoformat(since)


class LangSmithServer(Server):
    def __init__(self, flags):
        super().__init__()
        self.flags, self.runs, self.feedback = flags, [], {}
        self.environment = {"LANGSMITH_ENDPOINT": self.url, "LANGSMITH_API_KEY": KEY}

    def trace(self, chain, question):
        """Runs the chain under LangChain's own tracer, whose runs are what LangSmith stores."""
        from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
        from langsmith.client import _dumps_json

        def stored(run, parents):
            fields = run.model_dump(include={"name", "run_type", "inputs", "outputs", "extra"})
            fields |= {
                "id": run.id,
                "trace_id": (parents or [run.id])[0],
                "parent_run_ids": parents,
            }
            fields |= {"start_time": run.start_time, "end_time": run.end_time}
            yield json.loads(_dumps_json(fields))
            for child in run.child_runs:
                yield from stored(child, [*parents, run.id])

        chain.invoke(question, {"callbacks": [collector := RunCollectorCallbackHandler()]})
        self.runs += stored(collector.traced_runs[0], [])

    def reopen(self):
        next(each for each in reversed(self.runs) if not each["parent_run_ids"])["end_time"] = None

    def scores(self):
        asked = {each["id"]: each["inputs"].get("input") for each in self.runs}
        return [
            (asked[f["run_id"]], f["key"], f["score"], f["comment"]) for f in self.feedback.values()
        ]

    def route(self, method, path, query, body):
        from langsmith.schemas import FeedbackCreate
        from langsmith.types.run import Run

        if path == "/info":
            return 200, {"version": "0.17.0", "instance_flags": self.flags}
        if path == "/sessions":
            found = {"id": PROJECT, "tenant_id": PROJECT, "reference_dataset_id": None}
            return 200, [found] * (query["name"] == "desk")
        if path == ("/api/v2/runs/query" if self.flags else "/runs/query"):
            assert body.get("project_ids", body.get("session")) == [PROJECT]
            trace, since = (body.get(a, body.get(b)) for a, b in _LANGSMITH_NAMES)
            runs = [each for each in self.runs if _is_since(each, "start_time", since)]
            runs = [
                r for r in runs if (r["trace_id"] == trace if trace else not r["parent_run_ids"])
            ]
            runs, cursor = _page(runs, body.get("cursor"), 5)
            if not self.flags:
                return 200, {"runs": runs, "cursors": {"next": cursor}}
            chosen = [each.lower() for each in body["selects"]]
            items = [
                {n: r.get(n) for n in chosen} | {"run_type": r["run_type"].upper()} for r in runs
            ]
            assert all(map(Run.model_validate, items)) and set(chosen) <= set(Run.model_fields)
            return 200, {"items": items, "next_cursor": cursor}
        if path == "/feedback" and method == "GET":
            found = [each for each in self.feedback.values() if each["run_id"] in query["run"]]
            found = [{"trace_id": None, **each} for each in found]
            return 200, found[int(query.get("offset", 0)) :][: int(query["limit"])]
        if path == "/feedback":
            assert FeedbackCreate.model_validate({"trace_id": None, **body}).session_id
            return 409 if self.feedback.setdefault(body["id"], body) is not body else 200, body
        return 404, {"detail": "Not Found"}


_LANGSMITH_NAMES = ("trace_id", "trace"), ("min_start_time", "start_time")


class LangfuseServer(Server):
    def __init__(self, version):
        super().__init__()
        self.version, self.observations, self.kept = version, [], {}
        self.environment = {"LANGFUSE_BASE_URL": self.url, "LANGFUSE_PUBLIC_KEY": "pk-lf-1"}
        self.environment["LANGFUSE_SECRET_KEY"] = KEY

    def trace(self, chain, question):
        """Runs the chain under Langfuse's own handler, and stores its spans as observations."""
        from langfuse import Langfuse
        from langfuse.langchain import CallbackHandler
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        key, spans = f"pk-lf-{uuid.uuid4()}", InMemorySpanExporter()
        client = Langfuse(
            public_key=key,
            secret_key=KEY,
            base_url=self.url,
            tracer_provider=TracerProvider(),
            span_exporter=spans,
        )
        chain.invoke(question, {"callbacks": [CallbackHandler(public_key=key)]})
        client.flush()
        self.observations += map(self._observation, spans.get_finished_spans())
        client.shutdown()

    def _observation(self, span):
        own = {k.removeprefix("langfuse.observation."): v for k, v in span.attributes.items()}
        start, end = (
            datetime.fromtimestamp(t / 1e9, UTC) for t in (span.start_time, span.end_time)
        )
        return {
            "id": f"{span.context.span_id:016x}",
            "traceId": f"{span.context.trace_id:032x}",
            "parentObservationId": span.parent and f"{span.parent.span_id:016x}",
            "isRootObservation": not span.parent,
            "projectId": PROJECT,
            "type": own["type"].upper(),
            "name": span.name,
            # It keeps milliseconds.
            "startTime": start.isoformat(timespec="milliseconds"),
            "endTime": end.isoformat(timespec="milliseconds"),
            "input": own.get("input"),
            "output": own.get("output"),
        }

    def reopen(self):
        self.observations[-1]["endTime"] = None

    def scores(self):
        asked = {o["traceId"]: o["input"] for o in self.observations if o["isRootObservation"]}
        return [
            (asked[s["traceId"]], s["name"], s["value"], s["comment"]) for s in self.kept.values()
        ]

    def route(self, method, path, query, body):
        from langfuse.api.scores import CreateScoreRequest

        route = path.removeprefix("/api/public/")
        roots = [each for each in self.observations if each["isRootObservation"]]
        if route == "scores" and method == "POST":
            assert body.keys() <= {
                "id",
                "traceId",
                "name",
                "value",
                "comment",
                "metadata",
                "dataType",
            }
            self.kept[CreateScoreRequest(**body).id] = body
            return 200, {"id": body["id"]}
        if self.version == 3 and route == "traces":
            found = [
                {"id": o["traceId"]}
                for o in roots
                if _is_since(o, "startTime", query["fromTimestamp"])
            ]
            data, _ = _page(found, 3 * (int(query["page"]) - 1))
            return 200, {"data": data, "meta": {"totalPages": -(-len(found) // 3)}}
        if self.version == 3 and route.startswith("traces/"):
            own = lambda items: [each for each in items if each["traceId"] == route[7:]]  # noqa: E731
            found = {"observations": own(self.observations), "scores": own(self.kept.values())}
            return 200, {"id": route[7:], **found}
        if self.version > 3 and route == "v2/observations":
            found = [o for o in self.observations if o["traceId"] == query.get("traceId")]
            if query.get("isRootObservation"):
                found = [o for o in roots if _is_since(o, "startTime", query["fromStartTime"])]
            data, cursor = _page(found, query.get("cursor"))
            return 200, {"data": data, "meta": {"cursor": cursor}}
        if self.version > 3 and route == "v3/scores":
            times = dict.fromkeys(("timestamp", "createdAt", "updatedAt"), "2026-01-01T00:00:00Z")
            usual = {"projectId": PROJECT, "source": "API", "environment": "default", **times}
            found = [usual | s for s in self.kept.values() if s["traceId"] in query["traceId"]]
            data, cursor = _page(found, query.get("cursor"))
            return 200, {"data": data, "meta": {"limit": 3, "cursor": cursor}}
        return 404, {"message": "Not Found"}
