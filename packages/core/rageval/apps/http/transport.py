"""One request, and its reply as a list of events: one if it is whole, many if it is streamed."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from http.client import HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

from rageval.calls.error_reading import retry_after
from rageval.traces.payloads import parsed

_LARGEST = 50 << 20
_TRIES, _LONGEST_PAUSE = 5, 60
END = object()
"""The event that OpenAI's protocol closes a stream with."""


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *args: Any) -> None:
        """The key would go along, to wherever it leads."""


def opened(
    method: str, url: str, headers: Mapping[str, str], body: Any, timeout: float
) -> tuple[HTTPResponse, float]:
    """The reply, and when its request was sent. Only a request that was turned away is repeated."""
    if method == "GET" and body:
        query = {k: v if isinstance(v, str) else json.dumps(v) for k, v in body.items()}
        url += "?&"["?" in url] + urlencode(query)
    data = json.dumps(body, default=str).encode() if method == "POST" else None
    usual = {"Content-Type": "application/json", "User-Agent": "rageval"}
    request, tries = Request(url, data, {**usual, **headers}, method=method), 0
    while True:
        try:
            start = time.monotonic()
            return build_opener(_NoRedirects).open(request, timeout=timeout), start
        except HTTPError as error:
            if error.code not in (429, 503) or (tries := tries + 1) == _TRIES:
                raise
            error.close()
            time.sleep(min(retry_after(error.headers) or 0.5 * 2**tries, _LONGEST_PAUSE))


def is_streamed(reply: HTTPResponse) -> bool:
    return reply.headers.get_content_type().endswith(("event-stream", "ndjson", "jsonl"))


def events(reply: HTTPResponse, deadline: float, read: Callable[[str], Any]) -> Iterator[Any]:
    lines = _lines(reply, deadline)
    if not is_streamed(reply):
        yield parsed("\n".join(lines).strip())
    elif reply.headers.get_content_type() != "text/event-stream":
        yield from (parsed(line) for line in lines if line.strip())
    else:
        data, name = list[str](), ""
        for line in lines:
            if line.startswith("data:"):
                data.append(line[5:].removeprefix(" "))
            elif line.startswith("event:"):
                name = line[6:].strip()
            elif not line:
                if name == "error":
                    raise OSError(" ".join(data)[:300] or "its stream ended in an error")
                if data:
                    yield END if data == ["[DONE]"] else read("\n".join(data))
                data, name = [], ""


def _lines(reply: HTTPResponse, deadline: float) -> Iterator[str]:
    """The socket's own timeout would let a reply that trickles go on for ever."""
    size, pieces = 0, list[bytes]()
    while chunk := reply.read1(1 << 16):
        if time.monotonic() > deadline:
            raise TimeoutError
        if (size := size + len(chunk)) > _LARGEST:
            raise OSError(f"its reply is past the limit of {_LARGEST >> 20} MB")
        *ended, rest = chunk.split(b"\n")
        for line in ended:
            yield b"".join([*pieces, line]).decode("utf-8-sig").removesuffix("\r")
            pieces = []
        pieces.append(rest)
    if reply.length:
        raise OSError("its reply broke off")
    yield from (b"".join(pieces).decode("utf-8-sig"), "")
