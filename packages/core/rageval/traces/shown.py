"""Which documents a prompt holds, and in what order.

A retriever's span says what was fetched. Any plain function may then drop, reorder or trim it,
so only the prompt says what the model was shown.
"""

import bisect
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from rageval.sample import Context
from rageval.text.sentences import sentences
from rageval.traces.payloads import leaves

# Each match is replaced by one private-use character, so that no text is claimed twice and the
# marks' order is the documents' order.
_FIRST_MARK = 0xF0000
_MARK = re.compile("[\U000f0000-\U0010fffd]")
_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrtf])")
_NOT_LETTER = re.compile("[^\\w\U000f0000-\U0010fffd]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if _NOT_LETTER.match(chr(code)))
_BREAK = "\x00"
_IS_ID, _SLUG = re.compile(r"(?:^|[_ ])(?:id|source)$"), re.compile(r"[\w-]+", re.ASCII)
_IS_BOOKKEEPING = re.compile(r"(?:^|[_ ])(?:score|similarity|distance|embedding)$")
_NEAR, _NEAR_LINES, _HEAD = 600, 16, 48

_LEAST_PART, _LEAST_PART_IF_ALL_ARE_CUT = 40, 16
"""Bytes. A shorter match with part of a document may be chance."""


@dataclass(frozen=True)
class Match:
    document: Context
    shown: Context
    """The document, or the part of it that is in the prompt, under the metadata shown with it."""
    carried: bool = False
    """It was retrieved in an earlier turn."""
    joined: bool = False


@dataclass(frozen=True)
class Reading:
    matches: Sequence[Match]
    rest: str
    """The letters of the prompt that belong to no document."""


def letters(text: str) -> str:
    """What survives printing a text as JSON, Python or HTML, or folding its case or spacing."""
    if (text := unescaped(text)).isascii():  # the same, and many times as fast
        return text.encode().translate(None, _ASCII_NOT_LETTERS).decode().lower()
    return _NOT_LETTER.sub("", text).casefold()


def unescaped(text: str) -> str:
    if "\\" not in text:
        return html.unescape(text)
    return html.unescape(
        _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or "20", 16)), text)
    )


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
        if (at := _place(haystack, needle)) < 0:
            return haystack
        sign = chr(_FIRST_MARK + len(marked) - 1)
        return f"{haystack[:at]}{sign}{haystack[at + len(needle) :]}"

    def claim(haystack: str, needle: str, text: str) -> str:
        while left[text] and needle and _place(haystack, needle) >= 0:
            document = left[text].pop(0)
            match = None if document is None else Match(document, document)
            haystack = mark(haystack, needle, match)
        return haystack

    rest = prompt if prompt.isascii() else _MARK.sub(" ", prompt)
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

    lines = rest.splitlines()
    rest = letters(rest)
    for text, needle in respelled.items():
        rest = claim(rest, needle, text)
    gaps, found = _MARK.split(rest), []
    for place, each in enumerate(_MARK.findall(rest)):
        if (at := ord(each) - _FIRST_MARK) < len(marked) and (match := marked[at]):
            if getattr(match.document, "metadata", None):
                around = f"{gaps[place][-_NEAR:]}{_BREAK}{gaps[place + 1][:_NEAR]}"
                match = _with_metadata(match, around, each, lines)
            found.append(match)
    return Reading(found, _BREAK.join(gaps))


def _place(haystack: str, needle: str) -> int:
    """As `find`, which spends more on preparing a long needle than on the search."""
    at = haystack.find(needle[:_HEAD])
    return at if at < 0 or haystack.startswith(needle, at) else haystack.find(needle, at)


def metadata_of(document: Context) -> list[tuple[str, str]]:
    return [(key, str(value)) for key, value in leaves(getattr(document, "metadata", None))]


def facts_among(shown: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Without the search's own scores, and nothing if all that is left is an id."""
    kept = [(key, value) for key, value in shown if not _IS_BOOKKEEPING.search(key)]
    return [] if all(_IS_ID.search(key) and _SLUG.fullmatch(value) for key, value in kept) else kept


def _with_metadata(match: Match, around: str, mark: str, lines: Sequence[str]) -> Match:
    """`around` has the letters on each side of the document, which is `mark` in `lines`."""
    shown = facts_among(
        (key, value)
        for key, value in metadata_of(match.document)
        if (said := letters(value)) and said in around
        if len(said) > 3
        or letters(key.rpartition(" ")[2]) + said in around
        or _beside(value, mark, lines)
    )
    if not shown:
        return match
    # A line is kept as it was printed, with its units and labels, unless it is a dump of objects.
    near = [_MARK.sub("", line).strip() for line in _near(mark, lines) if "{" not in line]
    header = (
        next((line for line in near if _names(line, value)), f"{key}: {value}")
        for key, value in shown
    )
    text = "\n".join([*dict.fromkeys(header), match.shown])
    return replace(match, shown=Context(text, match.shown.id))


def _near(mark: str, lines: Sequence[str]) -> list[str]:
    """The document's own line, and those above and below it as far as the next, nearest first."""
    own = next((at for at, line in enumerate(lines) if mark in line), None)
    if own is None or len(_MARK.findall(lines[own])) > 1:
        return []
    sides = lines[max(own - _NEAR_LINES, 0) : own][::-1], lines[own + 1 : own + _NEAR_LINES]
    above, below = (takewhile(lambda line: not _MARK.search(line), side) for side in sides)
    return [lines[own], *above, *below]


def _beside(value: str, mark: str, lines: Sequence[str]) -> bool:
    """A short value, such as 18, counts if it stands among other words on the nearest lines."""
    return any(
        _names(line, value) and len(letters(line)) > len(value) + 10 and len(value) > 1
        for line in _near(mark, lines)[:2]
    )


def _names(line: str, value: str) -> bool:
    return value in line and bool(
        re.search(rf"(?<![0-9A-Za-z]){re.escape(value)}(?![0-9A-Za-z])", line)
    )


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
