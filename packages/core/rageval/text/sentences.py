"""Sentence boundaries, as character spans."""

import re
from collections.abc import Iterator

from rageval.text.words import terms

Span = tuple[int, int]

LONGEST = 600
"""Characters. Text that runs on without a stop is divided, so that every piece fits a model."""

_BOUNDARY = re.compile(
    r"""
    (?: [。！？]++[”’」』）)]*+
      | (?<![.!?])[.!?]++["'”’)*]*+ (?=\s|$|\[\d|[\u4e00-\u9fff])
      | (?<=[a-z]{3})\.(?=[A-Z][a-z]++\s)   # scraped pages lose the space after a stop
    ) (?:\ ?\[\d[\d,\ ]{0,20}\])*+          # a citation belongs to the sentence before it
    | \n
    """,
    re.VERBOSE,
)
_NEVER_LAST = re.compile(
    r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Gen|Sen|Rep|Rev|Lt|Col|Capt|Fig|vs?|e\.g|i\.e|cf|approx|ca)"
    r"|(?:^|\n|[:：.。] ?)[ \t*#]*\d{1,2}(?<!\d[.:]\d)(?<!\d[.:]\d\d))\Z"  # a list number
)
_LAST_BEFORE_CAPITAL = re.compile(
    r"\b(?:etc|Inc|Ltd|Co|Corp|Jr|Sr|No|al|oz|lbs?|ft|tsp|tbsp|min|Ph\.D"
    r"|pp?|[Ss]ec|[Aa]rt|[Cc]h|[Vv]ol|para|ext|Mon|Tues?|Wed|Thu|Fri"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\Z"
)
_CLOCK = re.compile(r"[ap]\.m\Z", re.IGNORECASE)
_AFTER_CLOCK = re.compile(
    r"\s*(?:[A-Z]{2,4}|[A-Z][a-z]+day|Eastern|Central|Mountain|Pacific|[A-Z][a-z]+ [Tt]ime)\b"
)
_INITIAL = re.compile(r"(?<![\w°'’/-])[A-Z]\Z")
_NEXT_WORD = re.compile(r"\s*([A-Z][a-z]+|A )")
_IN_BRACKETS = re.compile(r"\([^()\n]{0,40}\0[^()\n]{1,40}\)")
_WRAPPED = re.compile(r"(?<=[a-z,])[ \r]*\n *[a-z]+[ ,.]")
_NEXT_IS_CAPITAL = re.compile(r"\s*[A-Z\u4e00-\u9fff]")


def sentences(text: str) -> list[Span]:
    """The span of each sentence, list item or heading that has a letter or a digit."""
    spans: list[Span] = []
    start = 0
    for end in (*(m.end() for m in _BOUNDARY.finditer(text) if _ends(text, m)), len(text)):
        spans += (trimmed(text, piece) for piece in _pieces(text, start, end))
        start = end
    return [(a, b) for a, b in spans if any(char.isalnum() for char in text[a:b])]


def trimmed(text: str, span: Span, also: str = "") -> Span:
    """The span without the white space, or the characters in `also`, at its ends."""
    start, end = span
    while start < end and (text[start].isspace() or text[start] in also):
        start += 1
    while start < end and (text[end - 1].isspace() or text[end - 1] in also):
        end -= 1
    return start, end


def is_wrapped(text: str, line_break: int) -> bool:
    """Whether a sentence runs on over this line break."""
    return bool(
        _WRAPPED.match(text, line_break - (text[line_break - 1 : line_break] in (" ", "\r")))
    )


def _ends(text: str, mark: re.Match[str]) -> bool:
    at = mark.start()
    if mark[0] == "\n":
        if "```" in text[max(0, at - 16) : at].rpartition("\n")[2]:  # a fence, with its language
            return True
        return not is_wrapped(text, at)
    if mark[0] != ".":
        return True
    near = max(0, at - 24)
    if _NEVER_LAST.search(text, near, at):
        return False
    if _IN_BRACKETS.search(f"{text[max(0, at - 41) : at]}\0{text[at + 1 : at + 42]}"):
        return False
    if _INITIAL.search(text, near, at):  # unless a word such as "The" shows a new sentence
        return bool((word := _NEXT_WORD.match(text, mark.end())) and not terms(word[1]))
    if _CLOCK.search(text, near, at):
        after = mark.end()
        return bool(_NEXT_IS_CAPITAL.match(text, after)) and not _AFTER_CLOCK.match(text, after)
    if _LAST_BEFORE_CAPITAL.search(text, near, at):
        return bool(_NEXT_IS_CAPITAL.match(text, mark.end()))
    return True


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > LONGEST:
        low, high = start + LONGEST // 2, start + LONGEST
        breaks = (text.rfind(mark, low, high) for mark in ("; ", "；", ", ", "，", " "))
        cut = next((at + 1 for at in breaks if at >= 0), high)
        yield start, cut
        start = cut
    yield start, end
