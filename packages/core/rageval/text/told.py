"""What users said of their own case, which an answer may repeat without a source."""

import re
from collections.abc import Sequence

from rageval.text.sentences import sentences
from rageval.text.words import terms

_TURNED = {
    "i am": "you are",
    "i'm": "you are",
    "i was": "you were",
    "i": "you",
    "me": "you",
    "my": "your",
    "mine": "yours",
    "we": "you",
    "our": "your",
    "us": "you",
    "我们": "您",
    "我": "您",
}
_FIRST_PERSON = re.compile(r"\b(?:I am|I'm|I was|I|[Mm]y|me|mine|[Ww]e|[Oo]ur|us)\b|我们?")
_SECOND_PERSON = re.compile(r"\byour?\b|[您你]", re.IGNORECASE)
_OPINION = re.compile(
    r"\b(?:heard|read|think|thought|believe|told|said|says)\b|听说|觉得|认为|以为|记得"
)
_ASKING = re.compile(
    r"(?:^|[,;—] ?(?:so |and |but )?)(?:can|could|do|does|did|is|are|am|will|would|should|what"
    r"|how|when|where"
    r"|which|who|why)\b[^?]*\?$|(?:^|[，,])[^，,]*[?？]$",
    re.IGNORECASE,
)


def told(said: Sequence[str], claim: str, premise: str) -> list[str]:
    """The user's statements that give words of the claim which the premise lacks.

    What they ask, or have heard, is left out: an answer that agrees with it needs a source.
    """
    lacking, found = set(terms(claim)).difference(terms(premise)), dict[str, int]()
    for text in said:
        for start, end in sentences(text := text[-2000:].replace("’", "'")):
            words = _ASKING.sub("", text[start:end]).strip()
            is_own = _FIRST_PERSON.search(words) or _SECOND_PERSON.search(claim)
            if (
                is_own
                and not _OPINION.search(words)
                and (count := len(lacking.intersection(terms(words))))
            ):
                turned = _FIRST_PERSON.sub(lambda word: _TURNED[word[0].lower()], words)
                found[turned.rstrip(".。") + "."] = count
    return sorted(found, key=lambda each: -found[each])[:2]
