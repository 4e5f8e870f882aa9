"""The sources that reached a model call: documents and tools' results, never a model's text.

Where a prompt holds what another model wrote, the sources are those that the other was shown.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from rageval.sample import Context
from rageval.traces import messages, payloads, results
from rageval.traces.documents import document_lists
from rageval.traces.finder import Finder
from rageval.traces.library import Library
from rageval.traces.memory import Memory
from rageval.traces.replies import Replies, said_by
from rageval.traces.shown import Match, find_documents, letters
from rageval.traces.span import Message, Step, ToolCall

Part = Match | Step | None
"""A source; a call whose sources count; or None, for sources that the spans do not tell."""

_RECENT_CALLS = 30
_PARAGRAPHS = re.compile(r"\S\s*\n\s*\n\s*\S")


@dataclass
class Shown:
    contexts: list[Context] = field(default_factory=list)
    joined: bool = False
    carried: list[int] = field(default_factory=list)
    """The places of those that an earlier turn retrieved."""


def prompt_text(call: Step) -> str:
    return "\n".join(each.text for each in call.prompt)


class Sources:
    """`others` are texts, such as the question, that are in the prompts and are no sources."""

    def __init__(
        self,
        steps: Sequence[Step],
        calls: Sequence[Step],
        library: Library,
        others: Iterable[str],
        memory: Memory,
        conversation: str | None,
    ) -> None:
        self._library, self._others, self.replies = library, list(others), Replies(calls)
        self._memory, self._conversation = memory, conversation
        self._retrieved = {d.text for s in steps if not s.children for d in s.documents or ()}
        self._documents = Finder(library.copies)
        self._all_tools = [s for s in steps if s.kind == "tool"]
        self._results: dict[str, list[Part]] = {}
        self._tools: dict[str, Step] = {}
        self._written: deque[Any] = deque(maxlen=_RECENT_CALLS)
        self._parts, self._grounded = cache(self._parts_of), dict[Step, bool]()
        self._looked: set[Step | None] = set()
        """The scopes in which a search was made, even if it found nothing or failed."""
        self._add_results(steps)
        self._texts = Finder(self._results)
        for call in calls:  # oldest first, so that nothing recurses
            self.informs(call)

    @property
    def any_was_sought(self) -> bool:
        return bool(self._library.retrievals or self._library.copies or self._looked)

    def informs(self, call: Step) -> bool:
        """Whether any source reached a call, or its search is known to have found nothing."""
        if call not in self._grounded:
            self._grounded[call] = False
            self._grounded[call] = self._found_nothing(call) or any(
                self.informs(each) if isinstance(each, Step) else each for each in self._parts(call)
            )
        return self._grounded[call]

    def quoted_by(self, call: Step) -> list[Step]:
        return [each for each in self._parts(call) if isinstance(each, Step)]

    def shown_to(self, calls: Sequence[Step]) -> Shown | None:
        """None if the spans do not tell."""
        return _shown(self._matches(calls)) if any(map(self.informs, calls)) else None

    def result(self, text: str) -> Shown | None:
        """What lies behind a tool's result that went straight to the user."""
        parts = self._results.get(text)
        return None if parts is None else _shown(self._matches(parts))

    def of_tools(self) -> Shown | None:
        """What an agent was shown, when its model's calls were not traced."""
        texts = (messages.tool_text(each.output) for each in self._all_tools if not each.within)
        matches = self._matches(
            [part for text in texts for part in self._results.get(text or "", ())]
        )
        return _shown(matches) if matches else None

    def is_summary(self, text: str, call: Step) -> bool:
        """Whether a model wrote what stands in a prompt as the user's turn."""
        known = self._memory.get("sources", self._conversation, hash(text)) is not None
        return known or any(
            len(said_by(each)) > 40 and said_by(each).strip() != text.strip()
            for each in self.replies.quoted(text, call)
        )

    def remember(self, call: Step | None) -> None:
        """For later turns, whose prompts may hold these texts and no sign of their origin."""
        known = dict(self._results)
        for each in call.prompt if call else ():
            if call and each.role == "assistant":
                known[each.text] = list(self.replies.wrote(each.text, call))
            elif call and each.role != "tool" and self.is_summary(each.text, call):
                known[each.text] = list(self.replies.quoted(each.text, call))
        for text, parts in known.items():
            is_new = self._recalled(text) is None or text in self._tools
            if (
                is_new
                and (parts or text in self._results)
                and (found := self._matches(parts)) is not None
            ):
                kept = [
                    replace(each, document=Context(each.document), carried=True) for each in found
                ]
                size = sum(2 * len(each.shown.encode(errors="ignore")) for each in kept)
                self._memory.put("sources", self._conversation, hash(text), value=kept, size=size)

    def _recalled(self, text: str) -> list[Part] | None:
        found: list[Part] | None = self._memory.get("sources", self._conversation, hash(text))
        return found

    def _add_results(self, steps: Sequence[Step]) -> None:
        for tool in self._all_tools:
            if tool.parent and tool.parent.kind == "tool":
                continue
            text = None if tool.span.failed else messages.tool_text(tool.output)
            self._written.extend(each.arguments for each in tool.calls)
            call = tool.calls[0] if tool.calls else None
            hands_off = payloads.mapping(tool.output).get("goto")
            is_own = hands_off or (text and results.is_own(text, call, self._written))
            is_own = is_own and not any(each.documents for each in tool.walk())
            if not (is_own or tool.pauses):
                self._looked.add(tool.within)
            if text:
                self._tools[text] = tool
                self._results[text] = [] if is_own else self._behind(text, tool)
        self._by_letters = {letters(text): text for text in self._tools}
        self._written.clear()
        # A summariser's prompt has earlier results as plain text. The graph's state has them whole.
        for step in steps:
            if step.kind == "chain" and "ummar" in step.span.name:
                for each in messages.messages(payloads.mapping(step.input).get("messages")):
                    if each.role == "tool":
                        self._result(each, is_earlier=True)

    def _behind(self, text: str, tool: Step) -> list[Part]:
        """The sources in a tool's result."""
        below = list(tool.walk())
        searches = [each for each in below if each.kind == "retriever"]
        writers = [
            call
            for each in below
            if each.kind == "tool"
            for call in self.replies.behind(text, each)
            if each is tool or each.parent is tool
        ]
        if not text.strip() or (searches and all(each.documents == [] for each in searches)):
            return []
        returned = payloads.mapping(tool.output)
        nodes = payloads.mapping(returned.get("raw_output", returned)).get("source_nodes")
        if writers or nodes is not None:
            self._memory.put("writes", tool.calls and tool.calls[0].name, value=True)
        if writers:
            return [*writers, *self._beside(text, writers, searches)]
        if nodes is not None:  # an engine whose model's calls were not traced
            found = [each for some in document_lists(nodes) for each in some]
            return [Match(each, each) for each in found] or [None] * bool(searches)
        return self._passages(text, is_joined=bool(searches))

    def _beside(self, text: str, writers: Sequence[Step], searches: Sequence[Step]) -> list[Part]:
        """What a result holds besides a model's words: rows under the query that it wrote, say."""
        for call in writers:
            text = text.replace(said_by(call).strip(), "")
        is_data = re.search(r"[\[({|].*\w", text) and all(
            call.reply and not call.calls for call in writers
        )
        is_parsed = any((call.reply or "").lstrip().startswith(("{", "`")) for call in writers)
        if (
            searches
            or is_parsed
            or not is_data
            or any(m.role == "tool" for c in writers for m in c.prompt)
        ):
            return []
        return self._passages(text.strip(), is_joined=False)

    def _passages(self, text: str, *, is_joined: bool) -> list[Part]:
        found = self._read(text, ())
        if found and not self._library.lacks_text:
            return found
        listed = results.items(text)
        if len(listed) == 1 and listed[0].document == text:
            return [replace(listed[0], joined=is_joined or bool(_PARAGRAPHS.search(text)))]
        return list(listed)

    def _result(self, said: Message, *, is_earlier: bool) -> list[Part]:
        """The sources in a tool's message, from this request or an earlier one."""
        if said.failed or not said.text.strip():
            return []
        if said.text not in self._results:
            self._results[said.text] = self._unseen(said, is_earlier)
        return self._results[said.text]

    def _unseen(self, said: Message, is_earlier: bool) -> list[Part]:
        if same := self._by_letters.get(letters(said.text)):
            return self._results[same]
        if is_earlier and (recalled := self._recalled(said.text)) is not None:
            return recalled
        call: ToolCall | None = said.calls[0] if said.calls else None
        self._written.append(call and call.arguments)
        if results.is_own(said.text, call, self._written):
            return []
        if is_earlier:
            if call and call.name and self._memory.get("writes", call.name):
                return [None]
            return [p and replace(p, carried=True) for p in results.items(said.text)]
        unread = [
            t for t in self._all_tools if t.span.failed or messages.tool_text(t.output) is None
        ]
        if unread and all(each.span.failed for each in unread):
            return []  # the message is the error's
        for tool in self._all_tools:
            if self.replies.behind(said.text, tool) or [tool] == unread:
                return self._behind(said.text, tool)
        self._looked.add(None)
        return self._passages(said.text, is_joined=self._library.lacks_text)

    def _read(self, text: str, others: Iterable[str], also: Iterable[str] = ()) -> list[Part]:
        """The documents in a text, in order. `also` are tools' results that it may hold."""
        copies = {each: self._library.copies[each] for each in self._documents.likely_in(text)}
        given = {each: [Context(each)] for each in also if each not in copies}
        parts: list[Part] = []
        for match in find_documents(text, copies | given, others).matches:
            if match.document in given:
                parts += self._results[match.document] if match.shown == match.document else ()
            elif writers := self._writers_of(match.document):
                parts += writers
            else:
                parts.append(match)
        return parts

    def _writers_of(self, document: str) -> list[Step]:
        """A compressor's extract is its source's own text. Its paraphrase is not."""
        if document in self._retrieved or not (writers := self.replies.ending(document)):
            return []
        own = letters(document)
        is_source = any(
            own in (text := letters(each)) or (text in own and len(text) > 2 * len(own) / 3)
            for each in self._retrieved
        )
        return [] if is_source else writers

    def _parts_of(self, call: Step) -> list[Part]:
        asked = max((at for at, m in enumerate(call.prompt) if m.role == "user"), default=0)
        first = next((at for at, m in enumerate(call.prompt) if m.role == "tool"), len(call.prompt))
        drafts: list[Part] = []
        between: list[Part] = []
        for at, each in enumerate(call.prompt):
            if each.role == "tool":
                between += self._result(each, is_earlier=at < asked)
            elif at < asked or each.role == "system":
                between += self._recalled(each.text) or ()
            if each.role == "assistant":
                drafts += self.replies.wrote(each.text, call)
        # An earlier answer may quote a document without that being shown again.
        before, after = (
            "\n".join(each.text for each in some if each.role in ("user", "system"))
            for some in (call.prompt[:first], call.prompt[first:])
        )
        text = f"{before}\n{after}"
        direct = self._read(text, self._others, self._texts.likely_in(text))
        if not (direct or between):
            direct = self._read(
                "\n".join(m.text for m in call.prompt if m.role != "tool"), self._others
            )
        rest = text
        for match in direct:
            rest = rest.replace(match.document, "") if isinstance(match, Match) else rest
        drafts += self.replies.quoted(rest, call)
        if not (direct or between or drafts):
            drafts += self.replies.quoted(rest, call, fields=True)
        direct = self._checked(direct, call, has_others=bool(between or drafts))
        early = [not isinstance(p, Match) or p.document[:30] not in after for p in direct]
        return [
            *sorted((d for d in drafts if isinstance(d, Step)), key=lambda each: each.span.start),
            *(part for part, is_early in zip(direct, early, strict=True) if is_early),
            *between,
            *(part for part, is_early in zip(direct, early, strict=True) if not is_early),
        ]

    def _checked(self, direct: list[Part], call: Step, *, has_others: bool) -> list[Part]:
        """Where a retriever's span lacks its text, what was found may not be all that was shown."""
        library = self._library
        is_whole = any(
            not isinstance(each, Match)
            or each.document in library.listed
            or each.document not in library.copies
            for each in direct
        )
        if (direct or has_others) and (is_whole or not library.lacks_text):
            return direct
        prompt = prompt_text(call)
        for text in library.joined:
            if text.strip() in prompt and not self.replies.quoted(text, call):
                return [Match(Context(text), Context(text), joined=True)]
        return [None] * bool(direct)

    def _found_nothing(self, call: Step) -> bool:
        retrievals = self._library.retrievals
        if call.within or any(each is None for each in self._parts(call)):
            return False
        if not self._library.copies and None in self._looked and not self._library.lacks_text:
            return any(m.role == "tool" for m in call.prompt) or any(
                each.span.end <= call.span.start for each in self._all_tools
            )
        is_empty = bool(retrievals) and all(step.documents == [] for step in retrievals)
        return is_empty or (
            self.any_was_sought and not self._parts(call) and self._library.template_left_empty
        )

    def _matches(self, parts: Sequence[Part]) -> list[Match] | None:
        found: list[Match] = []
        seen: set[Step] = set()
        stack: list[Iterator[Part]] = [iter(parts)]
        while stack:
            part = next(stack[-1], ...)
            if part is None:
                return None
            if isinstance(part, Match):
                found.append(part)
            elif not isinstance(part, Step):
                stack.pop()
            elif part not in seen:
                seen.add(part)
                stack.append(iter(self._parts(part)))
        return _distinct(found, of_one_prompt=len(seen) < 2)


def _distinct(found: Sequence[Match], *, of_one_prompt: bool) -> list[Match]:
    """What this turn retrieved again counts as this turn's."""
    fresh = {each.document for each in found if not each.carried}
    carried = {m.document: m for m in found if m.carried and m.document not in fresh}
    kept = [m for m in found if not m.carried or carried.get(m.document) is m]
    if of_one_prompt:
        return list({id(m) if m.carried else at: m for at, m in enumerate(kept)}.values())
    forms = Counter(document for document, _ in {(m.document, m.shown) for m in kept})
    # A document that was divided between prompts was shown whole.
    whole = (
        m if forms[m.document] == 1 or m.document in m.shown else replace(m, shown=m.document)
        for m in kept
    )
    return list({each.document: each for each in whole}.values())


def _shown(matches: Sequence[Match] | None) -> Shown | None:
    if matches is None:
        return None
    return Shown(
        [each.shown for each in matches],
        any(each.joined and not each.carried for each in matches),
        [at for at, each in enumerate(matches) if each.carried],
    )
