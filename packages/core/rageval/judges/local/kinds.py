"""Tells claims from courtesies and refusals. training/kinds.py fits its two linear models.

The first reads a sentence or a piece of one, through the encoder's layers, its likeness to the
question, and its runs of words. The second reads a whole answer so, with what the first found.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from rageval.judges.local.models import Encoder
from rageval.judges.local.tiers import TIER
from rageval.judges.vectors import Vectors
from rageval.text.claims import Split, split, texts_to_label
from rageval.text.filler import Chances, by_rule, only_leads_in
from rageval.text.reader import read
from rageval.text.words import folded, length, terms

BUCKETS = 2**14
Weights = Mapping[str, Any]

_WORD = re.compile(r"[a-z']+|\d+|\S")
_LONGEST_QUESTION = 400
_MOST_CLAIMS, _OFF_THE_SUBJECT = 5, 0.25
_MAY_REFUSE = 0.15
"""No answer is a refusal unless some part of it has this chance of saying so."""


@cache
def shipped_weights() -> Weights:
    with (files(__package__) / TIER["kinds"]).open("rb") as stored:
        return {name: each.astype(np.float32) for name, each in np.load(stored).items()}


def grams(text: str) -> list[int]:
    """Runs of up to three words or Chinese characters, hashed."""
    words = ["^", *("0" if w.isdigit() else w for w in _WORD.findall(folded(text))), "$"]
    runs = {" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)}
    return sorted({zlib.crc32(run.encode()) % BUCKETS for run in runs})


def features(layers: Vectors, question: Vectors | None) -> Vectors:
    """From the encoder's output for some texts, and for their question."""
    likeness = np.full(len(layers), 0.3) if question is None else layers[:, 0] @ question[0]
    return np.column_stack([layers.reshape(len(layers), -1), likeness])


class Labelled:
    """The chances of each kind, for every part of one answer."""

    def __init__(self, answer: str, question: str, rows: Vectors, weights: Weights) -> None:
        self._answer, self._question, self._weights = answer, question, weights
        texts = texts_to_label(answer)
        logits = rows @ weights["dense"] + weights["bias"]
        for at, found in enumerate(map(grams, texts)):
            logits[at] += weights["grams"][found].sum(0) / np.sqrt(len(found))
        self._mean = rows[:, :-1].mean(0)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        chances = (Chances(*each) for each in (odds / odds.sum(1, keepdims=True)).tolist())
        self._chances = {
            text: Chances(0, 1, 0) if only_leads_in(text) else each
            for text, each in zip(texts, chances, strict=True)
        }
        self._likeness = dict(zip(texts, rows[:, -1].tolist(), strict=True))

    def of(self, text: str) -> Chances:
        return self._chances.get(text) or by_rule(text)

    def whole(self) -> tuple[Vectors, list[int]]:
        """The features and the runs of words of all the answer."""
        said = " ".join(each.text for each in read(self._answer).units if each.kind == "statement")
        return np.concatenate([self._mean, self._signals()]), grams(said)

    def _signals(self) -> list[float]:
        """What points to a refusal, or to an answer."""
        found = split(self._answer, self._question, self.of)
        units = [each.text for each in read(self._answer).units if each.text in self._chances]
        every = list(self._chances) or [""]
        units = units or every
        sizes = [length(each) + 0.5 for each in units]
        refusing = max(every, key=lambda each: self.of(each).refusal)
        refusal = self.of(refusing).refusal
        claiming = max(self._likeness.get(t, 0) * self.of(t).claim for t in every)
        asked, said = set(terms(self._question)), terms(" ".join(each.text for each in found))
        first = next((each for each in units if self.of(each).courtesy < 0.5), units[0])
        return [
            refusal,
            self.of(first).refusal,
            self.of(units[-1]).refusal,
            max(self.of(each).claim for each in units),
            max(self.of(each).claim for each in every),
            float(np.average([self.of(each).claim for each in units], weights=sizes)),
            float(np.average([self.of(each).refusal for each in units], weights=sizes)),
            claiming,
            refusal * (self._likeness.get(refusing, 0) - claiming),
            refusal * len(asked.intersection(terms(refusing))) / (len(asked) or 1),
            len(asked.intersection(said)) / (len(asked) or 1),
            float(any(each[0].isdigit() and each not in asked for each in said)),
            float(np.log1p(len(said))) / 3,
            float(found.gives_nothing),
        ]

    def _changes_the_subject(self, found: Split) -> bool:
        """It surely declines the very thing asked, and claims nothing that is near it."""
        asked = set(terms(self._question))
        refusals = (text for text, each in self._chances.items() if each.refusal > 0.9)
        claimed = (text for text, each in self._chances.items() if each.claim > 0.5)
        return (
            any(asked and asked.issubset(terms(text)) for text in refusals)
            and all(asked.isdisjoint(terms(each.text)) for each in found)
            and all(self._likeness[text] < _OFF_THE_SUBJECT for text in claimed)
        )

    def split(self) -> Split:
        found = split(self._answer, self._question, self.of)
        found.declines = found.gives_nothing and bool(found.asides)
        says_so = any(each.refusal > _MAY_REFUSE for each in self._chances.values())
        if says_so and len(found) <= _MOST_CLAIMS:
            (dense, runs), weights = self.whole(), self._weights
            odds = dense @ weights["whole_dense"] + weights["whole_bias"]
            odds += weights["whole_grams"][runs].sum(0) / np.sqrt(len(runs))
            if odds[0] > 0 or found.declines or self._changes_the_subject(found):
                return split(self._answer, self._question, self.of, declines=True)
        return found


async def features_of(encoder: Encoder, answer: str, question: str) -> Vectors:
    asked: Sequence[str] = [question[-_LONGEST_QUESTION:]] if question else []
    layers = await encoder([*(texts := texts_to_label(answer)), *asked], layers=True)
    return features(layers[: len(texts)], layers[-1] if asked else None)


async def sorted_out(encoder: Encoder, answer: str, question: str) -> Split:
    if not texts_to_label(answer):
        return split(answer, question)
    rows = await features_of(encoder, answer, question)
    return Labelled(answer, question, rows, shipped_weights()).split()
