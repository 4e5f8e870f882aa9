"""Sentence boundaries, as character spans."""

import re
from collections.abc import Iterator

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
    r"|(?:^|[.(]|\b[A-Z][a-z]+ |\. |\b(?:by|and|of|is|was) )[A-Z]"  # an initial
    r"|(?:^|\n|[:：.。] ?)[ \t*#]*\d{1,2}(?<!\d[.:]\d)(?<!\d[.:]\d\d))\Z"  # a list number
)
_LAST_BEFORE_CAPITAL = re.compile(
    r"\b(?:etc|Inc|Ltd|Co|Corp|Jr|Sr|No|[ap]\.m|al|oz|lbs?|ft|tsp|tbsp|min|Ph\.D"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\Z"
)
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


def _ends(text: str, mark: re.Match[str]) -> bool:
    at = mark.start()
    if mark[0] == "\n":
        if "```" in text[max(0, at - 16) : at].rpartition("\n")[2]:  # a fence, with its language
            return True
        return not _WRAPPED.match(text, at - (text[at - 1 : at] in (" ", "\r")))
    if mark[0] != ".":
        return True
    near = max(0, at - 24)
    if _NEVER_LAST.search(text, near, at):
        return False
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
