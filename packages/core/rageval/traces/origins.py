"""Where a text in a prompt is from: a document, a tool, an earlier turn, or a model."""

import re
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from rageval.sample import Context
from rageval.text.filler import may_decline
from rageval.text.words import length
from rageval.traces import messages, payloads
from rageval.traces.documents import document_lists
from rageval.traces.finder import Finder
from rageval.traces.inputs import before_last_question
from rageval.traces.library import Library
from rageval.traces.memory import Memory
from rageval.traces.replies import Replies, fields_of, prompt_text, said_by
from rageval.traces.results import is_own, items
from rageval.traces.shown import Match, find_documents, letters
from rageval.traces.span import Message, Step, ToolCall, all_above

Part = Match | Step | None
"""A source; a call whose sources count; or None, for sources that the spans do not tell."""

_RECENT_CALLS, _FIRST_STATES, _FEW_WORDS = 30, 3, 5
_LABEL = re.compile(r"^[^\n:：]{0,30}[:：]", re.MULTILINE)
_PARAGRAPHS = re.compile(r"\S\s*\n\s*\n\s*\S")


class Origins:
    def __init__(
        self,
        steps: Sequence[Step],
        library: Library,
        replies: Replies,
        memory: Memory,
        conversation: str | None,
    ) -> None:
        self._library, self._replies = library, replies
        prompts = [step.prompt for step in steps if step.prompt and not step.within] or [()]
        # With no id, conversations are told apart by how they began, and by their calls' ids.
        opening = next((each.text for each in prompts[0] if each.role == "user"), None)
        self._memory, self._conversation = memory, conversation or hash(opening)
        self._call_ids = {
            m.text: m.calls[0].id for m in prompts[-1] if m.calls and not conversation
        }
        inner = (step for step in steps if step.kind == "llm" and step.inside("retriever"))
        above = all_above(inner)
        self._retrieved = {d.text for s in steps if s not in above for d in s.documents or ()}
        self._documents = Finder(library.copies)
        self._written: deque[Any] = deque(
            (call.arguments for each in prompts[0] for call in each.calls), _RECENT_CALLS
        )
        self.tools = [step for step in steps if step.kind == "tool"]
        self.results: dict[str, list[Part]] = {}
        """What is behind the text of each tool's result."""
        self.fresh: set[str] = set()
        """Those texts that this request's tools returned."""
        self.looked: set[Step | None] = set()
        """The scopes in which a search was made, even if it found nothing or failed."""
        self._add_results(steps)

    def remember(self, text: str, sources: Sequence[Match]) -> None:
        kept = [replace(each, document=Context(each.document), carried=True) for each in sources]
        size = sum(2 * len(each.shown.encode()) for each in kept)
        self._memory.put(*self._key(text), value=kept, size=size)

    def recalled(self, text: str) -> list[Part] | None:
        found: list[Part] | None = self._memory.get(*self._key(text))
        return found

    def _key(self, text: str) -> tuple[Hashable, ...]:
        return "sources", self._conversation, self._call_ids.get(text), hash(text)

    def _add_results(self, steps: Sequence[Step]) -> None:
        for tool in self.tools:
            if tool.parent and tool.parent.kind == "tool":
                continue
            text = None if tool.span.failed else messages.tool_text(tool.output)
            self._written.extend(each.arguments for each in tool.calls)
            call = tool.calls[0] if tool.calls else None
            hands_off = payloads.mapping(tool.output).get("goto")
            own = hands_off or (text and is_own(text, call, self._written))
            own = own and not any(each.documents for each in tool.walk())
            if not (own or tool.pauses):
                self.looked.add(tool.within)
            if text:
                self.fresh.add(text)
                self.results[text] = [] if own else self._behind(text, tool)
        self._by_letters = {letters(text): text for text in self.fresh}
        # A summariser's prompt has earlier results as plain text. The graph's state has them whole.
        states = (
            payloads.mapping(step.input).get("messages") for step in steps if step.kind == "chain"
        )
        for said in map(messages.messages, islice(filter(None, states), _FIRST_STATES)):
            for each in before_last_question(said):
                if each.role == "tool":
                    self.in_message(each, is_earlier=True)

    def _behind(self, text: str, tool: Step) -> list[Part]:
        """The sources in a tool's result."""
        searches = [each for each in tool.walk() if each.kind == "retriever"]
        wrappers = [each for each in (tool, *tool.children) if each.kind == "tool"]
        if not text.strip():
            return []
        if searches and all(each.documents == [] for each in searches):
            writes = any(self._replies.behind(text, each) for each in wrappers)
            is_fallback = length(text) > _FEW_WORDS and not (writes or may_decline(text))
            return list(items(text)) if is_fallback else []
        # A call that ended before any search began wrote the query, and not the result.
        began = min((each.span.start for each in searches), default=0)
        behind = (call for each in wrappers for call in self._replies.behind(text, each))
        writers = [call for call in behind if call.span.end > began]
        returned = payloads.mapping(tool.output)
        nodes = payloads.mapping(returned.get("raw_output", returned)).get("source_nodes")
        if writers or nodes is not None:
            self._memory.put("writes", tool.calls and tool.calls[0].name, value=True)
        if writers:
            return [*writers, *self._beside(text, writers)] if not searches else list(writers)
        if nodes is not None:  # an engine whose model's calls were not traced
            found = [each for some in document_lists(nodes) for each in some]
            return [Match(each, each) for each in found] or [None] * bool(searches)
        return self._passages(text, is_joined=bool(searches))

    def _beside(self, text: str, writers: Sequence[Step]) -> list[Part]:
        """What a result holds besides a model's words: rows under the query that it wrote, say."""
        for call in writers:
            if (
                fields_of(call)
                or said_by(call).strip() not in text
                or any(each.role == "tool" for each in call.prompt)
            ):
                return []
            text = text.replace(said_by(call).strip(), "")
        is_data = letters(_LABEL.sub("", text))
        return self._passages(text.strip(), is_joined=False) if is_data else []

    def _passages(self, text: str, *, is_joined: bool) -> list[Part]:
        listed, parts = items(text), list[Part]()
        is_whole = len(listed) == 1 and listed[0].document == text
        for item in listed:
            known = None if is_whole else self._library.copies.get(item.document)
            found = [] if self._library.lacks_text else self.in_text(item.document, ())
            if known and found and isinstance(found[0], Match):
                parts.append(Match(known[0], Context(item.shown, known[0].id)))
            else:
                joined = is_whole and (is_joined or bool(_PARAGRAPHS.search(text)))
                parts += found or [replace(item, joined=joined)]
        return parts

    def in_message(self, said: Message, *, is_earlier: bool) -> list[Part]:
        """The sources in a tool's message, from this request or an earlier one."""
        if said.failed or not said.text.strip():
            return []
        if said.text not in self.results:
            self.results[said.text] = self._unseen(said, is_earlier)
        return self.results[said.text]

    def _unseen(self, said: Message, is_earlier: bool) -> list[Part]:
        if same := self._by_letters.get(letters(said.text)):
            return self.results[same]
        if is_earlier and (recalled := self.recalled(said.text)) is not None:
            return recalled
        call: ToolCall | None = said.calls[0] if said.calls else None
        self._written.append(call and call.arguments)
        if is_own(said.text, call, self._written):
            return []
        if is_earlier:
            if call and call.name and self._memory.get("writes", call.name):
                return [None]
            return [p and replace(p, carried=True) for p in items(said.text)]
        unread = [t for t in self.tools if t.span.failed or messages.tool_text(t.output) is None]
        if unread and all(each.span.failed for each in unread):
            return []  # the message is the error's
        for tool in self.tools:
            if self._replies.behind(said.text, tool) or [tool] == unread:
                return self._behind(said.text, tool)
        self.looked.add(None)
        return self._passages(said.text, is_joined=self._library.lacks_text)

    def in_text(self, text: str, others: Iterable[str], also: Iterable[str] = ()) -> list[Part]:
        """The documents in a text, in order. `also` are tools' results that it may hold."""
        copies = {each: self._library.copies[each] for each in self._documents.likely_in(text)}
        given = {each: [Context(each)] for each in also if each not in copies}
        parts: list[Part] = []
        for match in find_documents(text, copies | given, others).matches:
            if match.document in given:
                parts += self.results[match.document] if match.shown == match.document else ()
            elif writers := self._writers_of(match.document):
                parts += writers
            elif match.document in self._library.kept:
                drafted = self.recalled(match.document.strip())
                parts += [replace(match, carried=True)] if drafted is None else drafted
            else:
                parts.append(match)
        return parts

    def _writers_of(self, document: str) -> list[Step]:
        """A compressor's extract is its source's own text. Its paraphrase is not."""
        if document in self._retrieved or not (writers := self._replies.ending(document)):
            return []
        return [each for each in writers if letters(document) not in letters(prompt_text(each))]
