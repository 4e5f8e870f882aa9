"""The one reader of answers. It labels what it finds, and the judges choose."""

import re
from dataclasses import dataclass
from typing import Literal

from rageval.text.claims import is_refusal, split_claims
from rageval.text.sentences import Span, sentences
from rageval.text.words import length

Kind = Literal["statement", "heading", "code", "courtesy", "refusal"]

_FENCE = re.compile(r"```.*?```", re.DOTALL)
_STOCK_WORDS = 30


@dataclass(frozen=True)
class Unit:
    text: str
    span: Span
    kind: Kind


def read(text: str) -> list[Unit]:
    fenced = _FENCE.sub(lambda code: "\0" * len(code[0]), text)
    return [
        Unit(text[a:b], (a, b), "code" if fenced[a] == "\0" else _kind(text[a:b]))
        for a, b in sentences(text)
    ]


def is_stock_refusal(text: str) -> bool:
    """Whether the whole text is so plain a refusal that no judge need read it."""
    return length(text) <= _STOCK_WORDS and is_refusal(text)


def _kind(sentence: str) -> Kind:
    if sentence.startswith("#"):
        return "heading"
    return (
        "statement" if split_claims(sentence) else "refusal" if is_refusal(sentence) else "courtesy"
    )
