"""Markers such as [1], [2, 3], [1-3] and 【4】, and the words that each one stands behind."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rageval.text.sentences import Span, sentences, trimmed
from rageval.text.words import terms

_MARKERS = re.compile(r"(?:[\[【［]\^?\d{1,3}(?: ?[,，、–-] ?\d{1,3}){0,20}[\]】］][ ,]?)+")
_RANGE = re.compile(r"(\d+)(?: ?[–-] ?(\d+))?")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


class Citation(NamedTuple):
    number: int
    span: Span
    whole_sentence: bool


def citations(answer: str) -> Iterator[Citation]:
    """A sentence's only markers cite all of it. Of several, each cites the words before it."""
    text = _CODE.sub(lambda code: " " * len(code[0]), answer)
    previous = None
    for start, end in sentences(text):
        groups = list(_MARKERS.finditer(text, start, end))
        has_words = bool(terms(_MARKERS.sub("", text[start:end])))
        sentence = previous = (start, end) if has_words else previous or (start, end)
        for after, group in zip([start, *(g.end() for g in groups)], groups, strict=False):
            before = trimmed(text, (after, group.start()), ",;，；")
            whole = len(groups) == 1 or not terms(text[slice(*before)])
            ranges = (range(int(a), int(b or a) + 1) for a, b in _RANGE.findall(group[0]))
            for number in dict.fromkeys(n for each in ranges for n in each):
                yield Citation(number, sentence if whole else before, whole)
