#!/usr/bin/env python3
"""An OpenAI-compatible meter: it counts what a client sends and injects faults.

It is not a judge. Replies are filler that fits the JSON schema in the request
(common keywords only: no `pattern`, `format` or multi-branch `allOf`), and every
verdict is the first enum value, `true` or 1. Listens on 127.0.0.1 only and prints
its port. Needs tiktoken; set TIKTOKEN_CACHE_DIR to keep that offline.

    POST /v1/chat/completions    POST /v1/embeddings    GET /stats
"""

from __future__ import annotations

import argparse
import asyncio
import base64
import json
import random
import re
import struct
import time
import zlib
from collections import Counter
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Any

import tiktoken

Json = dict[str, Any]
SCHEMA_START = re.compile(r'\{\s*"(?:\$defs|\$schema|properties|type|title|description)"')
WORDS = "the a model report river method shows uses large early data city of in with".split()


@dataclass(frozen=True)
class Config:
    port: int = 0  # 0 picks a free one
    api_key: str = "meter"  # any other key gets 401
    latency: float = 0.0  # seconds per accepted request
    max_concurrency: int = 0  # 429 above this many in flight; 0 is no cap
    retry_after: int = 1  # seconds, sent with every 429
    share_429: float = 0.0
    share_500: float = 0.0
    share_bad_json: float = 0.0
    bad_json: str = "malformed,fenced,truncated"  # kinds to draw from
    list_len: int = 4  # lists of scalars, such as claims
    object_list_len: int = 4  # lists of objects, such as verdicts
    most_verdicts: int = 0  # of those keyed C1 or S1 and so on; 0 is no limit
    zero_fields: str = "noncommittal"  # fields answered 0 or false
    plain_reply: str = "YES"  # for requests that carry no schema
    dimensions: int = 1536
    seed: int = 0


def find_schema(body: Json, prompt: str) -> Json | None:
    """The schema in `tools`, in `response_format`, or else the first in the prompt."""
    if body.get("tools"):
        return dict(body["tools"][0]["function"]["parameters"])
    if spec := (body.get("response_format") or {}).get("json_schema"):
        return dict(spec["schema"])
    for match in SCHEMA_START.finditer(prompt):
        try:
            found, _ = json.JSONDecoder().raw_decode(prompt, match.start())
        except ValueError:
            continue
        if "properties" in found:
            return dict(found)
    return None


