from rageval.engine.case import BY_RULE, Case
from rageval.metrics.base import Metric
from rageval.score import Score
from rageval.text.claims import opening_refusal


class RefusalRate(Metric):
    """1 if the answer says that it cannot answer before it claims anything, else 0."""

    name = "refusal_rate"
    needs = ("answer",)
    asks = ()
    higher_is_better = False

    async def _ascore(self, row: Case) -> Score:
        words = opening_refusal(row.answer)
        return Score(bool(words), reason=words and f"it says: {words}", method=BY_RULE)
