"""A sample's text, as the JSON of a request holds it."""

from collections.abc import Iterable, Sequence
from typing import Any

from rageval.judges.base import Inquiry
from rageval.judges.llm.overflow import Part
from rageval.text.claims import Claim

_HISTORY_TURNS, _SENTENCES_BEFORE = 6, 3


def sentence_data(some: Sequence[Claim], whole: Sequence[Claim]) -> dict[str, Any]:
    """Where a long text is divided, with what came just before, which its pronouns point to."""
    start = whole.index(some[0])
    before = " ".join(each.text for each in whole[max(start - _SENTENCES_BEFORE, 0) : start])
    listed = {"sentences": keyed("S", (each.text for each in some))}
    return {"said_just_before": before, **listed} if before else listed


def question_data(inquiry: Inquiry) -> dict[str, Any]:
    known = {
        "history": [turn._asdict() for turn in inquiry.history[-_HISTORY_TURNS:]],
        "question": inquiry.question,
        "question_rewritten": inquiry.rewritten_question,
    }
    return {key: value for key, value in known.items() if value}


def as_parts(passages: Sequence[str]) -> list[Part]:
    return [Part(*each) for each in enumerate(passages)]


def passage_data(parts: Sequence[Part]) -> dict[str, str]:
    return keyed("P", (part.text for part in parts))


def keyed(letter: str, texts: Iterable[str]) -> dict[str, str]:
    return {f"{letter}{number}": text for number, text in enumerate(texts, 1)}
