"""A loopback OpenAI-compatible server for the real Ragas and LlamaIndex. It judges nothing.

Each reply is filler in the form that the prompt asks for, so that the snippets run to their end.
"""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCHEMA_START = re.compile(r'\{\s*"(?:\$defs|properties|description|title|type)"')
NUMBERS = {"noncommittal": 0, "rating": 2, "score": 4}
PLAIN = {"[RESULT]": "Filler.\n[RESULT] 2", "between 1 and 5": "4.0\nFiller.", "YES": "YES"}


def schema_in(prompt):
    for start in SCHEMA_START.finditer(prompt):
        try:
            found, _ = json.JSONDecoder().raw_decode(prompt, start.start())
        except ValueError:
            continue
        if "properties" in found:
            return found
    return None


def filler(schema, root, name=""):
    """Every list has two items, as Ragas pairs the claims of one reply with another's verdicts."""
    if "$ref" in schema:
        return filler(root["$defs"][schema["$ref"].rpartition("/")[2]], root, name)
    if "anyOf" in schema:
        return filler(schema["anyOf"][0], root, name)
    if "enum" in schema or "const" in schema:
        return schema["enum"][0] if "enum" in schema else schema["const"]
    match schema.get("type"):
        case "object" if "properties" in schema:
            return {key: filler(part, root, key) for key, part in schema["properties"].items()}
        case "object":  # personas to themes: both are "Filler" too
            return {"Filler": filler(schema["additionalProperties"], root)}
        case "array":
            return [filler(schema["items"], root)] * 2
        case "integer" | "number":
            return NUMBERS.get(name, 1)
        case "boolean":
            return True
    return "Filler"


def reply_to(messages):
    prompt = "\n".join(str(message["content"]) for message in messages)
    # LlamaIndex doubles the braces of its schema.
    if schema := schema_in(prompt) or schema_in(prompt.replace("{{", "{").replace("}}", "}")):
        return json.dumps(filler(schema, schema))
    # Ragas's dual-judge metrics take a bare digit, and 2 is on all of their scales.
    return next((reply for cue, reply in PLAIN.items() if cue in prompt), "2")


def vector(text):
    counts = [1.0] * 64
    for word in re.findall(r"\w+", str(text).lower()):
        counts[zlib.crc32(word.encode()) % 64] += 1
    return counts


def answer(body):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    head = {"id": "filler", "created": 0, "model": body["model"], "usage": usage}
    if "input" in body:
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        return head | {"data": [{"index": n, "embedding": vector(t)} for n, t in enumerate(texts)]}
    message = {"role": "assistant", "content": reply_to(body["messages"])}
    choice = {"finish_reason": "stop", "message": message}
    choices = [{"index": n, **choice} for n in range(body.get("n") or 1)]
    return head | {"object": "chat.completion", "choices": choices}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        raw = json.dumps(answer(body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(raw)))
        # The snippets start many event loops, and a pooled connection would outlive its own.
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(raw)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def serve():
    """Yield the base URL, for OPENAI_BASE_URL and OPENAI_API_BASE. Any key is accepted."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