def fill(schema: Json, cfg: Config, rng: random.Random) -> Any:
    """A value that satisfies `schema`."""

    def resolve(node: Json) -> Json:
        if "$ref" in node:
            target = schema
            for part in node["$ref"].split("/")[1:]:
                target = target[part]
            return resolve(target)
        branches = node.get("anyOf") or node.get("oneOf") or node.get("allOf")
        return resolve(branches[0]) if branches else node

    def build(node: Json, name: str) -> Any:
        node = resolve(node)
        if "const" in node or "enum" in node:
            return node["const"] if "const" in node else node["enum"][0]
        kind = node.get("type", "object" if "properties" in node else "string")
        positive = name not in cfg.zero_fields.split(",")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                return {key: build(sub, key) for key, sub in node.get("properties", {}).items()}
            case "array":
                item = resolve(node.get("items", {}))
                size = cfg.object_list_len if "properties" in item else cfg.list_len
                size = min(max(size, node.get("minItems", 0)), node.get("maxItems", 10**6))
                return [build(item, name) for _ in range(size)]
            case "integer" | "number":
                return min(max(int(positive), node.get("minimum", 0)), node.get("maximum", 10**6))
            case "boolean":
                return positive
            case "null":
                return None
        return (" ".join(rng.choices(WORDS, k=15)).capitalize() + ".")[: node.get("maxLength")]

    return build(schema, "")


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class Meter:
    def __init__(self, cfg: Config) -> None:
        self.cfg = cfg
        self.stats: Counter[str] = Counter()
        self.faults = random.Random(cfg.seed)
        self.encoding = tiktoken.get_encoding("cl100k_base")
        self.in_flight = 0
        self.not_before: dict[int, float] = {}  # body checksum -> end of its Retry-After

    def count(self, name: str, text: str) -> int:
        tokens = len(self.encoding.encode_ordinary(text))
        self.stats.update({f"{name}_chars": len(text), f"{name}_tokens": tokens})
        return tokens

    def spoil(self, text: str) -> tuple[str, str]:
        """The reply, possibly damaged, and its finish reason."""
        if self.faults.random() >= self.cfg.share_bad_json:
            return text, "stop"
        kind = self.faults.choice(self.cfg.bad_json.split(","))
        self.stats[f"bad_json_{kind}"] += 1
        return {
            "malformed": (text.replace('"', "'"), "stop"),
            "fenced": (f"```json\n{text}\n```", "stop"),
            "truncated": (text[: len(text) * 2 // 3], "length"),
        }[kind]

    def chat(self, body: Json) -> Json:
        prompt = "\n".join(map(text_of, body["messages"]))
        schema, tools = find_schema(body, prompt), body.get("tools")
        sent, made = self.count("prompt", prompt), 0
        if schema and (tools or body.get("response_format", {}).get("json_schema")):
            sent += self.count("schema", json.dumps(schema))  # sent beside the prompt
        self.stats.update(f"param_{key}" for key in body.keys() - {"model", "messages"})
        rng = random.Random(zlib.crc32(prompt.encode()))
        choices = []
        for index in range(body.get("n") or 1):
            text, finish = self.cfg.plain_reply, "stop"
            if schema:
                filled = fill(schema, self.cfg, rng)
                if self.cfg.most_verdicts and {"C1", "S1"} & filled.keys():
                    filled = dict(list(filled.items())[: self.cfg.most_verdicts])
                text, finish = self.spoil(json.dumps(filled))
            made += self.count("completion", text)
            message: Json = {"role": "assistant", "content": None if tools else text}
            if tools:
                call = {"name": tools[0]["function"]["name"], "arguments": text}
                message["tool_calls"] = [{"id": "call_0", "type": "function", "function": call}]
            choices.append({"index": index, "message": message, "finish_reason": finish})
        usage = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
        head = {"id": "meter", "object": "chat.completion", "created": 0, "model": body["model"]}
        return head | {"choices": choices, "usage": usage}

    def embeddings(self, body: Json) -> Json:
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        if not all(isinstance(text, str) and text for text in texts):
            raise ValueError("input must be non-empty strings")
        self.stats["embedding_inputs"] += len(texts)
        size, data = body.get("dimensions") or self.cfg.dimensions, []
        for index, text in enumerate(texts):
            vector: Any = [byte / 255 for byte in random.Random(text).randbytes(size)]
            if body.get("encoding_format") == "base64":
                vector = base64.b64encode(struct.pack(f"<{size}f", *vector)).decode()
            data.append({"object": "embedding", "index": index, "embedding": vector})
        sent = sum(self.count("embedding", text) for text in texts)
        usage = {"prompt_tokens": sent, "total_tokens": sent}
        return {"object": "list", "model": body["model"], "data": data, "usage": usage}

    async def answer(self, path: str, authorization: str, raw: bytes) -> tuple[int, Json]:
        cfg, stats = self.cfg, self.stats
        if path == "/stats":
            return 200, dict(stats)
        route = {"/v1/chat/completions": self.chat, "/v1/embeddings": self.embeddings}.get(path)
        if route is None:
            return self.error(404)
        stats[f"{route.__name__}_requests"] += 1
        if authorization != f"Bearer {cfg.api_key}":
            return self.error(401, "Incorrect API key provided")
        if time.monotonic() < self.not_before.pop(zlib.crc32(raw), 0):
            stats["resent_before_retry_after"] += 1
        draw = self.faults.random()
        if draw < cfg.share_429 or 0 < cfg.max_concurrency <= self.in_flight:
            self.not_before[zlib.crc32(raw)] = time.monotonic() + cfg.retry_after
            return self.error(429)
        if draw < cfg.share_429 + cfg.share_500:
            return self.error(500)
        self.in_flight += 1
        stats["peak_concurrency"] = max(stats["peak_concurrency"], self.in_flight)
        try:
            await asyncio.sleep(cfg.latency)
            reply = route(json.loads(raw))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as problem:
            return self.error(400, repr(problem))
        finally:
            self.in_flight -= 1
        stats[f"{route.__name__}_ok"] += 1
        return 200, reply

    def error(self, status: int, message: str = "") -> tuple[int, Json]:
        self.stats[f"status_{status}"] += 1
        return status, {"error": {"message": message or HTTPStatus(status).phrase}}

    async def connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.stats["connections"] += 1
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
                headers = {k.lower(): v.strip() for k, _, v in (x.partition(":") for x in lines)}
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                key = headers.get("authorization", "")
                status, reply = await self.answer(first.split()[1], key, raw)
                payload = json.dumps(reply).encode()
                head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n"
                head += f"Content-Type: application/json\r\nContent-Length: {len(payload)}\r\n"
                head += f"Retry-After: {self.cfg.retry_after}\r\n" if status == 429 else ""
                writer.write(head.encode() + b"\r\n" + payload)
                await writer.drain()
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()


async def serve(cfg: Config) -> None:
    server = await asyncio.start_server(Meter(cfg).connection, "127.0.0.1", cfg.port, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for field, default in asdict(Config()).items():
        parser.add_argument("--" + field.replace("_", "-"), type=type(default), default=default)
    asyncio.run(serve(Config(**vars(parser.parse_args()))))
