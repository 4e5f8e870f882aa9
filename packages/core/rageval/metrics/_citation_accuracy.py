import asyncio
from dataclasses import replace

from rageval.engine.case import BY_RULE, Case
from rageval.metrics._context_precision import NO_RANKS
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score
from rageval.text.citations import Citation, citations
from rageval.text.claims import Claim
from rageval.traits import Traits


class CitationAccuracy(Metric):
    """Share of the `[n]` markers for which context n supports a claim in the cited words."""

    name = "citation_accuracy"
    traits = Traits(pass_mark=1)
    needs = ("answer", "contexts")
    asks = ("support",)

    async def _ascore(self, row: Case) -> Score:
        if row.sample.contexts_joined:
            return Score.unscored(NO_RANKS)
        by_number: dict[int, list[Citation]] = {}
        for each in citations(row.answer):
            by_number.setdefault(each.number, []).append(each)
        groups = await asyncio.gather(*(_checked(row, *each) for each in by_number.items()))
        verdicts = sorted((v for group in groups for v in group), key=lambda v: v.span or (0, 0))
        return Score.share_supported(verdicts, "the answer has no [n] marker on a claim")


async def _checked(row: Case, number: int, cited: list[Citation]) -> list[Evidence]:
    if not 1 <= number <= len(row.contexts):
        reason = f"[{number}]: there are {len(row.contexts)} contexts, counted from 1"
        return [
            Evidence(
                row.answer[slice(*c.span)],
                False,
                "answer",
                "contexts",
                c.span,
                reason=reason,
                judge=BY_RULE,
            )
            for c in cited
        ]
    claims = await row.answer_claims()
    covered = [
        [c for c in claims if each.span[0] <= c.span[0] < each.span[1]]
        if each.whole_sentence
        else [Claim(row.answer[slice(*each.span)], each.span)]
        for each in cited
    ]
    asked = [claim for some in covered for claim in some]
    verdicts = iter(await row.answer_vs_contexts([number - 1], asked))
    best = (
        max((next(verdicts) for _ in some), key=lambda v: (v.verdict, v.probability or 0))
        for some in covered
        if some
    )
    return [replace(each, reason=f"[{number}]: {each.reason}") for each in best]
