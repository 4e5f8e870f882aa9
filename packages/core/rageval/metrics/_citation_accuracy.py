import asyncio
from dataclasses import replace

from rageval.engine.case import Case
from rageval.metrics._context_precision import NO_RANKS
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score
from rageval.text.citations import Citation, Sources, citations
from rageval.text.claims import BY_RULE, Claim
from rageval.text.reader import read
from rageval.traits import Traits


class CitationAccuracy(Metric):
    """Share of the citations for which the context named supports a claim in the cited words."""

    name = "citation_accuracy"
    traits = Traits(pass_mark=1)
    needs = ("answer", "contexts")
    asks = ("support",)

    async def _ascore(self, row: Case) -> Score:
        if row.sample.contexts_joined:
            return Score.unscored(NO_RANKS)
        sources = Sources(row.answer, row.contexts, row.sample.context_ids)
        by_ranks: dict[tuple[int, ...], list[Citation]] = {}
        unknown = []
        for each in citations(row.answer):
            if (ranks := sources.ranks(each.target)) is None:
                reason = f"{each.written}: the contexts have no ids or names to find this by"
                unknown.append(
                    Evidence(
                        row.answer[slice(*each.span)], span=each.span, reason=reason, judge=BY_RULE
                    )
                )
            else:
                by_ranks.setdefault(tuple(ranks), []).append(each)
        groups = await asyncio.gather(*(_checked(row, *each) for each in by_ranks.items()))
        verdicts = sorted((v for group in groups for v in group), key=lambda v: v.span or (0, 0))
        if_none = str(unknown[0].reason) if unknown else "the answer has no citation on a claim"
        return replace(Score.share_supported(verdicts, if_none), evidence=[*verdicts, *unknown])


async def _checked(row: Case, ranks: tuple[int, ...], cited: list[Citation]) -> list[Evidence]:
    if not ranks:
        return [
            Evidence(
                row.answer[slice(*c.span)].strip(),
                False,
                "answer",
                "contexts",
                c.span,
                reason=f"{c.written}: it names none of the {len(row.contexts)} contexts",
                judge=BY_RULE,
            )
            for c in cited
        ]
    claims = await row.answer_claims()
    covered = [
        [c for c in claims if each.span[0] <= c.span[0] < each.span[1]]
        if each.whole_sentence
        else [Claim(read(row.answer).masked.words(each.span), each.span)]
        for each in cited
    ]
    asked = [claim for some in covered for claim in some]
    verdicts = iter(await row.answer_vs_contexts(ranks, asked))
    best = (
        (each, max((next(verdicts) for _ in some), key=lambda v: (v.verdict, v.probability or 0)))
        for each, some in zip(cited, covered, strict=True)
        if some
    )
    return [replace(verdict, reason=f"{each.written}: {verdict.reason}") for each, verdict in best]
