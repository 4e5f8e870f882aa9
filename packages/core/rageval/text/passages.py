"""Finds the few sentences, in passages of any length, that bear on a claim."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rageval.text.sentences import sentences
from rageval.text.words import terms

_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|He|His|She|Her|This|These|That)\b|[它他她其该这]")
_SHORT = 240
_CANDIDATES = 24
_COMMON = 200
"""A term in more sentences than this says little, and following it would make search quadratic."""


@dataclass(frozen=True)
class Sentence:
    passage: int
    text: str
    terms: frozenset[str]


class PassageIndex:
    """Every sentence of some passages, searchable by its words. Nothing is left out."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.sentences: list[Sentence] = []
        self._pairs: set[tuple[str, str]] = set()
        for number, passage in enumerate(passages):
            for start, end in sentences(passage):
                found = terms(passage[start:end])
                self.sentences.append(Sentence(number, passage[start:end], frozenset(found)))
                self._pairs.update(pairwise(found))
        self._holders: dict[str, list[int]] = defaultdict(list)
        for at, sentence in enumerate(self.sentences):
            for term in sentence.terms:
                self._holders[term].append(at)

    def __contains__(self, term: str) -> bool:
        return term in self._holders

    def has_pair(self, pair: tuple[str, str]) -> bool:
        """Whether two terms stand next to each other somewhere."""
        return pair in self._pairs

    def most_in_one_sentence(self, wanted: set[str]) -> int:
        holders = {at for term in wanted if term in self for at in self._holders[term][:_COMMON]}
        return max((len(wanted & self.sentences[at].terms) for at in holders), default=0)

    def cover(self, wanted: Iterable[str], limit: int = 3) -> list[int]:
        """Up to `limit` sentences that hold the most of the wanted terms together, best first."""
        weights = {
            term: math.log(1 + len(self.sentences) / len(self._holders[term]))
            for term in dict.fromkeys(wanted)
            if term in self
        }
        totals: Counter[int] = Counter()
        for term, weight in weights.items():
            totals.update(dict.fromkeys(self._holders[term][:_COMMON], weight))
        candidates = heapq.nsmallest(_CANDIDATES, totals, key=lambda at: (-totals[at], at))
        chosen: list[int] = []
        while candidates and weights and len(chosen) < limit:
            gains = {
                at: sum(w for term, w in weights.items() if term in self.sentences[at].terms)
                for at in candidates
            }
            best = max(gains, key=gains.__getitem__)
            if not gains[best]:
                break
            chosen.append(best)
            weights = {t: w for t, w in weights.items() if t not in self.sentences[best].terms}
        return chosen

    def quote(self, chosen: Iterable[int]) -> str:
        """The sentences in reading order, each after the one that its pronoun points to."""
        wanted = set(chosen)
        for at in sorted(wanted):
            sentence = self.sentences[at]
            follows = at > 0 and self.sentences[at - 1].passage == sentence.passage
            if follows and _REFERS_BACK.match(sentence.text):
                wanted.add(at - 1)
        return " ".join(self.sentences[at].text for at in sorted(wanted))


def windows(text: str, size: int) -> list[str]:
    """The whole text as runs of sentences, each of about `size` characters at most."""
    runs: list[list[int]] = []
    for start, end in sentences(text):
        if runs and end - runs[-1][0] <= size:
            runs[-1][1] = end
        else:
            runs.append([start, end])
    return [text[start:end] for start, end in runs]


def quoter(passage: str) -> Callable[[str], str]:
    """Gives the part of a passage to show as evidence for a claim."""
    if len(passage) <= _SHORT:
        return lambda claim: str(passage)
    index = PassageIndex([passage])
    return lambda claim: index.quote(index.cover(terms(claim), limit=2)) or excerpt(passage)


def excerpt(passage: str) -> str:
    return str(passage) if len(passage) <= _SHORT else passage[: _SHORT - 1] + "…"
