"""The receiver's HTTP routes, as the OTLP specification describes them."""

import asyncio
import hmac
from dataclasses import asdict
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from rageval._util.threads import in_thread
from rageval.online.receiver.decoding import JSON, PROTOBUF, UNPACK, RefusedError, decode, too_large
from rageval.online.receiver.prometheus import Figures
from rageval.online.receiver.service import Receiver

_MOST_BODIES = 32
"""Of the largest size. Uploads are bounded by their bytes, so stalled ones keep no other out."""
_READ_SECONDS = 30
_HEADERS = {503: {"Retry-After": "2"}, 401: {"WWW-Authenticate": "Bearer"}}


class Routes:
    def __init__(self, receiver: Receiver, figures: Figures, token: str | None, limit: int) -> None:
        self._receiver, self._figures, self._token, self._limit = receiver, figures, token, limit
        self._held = 0
        self._decoding = asyncio.Lock()  # one at a time: a decoded body is many times its size

    def app(self) -> Starlette:
        routes = [
            Route("/v1/traces", self._traces, methods=["POST"]),
            Route("/health", self._health),
            Route("/healthz", self._health),
            Route("/metrics", self._metrics),
        ]
        return Starlette(routes=routes, exception_handlers={RefusedError: _refusal})

    async def _health(self, request: Request) -> Response:
        receiver = self._receiver
        problem = receiver.problem
        said: dict[str, Any] = {"status": "failing" if problem else "ok"}
        if self._is_known(request):
            more = {"problem": problem, "judge_paused": receiver.outage}
            said |= {"counts": asdict(receiver.counts), **{k: v for k, v in more.items() if v}}
        return JSONResponse(said, 503 if problem else 200)

    async def _metrics(self, request: Request) -> Response:
        self._require_token(request)
        return Response(self._figures.text(), media_type=CONTENT_TYPE_LATEST)

    async def _traces(self, request: Request) -> Response:
        self._require_token(request)
        kind = _content_type(request)
        encoding = request.headers.get("content-encoding", "identity").lower()
        if kind not in (PROTOBUF, JSON) or encoding not in UNPACK:
            raise RefusedError(415, f"Send {PROTOBUF} or {JSON}: plain, gzip or deflate.")
        body = bytearray()
        try:
            await self._read(request, body)
            async with self._decoding:
                rejected = await in_thread(
                    lambda: self._receiver.accept(decode(bytes(body), kind, encoding, self._limit))
                )
        finally:
            self._held -= len(body)
        reply = ExportTraceServiceResponse()
        if rejected:
            reply.partial_success.rejected_spans = rejected
            reply.partial_success.error_message = "They are malformed, or their trace is too large."
        return _encoded(reply, request, 200)

    async def _read(self, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(_READ_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._held += len(chunk)
                    if len(body) > self._limit:
                        raise too_large(self._limit)
                    if self._held > _MOST_BODIES * self._limit:
                        raise RefusedError(503, "Too many exports at once. Send this again later.")
        except (TimeoutError, ClientDisconnect):
            raise RefusedError(408, "The body did not arrive.") from None

    def _is_known(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return not self._token or (
            scheme.lower() == "bearer"
            and hmac.compare_digest(given.encode("latin-1"), self._token.encode())
        )

    def _require_token(self, request: Request) -> None:
        if not self._is_known(request):
            raise RefusedError(401, "Send the header Authorization: Bearer TOKEN.")


async def _refusal(request: Request, error: Any) -> Response:
    return _encoded(Status(message=str(error)), request, error.status)


def _encoded(message: Any, request: Request, status: int) -> Response:
    """In the encoding that the request had."""
    if _content_type(request) == PROTOBUF:
        return Response(message.SerializeToString(), status, _HEADERS.get(status), PROTOBUF)
    return JSONResponse(MessageToDict(message), status, _HEADERS.get(status))


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()
