from rageval.engine.case import Case
from rageval.metrics._against_ground_truth import AgainstGroundTruth
from rageval.score import Score


class AnswerSimilarity(AgainstGroundTruth):
    """Cosine of the embeddings of the answer and the ground truth, clipped to [0, 1]."""

    name = "answer_similarity"
    asks = ("similarity",)

    async def _compare(self, row: Case) -> Score:
        cosine = await row.similarity()
        return Score(cosine.probability, evidence=[cosine], method=cosine.judge)
