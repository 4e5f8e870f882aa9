from collections.abc import Sequence

from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import Evidence, Score, judged_by, probabilities
from rageval.text.claims import BY_RULE
from rageval.traits import Traits

NO_RANKS = "the contexts survive only joined into one text, so their ranks are unknown"
ALL_CARRIED = "this turn retrieved nothing: its contexts are from earlier turns"


class ContextPrecision(Metric):
    """Whether the useful contexts are ranked first: mean precision@k over the useful ranks."""

    name = "context_precision"
    traits = Traits("usefulness")
    needs = ("question", "contexts")
    asks = ("usefulness",)

    async def _ascore(self, row: Case) -> Score:
        if row.sample.contexts_joined:
            return Score.unscored(NO_RANKS)
        if row.contexts and not row.sample._ranked:
            return Score.unscored(ALL_CARRIED)
        return ranking_score(await of_this_turn(row))


async def of_this_turn(row: Case) -> list[Evidence]:
    """The usefulness of each context that was not carried over from an earlier turn."""
    verdicts = await row.context_usefulness()
    return [verdicts[at] for at in row.sample._ranked]


def ranking_score(verdicts: Sequence[Evidence]) -> Score:
    chances = probabilities(verdicts)
    return Score(
        average_precision([bool(each.verdict) for each in verdicts]),
        evidence=verdicts,
        method=judged_by(verdicts) or BY_RULE,
        soft=average_precision(chances) if chances else None,
    )


def average_precision(useful: Sequence[float]) -> float:
    found = total = 0.0
    for rank, chance in enumerate(useful, 1):
        found += chance
        total += chance * found / rank
    return min(total / found, 1) if found else 0
