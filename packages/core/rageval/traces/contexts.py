"""What a request's model calls were shown."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from rageval.sample import Context
from rageval.traces import messages, payloads
from rageval.traces.documents import document_lists, joined_passages
from rageval.traces.shown import Match, Reading, find_documents, letters
from rageval.traces.span import Message, Step

_SEARCHES = re.compile(
    r"search|retriev|look_?up|knowledge|\bdocs?\b|document|检索|搜索", re.IGNORECASE
)
_METADATA_HEADER = re.compile(r"(?!Sub question: )(?:[^\n:]{1,60}: .*\n)+\n")
_VERDICT = re.compile(
    r"\W*(?:(?:yes|no|true|false|(?:ir|not )?relevant|(?:un|not )?(?:grounded|supported|useful)"
    r"|pass|fail|ok|good|bad|correct|incorrect|是|否|\d{1,2}(?:\.\d+)?)\W*|[^{]{0,10}\{.*\}\W*)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class Shown:
    contexts: list[Context] = field(default_factory=list)
    joined: bool = False


def is_verdict(reply: str | None) -> bool:
    """Whether a reply reads as a grade rather than as an answer."""
    return not (reply or "").strip() or bool(_VERDICT.fullmatch(reply or ""))


def prompt_text(call: Step, *, with_replies: bool = True) -> str:
    return "\n".join(m.text for m in call.prompt if with_replies or m.role != "assistant")


class Library:
    """Everything in one request that a model may have been shown as a context."""

    def __init__(
        self, steps: Sequence[Step], calls: Sequence[Step], other_texts: Iterable[str]
    ) -> None:
        self._steps, self._calls, self._other_texts = steps, calls, list(other_texts)
        self.retrievals = [s for s in steps if s.kind == "retriever" and not s.inside("retriever")]
        self._copies: dict[str, list[Context]] = {}
        self._joined: set[str] = set()
        self._chunks: set[str] = set()
        """Texts from lists that are known to be complete."""
        self._add([each for step in self.retrievals for each in step.documents or ()])
        for step in steps:
            self._add(step.documents or ())
            if step.kind not in ("llm", "retriever"):
                for documents in document_lists([step.input, step.output]):
                    self._add(documents)
                    self._chunks.update(documents)
        self._add_chunks()
        self._tools = [step for step in steps if step.kind == "tool" and not step.inside("tool")]
        self.is_rag = bool(self.retrievals or self._copies or any(map(_searches, self._tools)))
        self.lacks_text = any(step.documents is None for step in self.retrievals)
        if self.is_rag:
            self._add_tool_results()
        self._read = cache(self._read_uncached)

    def shown_to(self, call: Step) -> Shown | None:
        """The contexts behind a call's reply, or None if the spans do not tell."""
        matches = self._matches(call)
        whole = self._joined_text(call)
        if whole and (not matches or self._some_unknown(whole)):
            return Shown([Context(whole)], joined=True)
        if matches:
            if self.lacks_text and not self._vouched_for(matches):
                return None
            contexts = [match.shown for match in matches]
            return Shown(contexts, joined=not self._joined.isdisjoint(contexts))
        found_nothing = self.retrievals and all(step.documents == [] for step in self.retrievals)
        return Shown() if found_nothing or (whole == "" and self.is_rag) else None

    def tool_results(self) -> Shown | None:
        """What an agent was shown, when its model's calls were not traced."""
        shown = Shown()
        for tool in self._tools:
            if text := messages.tool_text(tool.output):
                shown.contexts += [
                    match.shown for match in find_documents(text, self._copies).matches
                ]
        shown.joined = not self._joined.isdisjoint(shown.contexts)
        return shown if shown.contexts else None

    def _add(self, documents: Iterable[Context]) -> None:
        by_text: dict[str, list[Context]] = defaultdict(list)
        for document in documents:
            by_text[document.text].append(document)
        for text, copies in by_text.items():
            if len(copies) > len(self._copies.get(text, ())):
                self._copies[text] = copies

    def _add_chunks(self) -> None:
        """LlamaIndex's text for each node, which a postprocessor may have widened or rewritten."""
        for step in self._steps:
            chunks = payloads.mapping(step.input).get("text_chunks")
            repacked = any(
                "text_chunks" in payloads.mapping(each.input) for each in step.ancestors()
            )
            if isinstance(chunks, list) and not repacked:
                texts = [self._without_header(each) for each in chunks if isinstance(each, str)]
                self._chunks.update(texts)
                self._add(map(Context, texts))

    def _without_header(self, chunk: str) -> str:
        tails = (chunk, *(chunk[found.end() :] for found in re.finditer("\n\n", chunk[:2000])))
        known = next((tail for tail in tails if tail in self._copies), None)
        header = _METADATA_HEADER.match(chunk)
        body = chunk[header.end() :] if header else chunk
        return (
            known if known and (header or known == chunk) and len(known) >= len(body) / 2 else body
        )

    def _add_tool_results(self) -> None:
        """A tool's result is a context of its own, unless it is a list of known documents."""
        results: list[tuple[str | None, Step | None]] = [
            (messages.tool_text(tool.output), tool) for tool in self._tools if not tool.span.failed
        ]
        known = {text for text, _ in results}
        echoed = {m.text: None for call in self._calls for m in call.prompt if m.role == "tool"}
        results += [(text, None) for text in echoed if text not in known]
        replies = {call.reply.strip() for call in self._calls if call.reply and call.inside("tool")}
        own = []
        for text, tool in results:
            if not text:
                continue
            written = text.strip() in replies or (tool is not None and _wrote_its_result(tool))
            if written or not find_documents(text, self._copies).matches:
                own.append(Context(text))
                unknown_origin = tool is None and any(self._tools) and None not in known
                if not written and (unknown_origin or _holds_passages(tool, self.lacks_text)):
                    self._joined.add(text)
        self._add(own)
        self._chunks.update(own)

    def _read_uncached(self, call: Step) -> Reading:
        # An earlier answer may quote a document without that being shown again.
        reading = find_documents(
            prompt_text(call, with_replies=False), self._copies, self._other_texts
        )
        if reading.matches or all(message.role != "assistant" for message in call.prompt):
            return reading
        return find_documents(prompt_text(call), self._copies, self._other_texts)

    def _matches(self, call: Step) -> list[Match]:
        """Also what earlier calls were shown whose drafts this one builds on, as in refining."""
        chain = [call]
        for later in chain:
            chain += [
                earlier
                for earlier in self._calls
                if earlier not in chain
                and earlier.span.end <= later.span.start
                and not (is_verdict(earlier.reply) or earlier.inside("tool", "retriever"))
                and self._is_quoted(earlier.reply or "", later)
            ]
        if len(chain) == 1:
            return list(self._read(call).matches)
        found = [
            m for each in sorted(chain, key=self._calls.index) for m in self._read(each).matches
        ]
        times = Counter(match.document for match in found)
        # A document that was divided between prompts was shown whole.
        merged = (m if times[m.document] == 1 else Match(m.document, m.document) for m in found)
        return list({match.document: match for match in merged}.values())

    def _is_quoted(self, reply: str, call: Step) -> bool:
        as_a_turn = Message("assistant", reply) in call.prompt
        return as_a_turn or letters(reply) in self._read(call).rest

    def _joined_text(self, call: Step) -> str | None:
        prompt = prompt_text(call)
        texts = [
            text
            for step in self._steps
            for value in (step.variables, step.input, step.output)
            for text in joined_passages(value)
            if text.strip() in prompt
        ]
        filled_in = any("" in joined_passages(step.variables) for step in self._steps)
        return max(filter(str.strip, texts), key=len, default="" if filled_in else None)

    def _some_unknown(self, whole: str) -> bool:
        return self.lacks_text and not self._vouched_for(
            find_documents(whole, self._copies).matches
        )

    def _vouched_for(self, matches: Sequence[Match]) -> bool:
        """Whether a list other than the incomplete retriever's names what was shown."""
        return any(match.document in self._chunks for match in matches)


def _searches(tool: Step) -> bool:
    return bool(_SEARCHES.search(tool.span.name.replace("_", " ")))


def _wrote_its_result(tool: Step) -> bool:
    """Whether the result is a query engine's answer rather than what it retrieved."""
    result = payloads.mapping(tool.output)
    return "source_nodes" in result or "source_nodes" in payloads.mapping(result.get("raw_output"))


def _holds_passages(tool: Step | None, lacks_text: bool) -> bool:
    if tool is None:
        return lacks_text
    return _searches(tool) or any(step.kind == "retriever" for step in tool.walk())
