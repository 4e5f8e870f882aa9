"""Questions that lean on the ones before them."""

import re
from collections.abc import Sequence

from rageval.sample import Turn
from rageval.text.words import is_chinese, length, terms

_OPENING = re.compile(
    r"^\W*(?:(?:ok(?:ay)?|thanks|great|so|then)\W+)*(?:(?:and|but|or)\W+)?"
    r"(?:(?:what|how) about |what if |same for )?"
    r"(?:好的?[，,]?)?(?:那么?|还有)?(?:如果是|要是|换成)?",
    re.IGNORECASE,
)
_ELLIPTIC = re.compile(
    r"^\W*(?:\w+[,.!] )?(?:and|but|or|what about|how about|what if|same for)\b"
    r"|^(?:好的?[，,]?)?(?:那|还有)|呢\W*$",
    re.IGNORECASE,
)
_POINTS = re.compile(
    r"\b(?:it|its|they|them|their|that|those|there|one|he|she|his|her)\b|[它他她该]|[这那][个些里款种]",
    re.IGNORECASE,
)
_LONGEST = 200


def leans(question: str) -> bool:
    short = length(question) <= 12
    return short and (
        len(terms(question)) < 2 or any(p.search(question) for p in (_ELLIPTIC, _POINTS))
    )


def new_in(question: str) -> str:
    """What a follow-up changes: "for children", of "And for children?". Or else nothing."""
    if not (leans(question) and _ELLIPTIC.search(question)):
        return ""
    return re.sub(r"(?:的话)?呢?[?？.。!！\s]*$", "", _OPENING.sub("", question))


def with_earlier(question: str, history: Sequence[Turn]) -> str:
    """The question, after the last that stood alone if it cannot."""
    asked = [turn.content for turn in history if turn.role == "user"]
    if not (asked and leans(question)):
        return question
    anchor = next((each for each in reversed(asked) if not leans(each)), asked[0])
    return f"{anchor[-_LONGEST:]}{'' if is_chinese(question) else ' '}{question}"


def exchanges(history: Sequence[Turn]) -> list[tuple[str, str]]:
    """Each of the assistant's turns, after the question that it answered."""
    found, asked = [], ""
    for at, turn in enumerate(history):
        if turn.role == "user":
            asked = with_earlier(turn.content, history[max(at - 20, 0) : at])
        elif turn.content.strip():
            found.append((asked, turn.content))
    return found
