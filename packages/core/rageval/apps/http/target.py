"""Puts questions to an HTTP app, and reads its replies."""

import re
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from itertools import pairwise
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from rageval._util.jsonable import to_json
from rageval._util.secrets import without_keys
from rageval.apps.http import transport
from rageval.apps.http.description import Description
from rageval.apps.http.template import filled
from rageval.apps.runner import LATENCY, Talk
from rageval.calls.cache import cache_key
from rageval.datasets import cells
from rageval.datasets.paths import search
from rageval.errors import InputError, RunStoppedError
from rageval.sample import Sample
from rageval.traces.payloads import parsed

_THOUGHT = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)
_QUOTED = 300


class _UnansweredError(Exception):
    pass


@dataclass
class _Reply:
    parts: list[str] = field(default_factory=list)
    contexts: Any = None
    conversation: Any = None
    times: dict[str, float] = field(default_factory=dict)
    last: Any = None


class HttpTarget(nullcontext[None]):
    def __init__(self, app: Description) -> None:
        super().__init__()
        self._app, self._was_reached = app, False
        self._read = str if app.answer == "@" else parsed  # then a piece such as [1] is text
        asked = app.model_dump(include={"url", "path", "body", "values", "answer", "contexts"})
        self._secrets = [each for each in (*app.secrets, *app.headers.values()) if len(each) > 5]
        self.identity = cache_key(asked)[:12]

    def ask(self, asked: Sample, talk: Talk) -> Sample | str:
        app, history = self._app, [turn._asdict() for turn in asked.history]
        values = {**asked.metadata, **app.values, "id": asked.id, "question": asked.question}
        values |= {"history": history, "user": talk.id, "conversation_id": talk.state}
        values["messages"] = [*history, {"role": "user", "content": asked.question}]
        try:
            if app.start and talk.state is None:
                (*_, opened), _ = self._events(app.start.path, app.start.body, values, _Reply())
                values["conversation_id"] = talk.state = search(app.start.conversation, opened)
            reply = self._reply(values)
            talk.state = reply.conversation or talk.state
            return self._sample(reply)
        except _UnansweredError as error:
            return self._told(f"the app {error}")

    def _reply(self, values: Mapping[str, Any]) -> _Reply:
        app, reply = self._app, _Reply()
        events, is_streamed = self._events(app.path, app.body, values, reply)
        is_done = not (is_streamed and app.done)
        for event in events:
            if event is transport.END:
                is_done = True
                continue
            if (whole := _at(app.replace, event)) is not None:
                reply.parts = [str(whole)]
            elif (part := _at(app.answer, event)) is not None:
                if isinstance(part, list | dict):
                    raise _UnansweredError(f"gave a {type(part).__name__} at '{app.answer}'")
                reply.parts.append(str(part))
            reply.contexts = _at(app.contexts, event) or reply.contexts
            reply.conversation = _at(app.conversation, event) or reply.conversation
            is_done, reply.last = is_done or bool(_at(app.done, event)), event
        if not is_done:
            raise _UnansweredError("ended its stream before the answer was whole")
        return reply

    def _events(
        self, path: str, body: Any, values: Mapping[str, Any], reply: _Reply
    ) -> tuple[list[Any], bool]:
        """All of one request's, and whether they were streamed."""
        app = self._app
        address = app.url.removesuffix(path).rstrip("/") + path if path else app.url
        url = filled(address, values, partial(quote, safe=""))
        url, found = quote(url, safe="%/:?&=@[]+,;"), []
        headers = {k: filled(v, values, partial(quote, safe="")) for k, v in app.headers.items()}
        try:
            response, start = transport.opened(
                app.method, url, headers, filled(body, values), app.timeout
            )
            self._was_reached = True
            with response:
                for event in transport.events(response, start + app.timeout, self._read):
                    found.append(event)
                    if problem := _at(app.error, event):
                        raise _UnansweredError(f"reported: {str(problem)[:_QUOTED]}")
                    if transport.is_streamed(response) and _at(app.answer, event):
                        reply.times.setdefault("first_token", round(time.monotonic() - start, 3))
            reply.times[LATENCY] = round(time.monotonic() - start, 3)
        except HTTPError as error:
            said = f"answered HTTP {error.code}: {error.read(_QUOTED).decode(errors='replace')}"
            if error.code == 401 or (error.code == 403 and not self._was_reached):
                raise RunStoppedError(self._told(f"The app {said}"), cause="key") from None
            if error.code < 400 or (error.code in (404, 405) and not self._was_reached):
                raise RunStoppedError(self._told(f"Check the url. The app {said}")) from None
            raise _UnansweredError(said) from None
        except (OSError, HTTPException, UnicodeError) as error:
            if isinstance(reason := getattr(error, "reason", error), TimeoutError):
                raise _UnansweredError(f"took more than {app.timeout:g} s") from None
            if reason is not error and isinstance(reason, OSError) and not self._was_reached:
                said = self._told(f"The app cannot be reached: {reason}. Check its url.")
                raise RunStoppedError(said, cause="unavailable") from None
            raise _UnansweredError(f"failed: {error}") from None
        return found or [None], transport.is_streamed(response)

    def _sample(self, reply: _Reply) -> Sample:
        app, noted = self._app, dict[str, Any](reply.times, app=self.identity)
        if not (answer := _THOUGHT.sub("", _joined(reply.parts))).strip():
            last = to_json(reply.last)[:_QUOTED]
            raise _UnansweredError(f"gave no answer at '{app.answer}'; it sent {last}")
        if app.contexts and not reply.contexts:
            noted["problem"] = (
                f"the reply has no contexts at '{app.contexts}'; have the app send its sources, "
                'or set contexts = "" to score without them'
            )
        try:
            contexts = cells.read_contexts(reply.contexts) if reply.contexts else None
        except InputError as error:
            raise _UnansweredError(f"sent '{app.contexts}', which {str(error)[:-1]}") from None
        joined = cells.may_be_joined(reply.contexts)
        return Sample(answer=answer, contexts=contexts, contexts_joined=joined, metadata=noted)

    def _told(self, text: str) -> str:
        return without_keys(text, *self._secrets)


def _joined(parts: list[str]) -> str:
    """Some apps send the whole answer so far in each event."""
    texts = list(dict.fromkeys(filter(None, parts)))
    grows = len(texts) > 2 and all(b.startswith(a) for a, b in pairwise(texts))
    return texts[-1] if grows else "".join(parts)


def _at(path: str, event: Any) -> Any:
    return search(path, event) if path and event is not transport.END else None
