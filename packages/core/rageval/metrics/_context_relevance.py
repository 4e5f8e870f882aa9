from rageval.engine.case import Case
from rageval.metrics._context_precision import ALL_CARRIED, NO_RANKS, of_this_turn
from rageval.metrics.base import Metric
from rageval.score import Score
from rageval.text.claims import BY_RULE
from rageval.traits import Traits


class ContextRelevance(Metric):
    """Share of the contexts that are useful, whatever their order."""

    name = "context_relevance"
    traits = Traits("usefulness")
    needs = ("question", "contexts")
    asks = ("usefulness",)

    async def _ascore(self, row: Case) -> Score:
        if row.sample.contexts_joined:
            return Score.unscored(NO_RANKS)
        if not row.contexts:
            return Score(0, reason="nothing was retrieved", method=BY_RULE)
        if not row.sample._ranked:
            return Score.unscored(ALL_CARRIED)
        return Score.share_supported(await of_this_turn(row))
