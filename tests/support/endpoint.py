"""A scripted OpenAI-compatible server. It tests logic and protocol, and judges nothing.

A claim is a clause, and it is "supported" when a passage contains it word for word.
"""

import json
import re
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def said(content, finish_reason="stop", **message):
    choice = {"index": 0, "finish_reason": finish_reason}
    choice["message"] = {"role": "assistant", "content": content, **message}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
    return Reply({**head, "choices": [choice], "usage": usage})


def error(status, message, headers=None, **details):
    return Reply({"error": {"message": message, **details}}, status, headers or {})


@dataclass
class Call:
    path: str
    body: dict
    headers: dict
    time: float

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])

    @property
    def kind(self):
        return "embed" if "input" in self.body else kind_of(self.data)


def kind_of(data):
    if "claims" in data:
        return "verify"
    if "focus" in data:
        return "write"
    if "passages" in data:
        return "check" if isinstance(data.get("sentences"), dict) else "usefulness"
    kinds = {"sentences": "split", "questions_to_write": "questions", "language": "translate"}
    kinds |= {"text": "entities", "question": "assess"}
    return next((kind for key, kind in kinds.items() if key in data), "other")


def clauses(sentence):
    parts = (part.strip() for part in re.split(r"[，。.]|, and ", sentence))
    return [part for part in parts if part and "don't know" not in part]


def judged(data):
    """The reply that the rule gives to a judge's request."""
    passages = data.get("passages", {})

    def verdict(claim):
        at = [n for n, text in enumerate(passages.values(), 1) if claim.lower() in text.lower()]
        return {
            "reason": "by the rule",
            "passages": at[:1],
            "supported": bool(at),
            "contradicted": False,
        }

    def uses(wanted):
        return {
            key: {"reason": "by the rule", "useful": any(w.lower() in text.lower() for w in wanted)}
            for key, text in passages.items()
        }

    match kind_of(data):
        case "split":
            claims = {key: clauses(text) for key, text in data["sentences"].items()}
            return claims | ({"declines": True} if "beyond me" in str(data["sentences"]) else {})
        case "verify":
            return {key: verdict(claim) for key, claim in data["claims"].items()}
        case "check":
            claims = {key: clauses(text) for key, text in data["sentences"].items()}
            checked = {k: [{"claim": c, **verdict(c)} for c in some] for k, some in claims.items()}
            wanted = [claim for some in claims.values() for claim in some]
            declines = {"declines": True} if "beyond me" in str(data["sentences"]) else {}
            return checked | declines | (uses(wanted) if "rating" in data else {})
        case "usefulness" if "sentences" in data:
            return uses(clauses(data["sentences"]))
        case "usefulness":
            return uses(re.findall(r"\w+", data["question"])[-1:])
        case "questions":
            written = {f"Q{n + 1}": data["answer"] for n in range(data["questions_to_write"])}
            return written | {"noncommittal": "depends" in data["answer"]}
        case "translate":
            return {"translation": f"[{data['language']}] {data['instructions']}"}
        case "entities":
            return {"entities": re.findall(r"\b[A-Z]\w+|\d+", data["text"])}
        case "assess":
            flags = dict.fromkeys("clear standalone answered several_steps one_need".split(), True)
            return {"reason": "by the rule", "met": "please" in data.get("answer", ""), **flags}


def written(data):
    """A question made of the sentence in focus, which is its answer, with one of a second chunk."""
    focus, others = data["focus"], data["passages"][1:]
    facts = [focus, *(re.split(r"(?<=[.。])\s*", other)[0] for other in others)]
    topic = " / ".join(fact.rstrip(".。") for fact in facts)
    question = f"{topic}，对吗？" if "。" in focus else f"Is it so that {topic}, truly?"
    return {"question": question, "answer": " ".join(facts)}


def judge_text(instructions, data):
    data = json.loads(data)
    return json.dumps(written(data) if kind_of(data) == "write" else judged(data))


def bag_of_words(text):
    vector = [0.0] * 256
    for word in re.findall(r"[a-z0-9]+|\w", text.lower()) or [text]:
        vector[zlib.crc32(word.encode()) % 256] += 1
    return vector


class Endpoint(ThreadingHTTPServer):
    """Set `script` to a function of the call. If it returns a Reply, that is sent instead."""

    request_queue_size = 256
    key = "sk-test-0123456789abcdef"

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.script = lambda call: None
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that was killed

    def of_kind(self, kind):
        return [call for call in self.calls if call.kind == kind]

    def answer(self, call):
        self.calls.append(call)
        if reply := self.script(call):
            return reply
        if "input" in call.body:
            texts = call.body["input"]
            texts = [texts] if isinstance(texts, str) else texts
            data = [{"index": n, "embedding": bag_of_words(str(t))} for n, t in enumerate(texts)]
            return Reply({"data": data, "usage": {"prompt_tokens": 10 * len(data)}})
        schema = call.body.get("response_format", {}).get("json_schema", {}).get("schema", {})
        if names := schema.get("$defs", {}).get("level", {}).get("enum"):
            level = names[-1 if "please" in call.data.get("answer", "") else 0]
            return said(json.dumps({"reason": "by the rule", "level": level}))
        return said(judge_text(call.instructions, call.body["messages"][-1]["content"]))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.closing.is_set():
            self.close_connection = True
            return
        reply = self.server.answer(Call(self.path, body, dict(self.headers), time.monotonic()))
        raw = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(raw)))
        self.end_headers()
        self.wfile.write(raw)

    def log_message(self, *arguments):
        pass
