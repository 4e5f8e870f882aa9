from rageval.engine.case import Case
from rageval.metrics.base import Metric
from rageval.score import Score
from rageval.traits import Traits


class Consistency(Metric):
    """Share of the answer's claims that contradict nothing that the assistant said earlier."""

    name = "consistency"
    traits = Traits(pass_mark=1)
    needs = ("answer",)
    asks = ("consistency",)

    async def _ascore(self, row: Case) -> Score:
        if not any(turn.role == "assistant" for turn in row.sample.history):
            return Score.unscored("the assistant has no earlier turn")
        if not (verdicts := await row._answer_vs_history()):
            return Score.unscored("the answer makes no claim")
        return Score.share_supported(verdicts)
