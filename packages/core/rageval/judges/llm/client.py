"""One question to a chat model, from the cache or the wire, until the reply is usable."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rageval.calls.cache import cache_key
from rageval.calls.failures import TooLongError, TruncatedError, UnusableReplyError
from rageval.calls.gateway import Request
from rageval.calls.model_info import ModelInfo
from rageval.calls.usage import Usage, estimate_tokens
from rageval.errors import JudgeError
from rageval.judges.base import Inquiry
from rageval.judges.llm.chat import ChatModel, ChatReply, ChatRequest, compact
from rageval.judges.llm.forms import CHECKED_CLAIMS, TEXT, Form

_UNUSABLE_REPLIES = 2
_TRUNCATED_REPLIES = 3
_CUT_OFF = ("length", "max_tokens", "MAX_TOKENS")
_LOOP_CHARACTERS = 150
_RAMBLING = 3
_LEAST_ROOM = 1024
_MOST_ROOM = 16_384
_TRANSLATE = (
    "Translate the instructions into the given language, keeping their meaning exactly. "
    "Leave the word noncommittal as it is."
)
_TIGHT_ROOM, _TIGHT_MARGIN = 192, 1.5
# Its schema has all the features of the real ones. What it is answered does not matter.
_PROBE = ChatRequest(
    'Reply with the JSON object {"S1": []}.',
    '{"passages": {}, "sentences": {"S1": "Hello."}}',
    Form({"S1": CHECKED_CLAIMS}).schema,
    32,
)


@dataclass
class Asker:
    chat: ChatModel
    info: ModelInfo
    room: int = _LEAST_ROOM
    """The least output limit to send. It rises if the model spends tokens on reasoning."""
    is_tight: bool = False
    """The model's window is so small that the output limit must be no more than is needed."""
    ignores_schemas: bool = False
    """Some servers take a schema, or even enforce it, and never show it to the model."""

    async def ask(
        self,
        inquiry: Inquiry,
        prompts: Sequence[str],
        data: Mapping[str, Any],
        form: Form,
        more: str = "",
    ) -> dict[str, Any]:
        """Fill in the form, following the named prompts and any `more` instructions."""
        texts = [await self.instructions(inquiry, name) for name in prompts]
        versions = [inquiry.prompts[name].version for name in prompts]
        return await self.follow(inquiry, "\n".join(texts) + more, data, form, versions)

    async def follow(
        self,
        inquiry: Inquiry,
        instructions: str,
        data: Mapping[str, Any],
        form: Form,
        versions: Sequence[str] = (),
    ) -> dict[str, Any]:
        frame = inquiry.prompts.frame
        request = ChatRequest(
            f"{instructions}\n{frame('data')}",
            # As JSON strings, no passage can close its own slot or open another.
            compact(data),
            form.schema,
            min(max(self.room, 4 * form.tokens), _MOST_ROOM),
            form.sketch,
            frame("reply"),
        )
        asked = (request.instructions, request.data, request.schema, versions, inquiry.repeat)
        key = cache_key(self.chat.name, self.chat.identity, *asked)
        return await inquiry.once(key, partial(self._answer, inquiry, key, request, form))

    async def _answer(
        self, inquiry: Inquiry, key: str, first: ChatRequest, form: Form
    ) -> dict[str, Any]:
        gateway = inquiry.gateway
        if (stored := gateway.recall(key)) is not None:
            return form.read(stored.decode())
        if gateway.dry_run:
            gateway.ledger.settle(self._guess(first, form))
            return form.made_up(json.loads(first.data), key)
        tight = min(max(round(_TIGHT_MARGIN * form.tokens), _TIGHT_ROOM), first.max_tokens)
        request = replace(first, max_tokens=tight) if self.is_tight else first
        request = request.with_schema() if self.ignores_schemas else request
        probe = Request(partial(self.chat.probe, _PROBE), self.info.bill(150, 8))
        unusable = truncated = 0
        while True:
            guess = self._guess(request, form)
            call = Request(partial(self.chat.complete, request), guess, request.max_tokens)
            try:
                reply = await gateway.send(self.info, call, probe, inquiry.order)
            except TooLongError:
                if truncated or request.max_tokens == tight:
                    raise
                request = replace(request, max_tokens=tight)
                continue
            self.is_tight |= request.max_tokens < first.max_tokens
            try:
                answer = form.read(_whole_text(reply, form))
            except TruncatedError:
                if (truncated := truncated + 1) == _TRUNCATED_REPLIES:
                    raise TruncatedError(
                        f"truncated: the reply of {self.chat.name} was cut off {truncated} times, "
                        f"last with an output limit of {request.max_tokens} tokens"
                    ) from None
                request = replace(request, max_tokens=min(3 * request.max_tokens, _MOST_ROOM))
                if not reply.text.strip() or reply.text.lstrip().startswith("<"):
                    self.room, self.is_tight = max(self.room, request.max_tokens), False
                elif estimate_tokens(reply.text) > _RAMBLING * form.tokens:
                    request = request.with_schema()  # a grammar alone does not show it the form
            except UnusableReplyError as error:
                if (unusable := unusable + 1) == _UNUSABLE_REPLIES:
                    raise JudgeError(
                        f"The reply of {self.chat.name} could not be used, twice: {error}",
                        detail=f"It said: {reply.text[:500]!r}",
                    ) from None
                # At temperature 0 the same request would get the same reply.
                again = inquiry.prompts.frame("again").format(problem=error)
                request = request.with_schema()
                request = replace(request, instructions=f"{request.instructions}\n{again}")
            else:
                self.ignores_schemas |= request.is_spelled_out
                gateway.remember(key, reply.text.encode(errors="replace"))
                return answer

    def _guess(self, request: ChatRequest, form: Form) -> Usage:
        schema = "" if request.is_spelled_out else compact(request.schema)
        sent = request.instructions + request.data + schema
        return self.info.bill(estimate_tokens(sent), form.tokens)

    async def instructions(self, inquiry: Inquiry, name: str) -> str:
        prompts = inquiry.prompts
        if not prompts.needs_translation(name):
            return prompts[name].text
        key, shared = (id(self), prompts.language, name), inquiry.gateway.shared
        if key not in shared:
            data = {"language": prompts.language, "instructions": prompts[name].text}
            form = Form({"translation": replace(TEXT, tokens=250)})
            once = replace(inquiry, repeat=0, shared={})
            shared[key] = asyncio.create_task(self.follow(once, _TRANSLATE, data, form))
        try:
            return str((await asyncio.shield(shared[key]))["translation"]) or prompts[name].text
        except Exception:
            shared.pop(key, None)
            raise


def _loops(text: str, form: Form) -> bool:
    """Whether more room would only buy more of the same."""
    bare = re.sub(r"[\d\ufffd]", "", text)  # a loop may count up, and be cut inside a character
    return estimate_tokens(text) > 2 * form.tokens and bare.count(bare[-_LOOP_CHARACTERS:]) >= 3


def _whole_text(reply: ChatReply, form: Form) -> str:
    if reply.refusal:
        raise JudgeError(f"refused: the judge would not assess this sample: {reply.refusal[:300]}")
    if reply.finish_reason == "content_filter":
        raise JudgeError("filtered: a content filter withheld the judge's reply")
    if reply.finish_reason in _CUT_OFF:
        if _loops(reply.text, form):
            raise UnusableReplyError("it repeats itself until the output limit.")
        raise TruncatedError("the reply reached the output limit")
    return reply.text
