from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import Score


class ContextEntityRecall(Metric):
    """Share of the ground truth's names and numbers that the contexts mention."""

    name = "context_entity_recall"
    needs = ("contexts", "ground_truth")
    asks = ("entities",)

    async def _ascore(self, row: Case) -> Score:
        verdicts = await row.entities_vs_contexts()
        return Score.share_supported(verdicts, "the ground truth has no name or number")
