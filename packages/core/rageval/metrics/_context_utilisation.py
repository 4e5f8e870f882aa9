from rageval.engine.case import Case
from rageval.metrics._context_precision import NO_RANKS, ranking_score
from rageval.metrics.base import Metric
from rageval.score import Score


class ContextUtilisation(Metric):
    """Context precision, where a context is useful if the answer draws on it."""

    name = "context_utilisation"
    needs = ("answer", "contexts")
    asks = ("support", "usefulness")

    async def _ascore(self, row: Case) -> Score:
        if row.sample.contexts_joined:
            return Score.unscored(NO_RANKS)
        if not await row.answer_claims():
            return Score.unscored("the answer makes no claim")
        return ranking_score(await row.context_usefulness("answer"))
