from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import DECLINES, Score


class RefusalRate(Metric):
    """1 if the answer gives nothing of what was asked, else 0."""

    name = "refusal_rate"
    needs = ("answer",)
    asks = ("refusal",)
    higher_is_better = False

    async def _ascore(self, row: Case) -> Score:
        found = await row._read_answer()
        reason = DECLINES if found.declines else None
        return Score(
            found.declines, reason=reason, evidence=await row._set_aside(), method=found.method
        )
