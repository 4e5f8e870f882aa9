from rageval.engine.case import Case
from rageval.metrics._against_ground_truth import AgainstGroundTruth, factual_f1
from rageval.score import Score
from rageval.traits import Traits


class FactualCorrectness(AgainstGroundTruth):
    """F1 of the share of the answer's claims that are true and of the answer's completeness."""

    name = "factual_correctness"
    traits = Traits("facts")

    async def _compare(self, row: Case) -> Score:
        return await factual_f1(row)
