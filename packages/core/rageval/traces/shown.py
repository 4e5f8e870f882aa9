"""Which documents a prompt holds, and in what order.

A retriever's span says what was fetched. Any plain function may then drop, reorder or trim it,
so only the prompt says what the model was shown.
"""

import bisect
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rageval.sample import Context
from rageval.text.sentences import sentences

# Each match is replaced by one private-use character, so that no text is claimed twice and the
# marks' order is the documents' order.
_FIRST_MARK = 0xF0000
_MARK = re.compile("[\U000f0000-\U0010fffd]")
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrtf])")
_NOT_LETTER = re.compile("[^\\w\U000f0000-\U0010fffd]+")
_BREAK = "\x00"

_LEAST_PART, _LEAST_PART_IF_ALL_ARE_CUT = 40, 16
"""Bytes. A shorter match with part of a document may be chance."""


@dataclass(frozen=True)
class Match:
    document: Context
    shown: Context
    """The document, or the part of it that is in the prompt."""


@dataclass(frozen=True)
class Reading:
    matches: Sequence[Match]
    rest: str
    """The letters of the prompt that belong to no document."""


def letters(text: str) -> str:
    """What survives printing a text as JSON, Python or HTML, or folding its case or spacing."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or "20", 16)), text)
    return _NOT_LETTER.sub("", html.unescape(plain)).casefold()


def find_documents(
    prompt: str, copies: Mapping[str, Sequence[Context]], other_texts: Iterable[str] = ()
) -> Reading:
    """`copies` has each text's documents, one for each time that it may appear.

    `other_texts`, such as the question, are known to be there and are no documents.
    """
    marked: list[Match | None] = []
    left: dict[str, list[Context | None]] = {text: list(each) for text, each in copies.items()}
    for text in other_texts:
        left.setdefault(text, []).append(None)
    longest_first = sorted((text for text in left if text.strip()), key=len, reverse=True)

    def mark(haystack: str, needle: str, match: Match | None) -> str:
        marked.append(match)
        return haystack.replace(needle, chr(_FIRST_MARK + len(marked) - 1), 1)

    def claim(haystack: str, needle: str, text: str) -> str:
        while left[text] and needle and needle in haystack:
            document = left[text].pop(0)
            haystack = mark(
                haystack, needle, None if document is None else Match(document, document)
            )
        return haystack

    rest = _MARK.sub(" ", prompt)
    for text in longest_first:
        rest = claim(rest, text.strip(), text)

    unseen = [text for text in longest_first if len(left[text]) >= len(copies.get(text, ())) > 0]
    squeezed = letters(rest) if unseen else ""
    respelled = {text: needle for text in unseen if (needle := letters(text)) in squeezed}
    least = _LEAST_PART if any(marked) or respelled else _LEAST_PART_IF_ALL_ARE_CUT
    starts = {text: _start_in(rest, text) for text in unseen if text not in respelled}
    for text in sorted(starts, key=lambda each: len(starts[each]), reverse=True):
        if parts := _parts_in(rest, text, least):
            whole = copies[text][0]
            rest = mark(rest, parts[0], Match(whole, Context(" ".join(parts), whole.id)))
            for part in parts[1:]:
                rest = mark(rest, part, None)

    rest = letters(rest)
    for text, needle in respelled.items():
        rest = claim(rest, needle, text)
    found = (
        marked[at] for each in _MARK.findall(rest) if (at := ord(each) - _FIRST_MARK) < len(marked)
    )
    return Reading([match for match in found if match], _MARK.sub(_BREAK, rest))


def _start_in(prompt: str, text: str) -> str:
    """The longest start of the text that the prompt holds."""
    length = bisect.bisect(range(1, len(text) + 1), False, key=lambda n: text[:n] not in prompt)
    return text[:length]


def _parts_in(prompt: str, text: str, least: int) -> list[str]:
    start = _start_in(prompt, text).rstrip()
    if len(start.encode()) < least:
        start = ""
    later = (text[a:b] for a, b in sentences(text) if a >= len(start))
    parts = [start, *(each for each in later if len(each.encode()) >= least and each in prompt)]
    return [part for part in parts if part]
