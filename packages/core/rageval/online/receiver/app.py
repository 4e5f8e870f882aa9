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
from rageval.online.receiver.decoding import JSON, PROTOBUF, RefusedError, decode, too_large
from rageval.online.receiver.prometheus import Figures
from rageval.online.receiver.service import Receiver

_MOST_BODIES = 32
_READ_SECONDS = 30
_HEADERS = {503: {"Retry-After": "2"}, 401: {"WWW-Authenticate": "Bearer"}}


class Routes:
    def __init__(self, receiver: Receiver, figures: Figures, token: str | None, limit: int) -> None:
        self._receiver, self._figures, self._token, self._limit = receiver, figures, token, limit
        self._bodies = 0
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
        counts = {"counts": asdict(self._receiver.counts)} if self._is_known(request) else {}
        return JSONResponse({"status": "ok", **counts})

    async def _metrics(self, request: Request) -> Response:
        self._require_token(request)
        return Response(self._figures.text(), media_type=CONTENT_TYPE_LATEST)

    async def _traces(self, request: Request) -> Response:
        self._require_token(request)
        kind = _content_type(request)
        encoding = request.headers.get("content-encoding", "identity").lower()
        if kind not in (PROTOBUF, JSON) or encoding not in ("identity", "gzip"):
            raise RefusedError(415, f"Send {PROTOBUF} or {JSON}, plain or gzipped.")
        if self._bodies >= _MOST_BODIES:
            raise RefusedError(503, "Too many exports at once. Send this again later.")
        self._bodies += 1
        try:
            body = await self._body(request)
            async with self._decoding:
                rejected = await in_thread(
                    lambda: self._receiver.accept(
                        decode(body, kind, encoding == "gzip", self._limit)
                    )
                )
        finally:
            self._bodies -= 1
        reply = ExportTraceServiceResponse()
        if rejected:
            reply.partial_success.rejected_spans = rejected
            reply.partial_success.error_message = "They are malformed, or their trace is too large."
        return _encoded(reply, request, 200)

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(_READ_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > self._limit:
                        raise too_large(self._limit)
        except (TimeoutError, ClientDisconnect):
            raise RefusedError(408, "The body did not arrive.") from None
        return bytes(body)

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
