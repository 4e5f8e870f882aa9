"""What the metrics that compare an answer with its ground truth have in common."""

import asyncio
from collections.abc import Sequence

from rageval.engine.case import Case
from rageval.judges.base import Task
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score, judged_by
from rageval.text.claims import BY_RULE


class AgainstGroundTruth(Metric):
    """An answer that equals its ground truth scores 1, with no judge."""

    needs = ("answer", "ground_truth")
    asks: Sequence[Task] = ("support",)

    async def _ascore(self, row: Case) -> Score:
        if not row.answer_is_ground_truth:
            return await self._compare(row)
        same = Evidence(
            row.answer,
            True,
            against="ground_truth",
            span=(0, len(row.answer)),
            passage=row.ground_truth,
            judge=BY_RULE,
        )
        return Score(
            1, reason="the answer is the ground truth", evidence=[same], method=BY_RULE, soft=1
        )

    async def _compare(self, row: Case) -> Score:
        raise NotImplementedError


async def factual_share(row: Case) -> Score:
    """Share of the answer's claims that the ground truth supports."""
    if verdicts := await row.answer_vs_ground_truth():
        return Score.share_supported(verdicts)
    # Leaving these out would let a system raise its mean by declining the hard questions.
    missed = await completeness(row)
    if missed.value is None:
        return Score.unscored("neither the answer nor the ground truth makes a claim")
    return Score(0, reason="the answer makes no claim", method=BY_RULE, soft=0)


async def completeness(row: Case) -> Score:
    verdicts = await row.ground_truth_vs_answer()
    return Score.share_supported(verdicts, "the ground truth makes no claim")


async def factual_f1(row: Case) -> Score:
    precision, recall = await asyncio.gather(factual_share(row), completeness(row))
    if precision.value is None or recall.value is None:
        return precision if precision.value is None else recall
    evidence = [*precision.evidence, *recall.evidence]
    soft = None
    if precision.soft is not None and (recall.soft is not None or not precision.soft):
        soft = _harmonic_mean(precision.soft, recall.soft or 0)
    value = _harmonic_mean(precision.value, recall.value)
    return Score(value, "scored", precision.reason, evidence, judged_by(evidence), soft)


def _harmonic_mean(one: float, other: float) -> float:
    return 2 * one * other / (one + other) if one + other else 0
