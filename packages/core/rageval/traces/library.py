"""Every document of one request that a model may have been shown."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from rageval.sample import Context
from rageval.traces import payloads
from rageval.traces.documents import document_lists, joined_passages
from rageval.traces.span import Step

_METADATA_HEADER = re.compile(r"(?!Sub question: )(?:[^\n:]{1,60}: .*\n)+\n")
_RECENT_VALUES = 4


class Library:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self.retrievals = [s for s in steps if s.kind == "retriever" and not s.inside("retriever")]
        self.copies: dict[str, list[Context]] = {}
        """Each text's documents, one for each time that it may appear."""
        self.listed: set[str] = set()
        """Texts from lists that are known to be complete."""
        self._add([each for step in self.retrievals for each in step.documents or ()])
        returned = {id(s.output): s.documents for s in self.retrievals if type(s.output) is list}
        recent: deque[Any] = deque(maxlen=_RECENT_VALUES)  # each step hands its value to the next
        for step in steps:
            if step.documents and [step] != self.retrievals:
                self._add(step.documents)
            for value in () if step.kind in ("llm", "retriever") else (step.input, step.output):
                if value and not isinstance(value, str) and value not in recent:
                    recent.append(value)
                    known = returned.get(id(value))
                    for documents in [known] if known else document_lists(value):
                        self._add(documents)
                        self.listed.update(documents)
        self._add_chunks()
        root, fetched = steps[0], {each for step in steps for each in step.documents or ()}
        state, given = (
            {each for some in document_lists(value) for each in some}
            for value in ([each.input for each in root.children[:1]], root.input)
        )
        self.kept = state - given - fetched
        """Those that a graph's state held before its first step, from an earlier turn."""
        self.lacks_text = any(step.documents is None for step in self.retrievals)

    @cached_property
    def joined(self) -> list[str]:
        """Texts that a state or a template calls its context, the longest first."""
        values = (each for s in self._steps for each in (s.variables, s.input, s.output))
        texts = dict.fromkeys(text for value in values for text in joined_passages(value))
        return sorted(filter(str.strip, texts), key=len, reverse=True)

    @property
    def template_left_empty(self) -> bool:
        return any("" in joined_passages(step.variables) for step in self._steps)

    def _add(self, documents: Iterable[Context]) -> None:
        by_text: dict[str, list[Context]] = defaultdict(list)
        for document in documents:
            by_text[document.text].append(document)
        for text, copies in by_text.items():
            if text not in self.copies or _worth(copies) > _worth(self.copies[text]):
                self.copies[text] = copies

    def _add_chunks(self) -> None:
        """LlamaIndex's text for each node, which a postprocessor may have widened or rewritten."""
        repacked: set[Step] = set()
        for step in self._steps:
            chunks = payloads.mapping(step.input).get("text_chunks")
            if isinstance(chunks, list) and step.parent not in repacked:
                texts = [self._without_header(each) for each in chunks if isinstance(each, str)]
                self.listed.update(texts)
                self._add(map(Context, texts))
            if chunks is not None or step.parent in repacked:
                repacked.add(step)

    def _without_header(self, chunk: str) -> str:
        tails = (chunk, *(chunk[found.end() :] for found in re.finditer("\n\n", chunk[:2000])))
        known = next((tail for tail in tails if tail in self.copies), None)
        header = _METADATA_HEADER.match(chunk)
        body = chunk[header.end() :] if header else chunk
        return (
            known if known and (header or known == chunk) and len(known) >= len(body) / 2 else body
        )


def _worth(copies: Sequence[Context]) -> tuple[int, bool]:
    return len(copies), any(getattr(each, "metadata", None) for each in copies)
