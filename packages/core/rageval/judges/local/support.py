"""Is a claim supported? An entailment model reads the sentences that best cover its words.

A fitted head weighs the model's reading with how much of the claim's wording is there. Shared
words are blind to negation and swapped roles, so a contradiction overrules the head.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rageval.judges.local.heads import Heads, log_odds, probability
from rageval.judges.local.hypotheses import Hypothesis
from rageval.text.passages import PassageIndex, windows
from rageval.text.words import is_chinese, names, same_text, terms

Entail = Callable[[str, str], Awaitable[tuple[float, float]]]
"""The chances that a premise entails a hypothesis, and that it contradicts it."""

_WINDOW = 600


@dataclass(frozen=True)
class Reading:
    """What is known of one claim. `head` is None where words cannot be compared."""

    head: str | None
    signals: dict[str, float]
    entailed: float
    contradicted: float
    passage: str
    index: int

    def chance(self, heads: Heads) -> float:
        weighed = probability(heads[self.head], self.signals) if self.head else self.entailed
        return min(weighed, 1 - self.contradicted) if self.contradicted > 0.5 else weighed

    @property
    def reason(self) -> str:
        found = f", {self.signals['words_found']:.0%} of its words found" if self.head else ""
        return f"entailment {self.entailed:.2f}, contradiction {self.contradicted:.2f}{found}"


class Reader:
    """Reads claims against one set of passages."""

    def __init__(self, entail: Entail, passages: Sequence[str], question: str | None) -> None:
        self._entail, self._passages, self.index = entail, passages, PassageIndex(passages)
        self._chinese = [is_chinese(passage) for passage in passages]
        self._asked = frozenset(terms(question or ""))

    async def read(self, claim: Hypothesis, heads: Heads) -> Reading | None:
        """The most favourable reading, or None if the passages hold no text."""
        language = is_chinese(claim.text)
        # Words cannot point to evidence in another language, so the model reads all of that.
        work = [
            self._read_foreign(claim, window, number)
            for number, passage in enumerate(self._passages)
            if self._chinese[number] != language
            for window in windows(passage, _WINDOW)
        ]
        if language in self._chinese and self.index.sentences:
            work.append(self._read_covering(claim))
        return max(await asyncio.gather(*work), key=lambda each: each.chance(heads), default=None)

    async def _read_foreign(self, claim: Hypothesis, window: str, number: int) -> Reading:
        return Reading(None, {}, *await self._judged(window, claim), window, number)

    async def _read_covering(self, claim: Hypothesis) -> Reading:
        chosen = self.index.cover(terms(claim.text)) or [0]
        premise, closest = self.index.quote(chosen), self.index.quote(chosen[:1])
        entailed, contradicted = await self._judged(premise, claim)
        head = "fragment" if claim.fragment else "chinese" if is_chinese(claim.text) else "english"
        signals = self._signals(claim, entailed, contradicted)
        reading = Reading(
            head, signals, entailed, contradicted, premise, self.index.sentences[chosen[0]].passage
        )
        if contradicted > 0.5 and closest != premise:
            # Sentences from different places often seem to clash with a claim. One alone must too.
            _, alone = await self._judged(closest, claim)
            return replace(reading, contradicted=min(contradicted, alone))
        return reading

    async def _judged(self, premise: str, claim: Hypothesis) -> tuple[float, float]:
        found = (
            (1.0, 0.0)
            if same_text(premise, claim.text)
            else await self._entail(premise, claim.text)
        )
        return (found[1], found[0]) if claim.denied else found

    def _signals(self, claim: Hypothesis, entailed: float, contradicted: float) -> dict[str, float]:
        ordered = terms(claim.own)
        own, pairs = set(ordered), list(pairwise(ordered))
        missing = {term for term in own if term not in self.index}
        new, count = missing - self._asked, max(len(own), 1)
        found = 1 - len(missing) / count if own else entailed
        together = self.index.most_in_one_sentence(own) / count if own else 1
        return {
            "entailment": log_odds(entailed),
            "entailment_if_close": log_odds(entailed) * together,
            "contradiction_if_close": contradicted * together**2,
            "words_found": found,
            "words_found_or_asked": 1 - len(new) / count if own else entailed,
            "word_pairs_found": sum(map(self.index.has_pair, pairs)) / len(pairs)
            if pairs
            else found,
            "new_words": math.log1p(len(new)),
            "new_number": float(any(term[0].isdigit() for term in new)),
            "new_name": float(not new.isdisjoint(names(claim.own))),
        }
