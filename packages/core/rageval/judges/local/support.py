"""Is a claim supported? An entailment model reads the statements that bear on it.

Where the model is sure, it decides. Where it is not, a fitted head weighs its reading with the
claim's words that nothing has. A value that nothing gives is never supported.
"""

import math
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from rageval.judges.local.heads import Heads, log_odds, probability
from rageval.judges.local.hypotheses import Hypothesis
from rageval.judges.local.premises import Premise, premises, weighted_terms
from rageval.text.passages import PassageIndex
from rageval.text.quantities import quantities
from rageval.text.told import told
from rageval.text.values import accounted, misplaced, respelled
from rageval.text.words import is_chinese, same_text, terms

Entail = Callable[[str, str], Awaitable[tuple[float, float]]]
"""The chances that a premise entails a hypothesis, and that it contradicts it."""
Likeness = Callable[[str, tuple[str, ...]], Awaitable[Sequence[float]]]
"""The cosine of a text with each of some others, or nothing if there is no model for it."""

NOT_GIVEN = "is not given for this"
_SURE_IT_IS_NOT, _SURE_IT_IS = 0.1, 0.9
_WORDS_SUFFICE = 0.7
_ENOUGH = 0.7
"""After an entailment like this, to read more changes no verdict."""


class _Judged(NamedTuple):
    entailed: float
    contradicted: float
    premise: Premise


@dataclass(frozen=True)
class Reading:
    """What is known of one claim. `head` is None where words cannot be compared."""

    head: str | None
    signals: dict[str, float]
    entailed: float
    contradicted: float
    premise: Premise
    changed: str | None
    """A value of the claim that nothing gives."""

    def chance(self, heads: Heads | None) -> float:
        weighed = (
            probability(heads[self.head], self.signals) if heads and self.head else self.entailed
        )
        if self.changed or self.entailed < _SURE_IT_IS_NOT:
            return 0.499 * weighed
        return 0.5 + weighed / 2 if self.entailed > _SURE_IT_IS else weighed

    @property
    def reason(self) -> str:
        parts = [f"entailment {self.entailed:.2f}, contradiction {self.contradicted:.2f}"]
        parts += [f"{self.signals['words_found']:.0%} of its words found"] * bool(self.head)
        parts += [f"{self.changed} {NOT_GIVEN}"] * bool(self.changed)
        return ", ".join(parts)


class Reader:
    """Reads claims against one set of passages. `said` is the user's side of the conversation."""

    def __init__(
        self,
        entail: Entail,
        likeness: Likeness,
        passages: Sequence[str],
        said: Sequence[str],
    ) -> None:
        self._entail, self._likeness, self._said = entail, likeness, said
        self.index, self._asked = PassageIndex(passages), frozenset(terms(" ".join(said)))
        self._values_said = [each for text in said for each in quantities(text)]

    async def read(self, claim: Hypothesis, others: Collection[int]) -> Reading | None:
        """None if the passages hold no text."""
        if not self.index.statements:
            return None
        found = max(self.index.matches(weighted_terms(claim)).values(), default=0)
        likeness = (
            await self._likeness(claim.text, self._meanings) if found < _WORDS_SUFFICE else ()
        )
        narrow, wide, *further = premises(self.index, claim, others, likeness)
        changed, derived = accounted(claim.own, wide.text, self._values_said)
        judged = partial(self._judged, claim, told(self._said, claim.text, wide.text), derived)
        first = best = await judged(narrow)
        # Among more sentences the model sees clashes that are none, and joins what is apart.
        clash = first.contradicted * _share(claim, narrow) ** 2
        for premise in (wide, *further):
            if best.entailed <= _ENOUGH:
                other = await judged(premise)
                other = other._replace(entailed=other.entailed * (1 - clash))
                best = (
                    other
                    if other.entailed > best.entailed
                    or (
                        max(first.entailed, first.contradicted, best.entailed) < 0.5
                        and premise is wide
                    )
                    else best
                )
        if best.premise not in (narrow, wide):
            changed = accounted(claim.own, best.premise.text, self._values_said)[0]
        changed = None if claim.denied else changed or misplaced(claim.text, wide.text)
        language = "chinese" if is_chinese(claim.text) else "english"
        head = "fragment" if claim.fragment else language
        comparable = is_chinese(claim.text) == is_chinese(wide.text)
        signals = self._signals(claim, best.entailed, wide)
        return Reading(head if comparable else None, signals, *best, changed)

    async def _judged(
        self, claim: Hypothesis, own_words: Sequence[str], derived: Sequence[str], premise: Premise
    ) -> _Judged:
        stated, parts = claim.text, [*own_words, respelled(premise.text, claim.text)]
        for value in derived:  # the model does no sums
            if value.endswith("%"):  # "up 20% on" is "up on"
                stated = re.sub(rf"(?:by )?{re.escape(value)} ?", "", stated)
            else:
                parts.append(f"即{value}。" if is_chinese(stated) else f"That comes to {value}.")
        text = " ".join(parts)
        holds, clashes = (1.0, 0.0) if same_text(text, stated) else await self._entail(text, stated)
        return (
            _Judged(clashes, holds, premise) if claim.denied else _Judged(holds, clashes, premise)
        )

    @cached_property
    def _meanings(self) -> tuple[str, ...]:
        return tuple(f"{each.title} {each.text}".strip() for each in self.index.statements)

    def _signals(self, claim: Hypothesis, entailed: float, wide: Premise) -> dict[str, float]:
        own = set(terms(claim.own))
        missing = {
            t
            for t in own.difference(terms(respelled(wide.text, claim.text)))
            if t not in self.index
        }
        return {
            "entailment": log_odds(entailed),
            "words_found": 1 - len(missing) / len(own) if own else entailed,
            "new_words": math.log1p(len(missing - self._asked)),
        }


def _share(claim: Hypothesis, premise: Premise) -> float:
    """Of the claim's words, those in the premise."""
    own = set(terms(claim.own))
    return (
        len(own.intersection(terms(respelled(premise.text, claim.text)))) / len(own) if own else 1
    )
