"""Chat models, behind one call."""

import json
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rageval._util.threads import in_thread
from rageval.calls.failures import RejectedError, TransientError, classify
from rageval.calls.gateway import Metered
from rageval.judges.llm.endpoint import Endpoint

_log = logging.getLogger("rageval")


@dataclass(frozen=True)
class ChatRequest:
    instructions: str
    data: str
    schema: dict[str, Any]
    max_tokens: int

    def with_schema(self) -> str:
        """The instructions, for a model that cannot be handed the schema in any other way."""
        return f"{self.instructions}\nJSON schema: {json.dumps(self.schema, separators=(',', ':'))}"


@dataclass(frozen=True)
class ChatReply:
    text: str
    finish_reason: str | None = None
    refusal: str | None = None


class ChatModel(ABC):
    name: str
    identity: Mapping[str, Any]
    """Whatever else decides the replies, such as the endpoint. Never a key."""

    def __init__(self) -> None:
        self._refused: set[str] = set()

    async def complete(self, request: ChatRequest) -> Metered[ChatReply]:
        """One reply. An option that the model refuses is left out, now and from now on."""
        while True:
            options = self._options(frozenset(self._refused))
            try:
                return await self._send(request, options)
            except (RejectedError, TransientError) as error:
                named = [option for option in options if _NAMED_BY[option].search(str(error))]
                if not named or getattr(error, "status", 500) not in (500, 501):
                    raise
                if named[0] not in self._refused:
                    self._refused.add(named[0])
                    _log.warning("%s does not take %s; going on without it.", self.name, named[0])

    @abstractmethod
    def _options(self, refused: frozenset[str]) -> list[str]:
        """The options to send, given those that were refused."""

    @abstractmethod
    async def _send(self, request: ChatRequest, options: list[str]) -> Metered[ChatReply]: ...


_FORMAT_ERROR = re.compile(
    r"response.?format|schema|json.?(?:object|mode)|structured|grammar", re.IGNORECASE
)
_NAMED_BY = {
    "temperature": re.compile("temperature", re.IGNORECASE),
    "max_tokens": re.compile("max_(?:new_|output_)?tokens", re.IGNORECASE),
    "max_completion_tokens": re.compile("max_(?:completion_|new_|output_)?tokens", re.IGNORECASE),
    "json_schema": _FORMAT_ERROR,
    "json_object": _FORMAT_ERROR,
}
_LADDERS = (
    ("temperature",),
    ("max_tokens", "max_completion_tokens"),
    ("json_schema", "json_object"),
)


class OpenAIChat(ChatModel):
    def __init__(self, model: str, endpoint: Endpoint, parameters: Mapping[str, Any]) -> None:
        super().__init__()
        self.name, self.endpoint, self._parameters = model, endpoint, dict(parameters)
        # These three mean what they do in the openai SDK. Headers and queries can hold keys.
        self._transport = {
            "headers": dict(self._parameters.pop("extra_headers", None) or {}),
            "params": dict(self._parameters.pop("extra_query", None) or {}),
        }
        self._parameters |= self._parameters.pop("extra_body", None) or {}
        self.identity = {"endpoint": endpoint.address, **self._parameters}

    def _options(self, refused: frozenset[str]) -> list[str]:
        ladders = (each for each in _LADDERS if self._parameters.keys().isdisjoint(each))
        rungs = (next((rung for rung in each if rung not in refused), None) for each in ladders)
        return [rung for rung in rungs if rung]

    async def _send(self, request: ChatRequest, options: list[str]) -> Metered[ChatReply]:
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        parameters: dict[str, dict[str, Any]] = {
            "temperature": {"temperature": 0},
            "max_tokens": {"max_tokens": request.max_tokens},
            "max_completion_tokens": {"max_completion_tokens": request.max_tokens},
            "json_schema": {"response_format": {"type": "json_schema", "json_schema": schema}},
            "json_object": {"response_format": {"type": "json_object"}},
        }
        system = request.instructions if "json_schema" in options else request.with_schema()
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": request.data},
        ]
        body = {"model": self.name, "messages": messages}
        for option in options:
            body |= parameters[option]
        body |= self._parameters
        return self._read(await self.endpoint.post("/chat/completions", body, **self._transport))

    def _read(self, reply: dict[str, Any]) -> Metered[ChatReply]:
        try:
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            message = choice.get("message") or {}
            content = message.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            answer = ChatReply(str(content), choice.get("finish_reason"), message.get("refusal"))
            return Metered(answer, usage.get("prompt_tokens"), usage.get("completion_tokens"))
        except (LookupError, TypeError, AttributeError):
            raise TransientError(f"{self.name} replied with no message.", 200) from None


class BlockingChat(ChatModel):
    """A framework's model, as a function of (instructions, data, whether to set temperature 0).

    Its blocking method is used because its async client may belong to the app's event loop.
    """

    def __init__(
        self,
        name: str,
        identity: Mapping[str, Any],
        call: Callable[[str, str, bool], Metered[ChatReply]],
    ) -> None:
        super().__init__()
        self.name, self.identity, self._call = name, identity, call

    def _options(self, refused: frozenset[str]) -> list[str]:
        return [] if refused else ["temperature"]

    async def _send(self, request: ChatRequest, options: list[str]) -> Metered[ChatReply]:
        try:
            return await in_thread(self._call, request.with_schema(), request.data, bool(options))
        except Exception as error:
            raise classify(error, self.name) from None
