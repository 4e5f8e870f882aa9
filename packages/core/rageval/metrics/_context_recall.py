from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import Score
from rageval.traits import Traits


class ContextRecall(Metric):
    """Share of the ground truth's claims that the contexts support."""

    name = "context_recall"
    traits = Traits("recall", pass_mark=1)
    needs = ("contexts", "ground_truth")
    asks = ("support",)

    async def _ascore(self, row: Case) -> Score:
        verdicts = await row.ground_truth_vs_contexts()
        return Score.share_supported(verdicts, "the ground truth makes no claim")
