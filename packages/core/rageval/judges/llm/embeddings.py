"""Embeddings from an endpoint or a framework's model, batched across samples and cached."""

import asyncio
import base64
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rageval._util.threads import in_thread
from rageval.calls.cache import cache_key
from rageval.calls.failures import RejectedError, TooLongError, classify
from rageval.calls.gateway import Metered, Request
from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import estimate_tokens
from rageval.errors import JudgeError
from rageval.judges.base import Embedder, Inquiry
from rageval.judges.llm.endpoint import Endpoint
from rageval.judges.llm.framework_models import address_in

# At up to two tokens a character, these keep within OpenAI's 8,192 an input and 300,000 a request.
_PIECE_CHARACTERS = 4000
_BATCH_CHARACTERS = 140_000
_BATCH_INPUTS = 256
_SHORTEST_DIVIDED = 200
_GATHER_SECONDS = 0.05


class RemoteEmbedder(Embedder):
    """Vectors travel and are stored as little-endian float32 bytes."""

    def __init__(self, info: ModelInfo, identity: Mapping[str, Any]) -> None:
        self.name, self.info, self.identity = info.name, info, identity

    def models(self) -> Sequence[ModelInfo]:
        return [self.info]

    @abstractmethod
    async def _send(self, texts: list[str]) -> Metered[list[bytes]]: ...

    async def embed(self, inquiry: Inquiry, texts: Sequence[str]) -> Any:
        import numpy as np

        from rageval.judges.vectors import pooled

        size = _PIECE_CHARACTERS
        pieces = [[text[at : at + size] for at in range(0, len(text), size)] for text in texts]
        found = await asyncio.gather(*(self._vector(inquiry, p) for each in pieces for p in each))
        if len({len(vector) for vector in found}) > 1:
            raise JudgeError(f"{self.name} gave vectors of different lengths. Clear the cache.")
        return pooled(pieces, [np.frombuffer(vector, "<f4") for vector in found])

    async def _vector(self, inquiry: Inquiry, text: str) -> bytes:
        gateway = inquiry.gateway
        if (stored := gateway.recall(self._key(text))) is not None:
            return stored
        if self not in gateway.shared:
            gathering: dict[str, None] = {}
            gateway.shared[self] = gathering, asyncio.create_task(self._flush(inquiry, gathering))
        gathering, flush = gateway.shared[self]
        gathering[text] = None
        outcome: bytes | Exception = (await asyncio.shield(flush))[text]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _flush(
        self, inquiry: Inquiry, texts: dict[str, None]
    ) -> dict[str, bytes | Exception]:
        await asyncio.sleep(_GATHER_SECONDS)
        del inquiry.gateway.shared[self]
        return await self._fetch(inquiry, list(texts))

    async def _fetch(self, inquiry: Inquiry, texts: list[str]) -> dict[str, bytes | Exception]:
        if len(texts) <= _BATCH_INPUTS and sum(map(len, texts)) <= _BATCH_CHARACTERS:
            try:
                return dict(zip(texts, await self._paid(inquiry, texts), strict=True))
            except Exception as error:
                # One refused text, or a server's lower limit, must not fail the others.
                if isinstance(error, TooLongError) and len(texts) == 1:
                    return {texts[0]: await self._in_halves(inquiry, texts[0], error)}
                if len(texts) == 1 or not isinstance(error, RejectedError | TooLongError):
                    return dict.fromkeys(texts, error)
        middle = len(texts) // 2
        return await self._fetch(inquiry, texts[:middle]) | await self._fetch(
            inquiry, texts[middle:]
        )

    async def _in_halves(self, inquiry: Inquiry, text: str, error: Exception) -> bytes | Exception:
        """For a model with a small window, such as 512 tokens."""
        import numpy as np

        from rageval.judges.vectors import pooled

        if len(text) < _SHORTEST_DIVIDED:
            return error
        middle = len(text) // 2
        middle = max(text.rfind(" ", middle - _SHORTEST_DIVIDED // 4, middle), 0) or middle
        halves, vectors = [text[:middle], text[middle:]], []
        for half in halves:
            if isinstance(found := (await self._fetch(inquiry, [half]))[half], Exception):
                return found
            vectors.append(np.frombuffer(found, "<f4"))
        inquiry.gateway.remember(self._key(text), whole := _packed(pooled([halves], vectors)[0]))
        return whole

    async def _paid(self, inquiry: Inquiry, texts: list[str]) -> list[bytes]:
        gateway, request = inquiry.gateway, self._call_for(texts)
        if gateway.dry_run:
            gateway.ledger.settle(request.guess)
            return [_packed([1.0])] * len(texts)
        vectors = await gateway.send(self.info, request, self._call_for(["ok"]), inquiry.order)
        if len(vectors) != len(texts):
            raise JudgeError(f"{self.name} gave {len(vectors)} vectors for {len(texts)} texts.")
        for text, vector in zip(texts, vectors, strict=True):
            gateway.remember(self._key(text), vector)
        return vectors

    def _call_for(self, texts: list[str]) -> Request[list[bytes]]:
        guess = self.info.bill(sum(map(estimate_tokens, texts)), 0)
        return Request(partial(self._send, texts), guess)

    def _key(self, text: str) -> str:
        return cache_key("embedding", self.name, self.identity, text)


class EndpointEmbeddings(RemoteEmbedder):
    """Embeddings from any OpenAI-compatible endpoint.

    `price` is US dollars per million tokens. `model`, `base_url`, `api_key`, `client`,
    `requests_per_minute` and `tokens_per_minute` are as in `LLMJudge`.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: Any = None,
        price: float | None = None,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
        _endpoint: Endpoint | None = None,
    ) -> None:
        self._endpoint = _endpoint or Endpoint(base_url, api_key, client)
        self._encoding = {"encoding_format": "base64"}
        rates = None if price is None else (price, 0.0)
        info = ModelInfo(
            model, self._endpoint.address, rates, requests_per_minute, tokens_per_minute
        )
        super().__init__(info, {"endpoint": self._endpoint.address})

    async def _send(self, texts: list[str]) -> Metered[list[bytes]]:
        body = {"model": self.name, "input": texts, **self._encoding}
        try:
            reply = await self._endpoint.post("/embeddings", body)
        except RejectedError as error:
            if "encoding_format" not in body or not any(
                w in error.said for w in ("encoding", "base64")
            ):
                raise
            self._encoding = {}
            return await self._send(texts)
        try:
            entries = sorted(reply["data"], key=lambda entry: entry.get("index") or 0)
            vectors = [_packed(entry["embedding"]) for entry in entries]
            return Metered(vectors, (reply.get("usage") or {}).get("prompt_tokens"), 0)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise JudgeError(f"{self.name} replied with no embeddings.") from None


class BlockingEmbeddings(RemoteEmbedder):
    """A framework's embedding model, as a function from texts to vectors."""

    def __init__(
        self, name: str, identity: Mapping[str, Any], call: Callable[[list[str]], list[list[float]]]
    ) -> None:
        super().__init__(ModelInfo(name, address_in(identity)), identity)
        self._call = call

    async def _send(self, texts: list[str]) -> Metered[list[bytes]]:
        try:
            return Metered([_packed(vector) for vector in await in_thread(self._call, texts)])
        except Exception as error:
            raise classify(error, self.name) from None


def _packed(vector: str | Sequence[float]) -> bytes:
    import numpy as np

    if isinstance(vector, str):
        return base64.b64decode(vector)
    return np.asarray(vector, dtype="<f4").tobytes()
