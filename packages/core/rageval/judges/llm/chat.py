"""Chat models, behind one call."""

import json
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from rageval._util.threads import in_thread
from rageval.calls.failures import RejectedError, TransientError, classify
from rageval.calls.gateway import ADAPTED, Metered
from rageval.judges.llm.endpoint import Endpoint

_log = logging.getLogger("rageval")


@dataclass(frozen=True)
class ChatRequest:
    instructions: str
    data: str
    schema: dict[str, Any]
    max_tokens: int
    sketch: str = "{}"
    how_to_reply: str = ""
    """With the sketch, for a model that gets the schema as text."""
    is_spelled_out: bool = False

    def with_schema(self) -> "ChatRequest":
        """For a model that cannot be handed the schema in any other way.

        It comes last, since it differs between requests whose start a provider could cache.
        """
        if self.is_spelled_out:
            return self
        more = compact({"reply_like": self.sketch, "reply_schema": self.schema})
        return replace(
            self,
            instructions=f"{self.instructions}\n{self.how_to_reply}",
            data=f"{self.data[:-1]},{more[1:]}",
            is_spelled_out=True,
        )


def compact(data: Mapping[str, Any]) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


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
        self._refused: frozenset[str] = frozenset()
        self._lessons = 0

    async def complete(self, request: ChatRequest) -> Metered[ChatReply]:
        """One reply. An option that the model's error names is left out, now and from now on."""
        refused, may_be_chance = self._refused, True
        while True:
            lessons = self._lessons
            try:
                reply = await self._send(request, options := self._options(refused))
            except (RejectedError, TransientError) as error:
                if getattr(error, "status", 500) not in (500, 501):
                    raise
                if self._lessons > lessons:  # another request has found out what was wrong
                    refused |= self._refused
                elif named := _named_by(getattr(error, "said", str(error)), options):
                    is_chance = may_be_chance and isinstance(error, TransientError)
                    refused, may_be_chance = refused if is_chance else refused | {named}, False
                elif not (isinstance(error, RejectedError) and self._obeys(error.said)):
                    raise
            else:
                self._leave_out(refused)
                return reply

    async def probe(self, request: ChatRequest) -> Metered[object]:
        """As `complete`. If it is refused in unknown words, finds the option that is to blame."""
        before = self._refused
        try:
            reply = await self.complete(request)
        except RejectedError as error:
            try:
                reply = await self._send(request, [])
            except RejectedError:
                raise error from None
            self._leave_out(await self._culprits(request))
        outcome = None if self._refused == before else ADAPTED
        return Metered(outcome, reply.prompt_tokens, reply.completion_tokens)

    async def _culprits(self, request: ChatRequest) -> frozenset[str]:
        """Adds the options one by one to a request that is taken without any."""
        refused, taken = self._refused, list[str]()
        while untried := [each for each in self._options(refused) if each not in taken]:
            try:
                await self._send(request, [*taken, untried[0]])
                taken.append(untried[0])
            except RejectedError:
                refused |= {untried[0]}
        return refused

    def _leave_out(self, options: frozenset[str]) -> None:
        for option in sorted(options - self._refused):
            self._lessons += 1
            _log.warning("%s does not take %s; going on without it.", self.name, option)
        self._refused |= options

    def _obeys(self, said: str) -> bool:
        """Whether an error said what to set, and that will be done from now on."""
        return False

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
    "system": re.compile(r"(?i)(?:system|developer)\W{1,3}(?:role|message|instruction|prompt)"),
}
_A_SIZE = re.compile(r"\b\d{3,6}\b")
_DEMAND = re.compile(r"\b([a-z]+(?:_[a-z]+)+)\W{1,2}(?:must|should) be (?:set to )?(true|false)\b")
_LADDERS = (
    ("temperature",),
    ("max_tokens", "max_completion_tokens"),
    ("json_schema", "json_object"),
    ("system",),
)


def _named_by(said: str, options: list[str]) -> str | None:
    # An output limit that is named beside a number is too high, and not unknown.
    is_too_high = bool(_A_SIZE.search(said.partition(" | ")[0]))
    named = (each for each in options if not (each.startswith("max_") and is_too_high))
    return next((each for each in named if _NAMED_BY[each].search(said)), None)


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

    def _obeys(self, said: str) -> bool:
        if not (demand := _DEMAND.search(said)) or demand[1] in self._parameters:
            return False
        _log.warning("%s needs %s=%s; going on with that.", self.name, *demand.groups())
        self._lessons += 1
        self._parameters[demand[1]] = demand[2] == "true"
        return True

    async def _send(self, request: ChatRequest, options: list[str]) -> Metered[ChatReply]:
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        parameters: dict[str, dict[str, Any]] = {
            "temperature": {"temperature": 0},
            "max_tokens": {"max_tokens": request.max_tokens},
            "max_completion_tokens": {"max_completion_tokens": request.max_tokens},
            "json_schema": {"response_format": {"type": "json_schema", "json_schema": schema}},
            "json_object": {"response_format": {"type": "json_object"}},
        }
        said = request if "json_schema" in options else request.with_schema()
        messages = [
            {"role": "system", "content": said.instructions},
            {"role": "user", "content": said.data},
        ]
        if "system" not in options:
            messages = [{"role": "user", "content": f"{said.instructions}\n\n{said.data}"}]
        body = {"model": self.name, "messages": messages}
        for option in options:
            body |= parameters.get(option, {})
        body |= self._parameters
        return self._read(await self.endpoint.post("/chat/completions", body, **self._transport))

    def _read(self, reply: dict[str, Any]) -> Metered[ChatReply]:
        try:
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            if choice.get("finish_reason") == "error":  # a proxy's provider failed midway
                raise TransientError(f"{self.name} broke off its reply.", 502)
            message = choice.get("message") or {}
            content = message.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            answer = ChatReply(str(content), choice.get("finish_reason"), message.get("refusal"))
            counts = (usage.get(f"{part}_tokens") for part in ("prompt", "completion", "total"))
            return Metered.of(answer, *counts)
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
            said = request.with_schema()
            return await in_thread(self._call, said.instructions, said.data, bool(options))
        except Exception as error:
            raise classify(error, self.name) from None
