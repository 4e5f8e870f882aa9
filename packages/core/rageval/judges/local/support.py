"""Is a claim supported? An entailment model reads the sentences that best cover its words."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from rageval.text.claims import bare_yes_or_no, is_fragment
from rageval.text.passages import PassageIndex, windows
from rageval.text.words import is_chinese, terms

Entail = Callable[[Sequence[tuple[str, str]]], Awaitable[list[tuple[float, float]]]]

_WINDOW = 600
_ASKING = re.compile(
    r"^(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|had) "
    r"|请问|是否|[吗么]?[?？]\s*$|(.)[不没](?=\1)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Hypothesis:
    """A claim as the model should read it. `own_terms` must be found in the passages."""

    text: str
    own_terms: frozenset[str]
    denied: bool = False


@dataclass(frozen=True)
class Support:
    probability: float
    reason: str
    passage: str | None = None
    index: int | None = None


def hypothesis(claim: str, replying_to: str | None = None) -> Hypothesis:
    """A claim that is a whole reply, such as "1871" or "No", needs its question."""
    if replying_to and (agrees := bare_yes_or_no(claim)) is not None:
        statement = _ASKING.sub("", replying_to)
        return Hypothesis(statement, frozenset(terms(statement)), denied=not agrees)
    if replying_to and is_fragment(claim):
        return Hypothesis(f"{replying_to.rstrip('?？ ')[-300:]}? {claim}", frozenset(terms(claim)))
    return Hypothesis(claim, frozenset(terms(claim)))


async def supports(
    entail: Entail, hypotheses: Sequence[Hypothesis], passages: Sequence[str]
) -> list[Support]:
    index = PassageIndex(passages)
    chinese = [is_chinese(passage) for passage in passages]
    premises = [_premises(each, index, passages, chinese) for each in hypotheses]
    pairs = [(p.text, h.text) for h, some in zip(hypotheses, premises, strict=True) for p in some]
    readings = iter(await entail(pairs))
    nothing = Support(0.0, "the passages hold no text")
    return [
        max(
            (_weigh(each, premise, *next(readings)) for premise in some),
            key=lambda support: support.probability,
            default=nothing,
        )
        for each, some in zip(hypotheses, premises, strict=True)
    ]


@dataclass(frozen=True)
class _Premise:
    text: str
    passage: int
    coverage: float | None
    """None where words cannot be compared."""


def _premises(
    claim: Hypothesis, index: PassageIndex, passages: Sequence[str], chinese: Sequence[bool]
) -> list[_Premise]:
    premises = []
    chosen = index.cover(terms(claim.text)) or ([0] if index.sentences else [])
    language = is_chinese(claim.text)
    if chosen and language in chinese:
        found = sum(term in index for term in claim.own_terms)
        coverage = found / len(claim.own_terms) if claim.own_terms else None
        premises.append(_Premise(index.quote(chosen), index.sentences[chosen[0]].passage, coverage))
    # Words cannot point to evidence in another language, so the model reads all of that.
    premises += [
        _Premise(window, number, None)
        for number, passage in enumerate(passages)
        if chinese[number] != language
        for window in windows(passage, _WINDOW)
    ]
    return premises


def _weigh(claim: Hypothesis, premise: _Premise, entailed: float, contradicted: float) -> Support:
    if claim.denied:
        entailed, contradicted = contradicted, entailed
    reason = f"entailment {entailed:.2f}, contradiction {contradicted:.2f}"
    if premise.coverage is None:
        return Support(entailed, reason, premise.text, premise.passage)
    # Shared words are blind to negation and swapped roles, so a contradiction overrules them.
    probability = (entailed + premise.coverage) / 2 * (1 - contradicted)
    reason += f", {premise.coverage:.0%} of its words found"
    return Support(probability, reason, premise.text, premise.passage)
