from rageval.engine.case import Case
from rageval.metrics._against_ground_truth import AgainstGroundTruth, completeness
from rageval.score import Score
from rageval.traits import Traits


class AnswerCompleteness(AgainstGroundTruth):
    """Share of the ground truth's claims that the answer supports."""

    name = "answer_completeness"
    traits = Traits("completeness")

    async def _compare(self, row: Case) -> Score:
        return await completeness(row)
