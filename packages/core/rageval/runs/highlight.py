"""Shows which words of an answer have no support."""

import re
from collections.abc import Iterable, Iterator

from rageval.score import Evidence

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def pieces(answer: str, evidence: Iterable[Evidence]) -> Iterator[tuple[str, bool]]:
    """The whole answer in order, each piece with whether a claim in it is unsupported."""
    spans = sorted(
        e.span for e in evidence if e.about == "answer" and e.verdict is False and e.span
    )
    position = 0
    for start, end in spans:
        if end > position:
            if start > position:
                yield answer[position:start], False
            yield answer[max(start, position) : end], True
            position = end
    if position < len(answer):
        yield answer[position:], False


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal obeys none."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, limit: int = 200) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"
